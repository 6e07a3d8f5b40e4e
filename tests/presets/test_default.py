"""Jobs that name only their records, crowd and budget."""

import json
import random

import numpy as np
import pandas as pd
import pytest

from airflow_crowder import InputError, Job, evaluate, run, status
from airflow_crowder.api import open_job
from airflow_crowder.core.metrics import pairwise
from airflow_crowder.demo.suppliers import generate_suppliers
from benchmarks.accuracy.generated import households
from benchmarks.scale.people import people
from tests.support.forks import crowder
from tests.support.typos import mistyped

FIRMS = ["Borealis Shipping", "Cobalt Foods", "Dunmore Textiles", "Eastgate Steel", "Foxglove Printing"]


@pytest.fixture
def groups(tmp_path_factory):
    """The entities with several records, as sorted lists of row numbers."""

    def resolve(columns, **settings):
        frame = pd.DataFrame(columns).rename_axis("id").reset_index()
        table = run(Job(name="job", records=frame, workspace=tmp_path_factory.mktemp("work"), **settings))
        return sorted(rows.tolist() for _, rows in table.groupby("entity_id").id if len(rows) > 1)

    return resolve


def answering(function, answers=50, **settings):
    return {"crowd": {"kind": "function", "function": function, **settings}, "budget": {"answers": answers}}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Acme"], []),
        (["Acme", "Zenith"], []),
        (["Acme Corp", "ACME Corp."], [[0, 1]]),
        (["Acme Corporation", "Borealis Ltd", "ACME Corporaton"], [[0, 2]]),
        (["Café Müller GmbH", "Cafe Muller GmbH", *FIRMS], [[0, 1]]),
        (["北京华信科技有限公司", "北京华信科技公司", "上海远东贸易有限公司", "广州南方电子厂"], [[0, 1]]),
        (["شركة النور للتجارة", "شركة النور للتجاره", "مؤسسة الفجر", "مطعم البحر"], [[0, 1]]),
        (["", "", "N/A", "N/A", "?", *FIRMS], []),
    ],
)
def test_small_tables(groups, names, expected):
    assert groups({"name": names}) == expected


def test_sharing_a_town_is_not_enough(groups):
    persons = {
        "name": ["Ivan Petrov", "Olga Sidorova", "Ahmed Hassan", "Mohamed Ali"],
        "city": ["Moscow"] * 2 + ["Cairo"] * 2,
    }
    assert groups(persons) == []
    assert groups(persons | {"from": list("abab")}, source={"column": "from", "duplicate_free": True}) == []
    stubs = {"name": ["Ann Lee", "", "", "Tom Fox"], "email": ["ann@x.com", "", "", "tom@y.com"]}
    assert groups(stubs | {"city": ["Boston"] * 3 + ["Leeds"]}) == []


def test_model_numbers_tell_products_apart_in_any_order(groups):
    titles = [f"Canon WX-{1000 + 7 * n} Cordless Drill" for n in range(60)] + [
        "Cordless Drill by Canon WX1007"
    ]
    assert groups({"title": titles}) == [[1, 60]]


def test_a_family_at_one_address_stays_apart(groups):
    records, truth = households(0)
    entity = truth.entity.to_numpy()
    found = groups(records.drop(columns="id"))
    assert sum(len(set(entity[rows])) == 1 for rows in found) > 0.8 * len(found) > 200


@pytest.mark.parametrize(("dropped", "least"), [([], 0.97), (["phone"], 0.94), (["phone", "born"], 0.8)])
def test_housemates_stay_apart_and_those_who_moved_are_found(tmp_path, dropped, least):
    table = people(2000).to_pandas()
    found = run(Job(name="job", records=table.drop(columns=["entity", *dropped]), workspace=tmp_path))
    assert pairwise(pd.factorize(found.entity_id)[0], pd.factorize(table.entity)[0]).f1 > least


def test_a_birth_date_finds_those_who_moved_where_nobody_shares_a_home(groups):
    table = people(1500).to_pandas().drop_duplicates("entity").drop_duplicates(["surname", "postcode"])
    table = table[(table != "").all(axis=1)].drop(columns=["id", "entity", "phone"])[:500]
    moved = table[:40].assign(
        **{name: table[name][-40:].to_numpy() for name in ("address", "city", "postcode")}
    )
    found = groups(pd.concat([table[:-40], moved, table[40:300]], ignore_index=True))
    assert sum(rows[0] < 40 for rows in found) >= 38


@pytest.mark.parametrize(
    "slip",
    [
        lambda table: table.assign(given=table.surname, surname=table.given),
        lambda table: table.assign(given=table.given.str[0] + ".", postcode="", city="Elsewhere"),
    ],
    ids=["swapped", "initial"],
)
def test_names_that_were_swapped_or_cut_short_are_found(groups, slip):
    table = people(1500).to_pandas().drop(columns=["id", "phone"])
    alone = table[~table.entity.duplicated(keep=False) & (table != "").all(axis=1)][:60]
    table = pd.concat([slip(alone).assign(address=""), alone, table.drop(alone.index)], ignore_index=True)
    found = groups(table.drop(columns="entity"))
    assert sum(rows == [rows[0], rows[0] + 60] for rows in found if rows[0] < 60) >= 57


def test_namesakes_in_a_large_town_stay_apart(groups):
    rng = random.Random(0)
    given, surnames = ["John", "Mary", "Ahmed", "Olga"] * 40, ["Smith", "Garcia", "Chen"] * 60
    rare = people(3000).to_pandas()
    rare = rare[~rare.entity.duplicated()]
    columns = {
        "given": [rng.choice([rng.choice(given), name, name]) for name in rare.given],
        "surname": [rng.choice([rng.choice(surnames), name, name]) for name in rare.surname],
        "town": [rng.choice(["London", town]) for town in rare.city],
        "born": [
            f"{rng.randint(1930, 2010)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}" for _ in rare.born
        ],
    }
    table = pd.DataFrame(columns)
    again = table[:1000].assign(town=table.town[:1000].str[:-1])
    found = groups(pd.concat([table, again], ignore_index=True))
    assert sum(rows[1:] == [rows[0] + len(table)] for rows in found) > 980


def test_a_small_table_is_not_asked_about_twice(groups):
    asked = []
    settings = answering(lambda a, b: asked.append((a["id"], b["id"])) or a["name"][:4] == b["name"][:4])
    groups({"name": [*FIRMS, *(f"{firm} Ltd" for firm in FIRMS)]}, **settings)
    assert 0 < len(asked) == len(set(asked))


def test_dates_keep_their_answers_as_text_or_as_timestamps(tmp_path):
    frame = pd.DataFrame(
        {"id": range(10), "name": FIRMS * 2, "born": [f"199{n}-01-02" for n in range(5)] * 2}
    )
    for records in (frame, frame.assign(born=pd.to_datetime(frame.born)).set_index("id")):
        run(
            job := Job(
                name="job",
                records=records,
                workspace=tmp_path,
                **answering(lambda a, b: a["name"] == b["name"]),
            )
        )
        with open_job(job) as resources:
            asked = [(question.left, question.right) for question in resources.ledger.questions()]
        assert 0 < len(asked) == len(set(asked))


def test_placeholders_and_timestamps_are_no_evidence(groups):
    columns = {"name": FIRMS, "phone": ["000-0000"] * 4 + ["555-0100"], "email": ["n/a"] * 5}
    assert groups(columns | {"loaded": ["2026-01-01 10:00:00"] * 3 + ["2026-01-02 11:00:00"] * 2}) == []


def test_records_that_share_only_a_common_value_stay_apart(groups):
    records = generate_suppliers(60)[0].to_pandas().drop(columns="id")
    bare = pd.DataFrame({"name": ["", "", "N/A"], "address": "", "city": records.city[0], "phone": ""})
    assert not [rows for rows in groups(pd.concat([bare, records], ignore_index=True)) if rows[0] < 3]


def test_added_noise_columns_change_nothing(groups):
    records = generate_suppliers(60)[0].to_pandas().drop(columns="id")
    assert groups(records.assign(row=range(len(records)), at="2026-01-01T10:00:00Z")) == groups(records)


def test_the_values_alone_do_nearly_as_well_as_with_headers(groups):
    records, truth = (table.to_pandas() for table in generate_suppliers(60))
    found = np.arange(len(records))
    for rows in groups(records.drop(columns="id").set_axis(["c1", "c2", "c3", "c4"], axis=1)):
        found[rows] = rows[0]
    assert pairwise(found, pd.factorize(truth.entity)[0]).f1 > 0.9


@pytest.mark.parametrize("copies", [300, 5000])
def test_many_copies_with_a_typo_each_are_one_entity(groups, copies):
    rng, others = random.Random(0), people(600).to_pandas().drop(columns=["id", "entity"])
    values = "Jonathan", "Whitfield", "1971-03-04", "7 Orchard Close", "Bristol", "BS1 4DJ", "0117 496 0123"
    record = dict(
        zip(("given", "surname", "born", "address", "city", "postcode", "phone"), values, strict=True)
    )
    slips = rng.choices(["given", "surname", "address", "city"], k=copies)
    rows = pd.DataFrame([record | {name: mistyped(record[name], rng)} for name in slips])
    assert groups(pd.concat([rows, others], ignore_index=True))[0] == list(range(copies))


def test_a_partner_in_a_third_source_is_no_rival(groups):
    table = people(6000).to_pandas()[["entity", "given", "surname", "city"]]
    table = table[table.groupby("entity").entity.transform("size") >= 3].groupby("entity").head(4)
    table = table.assign(system=table.groupby("entity").cumcount()).reset_index(drop=True)
    found = np.arange(len(table))
    for rows in groups(table.drop(columns="entity"), source={"column": "system", "duplicate_free": True}):
        found[rows] = rows[0]
    assert pairwise(found, pd.factorize(table.entity)[0]).f1 > 0.9


def test_a_table_with_nothing_to_compare_is_refused(groups):
    with pytest.raises(InputError, match="'name' holds only blanks"):
        groups({"name": ["", "N/A"]})


def test_a_rule_holds_through_a_third_record_and_against_a_yes(groups):
    columns = {"name": ["Acme Corp"] * 4 + FIRMS, "tax": ["11-1", "", "22-2", "111"] + [""] * 5}
    rules = {"fields": ["name"], "rules": {"never_if_different": ["tax"]}}
    for settings in ({}, answering(lambda a, b: a["name"] == b["name"])):
        found = groups(columns, **rules, **settings)
        assert any({0, 3} <= set(rows) for rows in found)
        assert not any(2 in rows and {0, 3} & set(rows) for rows in found)


def test_a_duplicate_free_source_holds_between_identical_rows(groups):
    columns = {"name": ["Acme Corp"] * 3 + FIRMS, "source": list("aababab") + ["a"]}  # noqa: RUF005
    for free in (True, ["a"]):
        settings = answering(lambda a, b: a["name"] == b["name"]) | {
            "source": {"column": "source", "duplicate_free": free}
        }
        assert groups(columns, **settings) in ([[0, 2]], [[1, 2]])


@pytest.mark.parametrize("form", ["user{}@example.org", "X{}", "{}"])
def test_equal_rows_of_one_column_are_one_entity(groups, form):
    values = [form.format(number) for number in random.Random(0).sample(range(10**7, 10**8), 30)]
    assert groups({"c1": values * 2}) == [[row, row + 30] for row in range(30)]


def test_many_identical_rows_are_one_entity(groups):
    assert groups({"name": ["Acme Corp"] * 4000 + FIRMS}) == [list(range(4000))]


@pytest.mark.parametrize("seed", range(3))
def test_every_trusted_answer_holds_and_none_was_implied(groups, seed):
    """The truth here has little to do with the text, so the model and the answers disagree."""
    records = generate_suppliers(25, seed)[0].to_pandas().drop(columns="id")
    truth, asked = random.Random(seed).choices(range(3), k=len(records)), []

    def answer(left, right):
        asked.append((int(left["id"]), int(right["id"])))
        return truth[asked[-1][0]] == truth[asked[-1][1]]

    entity = {row: rows[0] for rows in groups(records, **answering(answer, 120)) for row in rows}
    assert len(set(asked)) >= 10
    assert {truth[a] == truth[b] for a, b in asked} == {True, False}
    known, apart = list(range(len(records))), []
    for a, b in dict.fromkeys(asked):
        assert (entity.get(a, a) == entity.get(b, b)) == (truth[a] == truth[b])
        assert known[a] != known[b]
        assert {known[a], known[b]} not in [{known[x], known[y]} for x, y in apart]
        if truth[a] == truth[b]:
            known = [known[a] if label == known[b] else label for label in known]
        else:
            apart.append((a, b))


def test_a_second_opinion_undoes_a_costly_slip(groups):
    names = [f"Acme Steel Works {suffix}" for suffix in ("Inc", "Ltd") for _ in range(12)] + FIRMS
    calls = []

    def slips_once(left, right):
        calls.append((left["id"], right["id"]))
        same = left["name"][:4] == right["name"][:4]
        return same and len(calls) > 1

    assert groups({"name": names}, **answering(slips_once), batch_size=1) == [list(range(24))]
    assert calls.count(calls[0]) > 1


def test_a_clean_table_stays_clean(groups):
    records, truth = (table.to_pandas() for table in generate_suppliers(300))
    once = records[~truth.entity.duplicated()].drop(columns="id").reset_index(drop=True)
    assert groups(once, **answering(lambda *_: False, 60)) == []


def test_answers_raise_f1_into_the_estimated_interval(write_job):
    run(job := write_job(budget={"answers": 0}, fields=["name"]))  # with all fields, it starts nearly right
    before = evaluate(job)["f1"]
    run(write_job(budget={"answers": 80}, fields=["name"]))
    low, high = status(job)["estimated_f1_interval"]
    assert before + 0.01 < evaluate(job)["f1"]
    assert low <= round(evaluate(job)["f1"], 4) <= high
    with open_job(job) as resources:
        assert [question.purpose for question in resources.ledger.questions()].count("audit") >= 2


def test_the_target_stops_on_the_lower_end(write_job):
    run(job := write_job(budget={"answers": 1000}, target_f1=0.95))
    assert status(job)["stop_reason"] == "target reached"
    assert status(job)["estimated_f1_interval"][0] >= 0.95
    assert 0 < status(job)["answers"] < 200


def test_closure_works_on_the_learned_mapping(write_job):
    run(job := write_job(resolver="closure"))
    assert status(job)["answers"] > 0
    assert evaluate(job)["f1"] > 0.8


def test_a_users_scored_pairs_replace_the_candidates(groups, tmp_path):
    (tmp_path / "pairs.csv").write_text("left,right,score\n0,1,0.02\n3,2,0.99\n")
    assert groups({"name": ["Acme Corp", "Acme Corp", *FIRMS]}, pairs=tmp_path / "pairs.csv") == [[2, 3]]


def test_init_writes_a_job_that_runs_and_says_why(write_job, tmp_path):
    records = pd.read_csv(tmp_path / "records.csv").rename(columns={"id": "Vendor ID", "name": "name: #1"})
    records.assign(loaded="2026-01-01 10:00:00").to_csv(tmp_path / "my vendors.csv", index=False, sep=";")
    job = tmp_path / "jobs/vendors.yaml"
    told = crowder("init", tmp_path / "my vendors.csv", "--to", job).stdout
    assert "ignored: timestamps" in told
    assert "used: phone numbers" in told
    assert crowder("run", job).returncode == 0
    assert json.loads(crowder("status", job, "--json").stdout)["entities"] < len(records)
    assert crowder("init", tmp_path / "my vendors.csv", "--to", job).returncode == 2
