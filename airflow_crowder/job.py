"""The validated job. docs/job-file.md describes every setting."""

from collections.abc import Callable
from decimal import Decimal
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from airflow_crowder.errors import suggest
from airflow_crowder.model.kinds import Kind

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl")


def _absolute(location: str, info: ValidationInfo | None) -> str:
    if "://" in location:
        return location
    folder = info.context["folder"] if info and info.context else Path.cwd()
    return str(folder / Path(location).expanduser())


def ledger_url(ledger: str, info: ValidationInfo | None) -> str:
    """The SQLAlchemy URL for a ledger as a user writes it."""
    if ledger.startswith(("postgresql", "postgres:")) and "://" in ledger:
        return "postgresql+psycopg://" + ledger.partition("://")[2]
    path = ledger.removeprefix("sqlite:///")
    if "://" in path or path in ("", ":memory:"):
        raise ValueError("must be the path of an SQLite file, or a postgresql:// URL")
    return "sqlite:///" + _absolute(path, info)


def _table_suffix(location: str) -> str:
    if not location.lower().endswith(TABLE_SUFFIXES):
        raise ValueError(f"must end in one of {', '.join(TABLE_SUFFIXES)}")
    return location


def _text_encoding(name: str) -> str:
    try:
        TextIOWrapper(BytesIO(), encoding=name)
    except LookupError:
        raise ValueError("is no text encoding. Common ones are utf-8, cp1252 and utf-16") from None
    return "utf-8-sig" if name.lower() in ("utf-8", "utf8") else name


def _importable(function: Any) -> Any:
    if not callable(function) and not (isinstance(function, str) and all(function.partition(":"))):
        raise ValueError('must be written as "module:function"')
    return function


def _listed(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


def _as_text(location: Any) -> Any:
    return str(location) if isinstance(location, Path) else location


Text = Annotated[str, Field(min_length=1)]
Names = Annotated[list[Text], BeforeValidator(_listed), Field(min_length=1)]
Location = Annotated[Text, BeforeValidator(_as_text), AfterValidator(_absolute)]
Encoding = Annotated[str, AfterValidator(_text_encoding)]
Function = Annotated[str | Callable[..., Any], BeforeValidator(_importable)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0)]
Money = Annotated[Decimal, Field(ge=0, le=10**9, decimal_places=6)]


def _table_kind(table: Any) -> str | None:
    if isinstance(table, list):
        return "<sources>"
    return "<location>" if isinstance(table, str | Path) else "<frame>" if hasattr(table, "iloc") else None


def _table_or(message: str) -> Discriminator:
    return Discriminator(_table_kind, custom_error_type="table", custom_error_message=message)


_File = Annotated[Location, Tag("<location>")]
_Frame = Annotated[Any, Tag("<frame>")]  # a pandas DataFrame; pandas is too heavy to import here


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                hint = suggest(str(key), cls.model_fields)
                raise PydanticCustomError(
                    "unknown_key", "`{key}` is not a setting. {hint}", {"key": key, "hint": hint}
                )
        return given


def _conflict(key: str, problem: str) -> PydanticCustomError:
    return PydanticCustomError("conflict", "`{key}` {problem}", {"key": key, "problem": problem})


class Source(Settings):
    """One of several named tables. ``columns`` maps the job's name for a field to this table's."""

    name: Text
    location: Annotated[_File | _Frame, _table_or("must be a file, a glob or a URL")]
    id: Text | None = None
    columns: dict[Text, Text] = Field(default_factory=dict)
    duplicate_free: bool = False
    encoding: Encoding | None = None


class SourceColumn(Settings):
    column: Text
    duplicate_free: bool | list[Text] = False

    @field_validator("duplicate_free", mode="wrap")
    @classmethod
    def _one_message(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(value)
        except ValueError:
            raise ValueError("must be true, false or a list of sources, such as [crm]") from None


class _Crowd(Settings):
    trusted: bool = True
    price: Money = Decimal(0)


class FunctionCrowdSettings(_Crowd):
    kind: Literal["function"]
    function: Function


class SimulatedCrowdSettings(_Crowd):
    kind: Literal["simulated"]
    truth: Location
    error_rate: Share = 0
    false_yes_rate: Share | None = None
    false_no_rate: Share | None = None
    unsure_rate: Share = 0
    workers: int = Field(default=5, ge=1)
    conservative: bool = False
    delay_seconds: float = Field(default=0, ge=0)


CrowdSettings = Annotated[FunctionCrowdSettings | SimulatedCrowdSettings, Field(discriminator="kind")]


class Budget(Settings):
    answers: Count | None = None
    answers_per_day: Count | None = None
    money: Money | None = None

    @model_validator(mode="after")
    def _has_a_cap(self) -> Self:
        if self.answers is self.answers_per_day is self.money is None:
            raise ValueError("needs a cap, such as {answers: 300}")
        return self


class Candidates(Settings):
    keys: Names | None = None
    window: int = Field(default=20, ge=2)
    reach: int = Field(default=2000, ge=2, le=100_000)


class Mapping(Settings):
    training_pairs: int | None = Field(default=None, ge=1)
    min_similarity: float = Field(default=0.8, gt=0, lt=1)
    buckets: int = Field(default=20, ge=1, le=1000)
    min_samples: int = Field(default=10, ge=1)


class Gcer(Settings):
    worlds: int | None = Field(default=None, ge=1, le=10_000)
    low: Share = 0.1
    high: Share = 0.9

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise _conflict("low", "must not be above `high`")
        return self


class Rules(Settings):
    never_if_different: Annotated[list[Text], BeforeValidator(_listed)] = Field(default_factory=list)


class LabelsFile(Settings):
    """Earlier answers. Unless it is set, ``trusted`` is the crowd's."""

    location: Location
    trusted: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_location(cls, given: Any) -> Any:
        return {"location": given} if isinstance(given, str | Path) else given


class OwnResolver(Settings):
    function: Function
    incremental: bool = False


class Dask(Settings):
    """A cluster by ``address``, or else up to ``workers`` processes here, started only for large work."""

    address: Text | None = None
    workers: Count | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_address(cls, given: Any) -> Any:
        return {"address": given} if isinstance(given, str) else given


class Job(Settings):
    """What to resolve, whom to ask, and how much may be spent. Takes the same keys as a job file."""

    name: str
    records: Annotated[
        _File | _Frame | Annotated[list[Source], Field(min_length=1), Tag("<sources>")],
        _table_or("must be a file, a glob, a URL or a list of named sources"),
    ]
    id: Text = "id"
    encoding: Encoding = "utf-8-sig"
    fields: Names | None = None
    kinds: dict[Text, Kind] = Field(default_factory=dict)
    show: Names | None = None
    source: SourceColumn | None = None
    rules: Rules = Rules()
    labels: LabelsFile | None = None
    pairs: Location | None = None

    crowd: CrowdSettings | None = None
    budget: Budget = Budget(answers=0)
    batch_size: int = Field(default=20, ge=1, le=10_000)
    target_f1: float | None = Field(default=None, gt=0, le=1)

    preset: Literal["default", "paper"] = "default"
    candidates: Candidates = Candidates()
    similarity: Literal["jaro", "inverse_distance"] = "jaro"
    mapping: Mapping = Mapping()
    resolver: (
        Annotated[
            Annotated[Literal["constrained", "closure"], Tag("<name>")]
            | Annotated[OwnResolver, Tag("<own>")],
            Discriminator(lambda given: "<name>" if isinstance(given, str) else "<own>"),
        ]
        | None
    ) = None
    threshold: float | None = Field(default=None, gt=0, le=1)
    selector: Literal["gcer", "exhaustive", "half", "random"] = "gcer"
    gcer: Gcer = Gcer()
    seed: Count = 0

    workspace: Location = Field(default="crowder-work", validate_default=True)
    output: Annotated[Location, AfterValidator(_table_suffix)] | None = None
    ledger: Annotated[str, BeforeValidator(_as_text), AfterValidator(ledger_url)] | None = Field(
        default=None, repr=False
    )
    dask: Dask = Dask()

    @field_validator("name")
    @classmethod
    def _usable_as_a_folder(cls, name: str) -> str:
        if not (name[:1].isalnum() and len(name) <= 100 and all(c.isalnum() or c in "-_." for c in name)):
            raise ValueError(
                "must be up to 100 letters, digits, '-', '_' or '.', and start with a letter or digit"
            )
        return name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        budget, crowd = self.budget, self.crowd
        if crowd and "budget" not in self.model_fields_set:
            raise _conflict("crowd", "needs a budget. Add, for example, `budget: {answers: 300}`")
        if not crowd and 0 not in (budget.answers, budget.answers_per_day, budget.money):
            raise _conflict("budget", "needs a `crowd` to spend it on. Add one, or set `answers: 0`")
        if crowd and budget.money is not None and not crowd.price:
            raise _conflict("budget", "caps money, so `crowd` needs the `price` of one answer")
        if isinstance(self.records, list):
            if self.source:
                raise _conflict("source", "is for a single table. Set `duplicate_free` on each named source")
            if len({source.name for source in self.records}) < len(self.records):
                raise _conflict("records", "has two sources of one name. Give each its own")
        return self

    @model_validator(mode="after")
    def _settings_apply(self) -> Self:
        """A setting that the chosen parts would ignore is an error."""
        paper, given = self.preset == "paper", self.model_fields_set
        foreign = ("kinds", "pairs") if paper else ("candidates", "similarity", "mapping")
        for key in given.intersection(foreign):
            raise _conflict(
                key, f"does not apply under `preset: {self.preset}`. Remove it, or change `preset`"
            )
        if paper and self.resolver == "constrained":
            raise _conflict(
                "resolver", "cannot be `constrained` under `preset: paper`. Remove one of the two"
            )
        if not paper and self.selector == "exhaustive":
            raise _conflict("selector", "can be `exhaustive` only under `preset: paper`. Use `gcer`")
        if not paper and self.resolver in (None, "constrained"):
            if self.threshold or self.gcer.model_fields_set & {"low", "high"}:
                key = "threshold" if self.threshold else "gcer"
                raise _conflict(key, "sets a limit that only `resolver: closure` has. Remove it")
        elif self.rules.never_if_different:
            raise _conflict(
                "rules", "hold only under the `constrained` resolver. Remove `resolver` and `preset`"
            )
        elif not (self.trusts_crowd and self.trusts_labels):
            key = "labels" if self.trusts_crowd else "crowd"
            raise _conflict(
                key, "must be trusted unless the resolver is `constrained`. Remove `resolver` and `preset`"
            )
        return self

    @property
    def trusts_crowd(self) -> bool:
        return self.crowd is None or self.crowd.trusted

    @property
    def trusts_labels(self) -> bool:
        return (
            self.trusts_crowd if self.labels is None or self.labels.trusted is None else self.labels.trusted
        )

    @property
    def sources(self) -> list[Source]:
        """The input tables, with the job's defaults filled in. A single table has the name ``""``."""
        if not isinstance(self.records, list):
            return [
                Source.model_construct(name="", location=self.records, id=self.id, encoding=self.encoding)
            ]
        return [
            source.model_copy(
                update={"id": source.id or self.id, "encoding": source.encoding or self.encoding}
            )
            for source in self.records
        ]

    @property
    def input_locations(self) -> list[str]:
        locations = [
            *(source.location for source in self.sources),
            self.labels and self.labels.location,
            self.pairs,
        ]
        return [location for location in locations if isinstance(location, str)]

    @property
    def folder(self) -> str:
        """This job's part of the workspace."""
        return f"{self.workspace.rstrip('/')}/{self.name}"

    @property
    def published_location(self) -> str:
        return self.output or f"{self.folder}/entities.parquet"
