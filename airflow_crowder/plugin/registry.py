"""The list of jobs on the review page: an Airflow Variable for each, written when the job loads its records."""

import json
import logging
from typing import NamedTuple

from pydantic import TypeAdapter

log = logging.getLogger(__name__)

# "secret" makes Airflow mask the value, which may hold a ledger's URL.
PREFIX = "crowder_secret_job."


class Listing(NamedTuple):
    """What the API server needs to open a job: its DAG, and its ledger as a connection or a URL."""

    name: str
    dag_id: str
    ledger_conn_id: str | None
    ledger_url: str | None
    storage_conn_id: str | None = None
    crowd_conn_id: str | list[str] | None = None
    job_digest: str | None = None  # of the settings that it last loaded with

    @property
    def key(self) -> str:
        """The job's name on the page. Two DAGs may each have a job of one name."""
        return self.name if self.name == self.dag_id else f"{self.dag_id}:{self.name}"


def listed(key: str) -> Listing | None:
    """Return the listing that an earlier run of a job left. Only a task can call it."""
    from airflow.sdk import Variable

    try:
        return TypeAdapter(Listing).validate_json(Variable.get(PREFIX + key, None) or "")
    except ValueError:
        return None


def enlist(listing: Listing) -> None:
    """Write the job's Variable, unless it is up to date. This runs in a task."""
    from airflow.sdk import Variable

    value = json.dumps(listing._asdict())
    if Variable.get(PREFIX + listing.key, None) != value:
        Variable.set(
            PREFIX + listing.key,
            value,
            description="Lets Crowder find this job, and notice a lost ledger.",
        )


def listings() -> dict[str, Listing]:
    """Return every job by its key, leaving out Variables that cannot be read. This runs in the API server."""
    from airflow.models import Variable
    from airflow.utils.session import create_session
    from sqlalchemy import select

    found, parser = {}, TypeAdapter(Listing)
    with create_session() as session:
        for row in session.scalars(select(Variable).where(Variable.key.startswith(PREFIX, autoescape=True))):
            try:
                listing = parser.validate_json(row.val or "")
                found[listing.key] = listing
            except ValueError:
                log.warning("The Variable %s describes no job. Delete it, and run the job's DAG.", row.key)
    return dict(sorted(found.items()))
