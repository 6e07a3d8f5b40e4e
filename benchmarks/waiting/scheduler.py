"""From a batch's last answer to the published table under a real Airflow, with the task group's defaults."""

import json
import time
from datetime import UTC, datetime

from benchmarks.waiting.cases import Case, command
from benchmarks.waiting.features import answer
from tests.support.airflow_servers import Dag, airflow_servers

_DAG = """
from datetime import datetime

from airflow.sdk import DAG

from airflow_crowder import CrowdResolution

with DAG("waits", schedule="@once", start_date=datetime(2020, 1, 1), max_active_runs=1):
    CrowdResolution("waits.yaml")
"""
_BATCH = 20
_HALF_A_POLL = 7.5


def under_a_scheduler(case: Case) -> dict[str, float]:
    """The seconds to the table's Asset, and those of each task that has run by then."""
    command("run", case.job("kernels", _BATCH))  # compiles them
    case.job("waits", 2 * _BATCH, crowd="review", batch_size=_BATCH)
    (case.folder / "dag.py").write_text(_DAG)
    (case.folder / ".airflowignore").write_text("airflow/\ncrowder-work/\n")
    with airflow_servers(case.folder / "airflow", case.folder) as airflow:
        dag = Dag(airflow, "waits")
        dag.deferred("wait_for_answers", 1)
        start = time.monotonic()
        airflow.ann.post("/crowder/jobs/waits/queue")  # the API server's first request imports the page
        time.sleep(max(start + _HALF_A_POLL - time.monotonic(), 0))
        answer(airflow.ann, _BATCH, "/crowder/jobs/waits")
        answered = datetime.now(UTC)

        def announced() -> list[str]:
            events = airflow.query("SELECT timestamp, extra FROM asset_event")
            return [at for at, extra in events if json.loads(extra)["answers"] == _BATCH]

        published = datetime.fromisoformat(dag.until(announced, "the Asset")[0]).replace(tzinfo=UTC)
        tasks = dag.rows("task_id, duration", "task_instance", "state = 'success' ORDER BY start_date DESC")
    return {"from the last answer to the table and its Asset": (published - answered).total_seconds()} | {
        f"the task {name.removeprefix('crowder.')}": duration
        for name, duration in tasks
        if "wait" not in name
    }
