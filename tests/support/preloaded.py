"""What the server behind ``forks`` loads once, so that its children need not."""
# ruff: noqa: F401

import gc
from importlib import import_module
from pathlib import Path

import alembic.command
import boto3
import httpcore
import openpyxl
import pandas
import pyarrow.dataset
import pytest
import scipy.optimize
import sqlalchemy.dialects.sqlite
from numba.core.registry import cpu_target

import airflow_crowder

for file in sorted(Path(airflow_crowder.__file__).parent.glob("*/*.py")):
    if file.parent.name in {"cli", "ingest", "presets", "stages"} and file.stem != "__init__":
        import_module(f"airflow_crowder.{file.parent.name}.{file.stem}")
for name in ("conservative", "label_studio", "mturk", "simulated", "spreadsheet"):
    import_module(f"airflow_crowder.crowds.{name}")
cpu_target.target_context.refresh()
gc.freeze()
