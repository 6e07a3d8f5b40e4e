"""``crowder demo``: generate records, resolve them, and report F1 before and after the answers."""

import logging
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

from airflow_crowder.config.job_file import load_job
from airflow_crowder.core.errors import CrowderError
from airflow_crowder.demo.suppliers import generate_suppliers
from airflow_crowder.pipeline.rounds import run_rounds, update_table
from airflow_crowder.results.evaluate import evaluate
from airflow_crowder.results.status import status
from airflow_crowder.runtime.resources import Resources
from airflow_crowder.tables.locations import locate
from airflow_crowder.tables.write import write_table

log = logging.getLogger(__name__)


def tour(folder: Path, dag: Path | None = None) -> str:
    """Run the demo, through Airflow if there is a ``dag`` file, and return its summary. It overwrites no file."""
    folder = _unused(folder.absolute())
    records, truth = generate_suppliers(renamed=0.3)
    write_table(records, locate(str(folder / "data/suppliers.csv")))
    write_table(truth, locate(str(folder / "data/truth.csv")))
    job_file = folder / "suppliers.yaml"
    job_file.write_bytes(files(__package__).joinpath(job_file.name).read_bytes())
    log.info("Generated %d supplier records in %s", len(records), folder)

    with Resources(load_job(job_file)) as resources:
        update_table(resources)
        before = evaluate(resources)["f1"]
        if dag:
            _through_airflow(dag, folder)
        else:
            run_rounds(resources)
        after, state = evaluate(resources)["f1"], status(resources)
    return (
        f"\nF1 before: {before:.3f} (no answers)\n"
        f"F1 after:  {after:.3f} ({state['answers']} answers; stopped: {state['stop_reason']})\n"
        f"Result:    {state['published']}\n"
        f"Job:       {job_file}"
    )


def _unused(folder: Path) -> Path:
    if not folder.exists() or not any(folder.iterdir()):
        return folder
    return folder / datetime.now(UTC).strftime("run-%Y%m%d-%H%M%S-%f")


def _through_airflow(dag: Path, folder: Path) -> None:
    """Run the DAG in an Airflow home of its own. One run is enough for a crowd that answers at once."""
    (folder / "airflow").mkdir()
    shutil.copy(dag, folder)
    # The user's own settings could name their real database.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")}
    environment |= {
        "AIRFLOW_HOME": str(folder / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(folder),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
    }
    output = folder / "airflow/output.log"

    def airflow(*arguments: str) -> None:
        with output.open("a") as stream:
            command = [sys.executable, "-m", "airflow", *arguments]
            if subprocess.run(command, env=environment, stdout=stream, stderr=stream, check=False).returncode:
                raise CrowderError(f"`airflow {' '.join(arguments)}` failed. Its output is in {output}.")

    log.info("Creating an Airflow database")
    airflow("db", "migrate")
    log.info("Running the DAG")
    airflow("dags", "test", dag.stem)
