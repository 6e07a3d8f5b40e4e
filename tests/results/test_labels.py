import numpy as np
import pandas as pd
import pytest

from airflow_crowder import InputError, Job, evaluate, export, run, status
from airflow_crowder.api import open_job
from airflow_crowder.presets.stored import from_parts
from airflow_crowder.scoring.mapping import Mapping
from tests.support.forks import crowder

NAMES = ["Acme Corp"] * 3 + ["Borealis Shipping", "Cobalt Foods", "Dunmore Textiles"]


@pytest.fixture
def entities(tmp_path):
    def resolve(text, trusted=True, **settings):
        (tmp_path / "labels.csv").write_text(text)
        labels = {"location": tmp_path / "labels.csv", "trusted": trusted}
        frame = pd.DataFrame({"id": range(len(NAMES)), "name": NAMES})
        return run(Job(name="job", records=frame, labels=labels, workspace=tmp_path, **settings)).entity_id

    return resolve


def test_labels_bind_between_identical_and_unlike_rows_and_follow_the_file(entities):
    entity = entities("left;right;answer\n0;1;No\n3;4;Y\n4;5;\n4;99;yes\n")
    assert entity[0] != entity[1]
    assert entity[3] == entity[4] != entity[5]
    entity = entities("left,right,answer\n0,1,TRUE\n")
    assert entity[0] == entity[1]
    assert entity[3] != entity[4]


def test_untrusted_labels_are_only_evidence(entities):
    entity = entities("left,right,answer\n0,1,no\n3,4,yes\n", trusted=False)
    assert entity[0] == entity[1]
    assert entity[3] != entity[4]


def test_a_contradiction_gets_a_second_opinion(entities):
    asked = []
    crowd = {
        "kind": "function",
        "function": lambda a, b: asked.append({a["id"], b["id"]}) or a["name"] == b["name"],
    }
    entity = entities("left,right,answer\n0,1,yes\n1,2,yes\n0,2,no\n", crowd=crowd, budget={"answers": 1})
    assert asked == [{"0", "2"}]
    assert entity[0] == entity[1] == entity[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("left,right,answer\n0,1,yse\n", "line 2: 'yse' is not an answer"),
        ("left,right,answer\nx,y,yes\n", "no row names any of the job's records"),
        ("left,right\n0,1\n", "no column 'answer'"),
    ],
)
def test_bad_labels(entities, text, message):
    with pytest.raises(InputError, match=message):
        entities(text)


def test_exported_labels_teach_another_job_for_free_and_add_nothing_to_their_own(write_job, tmp_path):
    table = run(job := write_job())
    f1 = evaluate(job)["f1"]
    assert "30 votes" in crowder("labels", job, "--to", tmp_path / "labels.csv").stdout
    run(write_job(labels="labels.csv"))
    assert export(job).equals(table)
    run(write_job(labels="labels.csv", workspace="other", budget={"answers": 0}))
    assert status(job)["answers"] == 0
    assert evaluate(job)["f1"] == pytest.approx(f1)


@pytest.fixture
def true_links(write_job, tmp_path):
    """Each record with the next of its entity, and with the next of another."""
    write_job()
    truth = pd.read_csv(tmp_path / "truth.csv").sort_values(["entity", "id"])
    links = {"left": truth.id[:-1].array, "right": truth.id[1:].array}
    return pd.DataFrame(links | {"answer": truth.entity[:-1].array == truth.entity[1:].array})


@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.parametrize("answer", [True, False])
def test_labels_of_one_answer_bind_but_neither_teach_nor_back_an_estimate(
    write_job, tmp_path, true_links, answer, exported
):
    run(job := write_job(budget={"answers": 0}))
    before, labels = evaluate(job)["f1"], true_links[true_links.answer == answer]
    labels.assign(vote="question/vote" * exported).to_csv(tmp_path / "labels.csv", index=False)
    run(write_job(budget={"answers": 0}, labels="labels.csv"))
    assert evaluate(job)["f1"] >= before
    assert status(job)["estimated_f1"] is None
    with open_job(job) as resources:
        assert not any(resources.loaded().state.model["weights"])


def test_mixed_labels_teach_but_leave_the_number_of_matches(write_job, tmp_path):
    run(job := write_job(budget={"answers": 0}))
    with open_job(job) as resources:
        compared = from_parts(resources.compared(resources.loaded()))
    records = pd.read_csv(tmp_path / "records.csv")
    entity = pd.read_csv(tmp_path / "truth.csv").set_index("id").entity[records.id].to_numpy()
    pairs = compared.pairs[abs(compared.prior).argsort()[:200]]
    ends = {"left": records.id[pairs.left].array, "right": records.id[pairs.right].array}
    labels = pd.DataFrame(ends | {"answer": entity[pairs.left] == entity[pairs.right]})
    labels.to_csv(tmp_path / "labels.csv", index=False)
    run(write_job(budget={"answers": 0}, labels="labels.csv"))
    with open_job(job) as resources:
        model = resources.loaded().state.model
    logit = Mapping(np.array(model["columns"]), np.array(model["weights"])).logit(compared)
    assert (logit - compared.prior).std() > 0.01
    assert (logit > 0).sum() == pytest.approx((compared.prior > 0).sum(), abs=2)
