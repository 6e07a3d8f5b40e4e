"""The commands. Each imports its stages when it runs, so that ``--help`` and a bad job answer quickly."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from airflow_crowder import __version__
from airflow_crowder.errors import CrowderError, InputError

if TYPE_CHECKING:
    from airflow_crowder.stages.resources import Resources

job_argument = click.argument("job", type=click.Path(path_type=Path))
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group()
@click.version_option(__version__)
def crowder() -> None:
    """Find duplicate records, asking people only the questions that matter."""


@crowder.command()
@click.argument("file")
@click.option(
    "--to", type=click.Path(path_type=Path), metavar="JOB", help="Default: the file's name, as .yaml."
)
@click.option("--id", "id_column", metavar="COLUMN", help="The column that identifies a record.")
@click.option("--encoding", default="utf-8", show_default=True)
def init(file: str, to: Path | None, id_column: str | None, encoding: str) -> None:
    """Write a job for the table in FILE, and say which columns it uses and why."""
    from airflow_crowder.cli.starter import write_starter

    click.echo(write_starter(file, to, id_column, encoding))


@crowder.command()
@job_argument
def run(job: Path) -> None:
    """Resolve and ask until the budget is spent, nothing is worth asking, or people must answer."""
    with _opened(job) as resources:
        from airflow_crowder.stages.rounds import run_rounds
        from airflow_crowder.stages.status import status

        run_rounds(resources)
        _show(status(resources))


@crowder.command()
@job_argument
@click.option("--to", required=True, metavar="FILE", help="A .csv, .tsv, .parquet or .jsonl file.")
def export(job: Path, to: str) -> None:
    """Write a row per record, with its entity and its fields."""
    with _opened(job) as resources:
        from airflow_crowder.stages.export import export

        click.echo(f"Wrote {len(export(resources, to)):,} records to {to}")


@crowder.command()
@job_argument
@click.option("--to", required=True, metavar="FILE", help="A .csv, .tsv, .parquet or .jsonl file.")
def labels(job: Path, to: str) -> None:
    """Write a row per vote, in the form that a job's `labels` setting reads."""
    with _opened(job) as resources:
        from airflow_crowder.stages.labels import export_labels

        click.echo(f"Wrote {len(export_labels(resources, to)):,} votes to {to}")


@crowder.command()
@job_argument
@json_option
def status(job: Path, as_json: bool) -> None:
    """Show where the job stands."""
    with _opened(job) as resources:
        from airflow_crowder.stages.status import status

        _show(status(resources), as_json)


@crowder.command()
@job_argument
@click.option("--truth", metavar="FILE", help="Columns id and entity. Default: the simulated crowd's truth.")
@json_option
def evaluate(job: Path, truth: str | None, as_json: bool) -> None:
    """Score the published result against a truth file."""
    with _opened(job) as resources:
        from airflow_crowder.stages.evaluate import evaluate

        _show(evaluate(resources, truth), as_json)


@crowder.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default="crowder-demo")
@click.option(
    "--dag",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Run the rounds through Airflow, with this DAG file.",
)
def demo(folder: Path, dag: Path | None) -> None:
    """Resolve generated supplier records in FOLDER, with a simulated crowd."""
    from airflow_crowder.demo.tour import tour

    click.echo(tour(folder, dag))


def main() -> None:
    """Exit codes: 0 done or waiting for people, 2 bad job or input, 1 anything else."""
    log = logging.getLogger("airflow_crowder")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    try:
        crowder()
    except (CrowderError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)


@contextmanager
def _opened(path: Path) -> Iterator["Resources"]:
    from airflow_crowder.job_file import load_job

    job = load_job(path)
    from airflow_crowder.api import open_job

    try:
        with open_job(job) as resources:
            yield resources
    except InputError as error:
        # A message that starts with a setting is about the job file, which the stages do not know.
        raise (InputError(f"{path}: {error}") if str(error).startswith("`") else error) from None


def _show(figures: dict[str, Any], as_json: bool = False) -> None:
    if as_json:
        click.echo(json.dumps(figures, indent=2))
        return
    for name, value in figures.items():
        shown = "-" if value is None else f"{round(value, 4):g}" if isinstance(value, float) else value
        shown = " to ".join(map(str, value)) if isinstance(value, list) else shown
        click.echo(f"{name.replace('_', ' '):<22} {shown}")
