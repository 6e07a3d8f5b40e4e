import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from uuid import uuid4

import httpx
import pytest
import yaml
from sqlalchemy import create_engine, make_url

from airflow_crowder.core.garbage import collect_rarely
from airflow_crowder.demo.suppliers import generate_suppliers
from airflow_crowder.tables.locations import locate
from airflow_crowder.tables.write import write_table
from tests.support.llm_server import llm_server
from tests.support.mturk_server import stand_in
from tests.support.processes import free_port, listening, running, wait_for
from tests.support.s3_server import aws_connection, new_bucket, s3_server

# Before any test imports Airflow, which would otherwise write to the developer's own home.
for name in [name for name in os.environ if name.startswith(("AIRFLOW", "CROWDER_LEDGER", "CROWDER_DASK"))]:
    del os.environ[name]
_airflow_home = tempfile.TemporaryDirectory(prefix="crowder-airflow-")
os.environ |= {"AIRFLOW_HOME": _airflow_home.name, "AIRFLOW__CORE__LOAD_EXAMPLES": "false"}
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
collect_rarely()

SERVER_FIXTURES = {"browser", "dask_address", "label_studio", "llama_server", "postgres", "s3_endpoint"}
# These fixtures ask for a server only once they run, so it is not among a test's fixture names.
SERVER_PARAMETERS = {"ledger_url": "postgresql", "people": "label_studio"}


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        chosen = item.callspec.params if hasattr(item, "callspec") else {}
        if SERVER_FIXTURES.intersection(item.fixturenames) or any(
            chosen.get(name) == value for name, value in SERVER_PARAMETERS.items()
        ):
            item.add_marker(pytest.mark.integration)


def lacking(reason):
    """CI must run every test, so there a missing part is a failure."""
    (pytest.fail if os.environ.get("CROWDER_NO_SKIPS") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("CROWDER_DATA"):
        lacking("CROWDER_DATA does not name the folder with the labelled sets")
    return Path(os.environ["CROWDER_DATA"]).absolute()


@pytest.fixture(scope="session")
def postgres():
    """The URL of a throwaway server, without a database."""
    search = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    initdb = shutil.which("initdb", path=os.pathsep.join(search))
    if not initdb:
        lacking("PostgreSQL's server is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        files, port = f"{folder}/data", free_port()
        setup = [
            initdb,
            "-D",
            files,
            "-U",
            "crowder",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run(setup, user=user, cwd=folder, check=True, capture_output=True)
        programs = Path(initdb).resolve().parent
        server = [programs / "postgres", "-D", files, "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        with running(server, Path(folder) / "log", user=user, cwd=folder) as process:
            ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
            wait_for(lambda: subprocess.call(ready) == 0, 60, "PostgreSQL")
            yield f"postgresql+psycopg://crowder@127.0.0.1:{port}"
            process.send_signal(2)  # its children have process groups of their own
            process.wait(30)


@pytest.fixture
def postgres_url(postgres):
    name = f"test_{uuid4().hex}"
    engine = create_engine(f"{postgres}/postgres", isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    engine.dispose()
    return f"{postgres}/{name}"


@pytest.fixture
def pooled(postgres_url, tmp_path):
    """A function that starts PgBouncer in transaction mode with a pool of the given size, and returns its URL."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        lacking("PgBouncer is not installed")
    url, port = make_url(postgres_url), free_port()

    def start(size, settings=""):
        (tmp_path / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={url.port} user=crowder\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            f"pool_mode = transaction\ndefault_pool_size = {size}\nserver_round_robin = 1\n"
            f"query_wait_timeout = 20\n{'user = nobody' if os.geteuid() == 0 else ''}\n{settings}\n"
        )
        stack.enter_context(running([program, tmp_path / "pgbouncer.ini"], tmp_path / "pgbouncer.log"))
        wait_for(lambda: listening(port), 30, "PgBouncer")
        return url.set(port=port).render_as_string()

    with ExitStack() as stack:
        yield start


@pytest.fixture(params=["sqlite", "postgresql"])
def ledger_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/ledger.sqlite"
    return request.getfixturevalue("postgres_url")


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    program = os.environ.get("SEAWEEDFS_PROGRAM") or shutil.which("weed")
    if not program:
        lacking("SEAWEEDFS_PROGRAM does not name an installed weed, the S3 server")
    with s3_server(program, tmp_path_factory.mktemp("s3")) as endpoint:
        yield endpoint


@pytest.fixture
def bucket(s3_endpoint, monkeypatch):
    """An empty bucket, which only the connection ``storage`` can reach."""
    monkeypatch.setenv("AIRFLOW_CONN_STORAGE", aws_connection(s3_endpoint))
    return new_bucket(s3_endpoint)


@pytest.fixture(scope="session")
def dask_address(tmp_path_factory):
    """A scheduler with two workers, each in its own process."""
    from distributed import Client

    folder, port = tmp_path_factory.mktemp("dask"), free_port()
    address, log = f"tcp://127.0.0.1:{port}", folder / "log"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    dask = [sys.executable, "-m", "dask"]
    with ExitStack() as servers:
        servers.enter_context(running([*dask, "scheduler", "--port", str(port), *local], log))
        wait_for(lambda: listening(port), 60, "Dask's scheduler")
        for _ in range(2):
            servers.enter_context(
                running([*dask, "worker", address, "--nthreads", "1", "--no-nanny", *local], log)
            )
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address


@pytest.fixture(scope="session")
def label_studio(tmp_path_factory):
    """The URL and the legacy token of a real server."""
    program = os.environ.get("LABEL_STUDIO_PROGRAM") or shutil.which("label-studio")
    if not program:
        lacking("LABEL_STUDIO_PROGRAM does not name an installed label-studio")
    folder, port, token = tmp_path_factory.mktemp("label-studio"), free_port(), "t" * 40
    quiet = {
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
    }
    command = [program, "start", "--no-browser", "--internal-host", "127.0.0.1", "-p", str(port)]
    command += ["--username", "a@example.com", "--password", "a-password", "--user-token", token]
    environment = os.environ | quiet | {"LABEL_STUDIO_BASE_DATA_DIR": str(folder), "PYTHONPATH": ""}
    with running([*command, "--enable-legacy-api-token"], folder / "log", env=environment):
        wait_for(lambda: listening(port), 300, "Label Studio")
        yield f"http://127.0.0.1:{port}", token


@pytest.fixture
def mturk(monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "dummy")
    with stand_in() as server:
        yield server


@pytest.fixture
def llm():
    """A stand-in for a language model's server."""
    if not find_spec("pydantic_ai"):
        lacking("the llm extra is not installed")
    with llm_server() as server:
        yield server


@pytest.fixture
def llama_server(llm, tmp_path):
    """The URL and the key of llama.cpp's server, with a small real model."""
    program, model = (
        os.environ.get("LLAMA_PROGRAM") or shutil.which("llama-server"),
        os.environ.get("LLAMA_MODEL"),
    )
    if not program:
        lacking("LLAMA_PROGRAM does not name an installed llama-server")
    if not model:
        lacking("LLAMA_MODEL does not name a GGUF file, which tests/support/small_model.py writes")
    port, key, log = free_port(), "llama-secret", tmp_path / "llama.log"
    options = ["--host", "127.0.0.1", "--port", str(port), "--api-key", key, "--offline", "--threads", "1"]
    with running([program, "--model", model, *options], log) as process:
        url = f"http://127.0.0.1:{port}/v1"
        wait_for(
            lambda: process.poll() is not None or (listening(port) and httpx.get(f"{url}/health").is_success),
            120,
            "llama.cpp",
        )
        assert process.poll() is None, log.read_text()
        yield url, key


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        lacking("Chromium is not installed")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        yield launched
        launched.close()


@pytest.fixture
def write_job(tmp_path):
    """Writes a job over about 150 generated suppliers. A setting of ``None`` is left out."""
    records, truth = generate_suppliers(60)
    write_table(records, locate(str(tmp_path / "records.csv")))
    write_table(truth, locate(str(tmp_path / "truth.csv")))

    def write(**changes):
        settings = {
            "name": "suppliers",
            "records": "records.csv",
            "id": "id",
            "crowd": {"kind": "simulated", "truth": "truth.csv"},
            "budget": {"answers": 30},
            "batch_size": 10,
            "workspace": "work",
        } | changes
        file = tmp_path / "job.yaml"
        file.write_text(yaml.safe_dump({k: v for k, v in settings.items() if v is not None}, sort_keys=False))
        return file

    return write
