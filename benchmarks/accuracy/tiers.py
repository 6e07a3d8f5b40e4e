"""A simulated model as the first tier: what it saves people, and what harm it does when it is bad."""

from collections.abc import Collection
from pathlib import Path
from shutil import copytree
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from airflow_crowder import evaluate, run, status
from benchmarks.accuracy.trials import Trial, job_for, tables
from benchmarks.common import print_table
from benchmarks.sets import SET_ASIDE


def _people(answers: int) -> dict[str, Any]:
    return {"workers": 1, "price": 0.1, "budget": {"answers": answers}}


def _model(**errs: Any) -> dict[str, Any]:
    usual = {"consistent": True, "trusted": False, "price": 0.001, "budget": {"answers": 2000}}
    return usual | {"error_rate": 0.15, "unsure_rate": 0.1} | errs


NONE = "No answers"
CROWDS = {
    NONE: [_people(0)],
    "150 from people": [_people(150)],
    "Model and 30": [_model(), _people(30)],
    "Errs on hard pairs": [_model(errs_on="hard"), _people(30)],
    "5% wrong": [_model(error_rate=0.05), _people(30)],
    "Model alone": [_model()],
    "Always yes": [_model(false_yes_rate=1, false_no_rate=0, unsure_rate=0)],
    "At random": [_model(error_rate=0.5, unsure_rate=0)],
}


class Score(NamedTuple):
    f1: float
    answers: int  # of the first tier


def with_each_crowd(trial: Trial, crowds: dict[str, list[dict[str, Any]]] = CROWDS) -> dict[str, Score]:
    """Run a job per crowd. Each starts from a copy of the first one's workspace, so records are compared once."""
    records, truth = tables(trial)
    found: dict[str, Score] = {}
    with TemporaryDirectory() as folder:
        truth.to_csv(truth_file := Path(folder, "truth.csv"), index=False)
        for number, (name, tiers) in enumerate(crowds.items()):
            if number:
                copytree(f"{folder}/0", f"{folder}/{number}")
            crowd = [{"kind": "simulated", "truth": str(truth_file), **tier} for tier in tiers]
            run(job := job_for(trial, records, f"{folder}/{number}", crowd=crowd, budget=None))
            found[name] = Score(evaluate(job)["f1"], status(job)["tiers"][0]["answers"])
    return found


def print_tiers(found: dict[str, dict[str, Score]]) -> None:
    def means(sets: Collection[dict[str, Score]]) -> list[str]:
        return [f"{mean(scores[crowd].f1 for scores in sets):.3f}" for crowd in CROWDS]

    sets, aside = found.values(), [scores for name, scores in found.items() if name in SET_ASIDE]
    rows = [[name + " (set aside)" * (name in SET_ASIDE), *means([found[name]])] for name in found]
    rows += [["Mean", *means(sets)]] + ([["Mean of those set aside", *means(aside)]] if aside else [])
    rows += [
        ["Worst change", *(f"{min(s[crowd].f1 - s[NONE].f1 for s in sets):+.3f}" for crowd in CROWDS)],
        ["Most answers of the first tier", *(f"{max(s[crowd].answers for s in sets):,}" for crowd in CROWDS)],
    ]
    print_table("Tiers", ["F1", *CROWDS], rows)
