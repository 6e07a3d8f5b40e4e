"""Companies."""

from typing import ClassVar

from benchmarks.tables.noise import Pen
from benchmarks.tables.shape import PLACE, Entity, Facts, Shape, join
from benchmarks.tables.world import slug, words

TRADES = words(
    "Construction Engineering Manufacturing Services Technologies Logistics Consulting Foods Motors "
    "Electric Bakery Pharmaceuticals Property_Management Holdings International Associates Brothers Trading "
    "Energy Medical_Supplies Publishing Transport Financial_Services Steel Design Heating_and_Cooling "
    "Laboratories Communications Travel"
)
LOCAL_TRADES = {
    "de": "Bau Maschinenbau Elektrotechnik Handel Logistik Immobilien Verwaltung Druck Autohaus Metallbau",
    "fr": "Bâtiment Transports Conseil Immobilier Distribution Industries Informatique Menuiserie",
    "es": "Construcciones Transportes Inversiones Servicios Comercial Alimentación Asesores Talleres",
    "ru": "Строй Торг Сервис Транс Инвест Энерго Групп Холдинг Технологии Снаб",
    "ja": "工業 建設 産業 製作所 物産 化学 印刷 不動産 食品 システムズ ホールディングス テクノロジー",
    "zh": "科技 贸易 实业 电子 建筑工程 信息技术 投资管理 食品 物流 机械制造 文化传媒",
}
# The spellings of one legal form are joined by a bar.
FORMS = {
    "en": "Ltd|Ltd.|Limited Inc|Inc.|Incorporated LLC|L.L.C. Corp|Corp.|Corporation Co|Co.|Company PLC LP|L.P.",
    "de": "GmbH|G.m.b.H.|Gesellschaft_mit_beschränkter_Haftung AG|Aktiengesellschaft GmbH_&_Co._KG e.K.",
    "fr": "SARL|S.A.R.L. SA|S.A.|Société_Anonyme SAS|S.A.S.",
    "es": "SL|S.L.|Sociedad_Limitada SA|S.A.|Sociedad_Anónima S.A._de_C.V.|SA_de_CV",
    "it": "Srl|S.r.l. SpA|S.p.A.",
    "nl": "BV|B.V. NV|N.V.",
    "pt": "Ltda|Ltda.|Limitada S.A.|S/A",
    "pl": "Sp._z_o.o.|Spółka_z_ograniczoną_odpowiedzialnością S.A.|Spółka_Akcyjna",
    "sv": "AB|Aktiebolag HB",
    "ru": "ООО|Общество_с_ограниченной_ответственностью АО|Акционерное_общество ПАО",
    "ja": "株式会社|(株)|㈱ 有限会社|(有) 合同会社",
    "zh": "有限公司|有限责任公司 股份有限公司 集团有限公司",
}
ROMAN = words("I II III IV V VI VII VIII IX X XI XII")
VEHICLES = words(
    "Fund Capital_Partners Holdings Wind_Farm Properties Investments Opportunities_Fund Trust No."
)


class Firms(Shape):
    evidence: ClassVar = PLACE | {
        "firm": 3,
        "phone": 2.5,
        "website": 2.5,
        "registration": 3.5,
        "category": 0.1,
    }
    anchors = ("firm",)
    identity = ("firm", "town")
    telling = ("firm", "registration")
    exact = ("firm",)

    def plan(self) -> None:
        rng, world = self.rng, self.world
        self.show(firm=1, registration=0.3)
        self.show_place(0.6)
        self.show(phone=0.35, website=0.25, category=0.15)
        self.trade = world.some(words(LOCAL_TRADES.get(world.language, "")) or TRADES)
        self.form = world.some([form.split("|") for form in words(FORMS.get(world.language, FORMS["en"]))])
        self.formal, self.prefix = rng.choice((0.3, 0.8, 1, 1)), rng.choice(("", "", "HRB ", "DE", "SC"))
        self.note = world.some(words("old new inactive do_not_use HQ main_office EUR payables closed UK dup"))
        self.pattern = world.some(["coined"] * 3 + ["surname", "partners", "words", "initials", "town"])
        self.families = ["numbered", "numbered", "trade", "office"] + ["initials"] * (not world.cjk)
        self.families += ["sisters"] * 2 * (not world.cjk and "street" in self.shown)

    def _stem(self, pattern: str, town: str) -> str:
        world = self.world
        if world.cjk:
            return town[:-1] * (pattern == "town") + world.coin()
        if pattern == "initials":
            return world.letters(self.rng.choice((2, 3, 3, 3)))
        if pattern == "partners":
            return world.surname() + self.rng.choice((" & ", "-", " ")) + world.surname()
        if pattern == "words":
            return f"{world.word()} {world.word()}".title()
        return {"town": town, "surname": world.surname()}.get(pattern) or world.coin()

    def entity(self, **known: object) -> Entity:
        rng, world = self.rng, self.world
        firm = world.address() | {
            "category": self.trade(),
            "form": self.form() if rng.random() < self.formal else [""],
            "leading": world.language == "ru" or (world.language == "ja" and rng.random() < 0.5),
            "phone": world.phone(),
            "registration": self.prefix + world.digits(8),
        }
        firm |= known
        stem = firm.setdefault("stem", self._stem(self.pattern(), firm["town"]))
        name = join(stem, firm["category"], by=world.space)
        return {"firm": name, "website": slug(name)[:24] + ".com"} | firm

    def family(self, kind: str, first: Entity, size: int) -> list[Entity]:
        rng, world = self.rng, self.world
        if kind == "sisters":
            known = {fact: first[fact] for fact in ("stem", "category", "website")}
            added = rng.sample(words("North West Holdings Europe Retail Capital II"), min(size - 1, 3))
            return [first, *(self.entity(**known, firm=f"{first['firm']} {word}") for word in added)]
        shared = ["form", "leading", "town", "region"]
        if kind in ("numbered", "office"):
            shared += ["street", "number", "postcode"] + ["phone"] * (rng.random() < 0.6)
        known = {fact: first[fact] for fact in shared + ["category"] * (kind != "office")}
        if kind != "numbered":
            pattern = "initials" if kind == "initials" else rng.choice(("coined", "words"))
            return [self.entity(**known, stem=self._stem(pattern, "")) for _ in range(size)]
        series = rng.choice((ROMAN, ROMAN, range(1, 40), range(1, 40), range(2012, 2030), "ABCDEFGH"))
        name = first["firm"] if world.cjk else f"{first['stem']} {rng.choice(VEHICLES)}"
        start, serial = rng.randrange(4), rng.random() < 0.4
        members = []
        for step, number in enumerate(series[start : start + size]):
            if serial:
                known["registration"] = f"{self.prefix}{int(first['registration'][-8:]) + step:08}"
            full = f"{name}{world.space}{number}{'号' * world.cjk}"
            members.append(self.entity(**known, stem=first["stem"], firm=full, website=first["website"]))
        return members

    def write(self, entity: Entity, pen: Pen) -> Facts:
        rng, world = self.rng, self.world
        moved = "street" in self.shown and pen.strays("move", 0.06, *{*PLACE} & {*self.shown})
        name, stem, spellings = pen.shorten("firm", entity["firm"]), entity["stem"], entity["form"]
        if stem.isupper() and stem.isascii() and len(stem) <= 3:
            dotted = (stem, ".".join(stem) + ".", ". ".join(stem) + ".")
            name = name.replace(
                stem, rng.choice(dotted) if pen.strays("dots", 0.4) else pen.style("dot", *dotted), 1
            )
        elif (
            "firm" in pen.loose
            and {"street", "phone", "registration"} & {*self.shown} - pen.spare
            and pen.strays("stem", 0.05)
        ):
            name = stem
        form = (
            spellings[pen.style("form", 0, 0, 1, 2) % len(spellings)] if pen.haste else rng.choice(spellings)
        )
        form = (
            ""
            if pen.slips("no form", 0.3)
            else rng.choice(spellings)
            if pen.slips("other form", 0.3)
            else form
        )
        if world.language == "ru":
            name = pen.style("quotes", "{}", "«{}»", '"{}"').format(name)
        if entity["leading"] != (world.language in ("ru", "ja") and pen.slips("form moved", 0.1)):
            name = join(form, name, by=world.space)
        else:
            name = join(name, form, by=world.space and pen.style("comma", " ", " ", " ", ", "))
        if world.language == "en" and pen.slips("article", 0.03):
            name = f"The {name}"
        if not world.cjk and pen.slips("note", 0.08):
            name = rng.choice(("{} ({})", "{} - {}", "{} {}")).format(name, self.note())
        elif "firm" in pen.loose and pen.slips("narrow field", 0.08):
            name = name[: pen.style("width", 20, 25, 30, 35)]
        phone = (
            world.phone() if "phone" in self.shown and pen.strays("line", 0.15, "phone") else entity["phone"]
        )
        return (
            entity
            | self.place(world.address() if moved else entity, pen)
            | {
                "firm": name,
                "phone": pen.phone(phone, world.dialling),
                "website": pen.style("web", "", "www.", "https://www.", "http://") + entity["website"],
            }
        )
