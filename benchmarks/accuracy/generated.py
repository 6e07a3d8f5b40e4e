"""Made-up tables with traps that the labelled sets lack: look-alike firms, and families at one address."""

import random
import string
from collections.abc import Callable

import pandas as pd

from airflow_crowder.demo.suppliers import generate_suppliers

Tables = tuple[pd.DataFrame, pd.DataFrame]


def suppliers(seed: int) -> Tables:
    records, truth = generate_suppliers(1000, seed)
    return records.to_pandas(), truth.to_pandas()


def households(seed: int) -> Tables:
    """A tenth of the people are listed twice. Most share surname, address and phone with someone else."""
    rng = random.Random(seed)

    def words(count: int) -> Callable[[], str]:
        syllables = [c + v for c in "bdfghklmnprstvz" for v in ("a", "e", "i", "o", "u", "an", "er", "il")]
        known = ["".join(rng.choices(syllables, k=rng.randint(2, 3))).title() for _ in range(count)]
        return lambda: known[int(count ** rng.random()) - 1]  # a few are common, and most are rare

    def mistyped(text: str) -> str:
        at = rng.randrange(len(text))
        return text[:at] + rng.choice(string.digits if text[at].isdigit() else "aeinrst") + text[at + 1 :]

    given, family, street, town = words(600), words(4000), words(800), words(40)
    rows = []
    for home in range(2000):
        shared = {"surname": family(), "address": f"{rng.randint(1, 300)} {street()} Road", "town": town()}
        shared["phone"] = f"{rng.randint(201, 989)}-555-{rng.randint(100, 199):04}"
        for member in range(rng.choice([1, 1, 2, 2, 3, 4])):
            born = f"{rng.randint(1940, 2020)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
            person = {"entity": f"{home}-{member}", "given": given(), **shared, "born": born}
            rows.append(person)
            if rng.random() < 0.1:
                again = dict(person)
                for field in rng.sample(list(person)[1:], 2):
                    again[field] = rng.choice([mistyped(person[field]), mistyped(person[field]), ""])
                if rng.random() < 0.2:
                    again |= {"address": f"{rng.randint(1, 300)} {street()} Road", "town": town()}
                rows.append(again)
    rng.shuffle(rows)
    table = pd.DataFrame(rows).rename_axis("id").reset_index().astype(str)
    return table.drop(columns="entity"), table[["id", "entity"]]


GENERATED = {"suppliers": suppliers, "households": households}
