"""A table's settings, its entities and their rows."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import combinations
from math import exp, log
from random import Random
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from benchmarks.tables.addresses import Addresses
from benchmarks.tables.firms import Firms
from benchmarks.tables.headers import headers
from benchmarks.tables.noise import Pen
from benchmarks.tables.people import People
from benchmarks.tables.places import Places
from benchmarks.tables.products import Products
from benchmarks.tables.publications import Publications
from benchmarks.tables.shape import Entity, Facts, Shape
from benchmarks.tables.transactions import Transactions
from benchmarks.tables.world import ENGLISH, OTHERS, World

SHAPES = {People: 36, Firms: 19, Addresses: 9, Places: 8, Products: 11, Publications: 10, Transactions: 7}
UNTYPED = {"sex", "country", "category", "status", "price", "point"}  # picked from a list, or measured
PATIENCE = 200  # draws in a row that bring nothing new, after which a small vocabulary is used up


class Table(NamedTuple):
    """A generated table, with its truth per row."""

    name: str  # the shape
    text: pa.Table  # strings, "" for a blank
    entity: np.ndarray
    source: np.ndarray  # the duplicate-free source, or -1
    planted: np.ndarray  # the entity is one of a family of look-alikes, or has a hard duplicate


def generate(seed: int, rows_wanted: int | None = None) -> Table:
    """The table of this seed. By default the seed also decides its size."""
    rng = Random(seed)
    world = World(rng, rng.choice(ENGLISH if rng.random() < 0.6 else OTHERS))
    shape = rng.choices([*SHAPES], [*SHAPES.values()])[0](world)
    size = round(_log_uniform(rng, 150, 1500) if rng.random() < 0.7 else _log_uniform(rng, 20, 4000))
    size = rows_wanted or size
    shares = 0, rng.uniform(0.02, 0.1), rng.uniform(0.1, 0.8), rng.uniform(0.8, 1)
    share = rng.choices(shares, (22, 29, 37, 12 + 60 * shape.is_gathered))[0]
    linked = share > 0 and rng.random() < (0.3 if share > 0.1 else 0.08)
    systems = rng.choice((2, 2, 2, 3, 4, 5)) if linked else 1
    if linked:
        sizes = [*range(2, systems + 1), *[systems] * rng.choice((0, 6))]
    elif share > 0.8:
        sizes = [*range(2, rng.choice((4, 8, 20)))]
    else:
        sizes = rng.choice(([2], [2, 2, 2, 3], [2, 2, 3, 4], [] if share > 0.1 else [2]))
    clusters, clerk = _clusters(rng, size, share, sizes), Clerk(shape, systems)
    alike = rng.choices((0, rng.uniform(0.01, 0.05), rng.uniform(0.05, 0.6), 1), (25, 45, 18, 12))[0]
    first_source = rng.choice((0.5, 0.5, 0.8, 0.95))

    rows, seen = [], {}
    entities = _entities(
        shape, round(max(2, alike * len(clusters))) if alike else 0, alike > 0.05, clerk.heavy
    )
    for number, (count, (entity, telling)) in enumerate(zip(clusters, entities, strict=False)):
        sources = sorted(rng.sample(range(systems), count)) if linked else [0] * count
        if linked and count == 1:
            sources = [rng.randrange(1, systems) * (rng.random() > first_source)]
        written, hard = clerk.rows(entity, telling, sources)
        for cells, source in zip(written, sources, strict=True):
            # No reader could part two entities whose rows came out the same.
            letters = "".join(filter(str.isalnum, "".join(cells.values()).lower()))
            if seen.setdefault(letters, number) == number:
                rows.append((cells, number, source if linked else -1, bool(telling) or (hard and count > 1)))
    rng.shuffle(rows)

    written, numbers, sources, planted = zip(*rows, strict=True)
    columns = {column: [cells[column] for cells in written] for column in written[0]}
    columns = {column: cells for column, cells in columns.items() if any(cells)}
    if len(columns) < 10 and rng.random() < 0.25:
        columns |= _irrelevant(world, len(rows))
    text = pa.table([*columns.values()], names=headers(rng, [*columns], world.language))
    entity = np.unique(numbers, return_inverse=True)[1]
    return Table(type(shape).__name__.lower(), text, entity, np.array(sources, np.int32), np.array(planted))


class Clerk:
    """Writes an entity's rows with the table's noise, but leaves a reader enough to know them by."""

    def __init__(self, shape: Shape, sources: int) -> None:
        self.shape, self.rng = shape, shape.rng
        rng = self.rng
        evidence = sum(shape.evidence[fact] for fact in shape.shown)
        self.heavy = evidence > 7 and rng.random() < 0.2
        typos = rng.uniform(0.15, 0.45) if self.heavy else rng.choice((0.01, 0.03, 0.06, 0.12, 0.2))
        self.pens = [Pen(rng, typos, self.heavy) for _ in range(sources)]
        for pen in self.pens if sources > 1 else ():
            pen.mess /= 4  # each source keeps to its conventions
        self.enough = rng.uniform(3.8, 5.5)
        self.first_haste = 1 if sources > 1 else rng.choice((0, 0.2, 0.2, 1))
        optional = [fact for fact in shape.shown if fact not in shape.anchors + shape.essential + shape.exact]
        self.sparse = {rng.choice(optional)} if len(optional) > 1 and rng.random() < 0.2 else set()
        self.blanks = {pen: self._blanks() for pen in self.pens}
        # In a tidy table, copies differ by a typo in one or two columns and by next to nothing else.
        self.mistyped: dict[str, float] = {}
        if not self.heavy and rng.random() < 0.25:
            facts = [rng.choice(shape.anchors), rng.choice([*shape.anchors, *shape.shown])]
            self.mistyped, self.first_haste = dict.fromkeys(facts, rng.uniform(0.2, 0.9)), 0
            self.blanks = {pen: dict.fromkeys(shape.shown, 0) for pen in self.pens}
            for pen in self.pens:
                pen.typos, pen.mess, pen.quirks = 0, rng.choice((0, 0.1)), rng.choice((0, 0.1, 0.5))
        self.variety = rng.choice((0, 0.7, 0.95, 1))  # the share of exact copies that are written again

    def _blanks(self) -> dict[str, float]:
        rng, shape = self.rng, self.shape
        gaps = rng.choice((0, 0, 0.05, 0.15, 0.4))
        rates = {fact: rng.uniform(0, gaps) / (8 if fact in shape.anchors else 1) for fact in shape.shown}
        return rates | dict.fromkeys(self.sparse, rng.uniform(0.6, 0.97))

    def rows(self, entity: Entity, telling: set[str], sources: list[int]) -> tuple[list[Facts], bool]:
        """A row for each source given, and whether one of them is hard to recognise."""
        spare, rows, hard = self._spare(entity, telling), [], False
        for copy, source in enumerate(sources):
            pen = self.pens[source]
            for haste in (1, 2, 4) if copy else (self.first_haste,):
                pen.start(spare, set(self.shape.shown) - telling, haste)
                facts = self.shape.write(entity, pen)
                facts = {fact: self._spoil(fact, facts[fact], pen) for fact in self.shape.shown}
                row = pen.finish(self.shape.cells(facts, pen))
                if row not in rows or self.rng.random() >= self.variety:
                    break
            rows.append(row)
            hard |= pen.hard
        return rows, hard

    def _spare(self, entity: Entity, telling: set[str]) -> set[str]:
        """Facts that the entity's rows may lose, all at once, and still be known as one."""
        shape = self.shape
        kept = {self.rng.choice(shape.anchors), *shape.essential, *telling}
        worth = {fact: shape.evidence[fact] * (fact not in self.sparse) for fact in shape.shown}
        left, spare = sum(worth[fact] for fact in worth if entity.get(fact) != ""), set()
        for fact in self.rng.sample(shape.shown, len(shape.shown)):
            if fact not in kept and (worth[fact] < 0.5 or left - worth[fact] >= self.enough):
                spare.add(fact)
                left -= worth[fact]
        return spare

    def _spoil(self, fact: str, value: str, pen: Pen) -> str:
        rng, shape = self.rng, self.shape
        spare = fact in pen.spare
        if spare and (
            rng.random() < self.blanks[pen][fact] or (fact not in shape.anchors and pen.slips("blank", 0.05))
        ):
            return ""
        free = spare and fact not in shape.exact
        if free and self.heavy and rng.random() < 0.12 * pen.haste:
            pen.hard = True
            return shape.write(shape.entity(), pen)[fact]
        if fact in UNTYPED or (shape.world.cjk and len(value) < 6 and not spare):
            return value
        rate = pen.typos * pen.haste * (1 if self.heavy or fact in shape.anchors else 0.4)
        rate += self.mistyped.get(fact, 0) * pen.haste
        for _ in range(2 if self.heavy else 1):
            if rng.random() < rate:
                value, rate = pen.typo(value, digits=free), rate / 2
        return value


def _log_uniform(rng: Random, low: float, high: float) -> float:
    return exp(rng.uniform(log(low), log(high)))


def _clusters(rng: Random, size: int, share: float, sizes: list[int]) -> list[int]:
    """Rows per entity, with `share` of the rows in clusters of `sizes`, or else of heavy-tailed sizes."""
    clusters, left = [], max(2, round(size * share)) if share else 0
    while left > 1:
        clusters.append(min(left, rng.choice(sizes) if sizes else min(60, int(1 + rng.paretovariate(1.1)))))
        left -= clusters[-1]
    clusters += [1] * (size - sum(clusters))
    rng.shuffle(clusters)
    return clusters


def _entities(shape: Shape, alike: int, large: bool, heavy: bool) -> Iterator[tuple[Entity, set[str]]]:
    """Entities that a reader can tell apart, the first `alike` in families, each with the facts that do so."""
    rng, seen, idle = shape.rng, set(), 0
    kinds = rng.choices(shape.families, k=rng.choice((1, 1, 2, 4)))
    largest = rng.choice((2, 4, 8, 20) if large else (2, 2, 3, 5))
    identity = [fact for fact in shape.identity if fact in shape.shown or fact not in shape.evidence]
    thin = sum(shape.evidence[fact] for fact in shape.shown) < 4.5 and not shape.world.cjk
    while idle < PATIENCE:
        idle += 1
        members, telling = [shape.entity()], set()
        if alike > 0 and idle < PATIENCE // 2:
            members = shape.family(rng.choice(kinds), members[0], rng.randint(2, largest))
            members = [*{tuple(member[fact] for fact in identity): member for member in members}.values()]
            for one, other in combinations(members, 2):
                telling.update([f for f in shape.telling if f in shape.shown and one[f] != other[f]][:2])
            # Heavy noise replaces whole facts, so a look-alike must differ in one that it leaves alone.
            if not telling or (heavy and telling.isdisjoint(shape.exact)):
                continue
        elif alike > 0:
            alike = 0
        keys = {"|".join(str(member[fact]).lower() for fact in identity) for member in members}
        if thin:  # with little else to go by, a reader takes a name that is one letter off for a typo
            keys |= {key[:at] + key[at + 1 :] for key in keys for at in _inner_letters(key)}
        if seen.isdisjoint(keys):
            seen |= keys
            idle, alike = 0, alike - len(members)
            yield from ((member, telling) for member in members)


def _inner_letters(text: str) -> list[int]:
    return [at for word in re.finditer(r"[^\W\d_]{4,}", text) for at in range(word.start() + 1, word.end())]


def _irrelevant(world: World, count: int) -> dict[str, list[str]]:
    """A column that says nothing of the entity."""
    rng = world.rng
    labels = [world.word() for _ in range(rng.randint(2, 8))]
    column, draw = rng.choice(
        (
            ("segment", lambda: rng.choice(labels)),
            ("created", lambda: str(date(2020, 1, 1) + timedelta(rng.randrange(1500)))),
            ("notes", lambda: " ".join(rng.choices(labels, k=3)) if rng.random() < 0.08 else ""),
            ("score", lambda: str(rng.randrange(100))),
        )
    )
    return {column: [draw() for _ in range(count)]}
