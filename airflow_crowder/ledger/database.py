"""Opening, migrating and locking a ledger's database, which is SQLite or PostgreSQL."""

import random
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, Engine, create_engine, func, insert, inspect, make_url, select, text
from sqlalchemy.exc import DBAPIError

from airflow_crowder.core.errors import CrowderError, InputError, WriteError
from airflow_crowder.ledger.schema import REVISION, VERSION_TABLE, metadata, version

_SQLITE_WAIT_SECONDS = 60
# How long a new lock waits for a second connection before it steps back, and how often it does so.
_POOL_WAIT_MILLISECONDS, _POOL_ATTEMPTS = 3000, 40
_SET_TIMEOUTS = (
    "SELECT set_config(name, '{}', true) FROM pg_settings "
    "WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout')"
)


class Database:
    """A ledger's database. It is created and migrated on first use, and its failures are ``CrowderError``."""

    def __init__(self, url: str) -> None:
        self._url = make_url(url)
        self._file = Path(url.removeprefix("sqlite:///")) if url.startswith("sqlite") else None
        if self._file:
            self._url = self._url.set(database=str(self._file), query={})  # a path may hold "?" or "%"
        self._lock_holders: dict[int, Connection] = {}  # by thread

    def __str__(self) -> str:
        return str(self._file or self._url.set(query={}))  # SQLAlchemy hides the password

    def exists(self) -> bool:
        return self._file is None or self._file.exists()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._explained("read"), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Run one transaction. On SQLite it holds the write lock from its start; PostgreSQL locks by row."""
        with self._explained("write to"), self._engine.begin() as connection:
            if self._file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
        # A lost lock stops the stage, but only after the commit, which may hold an answer that is paid for.
        if holder := self._lock_holders.get(threading.get_ident()):
            with self._explained("keep the lock on"):
                holder.exec_driver_sql("SELECT 1")

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Wait for the lock ``name`` and hold it. Writes still commit one by one, and a killed holder frees it."""
        with self._file_lock(self._file, name) if self._file else self._advisory_lock(name):
            yield

    def vacuum(self, table: str) -> None:
        """Rewrite a table, or on SQLite the whole file, since deleted rows otherwise stay readable in it."""
        with self.reading() as connection:
            statement = "VACUUM" if self._file else f"VACUUM FULL {table}"
            connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(statement)

    def close(self) -> None:
        if "_engine" in self.__dict__:
            self._engine.dispose()

    @contextmanager
    def _file_lock(self, file: Path, name: str) -> Iterator[None]:
        try:
            held = FileLock(file.parent / f".{file.name}.locks" / name).acquire()
        except OSError as error:
            raise WriteError.of(f"the ledger {self}", error) from error
        with held:
            yield

    @contextmanager
    def _advisory_lock(self, name: str) -> Iterator[None]:
        """Lock in an open transaction, since behind PgBouncer only a transaction keeps its server session."""
        thread, attempt = threading.get_ident(), select(func.pg_try_advisory_xact_lock(_lock_number(name)))
        with self._explained("keep the lock on"):
            if holder := self._lock_holders.get(thread):
                with closing(holder.begin_nested()):  # rolling back to the savepoint frees the lock
                    while not holder.scalar(attempt):
                        _pause()
                    yield
                return
            refusals = 0
            while refusals < _POOL_ATTEMPTS:
                with self._engine.connect() as holder:
                    if holder.scalar(attempt):
                        if self._leaves_a_connection(holder):
                            self._lock_holders[thread] = holder
                            try:
                                yield
                            finally:
                                del self._lock_holders[thread]
                            holder.rollback()  # raises if the lock was lost
                            return
                        refusals += 1
                _pause()  # without a connection, which the lock's holder may need
        raise CrowderError(f"The pool of the ledger {self} is too small. Allow two connections for each job.")

    def _leaves_a_connection(self, holder: Connection) -> bool:
        """Return whether a pooler still serves queries beside ``holder``. If locks filled it, all would hang."""
        # If the query below has to queue, the server ends the holder's session, which makes room for it.
        holder.exec_driver_sql(_SET_TIMEOUTS.format(_POOL_WAIT_MILLISECONDS))
        with self.reading() as other:
            other.exec_driver_sql("SELECT 1")
        try:
            holder.exec_driver_sql(_SET_TIMEOUTS.format(0))
        except DBAPIError as error:
            if not error.connection_invalidated:
                raise
            return False
        return True

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            reason = str(error.orig).strip().partition("\n")[0].rstrip(".")
            if getattr(error.orig, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise self._damaged(reason) from None
            advice = " Run again once it is back." if error.connection_invalidated else ""
            raise CrowderError(f"Cannot {action} the ledger {self}: {reason}.{advice}") from None

    def _damaged(self, reason: str) -> InputError:
        return InputError(
            f"The ledger {self} is damaged: {reason}. It holds the answers and decisions, so restore it from "
            "a backup."
        )

    @cached_property
    def _engine(self) -> Engine:
        if self._file:
            self._create(self._file)
        # Behind PgBouncer, a prepared statement is missing from the next transaction's session.
        arguments = {"timeout": _SQLITE_WAIT_SECONDS} if self._file else {"prepare_threshold": None}
        try:
            engine = create_engine(self._url, connect_args=arguments, pool_pre_ping=not self._file)
        except ModuleNotFoundError as error:
            raise CrowderError(
                "A PostgreSQL ledger needs a driver. Install airflow-crowder[postgres]."
            ) from error
        with self._explained("open"):
            self._migrate(engine)
        return engine

    def _create(self, file: Path) -> None:
        """Create a missing SQLite file with its first page, so that an empty file always means damage."""
        if not file.exists():
            with self._file_lock(file, "create"):
                if not file.exists():
                    with closing(sqlite3.connect(draft := file.with_name(f".{file.name}.new"))) as blank:
                        blank.execute("VACUUM")
                    Path(f"{file}-journal").unlink(missing_ok=True)  # a deleted ledger's would be replayed
                    draft.replace(file)

    def _migrate(self, engine: Engine) -> None:
        with engine.connect() as connection:
            found = None
            if inspect(connection).has_table(VERSION_TABLE):
                found = connection.scalar(select(version))
            if self._file:  # SQLite takes an empty file for a new one, and pads a cut page with zeros
                size = self._file.stat().st_size
                if not size or size % connection.scalar(text("PRAGMA page_size")):
                    raise self._damaged(f"it is cut off at {size:,} bytes")
        if found == REVISION:
            return
        if found and found > REVISION:
            raise CrowderError(f"The ledger {self} was written by a newer airflow-crowder. Upgrade this one.")

        with engine.begin() as connection:
            if self._file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(select(func.pg_advisory_xact_lock(_lock_number("migration"))))
            if inspect(connection).has_table(VERSION_TABLE):
                upgrade(connection)
            else:  # which spares a first run the import of Alembic
                metadata.create_all(connection, checkfirst=False)
                version.create(connection)
                connection.execute(insert(version).values(version_num=REVISION))


def upgrade(connection: Connection) -> None:
    """Run the migrations that a ledger lacks."""
    from alembic import command, config

    settings = config.Config()
    settings.set_main_option("script_location", "airflow_crowder.ledger:migrations")
    settings.attributes["connection"] = connection
    command.upgrade(settings, "head")


def _pause() -> None:
    time.sleep(random.uniform(0.05, 0.3))


def _lock_number(name: str) -> int:
    return int.from_bytes(blake2b(f"crowder {name}".encode(), digest_size=8).digest(), signed=True)
