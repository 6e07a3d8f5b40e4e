"""Kernels run where neither the installation nor the home folder can be written."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import airflow_crowder
from tests.support import permissions

KERNEL = "from numba import njit\n\n@njit(cache=True)\ndef double(x):\n    return 2 * x\n"
PROGRAM = """
import permissions
permissions.obey_permissions()
{first}
from airflow_crowder.core.example import double
print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.fixture
def start(tmp_path):
    """Runs a kernel from a read-only copy of the package, and returns its result and the cache's hits."""
    site, package = tmp_path / "site", Path(airflow_crowder.__file__).parent
    shutil.copytree(package, site / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(permissions.__file__, site)
    (site / package.name / "core/example.py").write_text(KERNEL)
    (tmp_path / "tmp").mkdir()
    environment = {"HOME": str(site / "missing"), "TMPDIR": str(tmp_path / "tmp")}

    def run(first="", **variables):
        command = [sys.executable, "-c", PROGRAM.format(first=first)]
        done = subprocess.run(
            command, cwd=site, env=environment | variables, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    with permissions.read_only(site):
        yield run


def test_kernels_are_cached_in_a_private_folder(start, tmp_path):
    assert start() == ["42", "0"]
    assert start(first="import numba") == ["42", "1"]
    assert [folder.stat().st_mode & 0o777 for folder in (tmp_path / "tmp").iterdir()] == [0o700]


def test_a_folder_that_others_can_write_is_not_used(start, tmp_path):
    (shared := tmp_path / f"tmp/crowder-kernels-{os.geteuid()}").mkdir()
    shared.chmod(0o777)
    assert start() == ["42", "0"]
    assert list((tmp_path / "tmp").rglob("*")) == [shared]


def test_a_filled_cache_is_used_although_it_is_read_only(start, tmp_path):
    image = tmp_path / "kernels"
    assert start(NUMBA_CACHE_DIR=str(image)) == ["42", "0"]
    with permissions.read_only(image):
        assert start(NUMBA_CACHE_DIR=str(image)) == start(NUMBA_CACHE_DIR=str(image)) == ["42", "1"]
