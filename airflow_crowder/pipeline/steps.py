"""The definition of a round. DAG files import this module, so each stage is imported only when it runs."""

from enum import StrEnum
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from airflow_crowder.runtime.resources import Resources


class Step(StrEnum):
    """A step of a round. Its value is the id of its Airflow task."""

    LOAD = "load_records"
    COLLECT = "collect_answers"
    TRAIN = "train_mapping"
    RESOLVE = "resolve"
    PUBLISH = "publish"
    SELECT = "select_questions"
    POST = "post_questions"
    WAIT = "wait_for_answers"
    CONCLUDE = "next_round"

    def run(self, resources: "Resources", **options: Any) -> dict[str, Any]:
        """Run this step's stage, and return its summary. ``options`` are the stage's own arguments."""
        return resolve_name(f"airflow_crowder.{ROUND[self]}")(resources, **options)


ROUND = {
    Step.LOAD: "stages.load:load",
    Step.COLLECT: "stages.collect:collect_if_possible",
    Step.TRAIN: "stages.train:train_mapping",
    Step.RESOLVE: "stages.resolve:resolve",
    Step.PUBLISH: "stages.publish:publish",
    Step.SELECT: "stages.select:select_questions",
    Step.POST: "stages.post:post_questions",
    Step.WAIT: "stages.collect:collect_answers",  # only Airflow waits before it collects
    Step.CONCLUDE: "stages.conclude:conclude",
}
"""The steps in order, each with its stage. A round publishes before it asks, so people never hold up a table.

Crowds that answer at once get their rounds before ``TRAIN``, in ``rounds.ask_at_once``.
"""
