from itertools import pairwise

import numpy as np
import pytest

from airflow_crowder.comparison.profile import profile_table
from tests.support.columns import columns

RNG = np.random.default_rng(0)
WORDS = ["".join(word).title() for word in RNG.choice(list("bdeiklmoruz"), (80, 7))]
GIVEN = list(
    RNG.choice(["Ann", "Bob", "Carl", "Dave", "Eve", "Hans", "José", "Kate", "Luis", "Olga", "Paul"], 80)
)
WHOLE = [f"{given} {word}" for given, word in zip(GIVEN, WORDS, strict=True)]
UNKNOWN = [f"{one} {other}" for one, other in zip(WORDS, reversed(WORDS), strict=True)]
DIGITS, COUNTED = RNG.integers(10**7, 10**8, 80), range(5000, 5080)
YEARS, MONTHS, DAYS = (RNG.integers(*between, 80) for between in ((1930, 2000), (1, 13), (1, 29)))
DATES = [f"{year}-{month}-{day}" for year, month, day in zip(YEARS, MONTHS, DAYS, strict=True)]
NORTH, EAST = RNG.uniform(50, 51, (2, 80)).round(5)


def kinds(table, **given):
    found = profile_table(columns(table), given)
    return {"+".join(of): field.kind if field.useful else None for of, field in found.items()}


@pytest.mark.parametrize(
    ("headers", "cells", "kind"),
    [
        ("firstName,FIRSTNAME,fname2,Vorname,Prénom,prenom,名", WORDS, "given_name"),
        ("last name,customerlastname,nom_de_famille,Apellidos,Фамилия,姓", WORDS, "surname"),
        ("company_name,CompanyName,nom_entreprise,会社名", WHOLE, "firm"),
        ("birth_place,company city,city_name", WORDS, "area"),
        ("name,c1,customer,Nombre", WHOLE, "person"),
        ("full_name,氏名", UNKNOWN, "person"),
        ("name,Program Name", UNKNOWN, "name"),
        ("c1,name", GIVEN, "given_name"),
        ("c1", [f"{surname}{given}" for surname in "王李张刘" for given in ("伟", "秀英", "志强")], "person"),
        ("c1,authors", [f"{one}; {other}" for one, other in pairwise(WHOLE)], "people"),
        ("tel,homephone,Telefonnummer,电话号码,company_phone", DIGITS, "phone"),
        ("c1,email_address", [f"{word}@a.example; x{word}@b.example" for word in WORDS], "email"),
        ("invoice_no,Document No,Rechnungsnummer,registration number", COUNTED, "identifier"),
        ("c1", [f"INV-{number}" for number in COUNTED], "identifier"),
        ("c1,row,customer_id", COUNTED, None),
        ("c1", [f"C{number}" for number in COUNTED], None),
        ("account_no,userId", DIGITS, None),
        ("c1", DIGITS, "code"),
        ("c1", [36, 38, 40, 42] * 20, "variant"),
        ("c1", MONTHS, "number"),
        ("c1,dob,Geburtsdatum", DATES, "date"),
        ("updated_at,load_date", DATES, None),
        ("c1,birth_year,born", YEARS, "year"),
        ("source,SourceSystem", ["crm", "shop"] * 40, "source"),
    ],
)
def test_headers_hint_and_values_confirm(headers, cells, kind):
    for header in headers.split(","):
        assert kinds({header: cells}) == {header: kind}


@pytest.mark.parametrize(("first", "second"), [("c1", "c2"), ("Vorname", "Name"), ("prénom", "nom")])
def test_one_word_beside_given_names_is_a_surname(first, second):
    assert kinds({first: GIVEN, second: WORDS}) == {first: "given_name", second: "surname"}


def test_a_bare_name_is_the_given_name_however_far_the_surname_stands():
    table = {"Apellido": WORDS, "c2": YEARS, "c3": WHOLE[:1] * len(WORDS), "c4": NORTH, "Nombre": WORDS[::-1]}
    assert kinds(table)["Nombre"] == "given_name"


def test_a_header_outweighs_the_column_beside_it():
    assert kinds({"c1": GIVEN, "city": WORDS})["city"] == "area"


def test_split_values_are_joined():
    assert kinds({"c1": DAYS, "c2": MONTHS, "c3": YEARS, "c4": NORTH, "c5": EAST}) == {
        "c3+c2+c1": "date",
        "c4+c5": "point",
    }
    assert kinds({"lng": EAST, "c1": WHOLE, "lat": NORTH}) == {"c1": "person", "lat+lng": "point"}


def test_two_split_dates_stay_two():
    parts = {"year": YEARS, "month": MONTHS, "day": DAYS}
    table = {f"{event}_{part}": cells for event in ("birth", "death") for part, cells in parts.items()}
    assert list(kinds(table)) == ["birth_year+birth_month+birth_day", "death_year+death_month+death_day"]


def test_a_year_does_not_take_a_volume_and_an_issue():
    assert len(kinds({"year": YEARS, "volume": DAYS, "issue": MONTHS})) == 3


def test_kinds_join_and_part_columns():
    assert kinds({"lat": NORTH, "lon": EAST}, lat="number") == {"lat": "number", "lon": "number"}
    assert kinds({"a": NORTH.round(2), "b": EAST.round(2)}, a="point", b="point") == {"a+b": "point"}
