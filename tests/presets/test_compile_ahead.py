"""A second process compiles the later kernels, on a first run only."""

import subprocess
import sys

from numba import njit

from airflow_crowder.presets import compile_ahead

SCRIPT = """
import sys
from numba.extending import is_jitted
import airflow_crowder
from airflow_crowder.presets.compile_ahead import rehearse

def loaded():
    later = [module for name, module in sys.modules.items() if ".clustering." in name or ".selection." in name]
    kernels = {kernel for module in later for kernel in vars(module).values() if is_jitted(kernel)}
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}

rehearse()
ahead = loaded()
airflow_crowder.run(sys.argv[1])
assert len(ahead) >= 10
assert {"_agglomerate", "_score"} <= {name for name, _ in ahead}
print(*sorted(name for name, _ in loaded() - ahead))
"""


def test_a_job_needs_no_other_kernel_for_clustering_and_worlds(write_job):
    command = [sys.executable, "-c", SCRIPT, write_job(budget={"answers": 0})]
    assert subprocess.check_output(command, text=True).split() == []


def test_the_process_starts_only_once_a_kernel_is_compiled(monkeypatch):
    started = []

    def start(command, **streams):
        started.append(subprocess.Popen(command, **streams))
        return started[-1]

    monkeypatch.setattr(compile_ahead, "Popen", start)
    monkeypatch.setattr(compile_ahead, "usable_cores", lambda: 2)
    with compile_ahead.compiling_ahead():
        assert not started
        assert [njit(lambda: 1)(), njit(lambda: 2)()] == [1, 2]
    assert [process.returncode for process in started] == [0]
