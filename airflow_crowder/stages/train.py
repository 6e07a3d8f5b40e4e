"""Train the mapping from similarity to match probability."""

from dataclasses import replace

from airflow_crowder.config.job import Job
from airflow_crowder.core.errors import InputError
from airflow_crowder.ledger.workspace_copy import save_copy
from airflow_crowder.runtime.resources import Resources, Summary, committing, digest
from airflow_crowder.store.snapshots import Snapshot
from airflow_crowder.store.state import FeedbackCount
from airflow_crowder.tables.locations import locate

_MODEL_SETTINGS = {"resolver", "gcer", "seed"}


@committing
def train_mapping(resources: Resources) -> Summary:
    """Fit the mapping to the answers so far, and return their number. It also copies them to the workspace."""
    snapshot = trained(resources)
    save_copy(resources.ledger, locate(resources.job.folder))
    return {"answers": snapshot.state.trained_on.answers}


def trained(resources: Resources) -> Snapshot:
    """Return the current snapshot, with a mapping that has seen its records and every vote so far."""
    snapshot = resources.loaded()
    job, state = resources.job, snapshot.state
    if not state.compared:
        raise InputError(f"The job {job.name!r} has not finished loading. Run its load stage again.")
    feedback = resources.feedback(snapshot)
    settings = _settings(job)
    inputs = digest(state.compared, state.labels, feedback.heard, settings)
    if state.trained == inputs:
        return snapshot
    preset = resources.preset(resources.records(snapshot))
    model = preset.train(resources.compared(snapshot), feedback.history)
    seen = FeedbackCount(feedback.answers, feedback.heard, feedback.decisions)
    state = replace(state, trained=inputs, trained_on=seen, trained_under=settings, model=model)
    return resources.snapshots.commit(snapshot, {}, state)


def _settings(job: Job) -> str:
    """Return a digest of the settings for training and resolving. Optional ones count only where they are set."""
    optional: dict[str, object] = {"precision": job.precision, "always": job.rules.always_if_equal}
    if job.weights:
        from airflow_crowder.presets.weights import read_weights  # which loads the algorithms

        optional["weights"] = list(read_weights(job.weights).items())
    given = {key: value for key, value in optional.items() if value}
    trust = [(tier.name, tier.trusted) for tier in job.tiers] if job.tiers[1:] else job.tiers[0].trusted
    return digest(job.model_dump(include=_MODEL_SETTINGS) | given, trust, job.trusts_labels)
