"""The commands. Each imports its stages when it runs, so that ``--help`` and a bad job answer quickly."""

import atexit
import gc
import logging
import sys
from decimal import ROUND_UP, Decimal
from pathlib import Path
from typing import TYPE_CHECKING

import click

from airflow_crowder import __version__
from airflow_crowder.cli import linking, people
from airflow_crowder.cli.common import job_argument, json_option, opened, printable, show, table_option
from airflow_crowder.core.errors import CrowderError, InputError
from airflow_crowder.core.garbage import collect_rarely

if TYPE_CHECKING:
    from airflow_crowder.runtime.resources import Resources


@click.group(commands=[*people.COMMANDS, *linking.COMMANDS])
@click.version_option(__version__)
def crowder() -> None:
    """Find duplicate records, asking people only the questions that matter."""


@crowder.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--to",
    type=click.Path(path_type=Path),
    metavar="JOB",
    help="Default: the name of the file, or of several files' folder, as .yaml.",
)
@click.option("--id", "id_column", metavar="COLUMN", help="The column that identifies a record.")
@click.option("--encoding", default="utf-8", show_default=True)
def init(files: tuple[str, ...], to: Path | None, id_column: str | None, encoding: str) -> None:
    """Write a job for the table in FILE, and say which columns it uses and why. Several tables are lined up."""
    from airflow_crowder.cli.starter import write_starter

    click.echo(write_starter(files, to, id_column, encoding))


@crowder.command()
@job_argument
@click.option(
    "--dry-run", is_flag=True, help="Publish, and show the next questions and their cost without asking them."
)
@click.option("--accept", metavar="CODE", help="Publish an input that was held back as suspect.")
def run(job: Path, dry_run: bool, accept: str | None) -> None:
    """Resolve and ask until the budget is spent, nothing is worth asking, or people must answer."""
    with opened(job) as resources:
        from airflow_crowder.pipeline.rounds import run_rounds
        from airflow_crowder.results.status import status

        if dry_run:
            return _preview(resources, accept)
        run_rounds(resources, accept=accept)
        show(state := status(resources))
        if state["open_questions"] and resources.job.review_tier:
            click.echo(f"To answer: crowder review {job}")


def _preview(resources: "Resources", accept: str | None) -> None:
    from airflow_crowder.core.questions import State
    from airflow_crowder.pipeline.rounds import update_table
    from airflow_crowder.stages.select import preview_questions

    update_table(resources, accept)
    tasks = preview_questions(resources)
    cost = resources.job.cost_of([task.question for task in tasks])
    for task in tasks:
        click.echo(printable(f"{task.question.left} and {task.question.right} ({task.question.purpose})"))
        for side in (1, 2):
            click.echo(printable(f"  {' | '.join(row[side][:60] for row in task.rows)}"))
    click.echo(f"The next round would ask {len(tasks)} questions, at a cost of {cost:.2f}.")
    if len(resources.job.tiers) > 1:
        for tier, own in resources.job.by_tier([task.question for task in tasks]):
            click.echo(printable(f"  {tier.name}: {len(own)} questions, {resources.job.cost_of(own):.2f}"))
    most = resources.ledger.accounts(resources.job).most_to_spend()
    most += resources.job.cost_of(resources.ledger.questions(State.RESERVED))
    click.echo(f"The whole run would cost at most {most.quantize(Decimal('0.01'), ROUND_UP)}.")


@crowder.command()
@job_argument
def cancel(job: Path) -> None:
    """Withdraw the open questions and free their budget. Answers that have arrived are kept."""
    with opened(job) as resources:
        from airflow_crowder.stages.cancel import cancel_questions

        show(cancel_questions(resources))


@crowder.command()
@job_argument
@click.argument("record")
def readmit(job: Path, record: str) -> None:
    """Let the id of a forgotten RECORD name a record again, from the next run on."""
    with opened(job) as resources:
        from airflow_crowder.pipeline.forget import readmit

        readmit(resources, record)
        click.echo(printable(f"The next run takes in the row with the id {record}."))


@crowder.command()
@job_argument
@click.option("--to", default="report.html", show_default=True, metavar="FILE")
def report(job: Path, to: str) -> None:
    """Write the job's report, as one HTML page."""
    with opened(job) as resources:
        from airflow_crowder.report.page import render_report
        from airflow_crowder.results.copies import noting_copy

        if not to.lower().endswith((".html", ".htm")):
            raise InputError(f"{to}: the report is a web page. End the name in .html.")
        page = render_report(resources).encode()
        with noting_copy(resources, to) as file, file.replace() as stream:
            stream.write(page)
        click.echo(f"Wrote {to}")


@crowder.command()
@job_argument
@table_option
@click.option("--representative", is_flag=True, help="Mark one record of each entity to stand for it.")
@click.option("--golden", is_flag=True, help="Write a row per entity, by the job's `golden` rules.")
@click.option("--provenance", is_flag=True, help="With --golden, name the record that each value came from.")
def export(job: Path, to: str, representative: bool, golden: bool, provenance: bool) -> None:
    """Write a row per record with its entity and its fields, or a golden record per entity."""
    with opened(job) as resources:
        from airflow_crowder.results.export import export
        from airflow_crowder.results.status import status

        table = export(resources, to, representative=representative, golden=golden, provenance=provenance)
        click.echo(f"Wrote {len(table):,} {'golden ' if golden else ''}records to {to}")
        if later := status(resources)["answers_not_applied"]:
            click.echo(f"Answers not yet applied: {later:,}. The next run applies them.", err=True)


@crowder.command()
@job_argument
@table_option
def labels(job: Path, to: str) -> None:
    """Write a row per vote, in the form that a job's `labels` setting reads."""
    with opened(job) as resources:
        from airflow_crowder.results.labels import export_labels

        click.echo(f"Wrote {len(export_labels(resources, to)):,} votes to {to}")


@crowder.command()
@job_argument
@json_option
def status(job: Path, as_json: bool) -> None:
    """Show where the job stands."""
    with opened(job) as resources:
        from airflow_crowder.results.status import status

        show(status(resources), as_json)


@crowder.command()
@job_argument
@click.option("--truth", metavar="FILE", help="Columns id and entity. Default: the simulated crowd's truth.")
@json_option
def evaluate(job: Path, truth: str | None, as_json: bool) -> None:
    """Score the published result against a truth file."""
    with opened(job) as resources:
        from airflow_crowder.results.evaluate import evaluate

        show(evaluate(resources, truth), as_json)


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
    collect_rarely()
    atexit.register(gc.freeze)  # or Python would search all objects for garbage on its way out
    log = logging.getLogger("airflow_crowder")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    try:
        crowder()
    except (CrowderError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
