"""Generated supplier records, with duplicates that differ as typed ones do."""

import random
import string
from collections.abc import Callable

import pyarrow as pa

_FAMILIES = """Abbott Alvarez Andersen Baker Bianchi Brandt Carter Chen Costa Dawson Dubois Ellis Fischer Fletcher
Garcia Gupta Hansen Harper Ibrahim Jensen Kaplan Keller Kim Kowalski Larsen Lopez Marsh Meyer Morgan Müller
Nakamura Nguyen Novak O'Brien Okafor Patel Peña Quinn Reyes Rossi Schmidt Silva Singh Sullivan Tanaka Turner
Vargas Walsh Weber Young""".split()  # noqa: SIM905
_PLACES = """Alder Birch Canyon Cedar Central Coastal Delta Eagle Elm Forest Granite Harbor Highland Lake Liberty
Maple Market Meadow Mill Northern Oak Park Pine Prairie Ridge River Spring Summit Union Valley""".split()  # noqa: SIM905
_TRADES = """Adhesives Castings Catering Chemicals Cleaning Construction Electric Engineering Fasteners Foods
Freight Hardware Instruments Logistics Lumber Machinery Manufacturing Packaging Plastics Plumbing Printing
Security Steel Technologies Textiles""".split()  # noqa: SIM905
_CITIES = """Akron Albany Austin Boise Dayton Denver Durham Eugene Fresno Madison Mobile Omaha Portland Reno
Richmond Salem Spokane Tampa Toledo Tulsa""".split()  # noqa: SIM905
_FORMS = ("Inc.", "LLC", "Corporation", "Company", "Limited", "& Sons")
_WAYS = ("Street", "Avenue", "Road", "Boulevard", "Drive")
_SHORT = {
    "Avenue": "Ave",
    "Boulevard": "Blvd",
    "Company": "Co.",
    "Construction": "Constr.",
    "Corporation": "Corp",
    "Drive": "Dr",
    "Engineering": "Eng.",
    "Limited": "Ltd",
    "Manufacturing": "Mfg",
    "Road": "Rd",
    "Street": "St",
    "Technologies": "Tech",
}


def generate_suppliers(entities: int = 400, seed: int = 0, renamed: float = 0) -> tuple[pa.Table, pa.Table]:
    """Return records and their truth (id, entity). Some suppliers have moved, and some only resemble another.

    :param renamed: The share that also trade under another name, which makes them look like their neighbours.
    """
    rng = random.Random(seed)
    rows: list[tuple[int, dict[str, str]]] = []
    suppliers: list[dict[str, str]] = []
    for entity in range(entities):
        supplier = _supplier(rng)
        if suppliers and rng.random() < 0.15:
            supplier |= _look_alike(rng.choice(suppliers), rng)
        suppliers.append(supplier)
        later = (
            supplier | {"address": _address(rng), "phone": _phone(rng)} if rng.random() < 0.3 else supplier
        )
        if renamed and rng.random() < renamed:
            later = supplier | {"name": _supplier(rng)["name"]}
        for _ in range(min(int(rng.paretovariate(1.1)), 15)):
            rows.append((entity, _as_entered(rng.choice([supplier, supplier, later]), rng)))
    rng.shuffle(rows)
    ids = [f"S{number:05}" for number in range(1, len(rows) + 1)]
    records = pa.Table.from_pylist([{"id": id, **row} for id, (_, row) in zip(ids, rows, strict=True)])
    return records, pa.table({"id": ids, "entity": [entity for entity, _ in rows]})


def _supplier(rng: random.Random) -> dict[str, str]:
    owner = rng.choice([rng.choice(_FAMILIES), rng.choice(_PLACES), " & ".join(rng.sample(_FAMILIES, 2))])
    name = f"{owner} {rng.choice(_TRADES)} {rng.choice(_FORMS)}"
    return {"name": name, "address": _address(rng), "city": rng.choice(_CITIES), "phone": _phone(rng)}


def _look_alike(other: dict[str, str], rng: random.Random) -> dict[str, str]:
    """Return another firm in the same building, or of the same family in the same town."""
    if rng.random() < 0.5:
        return {"address": other["address"], "city": other["city"]}
    return {
        "name": f"{other['name'].split()[0]} {rng.choice(_TRADES)} {rng.choice(_FORMS)}",
        "city": other["city"],
    }


def _address(rng: random.Random) -> str:
    return f"{rng.randint(1, 4999)} {rng.choice(_PLACES)} {rng.choice(_WAYS)}"


def _phone(rng: random.Random) -> str:
    return f"{rng.randint(201, 989)}-555-01{rng.randint(0, 99):02}"  # the range kept for fiction


def _as_entered(supplier: dict[str, str], rng: random.Random) -> dict[str, str]:
    slips: list[tuple[str, float, Callable[[str], str]]] = [
        ("name", 0.3, lambda name: name.removesuffix(next(filter(name.endswith, _FORMS))).strip()),
        ("name", 0.4, _abbreviated),
        ("name", 0.3, lambda name: _mistyped(name, rng)),
        ("name", 0.2, str.upper),
        ("address", 0.5, _abbreviated),
        ("address", 0.15, lambda address: f"{address}, Suite {rng.randint(1, 40)}"),
        ("address", 0.25, lambda address: _mistyped(address, rng)),
        ("address", 0.1, lambda _: ""),
        ("city", 0.1, lambda city: _mistyped(city, rng)),
        ("phone", 0.4, lambda phone: f"({phone[:3]}) {phone[4:]}"),
        ("phone", 0.4, lambda _: rng.choice(["", "", "N/A"])),
    ]
    entered = dict(supplier)
    for field, chance, slip in slips:
        if rng.random() < chance:
            entered[field] = slip(entered[field])
    return entered


def _abbreviated(text: str) -> str:
    return " ".join(_SHORT.get(word, word) for word in text.split())


def _mistyped(text: str, rng: random.Random) -> str:
    at = rng.randrange(len(text) - 1)
    pair = text[at : at + 2]
    slip = rng.choice([pair[::-1], pair[0], pair[0] + rng.choice(string.ascii_lowercase)])
    return text[:at] + slip + text[at + 2 :]
