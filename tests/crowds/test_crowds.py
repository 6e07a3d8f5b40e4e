import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from airflow_crowder import CrowderError, InputError, crowds, load_job, run, status
from airflow_crowder.api import open_job
from airflow_crowder.config.crowds import KINDS
from airflow_crowder.crowds.function import FunctionSettings
from airflow_crowder.crowds.hardness import Hardness
from tests.support.processes import crowder


def logged_answer(left, right):
    """A crowd for other processes. It kills its process during call number ``KILL_AT``."""
    calls = Path(os.environ["CALLS"])
    with calls.open("a") as log:
        log.write(f"{left['id']}-{right['id']}\n")
    if str(len(calls.read_text().split())) == os.environ.get("KILL_AT"):
        os.kill(os.getpid(), signal.SIGKILL)
    return left["city"] == right["city"]


LOGGED = {"kind": "function", "function": f"{__name__}:logged_answer"}


def answered_by(function, job_file):
    return load_job(job_file).model_copy(
        update={"crowd": FunctionSettings(kind="function", function=function)}
    )


NEW_CROWD = """
from airflow_crowder.config.crowds import CrowdSettings
from airflow_crowder.core.questions import Answer, Vote
from airflow_crowder.crowds.base import Crowd, Receipt


class ParrotSettings(CrowdSettings):
    says: Answer

    def connect(self, job, access):
        return Parrot(self.says)


class Parrot(Crowd):
    def __init__(self, says):
        self.says = says

    def post(self, tasks):
        for key in (task.question.key for task in tasks):
            yield Receipt(key, votes=[Vote(key, "only", "polly", self.says)])
"""


def test_a_new_crowd_is_one_file_and_one_line(write_job, tmp_path, monkeypatch):
    (tmp_path / "parrot.py").write_text(NEW_CROWD)
    monkeypatch.setattr(crowds, "__path__", [*crowds.__path__, str(tmp_path)])
    monkeypatch.setitem(KINDS, "parrot", "parrot:ParrotSettings")
    run(job := write_job(crowd={"kind": "parrot", "says": "no"}, budget={"answers": 3}))
    with open_job(job) as resources:
        assert [(vote.worker, vote.answer) for vote in resources.ledger.votes()] == [("polly", "no")] * 3
        resources.reread_job()
        assert resources.job.crowd.says == "no"


@pytest.mark.parametrize(
    ("crowd", "message"),
    [
        ({"kind": "mturk", "price": 1}, "line 4: `crowd.endpoint` is missing"),
        ({"kind": "function", "function": "f"}, "line 6: `crowd.function` must be written as"),
        ({"kind": "simulated", "trut": "x"}, "line 6: `trut` is not a setting. Did you mean 'truth'"),
        ({"truth": "x"}, "line 4: `crowd` needs a `kind`"),
        ({"kind": ["x"]}, "line 4: `crowd` has the unknown kind"),
        ([["review"]], "line 5: `crowd` should hold settings"),
    ],
)
def test_a_mistake_in_a_crowd_is_named_with_its_line(write_job, crowd, message):
    with pytest.raises(InputError, match=message):
        load_job(write_job(crowd=crowd))


def test_validating_a_job_imports_nothing_heavy_for_any_crowd():
    modules = ", ".join(f"airflow_crowder.crowds.{name.partition(':')[0]}" for name in KINDS.values())
    program = f"import sys, {modules}; airflow_crowder.Job(name='a', records='a.csv'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "pyarrow", "openpyxl", "boto3", "sqlalchemy", "pydantic_ai"} & set(loaded)


def test_a_function_sees_the_id_and_the_shown_fields_once_per_vote(write_job):
    calls = []
    run(job := answered_by(lambda *pair: calls.append(pair) or True, write_job(show=["name"])))
    assert len(calls) == status(job)["answers"] > 0
    assert {tuple(sorted(record)) for pair in calls for record in pair} == {("id", "name")}


@pytest.mark.parametrize(
    ("fault", "message"), [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: "no", "True, False")]
)
def test_a_faulty_function_loses_no_earlier_answer(write_job, fault, message):
    good = iter([True, False, None])
    job = answered_by(lambda *_: answer if (answer := next(good, ...)) is not ... else fault(), write_job())
    with pytest.raises(CrowderError, match=message):
        run(job)
    assert status(job)["answers"] == 3


def test_a_kill_repeats_only_the_call_in_flight(write_job, tmp_path, ledger_url):
    """The paper's preset asks for no second opinions, so a repeat can only be waste."""
    job, calls = write_job(preset="paper", crowd=LOGGED, ledger=ledger_url), tmp_path / "calls"
    assert crowder("run", job, CALLS=str(calls), KILL_AT="14").returncode == -signal.SIGKILL
    assert status(job)["answers"] == 13
    assert crowder("run", job, CALLS=str(calls)).returncode == 0
    asked = calls.read_text().split()
    assert (len(asked), len(set(asked)), status(job)["answers"]) == (31, 30, 30)


def test_runs_at_once_pay_for_no_question_twice(write_job, tmp_path, ledger_url):
    # All are training questions, so the budget is spent whichever pairs the runs happen to draw.
    job = write_job(
        preset="paper", mapping={"training_pairs": 30}, crowd=LOGGED, ledger=ledger_url, batch_size=3
    )
    calls = tmp_path / "calls"
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: crowder("run", job, CALLS=str(calls)), range(3)))
    assert [done.returncode for done in runs] == [0, 0, 0], [done.stderr for done in runs]
    asked = calls.read_text().split()
    assert len(asked) == len(set(asked)) == status(job)["answers"] == 30


@pytest.mark.parametrize(
    ("rates", "on_match", "on_other"),
    [({}, "yes", "no"), ({"error_rate": 1}, "no", "yes"), ({"false_no_rate": 1}, "no", "no")],
)
def test_the_simulated_crowd_errs_at_its_rates(write_job, tmp_path, rates, on_match, on_other):
    run(job := write_job(crowd={"kind": "simulated", "truth": "truth.csv", **rates}, budget={"answers": 60}))
    entity = pd.read_csv(tmp_path / "truth.csv", index_col="id").entity
    with open_job(job) as resources:
        same = {q.key: entity[q.left.id] == entity[q.right.id] for q in resources.ledger.questions()}
        seen = {(same[vote.question], vote.answer) for vote in resources.ledger.votes()}
    assert seen == {(True, on_match), (False, on_other)}


def test_hard_pairs_are_matches_that_look_unlike_and_others_that_look_alike():
    class Closeness:
        def between(self, left, right):
            return 1 - abs(place[left] - place[right])[:, None]

    place = np.column_stack([np.zeros(100), np.linspace(0, 1, 100)]).ravel()
    hardness = Hardness(np.arange(200) // 2, Closeness())
    matches = [hardness(record, record + 1) for record in range(0, 200, 2)]
    assert matches == sorted(matches)
    assert (matches[0], np.mean(matches), matches[-1]) == pytest.approx((0, 1, 3), abs=0.03)
    assert (hardness(0, 2), hardness(0, 199)) == pytest.approx((3, 0), abs=0.1)
