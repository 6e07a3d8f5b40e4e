"""Keeping a job's state out of DAG bundles, which Airflow replaces or deletes."""

import logging
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from airflow_crowder.config.bundles import DEFAULT_WORKSPACE, in_bundle
from airflow_crowder.config.job import Job
from airflow_crowder.core.errors import InputError

if TYPE_CHECKING:
    from airflow_crowder.runtime.resources import Resources

log = logging.getLogger(__name__)


def require_lasting(setting: str, location: str | None) -> None:
    """Raise ``InputError`` if ``setting`` has the job write to a place that the next deploy would delete."""
    if location and in_bundle(location):
        raise InputError(
            f"`{setting}`: {location} is inside a DAG bundle, which the next deploy replaces. "
            "Name an absolute path outside it or a URL, and move any earlier files there."
        )


def require_lasting_state(job: Job, ledger_url: str) -> None:
    """Check every place at which the job keeps something."""
    require_lasting("workspace", job.workspace)
    require_lasting("ledger", ledger_url.removeprefix("sqlite:///"))
    require_lasting("output", job.output)
    require_lasting("golden_output", job.golden_output)
    for tier in job.tiers:
        require_lasting("crowd.folder", getattr(tier, "folder", None))


def move_out_of_bundle(resources: "Resources", earlier_ledger: str | None) -> None:
    """Move a default workspace that an earlier release left in a bundle to the job's workspace, if that is new."""
    target = resources.job.workspace
    if "://" in target or Path(target).exists():
        return
    if entry := resources.ledger.entry():
        source = Path(entry.registration["job"]["workspace"])
    else:
        source = Path((earlier_ledger or "").removeprefix("sqlite:///")).parent
    if source.name == DEFAULT_WORKSPACE and source.is_dir() and in_bundle(source):
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=Path(target).parent) as draft:  # the two may be on different disks
            Path(shutil.copytree(source, Path(draft, source.name))).rename(target)
        shutil.rmtree(source, ignore_errors=True)
        log.warning("Moved the workspace %s out of its DAG bundle, to %s", source, target)
