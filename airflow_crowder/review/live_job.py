"""The rounds behind ``crowder review``, which follow the answers, the input and the job file."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from typing import NamedTuple

from airflow_crowder.config.job import Job
from airflow_crowder.core.errors import CrowderError
from airflow_crowder.ledger.ledger import OPEN
from airflow_crowder.pipeline.rounds import refresh, run_rounds, run_steps, update_table
from airflow_crowder.pipeline.steps import Step
from airflow_crowder.runtime.resources import Resources
from airflow_crowder.tables.locations import stamp

log = logging.getLogger(__name__)

# A round here takes seconds, so small batches keep the queue full and waste fewer questions.
_BATCH_SIZE = 30
_ANSWERS_PER_ROUND = 10
# The ledger is cheap to read, and so gets glances between the looks at the files.
_SECONDS_BETWEEN_GLANCES, _SECONDS_BETWEEN_LOOKS, _SECONDS_BEFORE_RETRY = 0.2, 2, 8
_SECONDS_OF_REST = 0.5  # after an answer


class _Signals(NamedTuple):
    """The things whose change calls for a round."""

    input_stamp: str | None
    heard: int
    day: date | None  # a new day renews a daily budget


class LiveJob:
    """A job as its file last read without error. The page and the rounds each have their own resources.

    :param read_job: Reads the job file.
    :param open_job: Opens a job's resources.
    """

    def __init__(self, read_job: Callable[[], Job], open_job: Callable[[Job], Resources]) -> None:
        self._read_job, self._open_job = read_job, open_job
        self.job = read_job()
        self._rounds, self._page = self._open(self.job), self._open(self.job)
        self._lock, self._loaded = threading.Lock(), False
        self._last_read = self.job
        self._last_seen = self._handled = _Signals(None, 0, None)
        self._read_at = self._looked_at = self._changed_at = time.monotonic()
        self._failures: dict[Callable[[], None], tuple[str, float]] = {}  # the message, and when to try again

    @property
    def problem(self) -> str | None:
        """Why the job file is not in use, or why the rounds fail."""
        return " ".join({message: None for message, _ in list(self._failures.values())}) or None

    @contextmanager
    def for_page(self) -> Iterator[Resources]:
        with self._lock:
            yield self._page

    def run_round(self) -> None:
        """Bring the table up to date and refill the queue."""
        signals, loaded, self._loaded = self._signals(), self._loaded, False
        self._loaded = _run_round(self._rounds, loaded)
        self._handled = signals

    def publish(self) -> None:
        """Apply the answers so far to the records that were last loaded, and ask nothing."""
        with _unless_held_back(self._rounds):
            refresh(self._rounds)

    def follow(self, stopped: threading.Event) -> None:
        """Follow the job file and the answers until ``stopped`` is set. An error only becomes the ``problem``."""
        while not stopped.wait(_SECONDS_BETWEEN_GLANCES):
            for work in (self._follow_job_file, self._follow_answers):
                earlier, retry_at = self._failures.get(work, ("", 0))
                try:
                    if time.monotonic() >= retry_at:
                        work()
                        self._failures.pop(work, None)
                except Exception as error:
                    self._failures[work] = str(error), time.monotonic() + _SECONDS_BEFORE_RETRY
                    if str(error) != earlier:
                        log.error("Error: %s", error, exc_info=not isinstance(error, CrowderError | OSError))

    def close(self) -> None:
        self._rounds.close()
        self._page.close()

    def _follow_job_file(self) -> None:
        """Take a changed job once it has read the same twice, so is not half saved, and has run a round."""
        if time.monotonic() < self._read_at + _SECONDS_BETWEEN_LOOKS:
            return
        self._read_at, job = time.monotonic(), self._read_job()
        settled, self._last_read = job == self._last_read, job
        if settled and job != self.job:
            self._loaded, rounds = False, self._open(job)
            try:
                _run_round(rounds, loaded=False)
                with self._lock:
                    self._page.close()
                    self.job, self._page, self._rounds, rounds = job, self._open(job), rounds, self._rounds
            finally:
                rounds.close()

    def _follow_answers(self) -> None:
        """Run a round after enough answers, or once any change has come to rest."""
        if (
            self._heard() == self._handled.heard
            and time.monotonic() < self._looked_at + _SECONDS_BETWEEN_LOOKS
        ):
            return
        now, self._looked_at = self._signals(), time.monotonic()
        if now != self._last_seen:
            self._last_seen, self._changed_at = now, self._looked_at
        rest = _SECONDS_OF_REST if now.input_stamp == self._handled.input_stamp else _SECONDS_BETWEEN_LOOKS
        settled = self._looked_at - self._changed_at >= rest
        enough = _ANSWERS_PER_ROUND if self._rounds.ledger.questions(*OPEN) else 1
        if now != self._handled and (settled or now.heard - self._handled.heard >= enough):
            try:
                self.run_round()
            finally:
                if not self._loaded:  # a broken or held-back input must not hold back the answers
                    self.publish()

    def _signals(self) -> _Signals:
        return _Signals(stamp(self.job.input_locations), self._heard(), datetime.now(UTC).date())

    def _heard(self) -> int:
        return self._rounds.ledger.heard() if self._rounds.ledger.entry() else 0

    def _open(self, job: Job) -> Resources:
        tiers = [
            tier.model_copy(update={"batch_size": tier.batch_size or job.batch_size or _BATCH_SIZE})
            if tier.kind == "review"
            else tier
            for tier in job.tiers
        ]
        return self._open_job(job.model_copy(update={"crowd": tiers if tiers[1:] else tiers[0]}))


def _run_round(resources: Resources, loaded: bool) -> bool:
    """Run rounds, or for another crowd's job only publish. Return False if the input is held back."""
    with _unless_held_back(resources):
        if resources.job.review_tier:
            if loaded and any(tier.answers_at_once for tier in resources.job.tiers):
                run_steps(resources, Step.COLLECT, Step.PUBLISH)  # the person should not wait for a model
            run_rounds(resources, loaded=loaded)
        else:
            update_table(resources)
        return True
    return False


@contextmanager
def _unless_held_back(resources: Resources) -> Iterator[None]:
    """Only log that an input is held back. The page reads the reason from the ledger."""
    try:
        yield
    except CrowderError as error:
        if not (entry := resources.ledger.entry()) or entry.stop_detail != str(error):
            raise
        log.warning("%s", error)
