"""The image and the charts name the versions that the rest is tested with, and the image's script runs."""

import re
import runpy
from pathlib import Path

import pytest
import yaml

from airflow_crowder import __version__

ROOT = Path(__file__).parent.parent


def test_the_versions_agree():
    airflow = re.search(r"^apache-airflow==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1]
    compose, chart, values = (
        yaml.safe_load((ROOT / name).read_text())
        for name in ("docker/compose.yaml", "helm/crowder/Chart.yaml", "helm/airflow-values.yaml")
    )
    assert f"FROM apache/airflow:slim-{airflow}-" in (ROOT / "docker/Dockerfile").read_text()
    assert f"\napache-airflow=={airflow}\n" in (ROOT / "constraints-lock.txt").read_text()
    assert values["airflowVersion"] == airflow
    assert compose["x-image"]["image"] == f"airflow-crowder:{__version__}"
    assert chart["appVersion"] == values["images"]["airflow"]["tag"] == __version__


@pytest.mark.integration
def test_the_script_that_warms_the_image_publishes_each_of_its_jobs(tmp_path):
    main = runpy.run_path(str(ROOT / "docker/warm.py"))["main"]
    main.__globals__.update(LARGE_TABLE=200, ITEMS_PER_PART=200)
    main(tmp_path)
    assert len(list(tmp_path.glob("*/entities.parquet"))) == 5
