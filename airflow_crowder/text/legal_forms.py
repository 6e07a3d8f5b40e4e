"""The legal forms in the names of firms, such as Ltd, GmbH and 株式会社."""

from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.text.cleaning import clean_all
from airflow_crowder.text.rewrites import in_turn, replacing, replacing_words

# These mean nothing else, wherever they stand.
_ANYWHERE = """
inc, incorporated, corp, corporation, ltd, llc, llp, lllp, pllc, plc, pty, pte, pvt, co ltd, company limited,
private limited, public limited company, limited liability company, limited liability partnership,
limited partnership, joint stock company, open joint stock company, closed joint stock company,
public joint stock company, jsc, ojsc, cjsc, pjsc, gmbh, ggmbh, mbh, gesmbh, kgaa, co kg, und co kg, ohg,
haftungsbeschränkt, Gesellschaft mit beschränkter Haftung, Gesellschaft mit beschraenkter Haftung,
Aktiengesellschaft, Kommanditgesellschaft, offene Handelsgesellschaft, eingetragener Verein, sarl, sasu, eurl,
sprl, société anonyme, société à responsabilité limitée, société par actions simplifiée,
société en nom collectif, société civile immobilière, srl, società per azioni,
società a responsabilità limitata, società in nome collettivo, società cooperativa, ltda, eireli,
sociedad anónima, sociedad limitada, sociedad de responsabilidad limitada, sociedad por acciones simplificada,
de capital variable, sociedade anônima, sociedade limitada, sociedade por quotas, bvba, besloten vennootschap,
naamloze vennootschap, vennootschap onder firma, aktiebolag, aktiebolaget, aktieselskab, anpartsselskab,
aksjeselskap, osakeyhtiö, oyj, sp z o o, sp z oo, sp zoo, spółka z o o,
spółka z ograniczoną odpowiedzialnością, spółka akcyjna, spółka jawna, spółka komandytowa, spółka cywilna,
spol s r o, společnost s ručením omezeným, akciová společnost, spoločnosť s ručením obmedzeným, kft, zrt,
nyrt, korlátolt felelősségű társaság, részvénytársaság, društvo s ograničenom odgovornošću,
societate cu răspundere limitată, uždaroji akcinė bendrovė, sabiedrība ar ierobežotu atbildību,
anonim şirketi, limited şirketi, ltd şti, sdn bhd, sendirian berhad, berhad, perseroan terbatas, tnhh,
công ty, công ty cổ phần, công ty cp, ctcp, cty, trách nhiệm hữu hạn, tnhh mtv, tnhh một thành viên,
trách nhiệm hữu hạn một thành viên, kabushiki kaisha, kabushiki gaisha, ООО, ОАО, ЗАО, ПАО,
общество с ограниченной ответственностью, акционерное общество, открытое акционерное общество,
закрытое акционерное общество, публичное акционерное общество, непубличное акционерное общество,
индивидуальный предприниматель, ФГУП, федеральное государственное унитарное предприятие,
муниципальное унитарное предприятие, товарищество с ограниченной ответственностью, ТзОВ,
товариство з обмеженою відповідальністю, акціонерне товариство, приватне акціонерне товариство,
публічне акціонерне товариство, приватне підприємство, фізична особа підприємець, ЕООД,
дружество с ограничена отговорност, ανώνυμη εταιρεία, εταιρεία περιορισμένης ευθύνης, ذات مسؤولية محدودة,
ذ م م, บริษัท, จำกัด, มหาชน, 株式会社, 株式會社, 有限会社, 有限會社, 合同会社, 合資会社, 合資會社, 合名会社,
合名會社, 一般社団法人, 一般財団法人, 公益社団法人, 公益財団法人, 社団法人, 財団法人, 医療法人, 学校法人,
社会福祉法人, 特定非営利活動法人, 有限公司, 股份有限公司, 有限责任公司, 有限責任公司, 股份公司, 주식회사,
유한회사, 유한책임회사, 합자회사, 사단법인, 재단법인
"""
# These are also words or initials, and so count only in their usual place.
_LAST = """
co, company, cos, limited, unlimited, lp, lc, pc, na, ag, kg, ug, se, ev, eg, gbr, sa, sas, snc, sci, cie,
et cie, spa, sl, slu, sau, sac, cia, y cia, sa de cv, sab de cv, s de rl, s de rl de cv, lda, limitada, bv,
nv, vof, cv, ab, as, asa, aps, oy, oü, ehf, sro, doo, spj, spk, bhd, tbk, kk, fze, fzco, wll, uab, sia, ООД,
АО, ТОВ, ТОО, בעמ, 公司
"""
_FIRST = "the, ab, oy, pt, uab, sia, sas, АО, ИП, ТОО, ТОВ, ПАТ, ПрАТ, ФОП, ПП, МУП, ГУП, شركة"
# A long form with a letter left out or two swapped, or cut off by the width of a column.
_MISSPELT = {
    slip: form
    for form in ("company", "corporation", "incorporated", "limited")
    for at in range(1, len(form) - 1)
    for slip in (
        form[:at] + form[at + 1 :],
        form[:at] + form[at + 1] + form[at] + form[at + 2 :],
        form[: max(at + 1, 6)],
    )
}
_BRACKETED = r"[(（][株有合同資名社財医주유사재][)）]|[㈱㈲㈳㈶㈾㈴㈜]"
_WITHOUT_BRACKETED, _CORRECTED = replacing(_BRACKETED, " "), replacing_words(_MISSPELT)


def without_legal_forms(cells: pa.Array) -> pa.Array:
    """Clean the names of firms and remove their legal forms. A name that is nothing else stays."""
    anywhere, last, first = _patterns()
    names = in_turn(_CORRECTED, replacing(f"^(?:{first})(?: |$)", ""))(clean_all(_WITHOUT_BRACKETED(cells)))
    names = pc.replace_substring_regex(names, f"(?:(?:^| )(?:{anywhere}))+(?: |$)", " ")
    names = replacing(f"(?: (?:{last}))+$", "")(pc.ascii_trim(names, " "))
    blank = pc.equal(names, "")
    return pc.replace_with_mask(names, blank, clean_all(cells.filter(blank)))


def share_with_legal_form(cells: pa.Array) -> float:
    """Return the share of cells that have a legal form beside other words."""
    anywhere, last, _ = _patterns()
    pattern = f" (?:{anywhere})(?: |$)|^(?:{anywhere}) |^[^ ]{{3}}.* (?:{last})$"
    # After a comma, two letters are more often a state or a person's initials.
    names = clean_all(pc.replace_substring_regex(cells, r", *\pL\.? ?\pL\.? *$", ""))
    found = pc.or_(pc.match_substring_regex(names, pattern), pc.match_substring_regex(cells, _BRACKETED))
    return found.true_count / max(len(cells), 1)


@cache
def _patterns() -> list[str]:
    return [_pattern(forms.split(",")) for forms in (_ANYWHERE, _LAST, _FIRST)]


def _pattern(forms: list[str]) -> str:
    """Match cleaned forms, the longest first. Short words may be written letter by letter."""
    cleaned = clean_all(pa.array([f"form {form}" for form in forms])).to_pylist()  # or NA would be a blank
    return "|".join(
        " ".join(" ?".join(word) if len(word) < 5 else word for word in form.split()[1:])
        for form in sorted(cleaned, key=len, reverse=True)
    )
