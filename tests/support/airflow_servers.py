"""A whole Airflow on loopback: API server, scheduler, DAG processor and triggerer."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
from sqlalchemy import create_engine

from tests.support.processes import free_port, listening, running, wait_for


class Airflow:
    def __init__(self, home, url):
        self.home, self.url = home, url
        self.engine = create_engine(f"sqlite:///{home}/airflow.db", connect_args={"timeout": 60})
        self.ann, self.vic = self._client("ann"), self._client("vic")

    def _client(self, name):
        token = httpx.post(
            f"{self.url}/auth/token", json={"username": name, "password": name[0]}, timeout=120
        )
        headers = {"Authorization": f"Bearer {token.json()['access_token']}", "X-Crowder": "1"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120)

    def query(self, sql):
        with self.engine.connect() as connection:
            return connection.exec_driver_sql(sql).all()


class Dag:
    """What a test does with one DAG, and what it sees of it."""

    def __init__(self, airflow, dag_id):
        self.airflow, self.id, self.api = airflow, dag_id, f"/api/v2/dags/{dag_id}"

    def rows(self, columns, table, where="1"):
        return self.airflow.query(f"SELECT {columns} FROM {table} WHERE dag_id = '{self.id}' AND {where}")

    def until(self, condition, what):
        def reached():
            time.sleep(1)
            assert listening(self.airflow.ann.base_url.port), "Airflow has stopped"
            assert not self.rows("task_id", "task_instance", "state = 'failed'"), self.airflow.home
            return condition()

        return wait_for(reached, 600, f"{what} in {self.id}")

    def trigger(self):
        self.airflow.ann.post(f"{self.api}/dagRuns", json={"logical_date": None}).raise_for_status()

    def runs(self):
        return [run_id for (run_id,) in self.rows("run_id", "dag_run", "1 ORDER BY id")]

    def deferred(self, task, number):
        """Waits until the task of the DAG's run with this number has deferred, and returns the run's id."""
        where = f"task_id LIKE '%{task}' AND state = 'deferred'"

        def found():
            return {run for (run,) in self.rows("run_id", "task_instance", where)} & set(
                self.runs()[number - 1 :]
            )

        [run_id] = self.until(found, f"{task} of run {number}")
        assert self.runs()[number - 1 :] == [run_id]
        return run_id

    def reply(self, choice, run_id):
        # Airflow fails a task that resumes before the scheduler has seen it defer.
        seen = rf"executor event with state success.*approve_spend.*{re.escape(run_id)}"
        self.until(
            lambda: re.search(seen, (self.airflow.home / "scheduler.log").read_text()), "the scheduler"
        )
        request = f"{self.api}/dagRuns/{run_id}/taskInstances/crowder.approve_spend/-1/hitlDetails"
        self.airflow.ann.patch(
            request, json={"chosen_options": [choice], "params_input": {}}
        ).raise_for_status()

    def stopped(self, runs):
        """Waits until the DAG has made this many runs and is idle, and returns the reason that it gave."""
        self.until(
            lambda: len(self.runs()) >= runs and not self.rows("1", "dag_run", "state != 'success'"), "a stop"
        )
        assert len(self.runs()) == runs
        return self.returned("next_round")[-1]["stop_reason"]

    def returned(self, task):
        where = f"task_id LIKE '%{task}' AND key = 'return_value' ORDER BY dag_run_id"
        return [json.loads(value) for (value,) in self.rows("value", "xcom", where)]


@contextmanager
def airflow_servers(home, dags, **environment):
    """Yields an ``Airflow``, whose users are ann and the viewer vic."""
    home.mkdir()
    (home / "simple_auth_manager_passwords.json.generated").write_text(json.dumps({"ann": "a", "vic": "v"}))
    port, airflow = free_port(), str(Path(sys.executable).parent / "airflow")
    environment |= os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{port}",
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "ann:op,vic:viewer",
        "AIRFLOW__CORE__DAGS_FOLDER": str(dags),
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",  # they would run, and some call outside services
        "AIRFLOW__CORE__PARALLELISM": "3",
        "AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL": "0",
    }
    subprocess.run([airflow, "db", "migrate"], env=environment, check=True, capture_output=True)
    with ExitStack() as servers:

        def start(*command):
            servers.enter_context(running([airflow, *command], home / f"{command[0]}.log", env=environment))

        start("api-server")
        wait_for(lambda: listening(port), 180, "the API server")
        start("triggerer", "--skip-serve-logs")
        start("scheduler", "--skip-serve-logs")
        start("dag-processor")
        yield Airflow(home, f"http://127.0.0.1:{port}")
