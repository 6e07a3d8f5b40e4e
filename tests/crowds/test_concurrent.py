import threading

import pytest

from airflow_crowder import run, status
from airflow_crowder.crowds.concurrent import call_concurrently
from tests.crowds.test_crowds import answered_by


def test_a_call_starts_only_once_the_result_before_it_is_taken():
    started, together = [], threading.Barrier(3, timeout=30)

    def call(item):
        started.append(item)
        return together.wait() if item < 3 else item

    for taken, _ in enumerate(call_concurrently(call, range(10), 3)):
        assert len(started) <= taken + 3
    assert sorted(started) == list(range(10))


def test_a_failure_starts_no_more_calls_and_keeps_those_in_flight():
    results, failed = [], threading.Event()

    def call(item):
        if item == 0:
            threading.Timer(0.2, failed.set).start()
            raise KeyError
        assert failed.wait(30)
        return item

    with pytest.raises(KeyError):
        results.extend(call_concurrently(call, range(10), 3))
    assert sorted(results) == [1, 2]


def test_a_function_is_called_in_this_thread_unless_it_asks_for_more(write_job):
    threads = set()
    run(answered_by(lambda *_: threads.add(threading.current_thread()) or True, write_job()))
    assert threads == {threading.current_thread()}


def test_a_function_is_called_concurrently(write_job):
    together = threading.Barrier(5, timeout=30)
    job = answered_by(lambda *_: together.wait() >= 0, write_job(budget={"answers": 5}))
    run(job.model_copy(update={"crowd": job.crowd.model_copy(update={"concurrency": 5})}))
    assert status(job)["answers"] == 5
