"""The tier that each question was put to, and its trust at the time."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Text, column, select, table, update

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("crowder_questions", Column("tier", Text, nullable=False, server_default=""))
    op.add_column("crowder_questions", Column("trusted", Boolean))
    jobs = table("crowder_jobs", column("name"), column("registration", JSON))
    questions = table("crowder_questions", column("job"), column("trusted", Boolean))
    connection = op.get_bind()
    for name, registration in connection.execute(select(jobs)).all():
        trusted = registration.get("job", {}).get("crowd", {}).get("trusted")
        connection.execute(update(questions).where(questions.c.job == name).values(trusted=trusted))
