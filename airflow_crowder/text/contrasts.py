"""Words of which a name has one or another, such as colours, and which so tell look-alikes apart."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.core.arrays import Ints
from airflow_crowder.text.alignment import Vocabulary
from airflow_crowder.text.rewrites import synonyms
from airflow_crowder.text.strings import from_bytes

# Words are given as cleaning leaves them.
COLOURS = synonyms(
    "black: black blk schwarz noir negro nero preto zwart chernyy 黑, red: red rot rouge rojo rosso vermelho rood"
    " krasnyy 赤 红, white: white wht weiss blanc blanco bianco branco wit belyy 白, blue: blue blau bleu azul blu"
    " blauw siniy 青 蓝, green: green grun vert verde groen zelenyy 绿, yellow: yellow gelb jaune amarillo giallo"
    " amarelo geel 黄, grey: grey gray grau gris grigio cinza grijs seryy 灰, brown: brown braun marron marrone"
    " bruin, silver: silver silber, purple: purple violet lila, pink: pink rosa, navy: navy, gold: gold,"
    "orange: orange naranja, beige: beige, cyan: cyan, magenta: magenta"
)
_FAMILIES = [
    COLOURS,
    synonyms(
        "men: men mens boys male herren homme hombre, women: women womens ladies girls female damen femme mujer"
    ),
    synonyms(
        "north: north northern nord norte 北, south: south southern sud sur 南, east: east eastern ost 东,"
        "west: west western ouest oeste 西"
    ),
    synonyms("s: s, m: m, l: l, xs: 1xs, xl: 1xl, xxl: 2xl"),
    synonyms("upper: upper, lower: lower"),
    synonyms("left: left, right: right"),
    synonyms(
        "jan: january, feb: february, mar: march, apr: april, may: may, jun: june, jul: july, aug: august,"
        "sep: september, oct: october, nov: november, dec: december"
    ),
]
_HEADS = list(dict.fromkeys(head for family in _FAMILIES for head in family.values()))
_BITS = {word: 1 << _HEADS.index(head) for family in _FAMILIES for word, head in family.items()}
_MASKS = [sum({_BITS[word] for word in family}) for family in _FAMILIES]


def contrasts_of(vocabulary: Vocabulary) -> Ints:
    """Per text, a bit for each such word in it."""
    position = pc.index_in(from_bytes(vocabulary.spellings), pa.array(list(_BITS), pa.large_string()))
    bits = np.array([*_BITS.values(), 0])[position.fill_null(-1).to_numpy()]
    # Even a blank has a word, so no text's run is empty.
    return np.bitwise_or.reduceat(bits.take(vocabulary.words), vocabulary.start[:-1])


def in_contrast(ours: Ints, theirs: Ints) -> np.ndarray:
    """Per pair of ``contrasts_of``, whether each has a word of one family that the other lacks."""
    only_ours, only_theirs = ours & ~theirs, theirs & ~ours
    return np.any([(only_ours & mask > 0) & (only_theirs & mask > 0) for mask in _MASKS], axis=0)
