from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from time import sleep

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, select, update

from airflow_crowder.config.job import Job
from airflow_crowder.core.errors import CrowderError
from airflow_crowder.core.questions import Answer, Purpose, Question, State, Vote
from airflow_crowder.core.records import RecordId
from airflow_crowder.ledger import schema
from airflow_crowder.ledger.database import upgrade
from airflow_crowder.ledger.ledger import Ledger


@pytest.fixture
def ledger(ledger_url):
    ledger = Ledger(ledger_url, "job")
    ledger.register({})
    yield ledger
    ledger.close()


def question(key):
    left, right = RecordId("crm", "007"), RecordId("", "'; DROP TABLE ü")
    return Question(
        str(key), left, right, {"name": "aa"}, {"name": "bb"}, Purpose.SELECTION, crowd="function"
    )


def reserve(ledger, keys, price=0, max_open=1000, **budget):
    wanted = [question(key) for key in keys]
    crowd = {"kind": "function", "function": "a:b", "price": price}
    job = Job(name=ledger.job, records="records.csv", crowd=crowd, budget=budget, batch_size=max_open)
    return ledger.reserve(wanted, job, job.tiers[0])


def test_the_migrations_build_the_schema_of_a_new_ledger(ledger):
    def described(connection):
        found = inspect(connection)
        columns = {table: sorted(map(repr, own)) for table, own in found.get_multi_columns().items()}
        keys = found.get_multi_pk_constraint(), found.get_multi_foreign_keys()
        return columns, keys, found.get_multi_unique_constraints(), connection.scalar(select(schema.version))

    with ledger.database.writing() as connection:
        new = described(connection)
        schema.metadata.drop_all(connection)
        schema.version.drop(connection)
        upgrade(connection)
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []
        assert described(connection) == new


def test_a_question_comes_back_whole_and_is_reserved_once(ledger):
    assert reserve(ledger, [1], answers=5) == [question(1)]
    assert reserve(ledger, [1], answers=5) == []
    assert ledger.questions() == [question(1)]


def test_a_repeated_vote_counts_once_and_a_surplus_one_is_kept_and_charged(ledger):
    reserve(ledger, [1], answers=1)
    first, second = Vote("1", "a", "ann", Answer.YES), Vote("1", "b", "bo", Answer.UNSURE)
    assert [ledger.add_vote(vote) for vote in (first, first, second)] == [True, False, True]
    assert ledger.votes() == [first, second]
    assert ledger.spending().answers == 2


@pytest.mark.parametrize(
    ("caps", "allowed"),
    [({"answers": 0}, 0), ({"answers": 9, "answers_per_day": 4}, 4), ({"money": "0.30", "price": "0.10"}, 3)],
)
def test_the_tightest_cap_holds(ledger, caps, allowed):
    assert len(reserve(ledger, range(2), **caps)) + len(reserve(ledger, range(2, 20), **caps)) == allowed


@pytest.mark.parametrize("daily", [{"answers_per_day": 4}, {"money_per_day": 9, "price": 2}])
def test_a_daily_cap_renews_and_a_lifetime_cap_does_not(ledger, daily):
    assert len(reserve(ledger, range(9), answers=6, **daily)) == 4
    with ledger.database.writing() as connection:
        connection.execute(update(schema.questions).values(created_at=datetime.now(UTC) - timedelta(days=1)))
    assert len(reserve(ledger, range(9), answers=6, **daily)) == 2


def test_cancelling_frees_only_an_unanswered_reservation_and_a_late_vote_still_counts(ledger):
    reserve(ledger, [1, 2], answers=2)
    ledger.mark_posted("1", "hit", [Vote("1", "a", "ann", Answer.NO)])
    ledger.mark_cancelled("1")
    ledger.mark_cancelled("2")
    assert [q.state for q in ledger.questions()] == [State.ANSWERED, State.CANCELLED]
    assert ledger.spending().answers == 1
    ledger.add_vote(Vote("2", "a", "ann", Answer.NO))
    assert ledger.spending().answers == 2


def test_an_answer_that_nobody_asked_for_counts_on_the_day_it_is_kept(ledger):
    reserve(ledger, [1, 2], answers=2)
    ledger.mark_cancelled("2")
    with ledger.changing() as connection:
        connection.execute(update(schema.questions).values(created_at=datetime.now(UTC) - timedelta(days=1)))
    for key in "12":
        ledger.add_vote(Vote(key, "a", "ann", Answer.NO))
    assert ledger.spending()[:2] == (2, 1)


def test_connections_that_start_together_share_one_budget(ledger_url):
    def spend(worker):
        ledger = Ledger(ledger_url, "job")
        ledger.register({})
        spent = sum(
            len(reserve(ledger, [f"{worker}-{n}-{i}" for i in range(7)], answers=300)) for n in range(15)
        )
        ledger.close()
        return spent

    Ledger(ledger_url, "job").register({})  # Alembic itself is not made for threads
    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(spend, range(6))) == 300


def test_a_lock_lets_one_in_at_a_time(ledger, ledger_url):
    steps = []

    def work(_):
        other = Ledger(ledger_url, "job")
        with other.lock("crowd"):
            steps.append("in")
            sleep(0.05)
            steps.append("out")
        other.close()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert steps == ["in", "out"] * 3


def test_jobs_in_one_ledger_do_not_see_each_other(ledger, ledger_url):
    reserve(ledger, [1], answers=1)
    other = Ledger(ledger_url, "other")
    other.register({})
    assert other.questions() == []
    assert len(reserve(other, [1], answers=1)) == 1


def test_a_ledger_from_a_later_release_is_refused(ledger, ledger_url):
    with ledger.database.writing() as connection:
        connection.exec_driver_sql(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(CrowderError, match="newer"):
        Ledger(ledger_url, "job").entry()


def test_a_failed_connection_does_not_show_the_password(postgres):
    url = postgres.replace("crowder@", "crowder:hunter2@") + "/missing"
    with pytest.raises(CrowderError, match="Cannot open the ledger") as raised:
        Ledger(url, "job").entry()
    assert "hunter2" not in str(raised.value)
