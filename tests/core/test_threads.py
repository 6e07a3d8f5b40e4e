"""Work on several threads."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from airflow_crowder.core.threads import meanwhile, shared_property


def test_threads_compute_a_shared_property_once_per_object_and_objects_do_not_wait_for_each_other():
    both_at_work, computed = Barrier(2, timeout=30), []

    class Column:
        @shared_property
        def words(self):
            both_at_work.wait()
            computed.append(self)
            return id(self)

    columns = [Column(), Column()]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda column: column.words, columns * 3)) == list(map(id, columns * 3))
    assert len(computed) == 2


def test_work_that_runs_meanwhile_gives_its_result_or_its_error():
    assert meanwhile(lambda: 7)() == 7
    with pytest.raises(ZeroDivisionError):
        meanwhile(lambda: 1 / 0)()
