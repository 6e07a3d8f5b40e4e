import io
import os
import threading

import dask
import numpy as np
import pytest
from distributed import LocalCluster

from airflow_crowder import CrowderError, run
from airflow_crowder.clustering.resolvers import FunctionResolver
from airflow_crowder.config.job import Dask
from airflow_crowder.parallel import cluster, dask_client
from airflow_crowder.selection import gcer
from airflow_crowder.selection.worlds import IndependentWorlds
from tests.pipeline.test_rounds import PRESETS, questions
from tests.support.graphs import mutual_best, random_graph
from tests.support.processes import free_port


def process_ids(settings, seconds, **options):
    executor = cluster.DaskExecutor(settings)
    try:
        return set(
            executor.map(lambda *_: os.getpid(), None, range(40), activity="", seconds=seconds, **options)
        )
    finally:
        executor.close()


@pytest.mark.parametrize("preset", PRESETS)
def test_the_questions_are_the_same_with_any_number_of_workers(write_job, dask_address, monkeypatch, preset):
    monkeypatch.setattr(cluster, "WORTH_A_CLUSTER_SECONDS", 0)
    outcomes = []
    for number, settings in enumerate([{"workers": 0}, {"workers": 1}, dask_address]):
        table = run(job := write_job(preset=preset, dask=settings, workspace=f"work{number}"))
        outcomes.append((questions(job), table.to_dict()))
    assert outcomes[0] == outcomes[1] == outcomes[2]


def test_a_users_resolver_scores_the_same_on_workers(dask_address):
    graph, resolver = random_graph(0, 40, 150), FunctionResolver(mutual_best)
    task = graph, resolver, IndependentWorlds(graph.probability, 3, (0,)), np.arange(150)
    executor = cluster.DaskExecutor(Dask(address=dask_address))
    assert gcer.expected_gains(*task, executor).tolist() == gcer.expected_gains(*task).tolist()
    executor.close()


def test_only_large_work_starts_local_workers(dask_address):
    assert process_ids(Dask(workers=2), seconds=1) == process_ids(Dask(), seconds=1000) == {os.getpid()}
    assert os.getpid() not in process_ids(Dask(workers=1), seconds=1000)
    assert os.getpid() not in process_ids(Dask(address=dask_address), seconds=1)


def test_a_container_with_one_cpu_starts_no_workers(monkeypatch):
    def in_container(file, *arguments, **options):
        limit = str(file).startswith("/sys/fs/cgroup") and str(file).rpartition("/")[2]
        content = {"cpu.max": "50000 100000", "cpu.cfs_quota_us": "50000", "cpu.cfs_period_us": "100000"}
        return io.StringIO(content[limit]) if limit in content else io.open(file, *arguments, **options)  # noqa: UP020

    monkeypatch.setattr("builtins.open", in_container)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    assert process_ids(Dask(), seconds=1000, interpreted=True) == {os.getpid()}


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(dask_client, "CONNECT_SECONDS", 1)
    address = f"tcp://127.0.0.1:{free_port()}"
    with pytest.raises(CrowderError, match=address):
        process_ids(Dask(address=address), seconds=1)


def test_a_few_parts_start_on_all_workers_at_once():
    with (
        dask.config.set({"distributed.scheduler.work-stealing": False}),
        LocalCluster(
            n_workers=3,
            threads_per_worker=1,
            processes=False,
            protocol="tcp",
            dashboard_address="127.0.0.1:0",
        ) as workers,
    ):
        executor = cluster.DaskExecutor(Dask(address=workers.scheduler_address))
        found = set(executor.map(lambda *_: threading.get_ident(), None, range(3), activity="", seconds=1))
        executor.close()
    assert len(found) == 3
