"""The ledger's tables. A change here needs a migration in ``migrations/versions``."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    ForeignKeyConstraint,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    String,
    Table,
    Text,
    UniqueConstraint,
)

REVISION = "0005"
VERSION_TABLE = "crowder_version"

# Alembic's own table, as it would create it.
version = Table(
    VERSION_TABLE,
    MetaData(),
    Column("version_num", String(32), nullable=False),
    PrimaryKeyConstraint("version_num", name=f"{VERSION_TABLE}_pkc"),
)

metadata = MetaData()

jobs = Table(
    "crowder_jobs",
    metadata,
    Column("name", Text, primary_key=True),
    Column("registration", JSON, nullable=False),
    Column("snapshot", Text),
    Column("revision", Integer, nullable=False),  # counts changes to the job's questions and votes
    Column("stop_reason", Text),
    Column("stop_detail", Text),
)

questions = Table(
    "crowder_questions",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("job", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("left_source", Text, nullable=False),
    Column("left_id", Text, nullable=False),
    Column("left_shown", JSON, nullable=False),
    Column("right_source", Text, nullable=False),
    Column("right_id", Text, nullable=False),
    Column("right_shown", JSON, nullable=False),
    Column("purpose", Text, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("crowd", Text, nullable=False),
    Column("reference", Text),
    Column("charged", Integer, nullable=False),  # answers spent or reserved
    Column("price", BigInteger, nullable=False),  # of one answer, in millionths
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("tier", Text, nullable=False, server_default=""),
    Column("trusted", Boolean),  # the tier's at the time, which holds if the tier leaves the job
    UniqueConstraint("job", "key", name="crowder_questions_key"),
    ForeignKeyConstraint(["job"], [jobs.c.name], name="crowder_questions_job"),
)

votes = Table(
    "crowder_votes",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("job", Text, nullable=False),
    Column("question", Text, nullable=False),
    Column("reference", Text, nullable=False),
    Column("revision", Integer, nullable=False),  # a changed answer is a new row, and the last one stands
    Column("worker", Text, nullable=False),
    Column("answer", Text),  # null once taken back
    Column("created_at", DateTime(timezone=True), nullable=False),
    UniqueConstraint("job", "question", "reference", "revision", name="crowder_votes_reference"),
    ForeignKeyConstraint(
        ["job", "question"], [questions.c.job, questions.c.key], name="crowder_votes_question"
    ),
)

reasons = Table(
    "crowder_reasons",
    metadata,
    Column("job", Text, primary_key=True),
    Column("question", Text, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("records", JSON, nullable=False),  # the source and id of each that it may quote
)

decisions = Table(
    "crowder_decisions",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("job", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("left_source", Text, nullable=False),
    Column("left_id", Text, nullable=False),
    Column("right_source", Text, nullable=False),
    Column("right_id", Text, nullable=False),
    Column("undoes", Integer),  # or, in the further rows of a removal, the number of its first
    Column("steward", Text, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    ForeignKeyConstraint(["job"], [jobs.c.name], name="crowder_decisions_job"),
)

spot_checks = Table(
    "crowder_spot_checks",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("job", Text, nullable=False),
    Column("version", Integer, nullable=False),  # of the published table
    Column("drawn_at", DateTime(timezone=True), nullable=False),  # the same for all pairs of a sample
    Column("left_source", Text, nullable=False),
    Column("left_id", Text, nullable=False),
    Column("right_source", Text, nullable=False),
    Column("right_id", Text, nullable=False),
    Column("answer", Text),
    Column("steward", Text),
)

forgotten = Table(
    "crowder_forgotten",
    metadata,
    Column("job", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("fingerprint", JSON(none_as_null=True)),  # of the whole row, where its id does not identify it
)

copies = Table(
    "crowder_copies",
    metadata,
    Column("job", Text, primary_key=True),
    Column("location", Text, primary_key=True),
    Column("stamp", Text),
    Column("workspace", Text),  # the job's when it wrote the file, which tells a copied job from its original
)

versions = Table(
    "crowder_versions",
    metadata,
    Column("job", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("changes", LargeBinary, nullable=False),  # this version's rows of the change log, as Parquet
    Column("file_size", BigInteger),  # of the log's file, once that is written
)

known_rows = Table(
    "crowder_known_rows",
    metadata,
    Column("job", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("rows", LargeBinary, nullable=False),  # ids and hashes of rows without reliable ids, as Parquet
)

leases = Table(
    "crowder_leases",
    metadata,
    Column("job", Text, primary_key=True),
    Column("question", Text, primary_key=True),
    Column("worker", Text, nullable=False),
    Column("expires", BigInteger, nullable=False),  # in seconds since the epoch
)


def pair_columns(left: tuple[str, str], right: tuple[str, str]) -> dict[str, str]:
    """Spread two records' sources and ids over the columns that name a pair."""
    return dict(zip(("left_source", "left_id", "right_source", "right_id"), (*left, *right), strict=True))
