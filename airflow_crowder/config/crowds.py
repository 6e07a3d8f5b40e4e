"""The list of crowds, and the settings that they share. docs/crowds.md describes every setting."""

from abc import abstractmethod
from decimal import Decimal
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo, model_validator

from airflow_crowder.config.settings import Count, Money, Settings, conflict
from airflow_crowder.core.errors import suggest

if TYPE_CHECKING:
    from airflow_crowder.config.job import Job
    from airflow_crowder.crowds.base import Access, Crowd

# Each `kind` of a job file, and its settings in `crowds/`. Only the module that a job names is imported.
KINDS = {
    "review": "review:ReviewSettings",
    "spreadsheet": "spreadsheet:SpreadsheetSettings",
    "label_studio": "label_studio:LabelStudioSettings",
    "mturk": "mturk:MturkSettings",
    "function": "function:FunctionSettings",
    "llm": "llm:LlmSettings",
    "simulated": "simulated:SimulatedSettings",
}

Address = Annotated[str, Field(pattern=r"^https?://[^/\s@]+(/\S*)?$")]


class Budget(Settings):
    """Caps on answers and money, for the job's life or for a day."""

    answers: Count | None = None
    answers_per_day: Count | None = None
    money: Money | None = None
    money_per_day: Money | None = None

    @model_validator(mode="after")
    def _has_a_cap(self) -> Self:
        if self.answers is self.answers_per_day is self.money is self.money_per_day is None:
            raise ValueError("needs a cap, such as {answers: 300}")
        return self

    @property
    def caps_money(self) -> bool:
        return bool(self.money or self.money_per_day)


class CrowdSettings(Settings):
    """What a job says of one crowd. Each kind of crowd subclasses it, and adds its own keys as fields.

    Settings are copied to the ledger, so they hold no secret: that comes from ``Access`` or the environment.
    """

    kind: str
    name: str = Field(default="", max_length=100)  # as a tier. `Job.tiers` fills it in
    trusted: bool = True
    price: Money = Decimal(0)
    budget: Budget | None = None
    batch_size: int | None = Field(default=None, ge=1, le=10_000)

    usual_batch_size: ClassVar[int] = 20  # questions per round, unless the tier or the job sets it
    outside: ClassVar[bool] = False  # whether records leave for a platform, so that the job must set `show`

    @model_validator(mode="after")
    def _priced(self) -> Self:
        if self.budget and self.budget.caps_money and not self.price:
            raise conflict("budget", "caps money, so the crowd needs the `price` of one answer")
        return self

    @property
    def default_name(self) -> str:
        """What the ledger knows the tier by, unless it has a ``name``. It should tell two of one kind apart."""
        return self.kind

    @property
    def example_count(self) -> int:
        """How many of people's earlier answers come with each task."""
        return 0

    @property
    def cost(self) -> Decimal:
        """The cost of one answer, with any fee."""
        return self.price

    @property
    def answers_at_once(self) -> bool:
        """Whether the answers come with the posting, so that a run can ask on and publish only its last result."""
        return False

    @abstractmethod
    def connect(self, job: "Job", access: "Access | None") -> "Crowd":
        """Build the crowd. Airflow's triggerer calls this too, and has none of the user's files or modules.

        :param access: The DAG's ``crowd_conn_id``, if it names one.
        """


def _of_its_kind(given: Any, info: ValidationInfo) -> Any:
    given = {"kind": given} if isinstance(given, str) else given
    if not isinstance(given, dict):
        return given
    if given.keys() <= CrowdSettings.model_fields.keys():
        given = {"kind": "review", **given}
    if "kind" not in given:
        raise ValueError("needs a `kind`, such as `kind: function`")
    if (kind := str(given["kind"])) not in KINDS:
        raise ValueError(f"has the unknown kind {kind!r}. {suggest(kind, KINDS)}")
    return resolve_name(f"airflow_crowder.crowds.{KINDS[kind]}").model_validate(given, context=info.context)


AnyCrowd = Annotated[SerializeAsAny[CrowdSettings], BeforeValidator(_of_its_kind)]
