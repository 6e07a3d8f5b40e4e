import json
import shutil
import subprocess
import sys
from importlib.resources import files
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from airflow_crowder import InputError, Job
from airflow_crowder.hooks.dask import DaskHook
from airflow_crowder.hooks.ledger import LedgerHook
from airflow_crowder.plugin.registry import Listing
from airflow_crowder.review.app import review_app
from tests.support.examples import DAGS
from tests.support.processes import crowder


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True).stdout


def test_airflow_lists_the_provider_and_its_connection_type():
    assert "airflow-crowder" in python("-m", "airflow", "providers", "list", "-o", "plain")
    assert "airflow_crowder.hooks.dask.DaskHook" in python(
        "-m", "airflow", "providers", "hooks", "-o", "plain"
    )


def test_the_package_and_a_dag_file_import_nothing_heavy():
    loaded = "; import sys; print(*sys.modules)"
    assert not {"airflow", "numpy"} & set(python("-c", "import airflow_crowder" + loaded).split())
    parsed = python("-c", f"import runpy; runpy.run_path({str(DAGS / 'suppliers.py')!r})" + loaded)
    assert not {"numba", "distributed", "scipy"} & set(parsed.split())
    assert not {"numba", "pandas", "scipy"} & set(python("-c", "import airflow_crowder.api" + loaded).split())


@pytest.mark.parametrize(
    ("connection", "address"),
    [
        ({"host": "scheduler"}, "tcp://scheduler:8786"),
        ({"host": "scheduler", "port": 1}, "tcp://scheduler:1"),
        ({"host": "scheduler", "extra": {"tls_ca_file": "ca", "tls_cert": "me"}}, "tls://scheduler:8786"),
        ({"host": "tcp://scheduler:2/"}, "tcp://scheduler:2"),
    ],
)
def test_the_dask_hook_reads_an_address(monkeypatch, connection, address):
    monkeypatch.setenv("AIRFLOW_CONN_DASK", json.dumps({"conn_type": "dask", **connection}))
    assert DaskHook("dask").get_settings().address == address


def test_the_dask_hook_tests_its_connection(monkeypatch, dask_address):
    monkeypatch.setenv("AIRFLOW_CONN_DASK", json.dumps({"conn_type": "dask", "host": dask_address}))
    assert DaskHook("dask").test_connection() == (True, "Connected to a scheduler with 2 workers")


def test_the_ledger_hook_keeps_odd_passwords_and_refuses_other_databases(monkeypatch):
    monkeypatch.setenv(
        "AIRFLOW_CONN_PG", "postgres://ann:p%40ss%2F@db:5433/crowd?sslmode=require&cursor=dict"
    )
    assert LedgerHook("pg").get_url() == "postgresql+psycopg://ann:p%40ss%2F@db:5433/crowd?sslmode=require"
    monkeypatch.setenv("AIRFLOW_CONN_MY", "mysql://db/crowd")
    with pytest.raises(InputError, match="cannot hold a ledger"):
        LedgerHook("my").get_url()


def test_a_user_sees_only_the_jobs_of_dags_that_they_may_read(monkeypatch):
    from airflow_crowder.plugin import gate

    def authorized(method, user, access_entity, details):
        return method == "GET" and details.id == "ours"

    jobs = {listing.key: listing for listing in (Listing("job", dag, None, "") for dag in ("ours", "theirs"))}
    monkeypatch.setattr(gate, "listings", lambda: jobs)
    monkeypatch.setattr(gate, "get_auth_manager", lambda: SimpleNamespace(is_authorized_dag=authorized))
    monkeypatch.setattr(gate.DagModel, "get_team_name", lambda _: None)
    client = TestClient(review_app(lambda: gate.AirflowReviewer(SimpleNamespace(get_name=lambda: "ann"))))
    assert client.get("/jobs").json()["jobs"] == [{"name": "ours:job", "may_vote": False}]
    assert client.get("/jobs/theirs:job/report").status_code == 404


def test_the_example_dags_show_every_other_crowd():
    from airflow.dag_processing.dagbag import DagBag

    bag = DagBag(DAGS)
    assert bag.import_errors == {}
    jobs = [getattr(task, "job", None) for dag in bag.dags.values() for task in dag.tasks]
    crowds = {tier.kind for job in jobs if isinstance(job, Job) for tier in job.tiers}
    assert crowds - {"simulated"} == {"review", "spreadsheet", "function", "label_studio", "mturk"}


def test_the_example_job_is_the_demos():
    assert (DAGS / "suppliers.yaml").read_text() == files("airflow_crowder.demo").joinpath(
        "suppliers.yaml"
    ).read_text()


@pytest.mark.integration
def test_the_example_dag_runs_until_it_stops_in_an_airflow_home_of_its_own(tmp_path):
    dag = shutil.copy(DAGS / "suppliers.py", tmp_path)
    done = crowder("demo", tmp_path / "demo", "--dag", dag, AIRFLOW_HOME=str(tmp_path / "mine"))
    assert done.returncode == 0, done.stderr
    before, after = (float(line.split()[2]) for line in done.stdout.splitlines() if line.startswith("F1"))
    assert after > before
    assert "stopped: budget spent" in done.stdout
    assert not (tmp_path / "mine").exists()
