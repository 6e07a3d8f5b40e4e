"""The review page, in this process or as `crowder review` in one of its own."""

import os
import re
import sys
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

from fastapi.testclient import TestClient

from airflow_crowder.review.app import review_app
from tests.support.processes import running, wait_for


def page_of(resources):
    """A client of the page, as which Ann may vote."""
    ann = SimpleNamespace(
        name="ann", jobs=lambda: [resources.job.name], may_vote=bool, open=lambda _: nullcontext(resources)
    )
    return TestClient(review_app(lambda: ann), headers={"X-Crowder": "tab"})


@contextmanager
def reviewing(job):
    """Yields the page's address and the process. The token is kept in ``settings`` beside the job file."""
    log, command = job.parent / "review.log", [sys.executable, "-m", "airflow_crowder", "review", job]
    log.write_text("")
    environment = os.environ | {"XDG_CONFIG_HOME": str(job.parent / "settings")}
    with running([*command, "--name", "ann"], log, env=environment) as process:
        wait_for(lambda: "Open " in log.read_text() or process.poll() is not None, 180, "the page")
        assert process.poll() is None, log.read_text()
        yield re.search(r"Open (\S+)", log.read_text())[1], process
