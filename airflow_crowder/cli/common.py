"""What the commands share."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from airflow_crowder.core.errors import InputError

if TYPE_CHECKING:
    from airflow_crowder.runtime.resources import Resources

job_argument = click.argument("job", type=click.Path(path_type=Path))
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
table_option = click.option(
    "--to", required=True, metavar="FILE", help="A .csv, .tsv, .xlsx, .parquet or .jsonl file."
)


@contextmanager
def opened(path: Path) -> Iterator["Resources"]:
    """Open the job in a file, and name that file in errors about its settings."""
    from airflow_crowder.config.job_file import load_job

    job = load_job(path)
    from airflow_crowder.api import open_job

    try:
        with open_job(job) as resources:
            yield resources
    except InputError as error:
        # A message that starts with a setting is about the job file, which the stages do not know.
        raise (InputError(f"{path}: {error}") if str(error).startswith("`") else error) from None


def show(figures: dict[str, Any], as_json: bool = False) -> None:
    """Print figures, as aligned lines or as JSON."""
    if as_json:
        click.echo(json.dumps(figures, indent=2))
        return
    for name, value in figures.items():
        if name == "tiers":
            continue
        shown = "-" if value is None else f"{round(value, 4):g}" if isinstance(value, float) else value
        shown = " to ".join(map(str, value)) if isinstance(value, list) else shown
        click.echo(f"{name.replace('_', ' '):<22} {shown}")
    tiers = figures.get("tiers", [])
    for tier in tiers if len(tiers) > 1 or any(tier["controls"] for tier in tiers) else ():
        click.echo()
        show({"tier": printable(tier["name"])} | {key: tier[key] for key in tier if key != "name"})


def printable(text: str) -> str:
    """Replace the control characters in a text, so that it cannot steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
