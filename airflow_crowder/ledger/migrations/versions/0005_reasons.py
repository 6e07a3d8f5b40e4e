"""The reasons that a language model gave for its answers."""

from alembic import op
from sqlalchemy import JSON, Column, Text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "crowder_reasons",
        Column("job", Text, primary_key=True),
        Column("question", Text, primary_key=True),
        Column("reason", Text, nullable=False),
        Column("records", JSON, nullable=False),
    )
