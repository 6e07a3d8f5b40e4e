"""A made-up supplier table: firms that share trades, towns and buildings, entered again in other spellings."""

import random
from collections.abc import Iterator

from benchmarks.scale.people import ENTRIES, STREET_KINDS, Row, mistyped, zipf_names
from benchmarks.tables.firms import FORMS, TRADES
from benchmarks.tables.world import slug, words

_FORMS = [form.split("|") for form in words(FORMS["en"])]
_TENANTS = [1] * 12 + [2] * 3 + [3, 8]  # of a building
_BLANKS = {"name": 0, "address": 0.05, "city": 0.03, "postcode": 0.1, "phone": 0.35, "website": 0.55}


def company_entries(rng: random.Random) -> Iterator[Row]:
    """Yield rows without end, each with its true ``entity`` and six fields."""
    stem, street, town = zipf_names(rng, 200_000, 300), zipf_names(rng, 30_000, 20), zipf_names(rng, 3000, 2)
    districts: dict[str, int] = {}

    def building() -> Row:
        city = town()
        district = districts.setdefault(city, rng.randrange(10_000, 99_900))
        address = f"{int(900 ** rng.random())} {street()} {rng.choice(list(STREET_KINDS))}"
        return {"address": address, "city": city, "postcode": str(district + rng.randrange(30))}

    def phone() -> str:
        return f"({rng.randint(201, 989)}) {rng.randint(200, 999)}-{rng.randrange(10_000):04}"

    entity = 0
    while True:
        place = building()
        for _ in range(rng.choice(_TENANTS)):
            entity += 1
            name = rng.choice((stem(), stem(), f"{stem()} {stem()}", f"{stem()} & {stem()}"))
            name, forms = f"{name} {rng.choice(TRADES)}", rng.choice(_FORMS)
            firm = {**place, "phone": phone(), "website": f"{slug(name)[:24]}.com"}
            for entry in range(rng.choice(ENTRIES)):
                seen = {"name": f"{name} {rng.choice([*forms, ''])}".strip(), **firm}
                seen |= building() if entry and rng.random() < 0.06 else {}
                seen |= {"phone": phone()} if entry and rng.random() < 0.2 else {}
                yield {"entity": str(entity), **_as_entered(seen, rng)}


def _as_entered(firm: Row, rng: random.Random) -> Row:
    if rng.random() < 0.4:
        street, _, kind = firm["address"].rpartition(" ")
        firm["address"] = f"{street} {STREET_KINDS[kind]}"
    firm["website"] = rng.choice(("", "www.", "https://www.")) + firm["website"]
    for field, text in firm.items():
        luck = rng.random()
        firm[field] = "" if luck < _BLANKS[field] else mistyped(text, rng) if luck > 0.93 else text
    return {**firm, "name": firm["name"].upper()} if rng.random() < 0.15 else firm
