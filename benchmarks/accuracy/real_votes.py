"""Verdicts on crowd-product's pairs, from Mechanical Turk's votes with and without the records."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from airflow_crowder import Job, run
from airflow_crowder.core.history import Votes
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.votes.workers import dawid_skene
from benchmarks.accuracy.trials import read_text
from benchmarks.common import data_folder, print_table

FILES = ("answers.csv", "answers_qt.csv")


def real_votes() -> None:
    folder = data_folder() / "crowd-product"
    questions = read_text(folder / "questions.csv").merge(read_text(folder / "truth.csv"))
    truth = (questions.truth == "1").to_numpy()

    def f1(verdicts: np.ndarray) -> str:
        return f"{2 * (verdicts & truth).sum() / (verdicts.sum() + truth.sum()):.3f}"

    rows = []
    for name in FILES:
        votes = read_text(folder / name).merge(questions.drop(columns="truth").reset_index())
        alone, without, both = (
            _from_votes(votes),
            *(_with_records(folder, questions, v) for v in (None, votes)),
        )
        rows.append([name, f1(alone), f1(without), f1(both)])
    print_table(
        "Real votes: F1 of the pair verdicts", ["Votes", "Votes alone", "Records alone", "Both"], rows
    )


def _from_votes(votes: pd.DataFrame) -> np.ndarray:
    pair, worker, same = (
        votes["index"].to_numpy(),
        pd.factorize(votes.worker)[0],
        (votes.answer == "1").to_numpy(),
    )
    votes = Votes(
        pair,
        Pairs(0, pair, pair),
        worker,
        same,
        *np.zeros((2, len(pair)), bool),
        0 * pair,
        np.ones(len(pair)),
        np.zeros(len(pair)),
    )
    return dawid_skene(votes, pair).match > 0.5


def _with_records(folder: Path, questions: pd.DataFrame, votes: pd.DataFrame | None) -> np.ndarray:
    with TemporaryDirectory() as work:
        if votes is not None:
            votes.to_csv(f"{work}/votes.csv", index=False)
        job = Job(
            name="benchmark",
            records=folder / "records.csv",
            source={"column": "source", "duplicate_free": True},
            labels=None if votes is None else {"location": f"{work}/votes.csv", "trusted": False},
            workspace=work,
        )
        entity = run(job).set_index("id").entity_id
    return entity[questions.left].to_numpy() == entity[questions.right].to_numpy()
