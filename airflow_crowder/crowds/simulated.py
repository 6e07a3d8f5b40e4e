"""A crowd that answers from a truth file, with mistakes and delay if asked."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from airflow_crowder.config.crowds import CrowdSettings
from airflow_crowder.config.job import Job
from airflow_crowder.config.settings import Location, Share
from airflow_crowder.core.errors import InputError
from airflow_crowder.core.questions import Answer, Question, Vote, question_key
from airflow_crowder.crowds.base import Access, Crowd, Receipt, Task

if TYPE_CHECKING:
    from numpy.random import Generator

    from airflow_crowder.comparison.similarity import Similarity
    from airflow_crowder.core.records import Records


class SimulatedSettings(CrowdSettings):
    truth: Location
    error_rate: Share = 0
    false_yes_rate: Share | None = None
    false_no_rate: Share | None = None
    unsure_rate: Share = 0
    workers: int = Field(default=5, ge=1)
    conservative: bool = False
    consistent: bool = False
    errs_on: Literal["any", "hard"] = "any"
    delay_seconds: float = Field(default=0, ge=0)

    @property
    def answers_at_once(self) -> bool:
        return not self.delay_seconds

    def connect(self, job: Job, access: Access | None) -> Crowd:
        return SimulatedCrowd(self, job.seed)


class SimulatedCrowd(Crowd):
    """Answers while posting. A question's reference holds its vote and when that is due."""

    def __init__(self, settings: SimulatedSettings, seed: int) -> None:
        self._settings, self._seed = settings, seed

    def prepare(self, records: "Records", similarity: Callable[[], "Similarity"]) -> None:
        from airflow_crowder.crowds.conservative import ConservativeHuman
        from airflow_crowder.crowds.hardness import Hardness
        from airflow_crowder.tables.truth import read_truth

        settings, self._records = self._settings, records
        truth = read_truth(settings.truth, records)
        if truth.min() < 0:
            missing = records.ids[truth.argmin()]
            raise InputError(f"{settings.truth}: the record {str(missing)!r} is missing. Add a row for it.")
        self._same: Callable[[int, int], bool] = lambda left, right: bool(truth[left] == truth[right])
        if settings.conservative:
            self._same = ConservativeHuman(truth, similarity())
        self._hardness = Hardness(truth, similarity()) if settings.errs_on == "hard" else lambda *_: 1.0

    def post(self, tasks: Sequence[Task]) -> Iterator[Receipt]:
        from numpy.random import default_rng

        settings, questions = self._settings, [task.question for task in tasks]
        lefts = self._records.locate([question.left for question in questions])
        rights = self._records.locate([question.right for question in questions])
        for question, left, right in zip(questions, lefts, rights, strict=True):
            # Mistakes follow from the seed and the question, or its pair alone, so a retry makes the same ones.
            key = question_key("", question.left, question.right, 0) if settings.consistent else question.key
            rng = default_rng([self._seed, int(key, 16)])
            worker = "simulated" if settings.consistent else f"simulated-{rng.integers(settings.workers)}"
            answer = self._answer(self._same(left, right), self._hardness(left, right), rng)
            if settings.consistent and not settings.delay_seconds:
                yield Receipt(question.key, votes=[Vote(question.key, "simulated", worker, answer)])
            else:
                yield Receipt(
                    question.key, json.dumps([time.time() + settings.delay_seconds, worker, answer])
                )

    def collect(self, questions: Sequence[Question]) -> Iterator[Vote]:
        for question in questions:
            if question.reference:
                due, worker, answer = json.loads(question.reference)
                if due <= time.time():
                    yield Vote(question.key, "simulated", worker, Answer(answer))

    def cancel(self, questions: Sequence[Question]) -> list[str]:
        answered = {vote.question for vote in self.collect(questions)}
        return [question.key for question in questions if question.key not in answered]

    def erase(self, questions: Sequence[Question]) -> list[str]:
        return []

    def _answer(self, same: bool, hardness: float, rng: "Generator") -> Answer:
        settings = self._settings
        if rng.random() < settings.unsure_rate:
            return Answer.UNSURE
        rate = settings.false_no_rate if same else settings.false_yes_rate
        return Answer.of(same != (rng.random() < hardness * (settings.error_rate if rate is None else rate)))
