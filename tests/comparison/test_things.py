"""The kinds for firms, titles, addresses, areas, points, variants and amounts."""

import re

import numpy as np
import pyarrow as pa
import pytest

from airflow_crowder.comparison.field import field_class
from airflow_crowder.comparison.profile import profile, profile_table
from airflow_crowder.comparison.values import values_of

ROWS = range(60)
WORDS = [start + end for start in ["Brel", "Corv", "Dunm", "Falk", "Gorm", "Hult"] for end in "aeiouyrstz"]


def field_of(kind, cells):
    column, made = pa.chunked_array([cells]), field_class(kind)
    return made(values_of(column, lambda some: made.clean(some, made.detect_format(column))))


def measures(kind, one, other):
    field = field_of(kind, [one, other])
    assert field.value.all()
    similarity, found = field.measure(field.value[:1], field.value[1:])
    return {"similarity": similarity[0]} | {name: float(values[0]) for name, values in found.items()}


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("text", ["José & Søn", "Jos&eacute; and S&#248;n", "Jos&amp;eacute; &amp;amp; S&#xF8;n"]),
        ("text", ["K.R.D. Roofing", "K-R-D Roofing", "KRD Roofing"]),
        ("text", ["圖書會館", "図書会館", "图书会馆"]),
        ("text", ["トヨタ", "とよた", "ﾄﾖﾀ"]),
        ("firm", ["Acme", "The Acme Co., Ltd.", "ACME GmbH & Co. KG", "Acme S.A. de C.V.", "Acme L.L.C."]),
        ("firm", ["Acme", "ACME CORPORATI", "Acme Incorp", "Acme Limite", "Acme Corporatoin"]),
        ("firm", ["Вектор", "ООО «Вектор»", "Общество с ограниченной ответственностью Вектор", "ТОВ Вектор"]),
        ("firm", ["Lasek", "Lasek Sp. z o.o.", "LASEK SPÓŁKA Z OGRANICZONĄ ODPOWIEDZIALNOŚCIĄ"]),
        ("firm", ["Hòa Bình", "Công ty TNHH Hòa Bình", "Công ty Trách nhiệm hữu hạn Hoa Binh"]),
        ("firm", ["松宮建設", "株式会社松宮建設", "㈱松宮建設", "松宮建設（株）", "松宮建設有限公司"]),
        ("firm", ["한빛", "주식회사 한빛", "(주)한빛"]),
        ("firm", ["J & B Fund II, L.P.", "J.B. Fund 2 LP", "J and B Fund Two"]),
        ("name", ["第二ビル", "第２ビル", "第2ビル"]),
        ("name", ["Stick 32 GB", "STICK 32GB"]),
        ("title", ["Polo - XXL", "Polo 2XL", "Polo, XX-Large"]),
        (
            "title",
            [
                "A study of <i>E. coli</i>, Part I",
                "Study of E coli: part one",
                "The study of E. coli (part 1)",
            ],
        ),
        ("title", ["Sons of Ann, The (1965)", "The Sons of Ann"]),
        ("address", ["12 North Elm Road, Apt. 3 A", "Flat 3a, 12 N. Elm Rd", "12 N Elm Rd #3A"]),
        ("address", ["Flat A, 12 Elm St", "12 Elm Street Apt A"]),
        ("address", ["US-23 Suite B-12", "US 23 Ste B 12"]),
        ("address", ["Hauptstraße 5", "Hauptstr. 5", "Haupt-Strasse Nr. 5"]),
        ("address", ["5th Ave NW", "Fifth Avenue Northwest"]),
        ("address", ["本町三丁目二十一番地", "本町3-21", "本町三ノ二一", "本町３－２１"]),
        ("address", ["7", "007", "7.0"]),
        ("area", ["St. Louis", "Saint Louis"]),
        ("region", ["Germany", "DE", "DEU", "Deutschland", "ドイツ"]),
        ("region", ["U.S.A.", "U.S.", "United States of America"]),
        ("region", ["TX", "Texas"]),
        ("postcode", ["03261", "3261", "03261-1234", "3261.0"]),
        ("postcode", ["EH2 2ER", "eh22er"]),
        ("point", ["55.95, -3.19", "55,95 -3,19", "POINT(-3.19 55.95)", "55.95°N 3.19°W"]),
        ("variant", ["M", "male", "männlich", "男性"]),
        ("variant", ["Vol. 12", "XII", "12.0"]),
        ("variant", ["Grey", "gray", "grau"]),
        ("pages", ["305-318", "305-18", "pp. 305--318.", "305", "25:305-318"]),
        ("number", ["1.250", "1250", "1.250,00 €", "R$ 1 250,00", "1.25E+03"]),
        ("number", ["-1250.5", "($1,250.50)", "-$1,250.50"]),
    ],
)
def test_ways_to_write_one_value_are_equal(kind, cells):
    field = field_of(kind, cells)
    assert field.value.all()
    assert len(set(field.strings(field.value))) == 1


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        ("name", "Trail Polo Grey", "Trail Polo White"),
        ("name", "North Campus", "South Campus"),
        ("title", "Trail Polo / XL", "Trail Polo / Large"),
        ("title", "Arthur (1981)", "Arthur (2011)"),
        ("address", "Flat 1, 2 Elm St", "Flat 2, 1 Elm St"),
        ("address", "Flat 2, 2 Elm St", "Flat 2, 3 Elm St"),
        ("variant", "Jr.", "Senior"),
        ("pages", "305-318", "319-330"),
    ],
)
def test_look_alikes_conflict(kind, one, other):
    found = measures(kind, one, other)
    assert (found["conflict"], found["equal"]) == (1, 0)


@pytest.mark.parametrize(
    ("one", "other"), [("Arthur (1981)", "Arthur"), ("Black Polo", "Black and White Polo")]
)
def test_what_only_one_title_says_is_no_conflict(one, other):
    assert measures("title", one, other)["conflict"] == 0


def test_a_name_is_never_cleaned_to_blank():
    assert field_of("firm", ["Limited", "The Company", "GmbH", "株式会社", "(株)"]).value.all()


def test_points_are_alike_by_the_logarithm_of_their_distance():
    degrees = 1000 / 111_195  # in a kilometre
    found = [
        measures("point", "48 11", f"{48 + km * degrees:.6f} 11")["similarity"] for km in (0.005, 0.1, 1, 200)
    ]
    assert found == pytest.approx([1, 0.75, 0.5, 0], abs=0.01)
    assert measures("point", "0 179.99999", "0 -179.99999")["similarity"] == 1


def test_what_is_no_point_is_missing():
    assert not field_of("point", ["0.0 0.0", "48.1", "95.5 200.5", "north", ""]).value.any()


def test_near_points_sort_together():
    field = field_of("point", ["48.137 11.575", "48.138 2.35", "48.139 11.576", "-33.9 11.5755"])
    assert abs(np.subtract(*field.value[[0, 2]])) == 1


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (
            [f"{word} Dental {form}" for word, form in zip(WORDS, ["Ltd", "GmbH", ""] * 20, strict=True)],
            "firm",
        ),
        ([f"Department of Physics, University of {word}" for word in WORDS], "firm"),
        ([f"The effect of {word} on sleep " + "and other things " * 8 for word in WORDS], "title"),
        ([f"{n + 1} {WORDS[n]} Road" for n in ROWS], "address"),
        ([f"{word}straße" for word in WORDS], "address"),
        ([f"{n + 1}{'a' * (n % 9 == 0)}" for n in ROWS], "address"),
        ([f"{word}ville" for word in WORDS[:20]] * 3, "area"),
        (["France", "Italy", "Japan"] * 20, "region"),
        ([f"EH{n} 2ER" for n in ROWS], "postcode"),
        ([str(60601 + n % 20) for n in ROWS], "postcode"),
        ([f"48.1{n:03}, 11.5{n:03}" for n in ROWS], "point"),
        (["m", "f"] * 30, "variant"),
        (["male", "female"] * 28 + ["t2227949966", "t2227949951", "t2227949974"], "variant"),
        ([str(10_000 * (n % 5 + 1) + n % 55) for n in ROWS], "postcode"),
        (["S", "M", "L", "XL"] * 15, "variant"),
        ([f"{13 * n + 1}-{13 * n + 9}" for n in ROWS], "pages"),
    ],
)
def test_values_alone_say_what_a_column_holds(cells, kind):
    assert profile("c1", pa.chunked_array([cells])).kind == kind


@pytest.mark.parametrize(
    ("header", "cells", "kind", "confirmed"),
    [
        ("price", [str(10_000 + 977 * n) for n in ROWS], "number", True),
        ("house_number", [str(7 * n + 1) for n in ROWS], "address", True),
        ("supplier", WORDS, "firm", True),
        ("title", ["Mr", "Mrs", "Dr"] * 20, "title", False),
        ("address", [f"{word}@example.org" for word in WORDS], "address", False),
        ("number", [str(10_000_000 + 977 * n) for n in ROWS], "variant", False),
    ],
)
def test_a_header_is_a_hint_that_values_confirm(header, cells, kind, confirmed):
    assert (profile(header, pa.chunked_array([cells])).kind == kind) == confirmed


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        ("firm", "Maple Fund II LP", "Maple Fund III LP"),
        ("title", "Sleep in mice, part I", "Sleep in mice, part II"),
        ("title", "Vitamin A in mice", "Vitamin D in mice"),
        ("address", "3a Elm St", "3b Elm St"),
        ("address", "12 N Elm St", "12 South Elm St"),
        ("address", "1201", "1210"),
    ],
)
def test_cleaning_leaves_each_look_alike_a_mark_of_its_own(kind, one, other):
    ours, theirs = (
        set(re.findall(r"\b(\d\w*|[a-z])\b", text)) for text in field_of(kind, [one, other]).strings([1, 2])
    )
    assert ours - theirs
    assert theirs - ours


@pytest.mark.parametrize("headers", [("lat", "lng"), ("c1", "c2")])
def test_a_latitude_and_a_longitude_are_one_field(headers):
    columns = [pa.chunked_array([[f"{start + n / 997:.5f}" for n in ROWS]]) for start in (37, -122)]
    assert profile_table(dict(zip(headers, columns, strict=True)), {})[headers].kind == "point"


@pytest.mark.parametrize(
    "kind",
    ["firm", "name", "title", "address", "area", "region", "postcode", "point", "variant", "pages", "number"],
)
def test_no_cells_and_blank_cells_are_cleaned(kind):
    """An update may bring no new records."""
    assert len(field_class(kind).clean(pa.array([], pa.string()), "")) == 0
    assert field_class(kind).clean(pa.array(["", "N/A"], pa.large_string()), "").to_pylist() == ["", ""]
