"""Measure the default job: ``python -m benchmarks.accuracy [SECTION ...]``."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import Any

import click
import yaml

from benchmarks.accuracy.cases import judge
from benchmarks.accuracy.changes import gaps_to_fresh
from benchmarks.accuracy.labels import f1_with_labels
from benchmarks.accuracy.master_data import customers, vendors
from benchmarks.accuracy.real_votes import real_votes
from benchmarks.accuracy.tiers import print_tiers, with_each_crowd
from benchmarks.accuracy.trials import BUDGETS, Trial, run_trial
from benchmarks.accuracy.unseen import HEADER, cells, print_unseen
from benchmarks.accuracy.variations import KINDS, write_variation
from benchmarks.common import data_folder, print_table
from benchmarks.sets import FIRST, SET_ASIDE, UNSEEN


@dataclass(frozen=True)
class Runs:
    """Runs trials on the sets that are wanted. Each runs once, however many tables use it."""

    pool: ProcessPoolExecutor
    wanted: Callable[[str], bool]
    seed: int
    done: dict[tuple[Callable[[Trial], Any], Trial], Any] = field(default_factory=dict)

    def __call__(
        self, names: Sequence[str], measure: Callable[[Trial], Any] = run_trial, **settings: Any
    ) -> dict[str, Any]:
        trials = [Trial(name, self.seed, **settings) for name in names if self.wanted(name)]
        new = [trial for trial in trials if (measure, trial) not in self.done]
        for trial, found in zip(new, self.pool.map(measure, new), strict=True):
            self.done[measure, trial] = found
        return {trial.name: self.done[measure, trial] for trial in trials}


def unseen(runs: Runs) -> None:
    if outcomes := runs(UNSEEN):
        print_unseen(outcomes)


def first(runs: Runs) -> None:
    print_table("The first sets", HEADER, ([name, *cells(found)] for name, found in runs(FIRST).items()))


def thinned(runs: Runs) -> None:
    none, few = (runs(FIRST + UNSEEN, answers=0, duplicated=share) for share in (0, 0.05))
    figures = {
        name: [none[name][0]["merged"], *(few[name][0][key] for key in ("f1", "precision", "recall"))]
        for name in none
    }
    figures["Mean"] = [mean(column) for column in zip(*figures.values(), strict=True)]
    rows = [
        [name, f"{merged:.1%}", *(f"{score:.3f}" for score in scores)]
        for name, (merged, *scores) in figures.items()
    ]
    header = ["Set", "No duplicates: merged", "5% duplicates: F1", "Precision", "Recall"]
    print_table("Tables with few duplicates", header, rows)


def labels(runs: Runs) -> None:
    found = runs(FIRST + UNSEEN, f1_with_labels, answers=0)
    rows = []
    for name, scores in found.items():
        without, *others = scores.values()
        rows.append([name, f"{without:.3f}", *(f"{f1 - without:+.3f}" for f1 in others)])
    print_table("What correct labels add to F1", ["Set", *next(iter(found.values()), ())], rows)


def wrong(runs: Runs) -> None:
    rows = [
        [name, f"{rate:.0%}", str(trusted).lower(), *(f"{found[n]['f1']:.3f}" for n in BUDGETS)]
        for only, rate, trusted in (("cora", 0.03, True), ("cora", 0.1, False), ("abt-buy", 0.1, False))
        for name, found in runs([only], error_rate=rate, trusted=trusted).items()
    ]
    print_table("Wrong answers", ["Set", "Votes wrong", "`trusted`", *HEADER[1:5]], rows)


def tiers(runs: Runs) -> None:
    if found := runs(UNSEEN, with_each_crowd):
        print_tiers(found)


def cases(runs: Runs) -> None:
    folders = sorted(file.parent for file in data_folder().parent.glob("cases/*/expect.json"))
    folders = [folder for folder in folders if runs.wanted(folder.name)]
    found = list(runs.pool.map(judge, folders))
    rows = [
        [folder.name, f"{merged:.1%}", "; ".join(faults) or "passes"]
        for folder, (merged, faults) in zip(folders, found, strict=True)
    ]
    passed = sum(not faults for _, faults in found)
    print_table(f"Cases: {passed} of {len(found)} pass", ["Case", "Merged", "Outcome"], rows)


def variations(runs: Runs) -> None:
    seeds, rows, passed = range(runs.seed, runs.seed + 4), [], 0
    for kind in filter(runs.wanted, KINDS):
        with TemporaryDirectory() as folder:
            found = runs.pool.map(judge, [write_variation(kind, n, Path(folder, str(n))) for n in seeds])
            failed = [
                f"{n}: {', '.join(faults)}" for n, (_, faults) in zip(seeds, found, strict=True) if faults
            ]
        passed += len(seeds) - len(failed)
        rows.append([kind, f"{1 - len(failed) / len(seeds):.0%}", "; ".join(failed)])
    title = f"Variations: {passed} of {len(seeds) * len(rows)} pass"
    print_table(title, ["Kind", "Pass", "Faults, by seed"], rows)


def selectors(runs: Runs) -> None:
    found = [runs(FIRST, selector=selector) for selector in ("gcer", "half", "random")]
    rows = [
        [name, *(f"{some[name][n]['f1']:.3f}" for n in (100, 300) for some in found)] for name in found[0]
    ]
    print_table("Selectors", ["Set", "GCER, 100", "Half", "Random", "GCER, 300", "Half", "Random"], rows)


def changes(runs: Runs) -> None:
    found = [runs(FIRST, gaps_to_fresh, answers=answers) for answers in (0, 300)]
    rows = [
        [name, *(f"{gap:+.4f}" for gaps in found for gap in (mean(gaps[name]), max(gaps[name], key=abs)))]
        for name in found[0]
    ]
    print_table("A table that changes", ["Set", "0 answers: mean", "Worst", "300: mean", "Worst"], rows)


def terminal(runs: Runs) -> None:
    cora, seconds = data_folder() / "cora", []
    crowd = {"kind": "simulated", "truth": str(cora / "truth.csv")}
    job = {"name": "cora", "records": str(cora / "records.csv"), "crowd": crowd, "budget": {"answers": 300}}
    for _ in range(4):  # the first may have to compile the kernels
        with TemporaryDirectory() as folder:
            Path(folder, "job.yaml").write_text(yaml.safe_dump(job))
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "airflow_crowder", "run", f"{folder}/job.yaml"],
                check=True,
                capture_output=True,
            )
            seconds.append(time.perf_counter() - start)
    print(f"\n`crowder run` with 300 answers on cora takes {median(seconds[1:]):.1f} s.")


def master(runs: Runs) -> None:
    with TemporaryDirectory() as folder:
        sets = [rows for rows in (customers, vendors) if runs.wanted(rows.__name__)]
        print_table(
            "Master data", ["Job", "Figure", "Value"], (row for rows in sets for row in rows(Path(folder)))
        )


SECTIONS: dict[str, Callable[[Runs], None]] = {
    **{s.__name__: s for s in (unseen, first, thinned, labels, wrong, tiers, cases, variations)},
    **{s.__name__: s for s in (selectors, changes, terminal, master)},
    "votes": lambda _: real_votes(),
}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--only", metavar="NAME,...", help="Run only these sets or cases.")
@click.option("--development", is_flag=True, help="Leave out the sets that are set aside.")
@click.option("--seed", default=0, show_default=True)
@click.option("--processes", type=click.IntRange(1), help="Default: one per core.")
def main(
    sections: tuple[str, ...], only: str | None, development: bool, seed: int, processes: int | None
) -> None:
    def wanted(name: str) -> bool:
        return (not only or name in only.split(",")) and not (development and name in SET_ASIDE)

    os.environ["OMP_NUM_THREADS"] = "1"  # the trials already fill the cores
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        runs = Runs(pool, wanted, seed)
        for name in sections or SECTIONS:
            SECTIONS[name](runs)


if __name__ == "__main__":
    main()
