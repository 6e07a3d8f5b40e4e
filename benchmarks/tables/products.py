"""Products and offers."""

import re
from typing import ClassVar

from benchmarks.tables.noise import Pen
from benchmarks.tables.shape import Entity, Facts, Shape, join
from benchmarks.tables.world import words

# The goods of a trade, and their sizes.
RANGES = (
    ("Jacket Sweater Polo_Shirt Jeans Dress Leggings Parka Cardigan Vest", "XS S M L XL XXL"),
    ("Running_Shoe Boot Sandal Trainer Loafer Slipper", "36 37 38 39 40 41 42 43 44"),
    (
        "Phone Tablet Laptop SSD Music_Player Flash_Drive Camera Console",
        "16_GB 32_GB 64_GB 128_GB 256_GB 1_TB",
    ),
    ("Monitor LED_TV Soundbar Wall_Mount Frame Ceiling_Fan", "24_in 27_in 32_in 43_in 55_in 65_in"),
    ("Shampoo Olive_Oil Paint Hand_Soap Juice Detergent Lotion", "100_ml 250_ml 330_ml 500_ml 750_ml 1_l"),
    ("Drill Screws Cable Hinge Saw_Blade Hose Bolt Wrench", "4_mm 6_mm 8_mm 10_mm 12_mm 20_mm"),
)
COLOURS = words("Black White Blue Red Grey Green Silver Navy Pink Brown Beige Yellow")
PUFFS = words(
    "New Original Genuine Sale Premium Free_Shipping Retail (Boxed) High_Quality with_Warranty Official"
)


class Products(Shape):
    evidence: ClassVar = {
        "product": 2.5, "brand": 0.8, "model": 3, "size": 0.8, "colour": 0.8, "sku": 3.5, "price": 0.2,
        "description": 0.3, "category": 0.1,
    }  # fmt: skip
    anchors = ("product",)
    identity = ("product", "brand", "model", "size", "colour")
    telling = ("model", "size", "colour", "product")
    exact = ("product", "brand", "model", "size", "colour", "sku")

    def plan(self) -> None:
        rng, world = self.rng, self.world
        variants = rng.choice(
            ("size colour", "size colour", "model", "model colour", "model size colour", "size")
        )
        self.show(product=1, brand=1, **dict.fromkeys(variants.split(), 1))
        self.show(price=0.8, sku=0.35, category=0.25, description=0.3)
        self.columns = {fact for fact in ("brand", "model") if rng.random() < 0.5 * self.width}
        self.columns |= {"size", "colour"} if rng.random() < 0.5 * self.width else set()
        self.titled = {"brand", "model", "size", "colour"} - (self.columns if rng.random() < 0.4 else set())
        ranges = rng.sample(RANGES, rng.choice((1, 2, 6)))
        self.good = world.some([(good, words(sizes)) for goods, sizes in ranges for good in words(goods)])
        self.brand = world.zipf([world.coin() for _ in range(rng.choice((3, 10, 40, 200)))])
        self.colour, self.serial = world.some(COLOURS), rng.randrange(10**4, 10**6)
        self.sku = rng.choice(("{0}", "SKU-{0}", "{1}-{0}", "40{2}"))
        self.prices = [rng.randint(3, 400) - 0.01 for _ in range(rng.choice((5, 40, 1000)))]
        self.families = variants.split() * 2 + ["generation", "line", "grid", "grid"]
        self.is_gathered = rng.random() < 0.45
        self.features = [self._feature() for _ in range(rng.choice((8, 20, 60)))]
        # A shop has its own words for the goods, and its own around each title.
        self.shops = [
            (world.coin() * (rng.random() < 0.4), [world.word() for _ in range(rng.choice((0, 0, 2, 5)))])
            for _ in range(rng.choice((3, 8, 25)))
        ]

    def _feature(self) -> str:
        rng, world = self.rng, self.world
        number, word = rng.choice((2, 3, 4, 10, 45, 90, 300)), world.word().title()
        return rng.choice((word, world.letters(4), f"{word} {number}", f"{number} {world.letters(2)}"))

    def _sku(self) -> str:
        self.serial += 1
        return self.sku.format(self.serial, self.world.letters(2), self.world.digits(11))

    def entity(self) -> Entity:
        rng, world = self.rng, self.world
        (good, sizes), series = self.good(), world.letters(rng.randint(1, 3))
        line = join(
            *(rng.choice((world.word, world.coin))().title() for _ in range(rng.choice((1, 1, 2, 3))))
        )
        return {
            "product": f"{line} {good}",
            "line": line,
            "category": good,
            "brand": self.brand(),
            "model": f"{series}-{rng.randrange(10, 5000)}{world.letters(rng.randrange(3))}",
            "sizes": sizes,
            "size": rng.choice(sizes),
            "colour": self.colour(),
            "features": rng.sample(self.features, rng.randint(2, 6)),
            "sku": self._sku(),
            "price": rng.choice(self.prices),
            "description": [world.word() for _ in range(rng.randint(6, 30))],
        }

    def family(self, kind: str, first: Entity, size: int) -> list[Entity]:
        rng = self.rng
        if kind == "model":
            start, step = rng.randrange(10, 900), rng.choice((1, 5, 10, 100))
            changes = [{"model": re.sub(r"\d+", str(start + step * n), first["model"])} for n in range(size)]
        elif kind == "line":
            lines = [f"{rng.choice((self.world.word, self.world.female))().title()}" for _ in range(size)]
            changes = [
                {"product": f"{line} {first['category']}", "line": line, "model": self.entity()["model"]}
                for line in lines
            ]
        elif kind == "generation":
            changes = [
                {"product": f"{first['line']} {n + 2} {first['category']}"} for n in range(min(size, 4))
            ]
            changes = [change | {"model": self.entity()["model"]} for change in changes]
        else:
            sizes = first["sizes"] if kind != "colour" else [first["size"]]
            colours = rng.sample(COLOURS, 3 if kind == "grid" else 8) if kind != "size" else [first["colour"]]
            changes = [{"size": one, "colour": colour} for one in sizes for colour in colours]
            changes = rng.sample(changes, min(size, len(changes)))
        rise = rng.choice((0, 0, 10))
        return [
            first | c | {"sku": self._sku(), "price": first["price"] + rise * n}
            for n, c in enumerate(changes)
        ]

    def write(self, entity: Entity, pen: Pen) -> Facts:
        rng = self.rng
        name, description = entity["product"], entity["description"]
        if (
            "model" in self.shown
            and "model" not in pen.spare
            and "product" in pen.loose
            and pen.strays("own", 0.3)
        ):
            name = join(
                rng.choice(("", entity["line"].split()[0], self.world.word().title())), entity["category"]
            )
        if pen.slips("rewritten", 0.5):
            description = [word if rng.random() < 0.3 else self.world.word() for word in description]
        price = entity["price"] * (rng.uniform(0.75, 1.25) if pen.slips("price", 0.6) else 1)
        if self.is_gathered:
            good, words_of_shop = rng.choice(self.shops)
            name, told = name.replace(entity["category"], good or entity["category"]), rng.random()
            name = join(name, *(feature for feature in entity["features"] if rng.random() < told))
            name = join(name, *words_of_shop)
            price *= rng.choice((1, 1, 1, 1.2, 4.5, 10))  # another currency
        return entity | {
            "product": name,
            "model": entity["model"].replace("-", pen.style("model", "-", "-", "", " ")),
            "size": entity["size"].replace(" ", pen.style("unit", " ", "")),
            "price": pen.style("currency", "{:.2f}", "{:.2f}", "{:.2f}", "${:.2f}").format(price),
            "description": join(entity["category"], *description).capitalize() + ".",
        }

    def cells(self, facts: Facts, pen: Pen) -> Facts:
        brand, model, size, colour = (
            facts.get(fact, "") * (fact in self.titled) for fact in ("brand", "model", "size", "colour")
        )
        name = facts["product"]
        title = pen.style(
            "title",
            join(brand, name, model, size, colour),
            join(brand, model, colour, name, size),
            join(join(brand, name, model), join(colour, size, by=" / "), by=" - "),
            join(join(name, model), colour, size, brand, by=", "),
        )
        if pen.slips("puff", 0.25):
            title = join(title, *self.rng.sample(PUFFS, self.rng.randint(1, 3)))
        hidden = {"brand", "model", "size", "colour"} - self.columns
        return {fact: value for fact, value in facts.items() if fact not in hidden} | {"product": title}
