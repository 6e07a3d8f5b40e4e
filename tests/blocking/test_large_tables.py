"""Blocking by shared words, the rules that a sample adds to it, and tables that are compared in parts."""

import numpy as np
import pyarrow as pa
import pytest

from airflow_crowder.blocking import shared_words
from airflow_crowder.blocking.candidates import ALL_RULES, BY_LETTERS, BY_ORDER, BY_WORDS
from airflow_crowder.blocking.schemes import cheapest_rules
from airflow_crowder.comparison.corpus import build_corpus, update_corpus
from airflow_crowder.core.array_store import IN_MEMORY
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.executor import IN_PROCESS
from airflow_crowder.presets.stored import from_parts, to_parts
from airflow_crowder.scoring import scorer
from airflow_crowder.scoring.comparisons import compare, update
from benchmarks.scale.people import people

PEOPLE = people(2000)
ENTITY = np.array(PEOPLE["entity"])
KINDS = {"given": "given_name", "surname": "surname", "born": "date", "address": "address", "phone": "phone"}
KINDS |= {"city": "area", "postcode": "postcode"}


def partners(table, kinds=KINDS, wanted=None):
    wanted = np.ones(len(table), bool) if wanted is None else wanted
    handle = shared_words.find_partners(build_corpus(table, kinds, IN_PROCESS, 0), wanted, IN_PROCESS, 0)
    mutual = shared_words.Partners(**handle.read()).mutual(wanted)
    return set(zip(*mutual.of(np.arange(len(table))), strict=True))


def compared(table, kinds=KINDS):
    return compare(table, kinds, Constraints.none(len(table)), None, IN_PROCESS)


def random_names(count):
    return list(map("".join, np.random.default_rng(0).choice([*"abcdefghiklmnoprstu"], (count, 24))))


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(scorer, "LARGE_TABLE", 0)
    monkeypatch.setattr(scorer, "ROWS_PER_PART", 700)


def test_partners_hold_nearly_all_duplicates_and_few_other_pairs():
    found = partners(PEOPLE)
    true = {pair for pair in zip(*np.nonzero(ENTITY[:, None] == ENTITY), strict=True) if pair[0] != pair[1]}
    assert len(found & true) > 0.98 * len(true)
    assert len(found) < 8 * len(PEOPLE)


def test_partners_depend_neither_on_the_parts_nor_on_who_else_is_wanted(monkeypatch):
    everyone, wanted = partners(PEOPLE), np.arange(len(PEOPLE)) % 3 == 0
    monkeypatch.setattr(shared_words, "_ROWS_PER_PART", 300)
    assert partners(PEOPLE, wanted=wanted) == {pair for pair in everyone if wanted[pair[0]]}


def test_many_copies_of_a_record_have_a_bounded_number_of_partners():
    table = PEOPLE.take([*range(len(PEOPLE)), *[0] * 300])
    copies = [one for one, _ in partners(table) if one >= len(PEOPLE)]
    assert len(set(copies)) == 300
    assert len(copies) < 20 * 300


def test_shared_words_replace_the_searches_where_they_find_the_matches(large):
    found = compared(PEOPLE)
    assert found.parameters.scheme.rules == ()
    assert found.parameters.scheme.floor > 0
    true = (np.unique_counts(ENTITY).counts ** 2).sum() // 2 - len(ENTITY) // 2
    assert (ENTITY[found.pairs.left] == ENTITY[found.pairs.right]).sum() > 0.95 * true


def test_a_table_whose_duplicates_share_no_word_is_still_searched(large):
    names = random_names(800)
    found = compared(pa.table({"name": names + [f"z{name[1:]}" for name in names]}), {"name": "text"})
    assert found.parameters.scheme == ((BY_LETTERS,), 0)
    assert (found.pairs.right - found.pairs.left == len(names)).sum() == len(names)


def test_an_update_finds_the_new_records_matches_by_the_stored_scheme(large):
    names = random_names(800)
    table = pa.table({"name": names + [f"z{name[1:]}" for name in names]})
    earlier = from_parts(to_parts(compared(table[:1500], {"name": "text"})))
    assert earlier.parameters.scheme.rules == (BY_LETTERS,)
    position = np.append(np.arange(1500), np.full(100, -1))
    pairs = update(earlier, position, table, Constraints.none(len(table)), IN_PROCESS).pairs
    assert (pairs.right - pairs.left == len(names)).sum() == len(names)


def test_a_sample_without_likely_matches_keeps_all_rules(large):
    assert compared(pa.table({"name": random_names(1600)}), {"name": "text"}).parameters.scheme == ALL_RULES


@pytest.mark.parametrize(
    ("found", "may_lose", "expected"),
    [
        ({BY_LETTERS: "1111", BY_ORDER: "1110"}, 4, ()),
        ({BY_LETTERS: "1111", BY_ORDER: "1110"}, 1, (BY_ORDER,)),
        ({BY_LETTERS: "1111", BY_ORDER: "1110"}, 0, (BY_LETTERS,)),
        ({BY_LETTERS: "0011", BY_WORDS: "0011", BY_ORDER: "1100"}, 0, (BY_WORDS, BY_ORDER)),
        ({BY_LETTERS: "0011"}, 1, (BY_LETTERS,)),
    ],
)
def test_the_cheapest_rules_that_lose_few_enough_pairs_are_chosen(found, may_lose, expected):
    finds = [np.array([*found.get(rule, "0000")]) == "1" for rule in ALL_RULES.rules]
    assert cheapest_rules(finds, may_lose) == expected


def test_a_wide_table_comes_out_the_same_in_parts(monkeypatch):
    table, kinds = PEOPLE[:400], dict(KINDS)
    for number in range(8):
        table = table.append_column(
            f"c{number}", table[2 + number % 7].take(np.roll(np.arange(400), number + 1))
        )
        kinds[f"c{number}"] = "text"
    whole = compared(table, kinds)
    monkeypatch.setattr(scorer, "ROWS_PER_PART", 100)
    monkeypatch.setattr(scorer, "_PAIRS_PER_PART", 3000)
    parted, everything = compared(table, kinds), np.arange(len(whole.pairs))
    assert parted.pairs.codes.tolist() == whole.pairs.codes.tolist()
    assert parted.prior == pytest.approx(whole.prior, abs=1e-3)
    assert parted.features.of(everything) == pytest.approx(whole.features.of(everything), abs=1e-3)
    assert len(parted.features.levels.lengths) > 1
    assert sum(parted.features.levels.lengths) == len(parted.pairs)


def test_an_updated_corpus_is_sorted_as_a_fresh_one():
    kinds, position = {"surname": "surname", "city": "area"}, np.arange(100, 2000)
    position[position >= 1500] = position[::7] = -1
    earlier = build_corpus(PEOPLE[:1500], kinds, IN_PROCESS, 0)
    table = PEOPLE.take(np.arange(100, 2000))
    updated, fresh = (
        update_corpus(earlier, table, position, IN_MEMORY),
        build_corpus(table, kinds, IN_PROCESS, 0),
    )
    assert updated.brief.texts.take(updated.brief.order).equals(fresh.brief.texts.take(fresh.brief.order))
    for ours, theirs in zip(updated.fields, fresh.fields, strict=True):
        assert ours.texts.equals(theirs.texts)
        assert (ours.value == theirs.value).all()
