"""Codes, and among them the identifiers, of which an entity has one."""

import re
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import Postfix
from rapidfuzz.process import cpdist

from airflow_crowder.comparison.field import Field, Measures, of_whole_table
from airflow_crowder.comparison.roles import Role
from airflow_crowder.comparison.sample import Guess, Sample
from airflow_crowder.comparison.values import Values
from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.text.cleaning import as_codes
from airflow_crowder.text.lexicon import taken

# However long a code is, a few other characters make it another code.
_MOST_AFTER_EDITS = np.array([1, 0.6, 0.3, 0])
_DOI_PREFIX = r"(?i)^\s*(?:https?://(?:dx\.)?doi\.org/|doi:? ?)"
# An invoice or order number, a social security or employer number, a DOI, an ISBN, an IBAN or a VAT number.
_STANDARD = re.compile(
    r"(INV|ORD|PO|SN|SKU|REG)[-/# ]?\d[\d/-]+|\d{3}-\d\d-\d{4}|\d\d-\d{7}|(\S*doi\S*)?10\.\d{4,}/\S+"
    r"|97[89](-?\d){10}|[A-Z]{2}\d\d( ?[A-Z\d]){13,30}|(ATU|BE|DE|FR|GB|IT|PL|PT)\d{8,11}"
)


class CodeField(Field):
    """Codes are alike if they are equal, are an edit or two apart, or one ends the other."""

    may_be_cut = True  # whether a code may be written without its beginning

    def __init__(self, values: Values, table: Self | None = None) -> None:
        super().__init__(values, table)
        self._is_default: np.ndarray = (
            taken(table._is_default, self.position)
            if table
            else self._defaults(values.texts, np.bincount(values.value, minlength=len(values.texts)))
        )
        self.value = np.where(self._is_default[values.value], 0, values.value)

    @staticmethod
    def _defaults(texts: pa.Array, counts: Ints) -> np.ndarray:
        """Per value, whether it counts as blank."""
        return form_defaults(counts)

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        return Guess("codes, such as model numbers") if sample.mostly(_is_code, 0.9) else None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        return as_codes(cells)

    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        return self._measure(one, other, *self.edits(one, other))

    def _measure(self, one: Ints, other: Ints, count: Ints, letters: Floats) -> tuple[Floats, Measures]:
        typo = np.minimum(0.7 * letters, _MOST_AFTER_EDITS.take(count, mode="clip"))
        # One may end the other, as a phone number does with and without its area code.
        shorter, longer = (pick(self.lengths[one], self.lengths[other]) for pick in (np.minimum, np.maximum))
        ending = (count == longer - shorter) & (count > 0) & (shorter >= np.maximum(longer / 2, 4))
        ending &= self.may_be_cut
        common = cpdist(self.strings(one[ending]), self.strings(other[ending]), scorer=Postfix.similarity)
        ending[ending] = common == shorter[ending]
        found = {"equal": one == other, "letters": letters, "contained": ending | (one == other)}
        return np.select([one == other, ending], [1, 0.8], typo), found


class IdentifierField(CodeField):
    """Identifiers conflict if they differ by more than a typo, or at all where they are given out in sequence."""

    role = Role.IDENTIFIER
    headers = (
        "ssn, sin, nino, nhs, npi, mrn, social security, soc sec, national id, passport, license, licence, "
        "tax, taxid, tin, ein, vat, abn, duns, lei, cik, isin, cusip, iban, registration, reg no, "
        "reg number, company number, company no, invoice, inv no, order, receipt, serial, vin, imei, plate, "
        "bill, document, doc no, voucher, transaction, ticket, beleg, documento, "
        "isbn, doi, pmid, orcid, ean, upc, gtin, barcode, asin, sku, mpn, part number, part no, "
        "steuernummer, steuer id, ust id, handelsregister, rechnung, seriennummer, siren, siret, tva, "
        "facture, dni, nif, cif, rfc, curp, rut, factura, codice fiscale, partita iva, fattura, cpf, cnpj, "
        "fatura, bsn, kvk, btw, factuur, инн, огрн, снилс, паспорт, 身份证, 税号, 信用代码, 发票, 订单, "
        "法人番号, 請求書, 注文番号, 등록번호, 주문번호"
    )

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        if hinted:
            numbered = sample.mostly(
                re.compile(r"(?=.*\d)(?!\D{0,4}[\d,]+[.,]\d\d?\D*$)\S+( \S+){0,7}").fullmatch
            )
            dated = sample.mostly(re.compile(r"\d{4}-\d\d-\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}").match, 0.5)
            found = numbered and not dated and sample.share(lambda cell: len(cell) > 2) > 0.5
        else:
            found = sample.mostly(_STANDARD.fullmatch)
        return Guess("identifiers, such as tax, invoice or serial numbers") if found else None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        return as_codes(pc.replace_substring_regex(cells, _DOI_PREFIX, ""))

    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        count, letters = self.edits(one, other)
        similarity, found = self._measure(one, other, count, letters)
        conflict = np.array([0, self._density, max(self._density, 0.7), 1]).take(count, mode="clip")
        conflict *= ~found["contained"].astype(bool)
        return similarity * (1 - conflict), found | {"conflict": conflict}

    @of_whole_table
    def _density(self) -> float:
        """About the chance that a typo gives another entity's identifier, by the usual gap between two."""
        digits = pc.utf8_slice_codeunits(pc.replace_substring_regex(self.texts, r"\D+", ""), -15)
        gaps = np.diff(np.unique(digits.filter(pc.not_equal(digits, "")).cast(pa.int64())))
        return min(10 / float(np.median(gaps)), 1) if len(gaps) else 0


def form_defaults(counts: Ints) -> np.ndarray:
    """Per value, whether it is a form's default: many rows share it, where nearly every other is rare."""
    return counts > max(20, 20 * np.quantile(counts[counts > 0], 0.95))


def _is_code(cell: str) -> bool:
    return len(cell) < 40 and 3 * sum(map(str.isdigit, cell)) >= sum(map(str.isalnum, cell))
