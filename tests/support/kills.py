"""Running stages in a process that is killed just before or after a commit or a call to a platform."""

import os
import signal
from contextlib import contextmanager
from itertools import count

import httpx
from botocore.client import BaseClient

from airflow_crowder.api import open_job
from airflow_crowder.ledger.database import Database
from airflow_crowder.tables.locations import File
from tests.support.forks import fork


def start(job, stage, kill_at=None):
    return fork(_run, job, stage, kill_at)


def killed(job, stage, step):
    """False if the stage ended before that step."""
    process = start(job, stage, step)
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def _run(job, stage, kill_at):
    steps = count()

    @contextmanager
    def perilous():
        if next(steps) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)
        yield
        if next(steps) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)

    def around(original):
        @contextmanager
        def block(self):
            with perilous(), original(self) as value:
                yield value

        return block

    httpx.Client.request = perilous()(httpx.Client.request)
    BaseClient._make_api_call = perilous()(BaseClient._make_api_call)
    Database.writing, File.replace = around(Database.writing), around(File.replace)
    with open_job(job) as resources:
        stage(resources)
