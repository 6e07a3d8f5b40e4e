"""What every shape of table has."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from benchmarks.tables.noise import Pen
from benchmarks.tables.world import World

Entity = dict[str, Any]
Facts = dict[str, str]
PLACE = {"street": 2.5, "town": 0.5, "postcode": 0.5, "region": 0.1, "country": 0}


class Shape(ABC):
    """A kind of table. An entity is a set of facts, of which a table shows some."""

    evidence: ClassVar[dict[str, float]]  # what agreeing on a fact is worth; about four convince a reader
    anchors: ClassVar[tuple[str, ...]]  # all rows of an entity keep one of these
    identity: ClassVar[tuple[str, ...]]  # a reader takes rows that agree on these for one entity
    telling: ClassVar[tuple[str, ...]]  # what sets look-alikes apart, the plainest first
    exact: ClassVar[tuple[str, ...]] = ()  # may be missing but never wrong, or it would be another entity
    essential: ClassVar[tuple[str, ...]] = ()  # never missing

    def __init__(self, world: World) -> None:
        self.world, self.rng = world, world.rng
        self.width = self.rng.choice((0, 0.4, 0.7, 1, 1, 1.3))
        self.shown: list[str] = []
        self.families: list[str] = []
        self.is_gathered = False  # from many sites, so that nearly every entity has several rows
        self.plan()

    def show(self, **chances: float) -> None:
        """Show each fact by its chance, which is lower in a narrow table unless it is 1."""
        self.shown += [fact for fact, p in chances.items() if p == 1 or self.rng.random() < p * self.width]

    def show_place(self, street: float) -> None:
        self.show(street=street)
        self.show(town=1 if self.rng.random() < (0.9 if "street" in self.shown else 0.55) else 0)
        self.show(postcode=0.7 if "street" in self.shown else 0.1, region=0.2, country=0.07)

    def place(self, entity: Entity, pen: Pen) -> Facts:
        """The facts of an address, with the number in the street."""
        street, number = pen.shorten("street", entity["street"]), entity["number"]
        first = self.world.language in ("en", "fr")
        line = f"{number} {street}" if first else f"{street}{self.world.space}{number}"
        return {fact: entity[fact] for fact in PLACE} | {"street": line}

    @abstractmethod
    def plan(self) -> None:
        """Choose the facts shown, the kinds of family and the vocabularies."""

    @abstractmethod
    def entity(self) -> Entity:
        """A new entity."""

    @abstractmethod
    def family(self, kind: str, first: Entity, size: int) -> list[Entity]:
        """Up to `size` different entities that look like `first`."""

    @abstractmethod
    def write(self, entity: Entity, pen: Pen) -> Facts:
        """The facts as one row states them."""

    def cells(self, facts: Facts, pen: Pen) -> Facts:
        """The shown facts, arranged in columns."""
        return facts


def join(*parts: str, by: str = " ") -> str:
    return by.join(filter(None, parts))
