"""Layer styles in QGIS's own format, QML."""

from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from terradiff.render.palette import CAPTION_ONLY_COLOUR, DIRECTION_COLOURS, MISTAKE_COLOURS, rgb


class _Rule(NamedTuple):
    label: str
    filter: str
    colour: str
    opacity: int = 0
    """Of the fill, from 0 to 255."""
    line: str = "solid"


_STATUSES = [
    _Rule(status.capitalize(), f"status = '{status}'", colour, opacity=90)
    for status, colour in {
        "confirmed": "#009E73",
        "changed": CAPTION_ONLY_COLOUR,
        "gone": DIRECTION_COLOURS["removed"],
        "unobserved": "#999999",
        "added": DIRECTION_COLOURS["built"],
    }.items()
]
_RULES = {
    "changes": [
        _Rule(direction.capitalize(), f"direction = '{direction}'", colour, opacity=150)
        for direction, colour in DIRECTION_COLOURS.items()
    ],
    "buildings": [_Rule("Building", "", DIRECTION_COLOURS["built"], opacity=150)],
    "footprints": _STATUSES,
    "differences": _STATUSES,
    "old_footprints": [_Rule("As given", "", "#999999", line="dot")],
    "roads": [
        _Rule(f"Road {direction}", f"direction = '{direction}'", colour, opacity=60, line="dash")
        for direction, colour in DIRECTION_COLOURS.items()
    ],
    "sites": [
        _Rule("Mapped and described", "evidence = 'both'", "#009E73"),
        _Rule("Mapped only", "evidence = 'mask'", "#009E73", line="dot"),
        _Rule("Described only", "evidence = 'caption'", CAPTION_ONLY_COLOUR, line="dash"),
    ],
    "zones": [_Rule("Zone", "", "#999999")],
    "zone_periods": [_Rule("Zone", "", "#999999", line="dot")],
    "unexplained": [_Rule("Lead", "", DIRECTION_COLOURS["built"], opacity=30)],
    "removed": [_Rule("Building removed", "", DIRECTION_COLOURS["removed"], opacity=30)],
    "unobserved": [_Rule("Not wholly observed", "", "#999999", opacity=60)],
    "rejected": [_Rule("Rejected", "", "#999999", line="dash")],
    "checked": [_Rule("Checked", "", "#009E73", opacity=30)],
    **{name: [_Rule(name.capitalize(), "", colour)] for name, colour in MISTAKE_COLOURS.items()},
}
_TITLES = {"changes": "id", "rejected": "id", "zones": "name"}
_TITLES["sites"] = "concat(built, ' built, ', removed, ' removed')"
_TITLES |= dict.fromkeys(("footprints", "old_footprints", "differences"), "footprint")


def qgis_style(layer: str) -> str:
    """The style of a layer of a result or of its review."""
    style = Element("qgis", version="3.22.0")
    renderer = SubElement(style, "renderer-v2", type="RuleRenderer")
    rules, symbols = SubElement(renderer, "rules", key="root"), SubElement(renderer, "symbols")
    for number, rule in enumerate(_RULES[layer]):
        name = str(number)
        SubElement(rules, "rule", key=name, symbol=name, label=rule.label, filter=rule.filter)
        symbols.append(_fill(name, rule))
    SubElement(style, "previewExpression").text = _TITLES.get(layer, "fid")
    return "<!DOCTYPE qgis>" + tostring(style, encoding="unicode")


def _fill(name: str, rule: _Rule) -> Element:
    colour = ",".join(map(str, rgb(rule.colour)))
    options = {
        "color": f"{colour},{rule.opacity}",
        "outline_color": f"{colour},255",
        "outline_style": rule.line,
        "outline_width": "0.4",
    }
    symbol = Element("symbol", type="fill", name=name)
    table = SubElement(SubElement(symbol, "layer", {"class": "SimpleFill"}), "Option", type="Map")
    for key, value in options.items():
        SubElement(table, "Option", type="QString", name=key, value=value)
    return symbol
