"""A made-up customer table: skewed names and towns, shared homes, and repeat entries with the usual slips."""

import random
from collections.abc import Callable, Iterator
from datetime import date
from itertools import accumulate, islice

import pyarrow as pa

Row = dict[str, str]

_ONSETS = [*"bcdfghjklmnprstvwz", "", "br", "ch", "cl", "dr", "fr", "gr", "sh", "st", "th", "tr"]
_VOWELS = [*"aaaeeeiioouy", "ai", "ea", "ee", "ie", "ou"]
_CODAS = [*[""] * 8, *"dlmnnrrst", "ck", "ll", "nd", "ng", "rt"]
STREET_KINDS = {"Street": "St", "Road": "Rd", "Avenue": "Ave", "Lane": "Ln", "Drive": "Dr"}
_KEYBOARD = "qwertyuiop asdfghjkl zxcvbnm 1234567890"
_BORN = date(1935, 1, 1).toordinal(), date(2008, 1, 1).toordinal()
# Of a home's people, and of a person's entries.
_HOME_SIZES, ENTRIES = [1] * 7 + [2] * 2 + [3], [1] * 30 + [2] * 6 + [3] * 2 + [4, 6]


def people(count: int, seed: int = 0) -> pa.Table:
    """``count`` rows in random order, with ``id``, the true ``entity`` and seven fields."""
    return table_of(person_entries, count, seed)


def table_of(entries: Callable[[random.Random], Iterator[Row]], count: int, seed: int = 0) -> pa.Table:
    """The first ``count`` entries in random order, with an ``id``."""
    rng = random.Random(seed)
    rows, order = islice(entries(rng), count), list(range(count))
    chunks = iter(lambda: list(islice(rows, 100_000)), [])  # ten million dictionaries would not fit
    table = pa.concat_tables(map(pa.Table.from_pylist, chunks))
    rng.shuffle(order)
    return table.take(order).add_column(0, "id", pa.array(map(str, range(count))))


def person_entries(rng: random.Random, typos: float = 0.07) -> Iterator[Row]:
    """Yield rows without end, each with its true ``entity``. ``typos`` is the share of the cells that have one."""
    given, family = zipf_names(rng, 5000, 8), zipf_names(rng, 150_000, 12)
    street, town = zipf_names(rng, 30_000, 20), zipf_names(rng, 3000, 2)
    districts: dict[str, int] = {}

    def home() -> Row:
        city = town()
        district = districts.setdefault(city, rng.randrange(10_000, 99_900))
        return {
            "address": f"{int(400 ** rng.random())} {street()} {rng.choice(list(STREET_KINDS))}",
            "city": city,
            "postcode": str(district + rng.randrange(30)),
        }

    def phone() -> str:
        return f"{rng.randint(201, 989)}-{rng.randint(200, 999)}-{rng.randrange(10_000):04}"

    entity = 0
    while True:
        shared, surname = home(), family()
        for _ in range(rng.choice(_HOME_SIZES)):
            entity += 1
            born = date.fromordinal(rng.randrange(*_BORN)).isoformat()
            person = {"given": given(), "surname": surname, "born": born, **shared, "phone": phone()}
            for entry in range(rng.choice(ENTRIES)):
                seen = dict(person)
                if entry:
                    changes = (
                        (0.1, home),
                        (0.15, lambda: {"phone": phone()}),
                        (0.03, lambda: {"surname": family()}),
                    )
                    for chance, change in changes:
                        seen |= change() if rng.random() < chance else {}
                yield {"entity": str(entity), **_as_entered(seen, rng, typos)}


def zipf_names(rng: random.Random, count: int, flatness: int) -> Callable[[], str]:
    """Draws by Zipf's law. The commonest of 150,000 surnames is borne by about one person in a hundred."""

    def syllable() -> str:
        return rng.choice(_ONSETS) + rng.choice(_VOWELS) + rng.choice(_CODAS)

    known = ["".join(syllable() for _ in range(rng.choice([2, 2, 2, 3]))).title() for _ in range(count)]
    weights = list(accumulate(1 / (rank + flatness) for rank in range(count)))
    return lambda: rng.choices(known, cum_weights=weights)[0]


def _as_entered(person: Row, rng: random.Random, typos: float) -> Row:
    if rng.random() < 0.3:
        street, _, kind = person["address"].rpartition(" ")
        person["address"] = f"{street} {STREET_KINDS[kind]}"
    if rng.random() < 0.03:
        person["given"] = person["given"][: rng.choice([1, 3, 4])]
    if rng.random() < 0.01:
        person["given"], person["surname"] = person["surname"], person["given"]
    for field, text in person.items():
        luck = rng.random()
        if luck < typos:
            person[field] = mistyped(text, rng)
        elif luck < typos + (0.18 if field == "phone" else 0.04):
            person[field] = ""
    return person


def mistyped(text: str, rng: random.Random) -> str:
    """With a key's neighbour struck, or a character dropped, doubled or swapped with the next."""
    at = rng.choice([i for i, character in enumerate(text) if character.isalnum()])
    key = _KEYBOARD.index(text[at].lower())
    near = rng.choice((_KEYBOARD[max(key - 1, 0) : key] + _KEYBOARD[key + 1 : key + 2]).strip())
    here, after = text[at], text[at + 1 : at + 2]
    slips = [near + after, after + here] + [after, 2 * here + after] * here.isalpha()
    return text[:at] + rng.choice(slips) + text[at + 2 :]
