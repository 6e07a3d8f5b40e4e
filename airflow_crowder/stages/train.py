"""Train the mapping from similarity to match probability."""

from airflow_crowder.stages.resources import Resources, Summary, digest, restartable
from airflow_crowder.store.snapshots import Snapshot

_MODEL_SETTINGS = {"resolver", "gcer", "seed"}


@restartable
def train_mapping(resources: Resources) -> Summary:
    return {"answers": trained(resources).facts["trained_on"]}


def trained(resources: Resources) -> Snapshot:
    """The current snapshot, with a mapping that has seen its records and every vote so far."""
    snapshot = resources.loaded()
    book = resources.book(snapshot)
    inputs = digest(
        snapshot.facts["compared"], book.answers, resources.job.model_dump(include=_MODEL_SETTINGS)
    )
    if snapshot.facts["trained"] == inputs:
        return snapshot
    preset = resources.preset(resources.records(snapshot))
    model = preset.train(resources.snapshots.read(snapshot, "candidates"), book.history)
    return resources.snapshots.commit(
        snapshot, {}, {"trained": inputs, "trained_on": book.answers, "model": model}
    )
