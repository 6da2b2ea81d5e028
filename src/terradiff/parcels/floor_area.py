"""The floor area that each permit allows."""

import re
import unicodedata
from collections.abc import Sequence

from terradiff.errors import DatasetError
from terradiff.language.phrases import METRES
from terradiff.tabular.tables import Row, Table, heading_key

_UNITS = {
    "ft": re.compile(r"sq(uare)?f|f(ee|oo)?t2?$|footage|sf$"),
    "m": re.compile(r"m2$|sqm|met(re|er)|^qm$"),
}
_QUANTITY = re.compile(r"(.*?)\s*([^\W\d]\D*2?)?", re.DOTALL)
_BY_DECIMAL_SIGN = {
    ".": re.compile(r"(\d{1,3}([,\s']\d{3})+|\d{1,12})(\.\d+)?(E\+0\d)?"),
    ",": re.compile(r"(\d{1,3}([.\s']\d{3})+|\d{1,12})(,\d+)?(E\+0\d)?"),
}


def floor_areas(table: Table, column: int, rows: Sequence[Row], units: str) -> dict[str, float]:
    """In m², by the text of these rows' cells. It is 0 where a cell states none."""
    heading, numbers = table.headings[column], {}
    for row in rows:
        plain = unicodedata.normalize("NFKC", text := row.texts[column])
        if found := re.search(r"\d", plain) and _QUANTITY.fullmatch(plain):
            numbers[text] = found[1]
            _require_units(row, (heading, found[2] or ""), units)
            if not any(form.fullmatch(found[1]) for form in _BY_DECIMAL_SIGN.values()):
                raise DatasetError(row.place, f"{text} is not an area", "write it like 1250.5")
    every = {row.texts[column] for row in table.rows} | set(numbers.values())
    # Only a number that can be read one way alone tells how the table writes decimals.
    signs = {own[0] for each in every if len(own := list(_readings(each))) == 1}
    areas = {row.texts[column]: 0.0 for row in rows}
    for text, number in numbers.items():
        readings = _readings(number)
        told = [readings[sign] for sign in signs & readings.keys()]
        # Else 1,200 and 1.200 are thousands, as no permit is exact to a thousandth.
        areas[text] = max(told or readings.values()) * METRES[units] ** 2
    return areas


def _readings(number: str) -> dict[str, float]:
    return {
        sign: float(re.sub(rf"[^\dE{sign}]", "", number).replace(sign, "."))
        for sign, form in _BY_DECIMAL_SIGN.items()
        if form.fullmatch(number)
    }


def _require_units(row: Row, words: Sequence[str], units: str) -> None:
    for other, names in _UNITS.items():
        if other != units and any(names.search(heading_key(each)) for each in words):
            cause = f"the area under {words[0]} is in {other}², and would be read as {units}²"
            raise DatasetError(row.place, cause, f"give --units {other}")
