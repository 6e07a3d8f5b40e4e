"""Names of places, products, firms and other organisations."""

import re
from functools import cached_property

import numpy as np
import pyarrow as pa

from airflow_crowder.comparison.field import Measures
from airflow_crowder.comparison.kinds.text import TextField
from airflow_crowder.comparison.roles import Role
from airflow_crowder.comparison.sample import Guess, Sample
from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.text.cleaning import clean_all, unless_blank
from airflow_crowder.text.contrasts import contrasts_of, in_contrast
from airflow_crowder.text.legal_forms import share_with_legal_form, without_legal_forms
from airflow_crowder.text.numerals import with_digits
from airflow_crowder.text.rewrites import in_turn, replacing_words, substituting, synonyms

_INITIALS = re.compile(r"(?:^| )[a-z](?: [a-z])+(?: |$)")
# Comparison itself finds the abbreviations that only cut a word short.
_SPELLED_OUT = synonyms(
    "international: intl, national: natl, manufacturing: mfg, brothers: bros, association: assn, department: dept,"
    "management: mgmt mgt, services: svcs, service: svc, holdings: hldgs, group: grp, center: centre ctr,"
    "st: saint, mt: mount, ft: fort, : the und et"
)
_STANDARD_WORDS = in_turn(
    substituting(_INITIALS, lambda found: re.sub(r"(?<=\w) (?=\w)", "", found[0])),
    with_digits,
    replacing_words(_SPELLED_OUT),
)
_ORGANISATION = re.compile(
    r"\b(univ|institu|istitut|college|school|schule|[eé]cole|escuela|academ|hospital|h[oô]pital|clinic|klinik"
    r"|laborator|minist[er]|department|agency|council|commission|foundation|associat|society|cent(er|re|ro)\b|bank"
    r"|group|holding|partners|industr|technolog|systems|services|solutions|consult|logistic|insurance|motors"
    r"|университет|институт|завод|банк)"
    r"|大学|銀行|银行|[工産興][業业]|商[事店会會]|製[作造薬]|建[設设]|電[機気]|科技|集团|[社所厂]$|대학교|산업|전자",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"\b(a|an|in|with|on|to|from|by)\b ", re.IGNORECASE)


class NameField(TextField):
    """A name is compared as text, with its numbers as digits and its initials as one word. Colours conflict."""

    role = Role.NAME
    headers = (
        "name, label, product, item, place, site, venue, journal, bezeichnung, produkt, artikel, nom, "
        "libellé, produit, nombre, producto, nome, prodotto, produto, naam, название, наименование, товар, "
        "名称, 名稱, 品名, 商品名, 이름, 명칭, 상품명"
    )

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        if hinted and is_worded(sample) and not FirmField.recognise(sample, False):
            return Guess("names of places, products or other things")
        return None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        return _standardised(clean_all(cells))

    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        similarity, found = super().measure(one, other)
        contrast = in_contrast(self._contrasts[one], self._contrasts[other])
        return similarity, found | {"conflict": np.maximum(found["conflict"], contrast)}

    @cached_property
    def _contrasts(self) -> Ints:
        return contrasts_of(self._vocabulary)


class FirmField(NameField):
    """A firm is compared by its name without its legal form."""

    headers = (
        "company, company name, firm, business, business name, legal name, organisation, organization, org, "
        "employer, vendor, supplier, manufacturer, brand, publisher, merchant, institution, affiliation, "
        "agency, firma, firmenname, unternehmen, lieferant, hersteller, société, entreprise, "
        "raison sociale, fournisseur, empresa, razón social, proveedor, azienda, ragione sociale, "
        "fornitore, razão social, fornecedor, bedrijf, bedrijfsnaam, leverancier, компания, организация, "
        "поставщик, 公司, 企业, 单位, 会社, 企業, 商号, 法人名, 회사, 업체, 상호"
    )

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        if not is_worded(sample):
            return None
        if hinted or share_with_legal_form(pa.array(sample.cells)) > 0.2:
            return Guess("names of firms or other organisations")
        if sample.mostly(_ORGANISATION.search, 0.3) and not sample.mostly(_SENTENCE.search, 0.3):
            return Guess("names of firms or other organisations")
        return None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        return _standardised(without_legal_forms(cells))


def is_worded(sample: Sample) -> bool:
    """Whether most cells are a line of words, and not codes, addresses on the internet or running text."""
    return sample.mostly(
        lambda cell: (
            len(cell) < 300
            and sum(map(str.isalpha, cell)) > 2 * sum(map(str.isdigit, cell))
            and (" " in cell or not re.search("@|://", cell))
        ),
        0.7,
    )


def _standardised(names: pa.Array) -> pa.Array:
    return unless_blank(_STANDARD_WORDS(names), names)
