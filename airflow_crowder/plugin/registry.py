"""Where the API server finds jobs: an Airflow Variable for each, written when it loads its records."""

import json
from typing import NamedTuple

# "secret" makes Airflow mask the value, which may hold a ledger's URL.
PREFIX = "crowder_secret_job."


class Listing(NamedTuple):
    name: str
    dag_id: str
    ledger_conn_id: str | None
    ledger_url: str | None
    storage_conn_id: str | None = None

    @property
    def key(self) -> str:
        """Names the job on the page. Two DAGs may each have a job of one name."""
        return self.name if self.name == self.dag_id else f"{self.dag_id}:{self.name}"


def enlist(listing: Listing) -> None:
    """From a task."""
    from airflow.sdk import Variable

    value = json.dumps(listing._asdict())
    if Variable.get(PREFIX + listing.key, None) != value:
        Variable.set(
            PREFIX + listing.key, value, description="Lets the Crowder page find this job. Safe to delete."
        )


def listings() -> dict[str, Listing]:
    """From the API server."""
    from airflow.models import Variable
    from airflow.utils.session import create_session
    from sqlalchemy import select

    with create_session() as session:
        found = session.scalars(select(Variable).where(Variable.key.startswith(PREFIX, autoescape=True)))
        return {listing.key: listing for listing in sorted(Listing(**json.loads(row.val)) for row in found)}
