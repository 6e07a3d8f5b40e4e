"""The validated job. docs/job-file.md describes every setting."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    PrivateAttr,
    SerializeAsAny,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

from airflow_crowder.config.bundles import DEFAULT_WORKSPACE, default_workspace
from airflow_crowder.config.crowds import AnyCrowd, Budget, CrowdSettings
from airflow_crowder.config.golden import GoldenRule, sources_named
from airflow_crowder.config.kinds import Kind
from airflow_crowder.config.settings import (
    Count,
    Encoding,
    Function,
    Location,
    Names,
    PemFile,
    Settings,
    Share,
    Text,
    as_text,
    conflict,
    inside,
    ledger_url,
    listed,
    split_options,
    table_suffix,
)
from airflow_crowder.config.tiers import Asked, named, tier_of
from airflow_crowder.core.errors import suggest


def _table_kind(table: Any) -> str | None:
    if isinstance(table, list):
        return "<sources>"
    return "<location>" if isinstance(table, str | Path) else "<frame>" if hasattr(table, "iloc") else None


def _table_or(message: str) -> Discriminator:
    return Discriminator(_table_kind, custom_error_type="table", custom_error_message=message)


_File = Annotated[Location, Tag("<location>")]
_Frame = Annotated[Any, Tag("<frame>")]  # a pandas DataFrame; pandas is too heavy to import here
_Crowds = Annotated[
    Annotated[AnyCrowd, Tag("<one>")] | Annotated[list[AnyCrowd], Field(min_length=1), Tag("<tiers>")],
    Discriminator(lambda given: "<tiers>" if isinstance(given, list) else "<one>"),
]
_Asked = TypeVar("_Asked", bound=Asked)
_NO_ANSWERS = Budget(answers=0)


class Source(Settings):
    """One of several named tables. ``columns`` maps the job's name for a field to this table's columns for it."""

    name: Text
    location: Annotated[_File | _Frame, _table_or("must be a file, a glob or a URL")]
    id: Text | None = None
    columns: dict[Text, Names] = Field(default_factory=dict)
    duplicate_free: bool = False
    encoding: Encoding | None = None


class SourceColumn(Settings):
    """The column that names each row's source, and which of those sources have no duplicates."""

    column: Text
    duplicate_free: bool | list[Text] = False

    @field_validator("duplicate_free", mode="wrap")
    @classmethod
    def _one_message(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(value)
        except ValueError:
            raise ValueError("must be true, false or a list of sources, such as [crm]") from None


class Candidates(Settings):
    """The sorted neighborhood of ``preset: paper``."""

    keys: Names | None = None
    window: int = Field(default=20, ge=2)
    reach: int = Field(default=2000, ge=2, le=100_000)


class Mapping(Settings):
    """How ``preset: paper`` trains its mapping from similarity to probability."""

    training_pairs: int | None = Field(default=None, ge=1)
    min_similarity: float = Field(default=0.8, gt=0, lt=1)
    buckets: int = Field(default=20, ge=1, le=1000)
    min_samples: int = Field(default=10, ge=1)


class Gcer(Settings):
    """The Monte Carlo settings of question selection."""

    worlds: int | None = Field(default=None, ge=1, le=10_000)
    low: Share = 0.1
    high: Share = 0.9

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise conflict("low", "must not be above `high`")
        return self


class Rules(Settings):
    """Constraints that hold whatever the model and the answers say. Where the two clash, the first wins."""

    never_if_different: Annotated[list[Text], BeforeValidator(listed)] = Field(default_factory=list)
    always_if_equal: Annotated[list[Text], BeforeValidator(listed)] = Field(default_factory=list)


class LabelsFile(Settings):
    """Earlier answers. Unless it is set, ``trusted`` is the crowd's."""

    location: Location
    trusted: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_location(cls, given: Any) -> Any:
        return {"location": given} if isinstance(given, str | Path) else given


class OwnResolver(Settings):
    """A user's function that clusters the pairs."""

    function: Function
    incremental: bool = False


class Tls(Settings):
    """The PEM files for a Dask cluster. ``key`` may be left out if ``cert`` holds it."""

    ca_file: PemFile
    cert: PemFile
    key: PemFile | None = None


class Dask(Settings):
    """A cluster by ``address`` or from a ``factory``, or else up to ``workers`` processes here for large work."""

    address: Text | None = None
    tls: Tls | None = None
    factory: Function | None = None
    workers: Count | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_address(cls, given: Any) -> Any:
        return {"address": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_cluster(self) -> Self:
        given = [key for key in ("address", "factory", "workers") if getattr(self, key) is not None]
        if len(given) > 1:
            raise conflict(given[1], f"cannot be set together with `{given[0]}`. Remove one of the two")
        if self.tls and not (self.address or "").startswith("tls://"):
            raise conflict("tls", "needs an address that starts with tls://")
        return self

    @property
    def names_a_cluster(self) -> bool:
        return bool(self.address or self.factory)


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
    images: Names | None = None
    source: SourceColumn | None = None
    rules: Rules = Rules()
    labels: LabelsFile | None = None
    pairs: Location | None = None
    weights: Location | None = None
    golden: dict[Text, GoldenRule] = Field(default_factory=dict)

    crowd: SerializeAsAny[_Crowds] = Field(default="review", validate_default=True)
    instructions: str = Field(default="", max_length=5000)
    budget: Budget | None = Field(default=_NO_ANSWERS, validate_default=True)
    batch_size: int | None = Field(default=None, ge=1, le=10_000)
    target_f1: float | None = Field(default=None, gt=0, le=1)
    precision: float | None = Field(default=None, ge=0.5, le=1)

    preset: Literal["default", "paper"] = "default"
    candidates: Candidates = Candidates()
    similarity: Literal["jaro", "inverse_distance"] = "jaro"
    mapping: Mapping = Mapping()
    resolver: (
        Annotated[
            Annotated[Literal["constrained", "closure", "mcmc"], Tag("<name>")]
            | Annotated[OwnResolver, Tag("<own>")],
            Discriminator(lambda given: "<name>" if isinstance(given, str) else "<own>"),
        ]
        | None
    ) = None
    threshold: float | None = Field(default=None, gt=0, le=1)
    selector: Literal["gcer", "exhaustive", "half", "random"] = "gcer"
    gcer: Gcer = Gcer()
    seed: Count = 0

    workspace: Location = DEFAULT_WORKSPACE
    output: Annotated[Location, AfterValidator(table_suffix)] | None = None
    golden_output: Annotated[Location, AfterValidator(table_suffix)] | None = None
    ledger: Annotated[str, BeforeValidator(as_text), AfterValidator(ledger_url)] | None = Field(
        default=None, repr=False
    )
    dask: Dask = Dask()

    _file: str | None = PrivateAttr(default=None)

    def model_post_init(self, context: Any) -> None:
        self._file = context and context.get("file")

    @property
    def file(self) -> str | None:
        """The path of the job file, if the job came from one. In a DAG bundle, the path within that."""
        return self._file

    @model_validator(mode="before")
    @classmethod
    def _with_workspace(cls, given: Any, info: ValidationInfo) -> Any:
        folder = info.context["folder"] if info.context else Path.cwd()
        return {"workspace": default_workspace(folder)} | given if isinstance(given, dict) else given

    @field_validator("name")
    @classmethod
    def _usable_as_a_folder(cls, name: str) -> str:
        if not (name[:1].isalnum() and len(name) <= 100 and all(c.isalnum() or c in "-_." for c in name)):
            raise ValueError(
                "must be up to 100 letters, digits, '-', '_' or '.', and start with a letter or digit"
            )
        return name

    @field_validator("budget")
    @classmethod
    def _unless_tiers_have_theirs(cls, budget: Budget | None, info: ValidationInfo) -> Budget | None:
        crowds = info.data.get("crowd", [])
        if all(crowd.budget for crowd in (crowds if isinstance(crowds, list) else [crowds])):
            return None if budget is _NO_ANSWERS else budget
        if budget is None:
            raise ValueError("is empty. Give it a value, or remove it")
        return budget

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        tiers, given = self.tiers, self.model_fields_set
        if "crowd" in given and "budget" not in given and self.budget:
            each = " to the job or to each tier" if len(tiers) > 1 else ""
            raise conflict("crowd", f"needs a budget. Add, for example, `budget: {{answers: 300}}`{each}")
        if self.budget and self.budget.caps_money and not all(tier.price or tier.budget for tier in tiers):
            raise conflict("budget", "caps money, so `crowd` needs the `price` of one answer")
        if any(tier.outside for tier in tiers) and not self.show:
            raise conflict("crowd", "is an outside platform. List the fields that it may see under `show`")
        names = [crowd.name for crowd in self._crowds if crowd.name]
        if len(set(names)) < len(names):
            raise conflict("crowd", "has two tiers of one name. Give each its own")
        if isinstance(self.records, list):
            if self.source:
                raise conflict("source", "is for a single table. Set `duplicate_free` on each named source")
            if len({source.name for source in self.records}) < len(self.records):
                raise conflict("records", "has two sources of one name. Give each its own")
        return self

    @model_validator(mode="after")
    def _golden_applies(self) -> Self:
        known = [source.name for source in self.sources if source.name]
        for name in () if self.source else sources_named(self.golden):
            if name not in known:
                hint = suggest(name, known) if known else "List sources under `records`, or set `source`"
                raise conflict("golden", f"names the source {name!r}, which the job lacks. {hint}")
        if self.golden_output == self.published_location:
            raise conflict("golden_output", "is where the entities are published. Name another file")
        return self

    @model_validator(mode="after")
    def _settings_apply(self) -> Self:
        """Refuse the settings that the chosen preset or resolver would ignore."""
        paper, given = self.preset == "paper", self.model_fields_set
        foreign = ("kinds", "pairs", "weights") if paper else ("candidates", "similarity", "mapping")
        for key in given.intersection(foreign):
            raise conflict(
                key, f"does not apply under `preset: {self.preset}`. Remove it, or change `preset`"
            )
        if paper and self.resolver in ("constrained", "mcmc"):
            raise conflict(
                "resolver", f"cannot be `{self.resolver}` under `preset: paper`. Remove one of the two"
            )
        if not paper and self.selector == "exhaustive":
            raise conflict("selector", "can be `exhaustive` only under `preset: paper`. Use `gcer`")
        if self.rules.never_if_different and not self.answers_bind:
            raise conflict("rules", "hold only under `constrained` or `mcmc`. Remove `resolver` and `preset`")
        if self.rules.always_if_equal and not self.constrained:
            raise conflict(
                "rules",
                "can have `always_if_equal` only under `resolver: constrained`. Remove `resolver` and `preset`",
            )
        if self.precision and not self.constrained:
            raise conflict(
                "precision", "holds only under `resolver: constrained`. Remove `resolver` and `preset`"
            )
        if self.weights and (self.streams or self.pairs):
            raise conflict("weights", "do not apply with `pairs` or `resolver: mcmc`. Remove one of the two")
        if self.streams and self.pairs:
            raise conflict("pairs", "does not apply under `resolver: mcmc`. Remove one of the two")
        if self.answers_bind:
            if self.threshold or self.gcer.model_fields_set & {"low", "high"}:
                key = "threshold" if self.threshold else "gcer"
                raise conflict(key, "sets a limit that only `resolver: closure` has. Remove it")
        elif not ((trusted := all(tier.trusted for tier in self.tiers)) and self.trusts_labels):
            key = "labels" if trusted else "crowd"
            raise conflict(
                key,
                "must be trusted unless the resolver is `constrained` or `mcmc`. Remove `resolver` and `preset`",
            )
        return self

    @property
    def streams(self) -> bool:
        """Whether the records are a stream of batches, each of which is taken once."""
        return self.resolver == "mcmc"

    @property
    def answers_bind(self) -> bool:
        """Whether a no keeps two records apart, also through third records."""
        return self.constrained or self.streams

    @property
    def constrained(self) -> bool:
        """Whether the resolver is ``constrained``, by name or by default."""
        return self.preset == "default" and self.resolver in (None, "constrained")

    def is_duplicate_free(self, source: str) -> bool:
        if self.source is None:
            return any(table.name == source and table.duplicate_free for table in self.sources)
        declared = self.source.duplicate_free
        return declared is True or source in (declared or ())

    @property
    def _crowds(self) -> list[CrowdSettings]:
        return self.crowd if isinstance(self.crowd, list) else [self.crowd]

    @property
    def tiers(self) -> list[CrowdSettings]:
        """The crowds in the order in which they are asked, each with its name. One crowd is one tier."""
        return named(self._crowds)

    def tier_of(self, asked: Asked) -> CrowdSettings | None:
        """Return the tier that holds a question and pays for it, or ``None`` if that has left the job."""
        return tier_of(asked, self.tiers)

    def by_tier(self, questions: Sequence[_Asked]) -> list[tuple[CrowdSettings, list[_Asked]]]:
        """Pair each tier with those of the ``questions`` that are its own, if any."""
        tiers = self.tiers
        owners = [tier_of(question, tiers) for question in questions]
        return [(t, [q for q, owner in zip(questions, owners, strict=True) if owner is t]) for t in tiers]

    @property
    def truth_locations(self) -> list[str]:
        """The truth files of the simulated tiers."""
        return [truth for crowd in self._crowds if (truth := getattr(crowd, "truth", None))]

    @property
    def review_tier(self) -> CrowdSettings | None:
        """The last tier that answers on the review page, if there is one."""
        return next((tier for tier in reversed(self.tiers) if tier.kind == "review"), None)

    def cost_of(self, questions: Sequence[Asked]) -> Decimal:
        """What one answer to each of these questions costs."""
        return sum((tier.cost * len(own) for tier, own in self.by_tier(questions)), Decimal(0))

    @property
    def trusts_labels(self) -> bool:
        if self.labels is None or self.labels.trusted is None:
            return any(crowd.trusted for crowd in self._crowds)
        return self.labels.trusted

    @property
    def sources(self) -> list[Source]:
        """The input tables. A single table has the name ``""``."""
        if not isinstance(self.records, list):
            return [Source.model_construct(name="", location=self.records)]
        return self.records

    def for_other_processes(self) -> dict[str, Any]:
        """Return the settings that the triggerer and the review page need, as JSON."""
        keys = {"name", "id", "images", "instructions", "budget", "rules", "source", "workspace", "output"}
        settings = self.model_dump(mode="json", include=keys | {"show", "golden"}, exclude_none=True)
        tiers = [tier.model_dump(mode="json", exclude_none=True) for tier in self.tiers]
        settings["crowd"] = tiers if isinstance(self.crowd, list) else tiers[0]
        sources = [
            {"name": s.name, "location": "-", "duplicate_free": s.duplicate_free} for s in self.sources
        ]
        settings |= {} if self.constrained else {"resolver": "mcmc" if self.streams else "closure"}
        return settings | {"records": sources if isinstance(self.records, list) else "-"}

    @property
    def record_locations(self) -> list[str]:
        """The files, globs and URLs of the records. A DataFrame has none."""
        return [source.location for source in self.sources if isinstance(source.location, str)]

    @property
    def input_locations(self) -> list[str]:
        others = [self.labels.location if self.labels else None, self.pairs, self.weights]
        return [*self.record_locations, *filter(None, others)]

    @property
    def folder(self) -> str:
        """This job's part of the workspace."""
        return inside(self.workspace, self.name)

    @property
    def published_location(self) -> str:
        return self.output or inside(self.folder, "entities.parquet")

    def change_log_location(self, version: int) -> str:
        place, options = split_options(self.published_location)
        stem, _, suffix = place.rpartition(".")
        return f"{stem}-changes/{version:06}.{suffix}{options}"
