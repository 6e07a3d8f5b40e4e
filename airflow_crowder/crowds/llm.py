"""A language model as the crowd."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pydantic import Field, field_validator

from airflow_crowder.config.crowds import Address, CrowdSettings
from airflow_crowder.config.job import Job
from airflow_crowder.core.errors import InputError
from airflow_crowder.core.questions import CALL, Question, Vote
from airflow_crowder.crowds.base import Access, Crowd, Receipt, Task
from airflow_crowder.crowds.concurrent import Concurrency, call_concurrently
from airflow_crowder.crowds.llm_prompt import Prompt, read_reply

if TYPE_CHECKING:
    from airflow_crowder.crowds.llm_client import Client


class LlmSettings(CrowdSettings):
    model: str
    url: Address | None = None
    trusted: bool = False
    examples: int = Field(default=6, ge=0, le=100)
    concurrency: Concurrency = 20
    requests_per_minute: float | None = Field(default=None, gt=0)
    timeout_seconds: float = Field(default=120, gt=0)
    retries: int = Field(default=5, ge=0, le=100)
    max_tokens: int = Field(default=1000, ge=1)
    temperature: float | None = Field(default=None, ge=0, le=2)  # many hosted models refuse any

    usual_batch_size = 200
    outside = True

    @field_validator("model")
    @classmethod
    def _with_provider(cls, model: str) -> str:
        if not all(model.partition(":")):
            raise ValueError(
                'must be written as "provider:model". For a server of your own, write "vllm:NAME" and set `url`'
            )
        return model

    @field_validator("url")
    @classmethod
    def _without_options(cls, url: str | None) -> str | None:
        if url and {"?", "#"} & set(url):
            raise ValueError("must have no options, as they may hold a key. Put that in the environment")
        return url

    @property
    def default_name(self) -> str:
        return self.model[:80]

    @property
    def example_count(self) -> int:
        return self.examples

    @property
    def answers_at_once(self) -> bool:
        return True

    def connect(self, job: Job, access: Access | None) -> Crowd:
        return LlmCrowd(self, job, access or Access())


class LlmCrowd(Crowd):
    """Asks the model while posting. Only that needs the library, a key or the network."""

    def __init__(self, settings: LlmSettings, job: Job, access: Access) -> None:
        self._settings, self._job, self._access = settings, job, access
        self._client: Client | None = None

    def post(self, tasks: Sequence[Task]) -> Iterator[Receipt]:
        self._client = self._client or self._connect()
        prompt = Prompt(self._job.instructions, self._job.images or [])
        with self._client.batch(len(tasks)) as request:

            def ask(task: Task) -> Receipt | None:
                if (reply := request(prompt.instructions, prompt.question(task))) is None:
                    return None
                key, (answer, reason) = task.question.key, read_reply(reply.text)
                vote = Vote(key, CALL, self._settings.model, answer)
                return Receipt(key, votes=[vote], reason=reason or reply.problem, cost=reply.cost)

            yield from filter(None, call_concurrently(ask, tasks, self._settings.concurrency))

    def erase(self, questions: Sequence[Question]) -> list[str]:
        return []  # `forget` names the model's host for every record, also for one that was never asked about

    def _connect(self) -> "Client":
        try:
            from airflow_crowder.crowds.llm_client import Client, open_model
        except ImportError as error:
            raise InputError(f"`crowd`: a language model needs airflow-crowder[llm] ({error}).") from None
        budget = self._job.budget
        capped = bool(self._settings.price or (budget and budget.caps_money))
        return Client(open_model(self._settings, self._access), self._settings, capped)
