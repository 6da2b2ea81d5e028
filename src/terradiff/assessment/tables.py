"""An assessment as lines for the terminal."""

from collections.abc import Callable

from terradiff.assessment.census import SizeClass
from terradiff.language.phrases import format_area, format_share, format_whole
from terradiff.result.assessment import Assessment


def figure_table(found: Assessment, is_inventory: bool) -> list[str]:
    in_metres: Callable[[float], str] = format_area
    rows = [
        ("Precision", found.precision, format_share, found.area_precision, format_share),
        ("Recall", found.recall, format_share, found.area_recall, format_share),
        ("Truly built", found.built, format_whole, found.built_m2, in_metres),
        ("Truly removed", found.removed, format_whole, found.removed_m2, in_metres),
    ]
    if is_inventory:
        rows[2:] = [("In truth", *rows[2][1:])]
    return [f"{'':15}{'By object':26}By area"] + [
        f"{name:15}{objects.spell(one) if objects else '-':26}{area.spell(other) if area else '-'}"
        for name, objects, one, area, other in rows
    ]


def size_table(sizes: list[SizeClass]) -> list[str]:
    rows = [("Size, m²", "Mapped", "True", "Precision", "by area", "Recall", "by area")]
    for least, most, mapped, true, *shares in sizes:
        span = f"{least:,} to {most:,}" if most else f"{least:,} or more"
        a, b, c, d = ("-" if share is None else format_share(share) for share in shares)
        rows.append((span, f"{mapped:,}", f"{true:,}", a, b, c, d))
    return [f"{span:13}" + "".join(f"{cell:>11}" for cell in cells) for span, *cells in rows]
