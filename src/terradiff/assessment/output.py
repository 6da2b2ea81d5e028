"""What ``terradiff assess`` prints: each part as JSON, and as lines for the terminal."""

import shlex
from functools import partial
from pathlib import Path

from terradiff.assessment.census import Census
from terradiff.assessment.sample import Sample
from terradiff.language.phrases import format_area, format_share, format_whole
from terradiff.result.assessment import Assessment
from terradiff.storage.documents import Document

Output = tuple[Document, list[str]]

_ROWS = {
    "Precision": ("precision", "area_precision"),
    "Recall": ("recall", "area_recall"),
    "Truly built": ("built", "built_m2"),
    "Truly removed": ("removed", "removed_m2"),
}
"""The figures, by object and by area."""


def of_figures(found: Assessment | None) -> Output:
    sentence = found.sentence if found else "Accuracy is not assessed yet."
    known, unknown = found.model_dump() if found else {}, dict.fromkeys(("value", "low", "high"))
    figures = {name: known.get(name) or unknown for row in _ROWS.values() for name in row}
    return {"sentence": sentence} | figures, [sentence, *(_table(found) if found else [])]


def of_census(census: Census, misses: Path) -> Output:
    rows = [["Size, m²", "Mapped", "True", "Precision", "by area", "Recall", "by area"]]
    for least, most, mapped, true, *shares in census.sizes:
        span = f"{least:,} to {most:,}" if most else f"{least:,} or more"
        cells = ("-" if share is None else format_share(share) for share in shares)
        rows.append([span, f"{mapped:,}", f"{true:,}", *cells])
    table = [f"{span:13}" + "".join(f"{cell:>11}" for cell in row) for span, *row in rows]
    missed, false = (len(each.features) for each in census.layers)
    sizes = [each._asdict() for each in census.sizes]
    document = {"sizes": sizes, "missed": missed, "false": false, "misses": str(misses)}
    return document, [*table, "", f"Wrote {missed:,} missed and {false:,} false in {misses}"]


def of_sample(sample: Sample, folder: Path, resolution: float) -> Output:
    judged, side = len(sample.judgements), sample.side * resolution
    lines = [f"{judged:,} of the sample's {sample.size:,} plots of {side:g} m are judged."]
    if judged < sample.size:
        command = shlex.join(["terradiff", "review", str(folder)])
        lines.append(f"To judge them, run {command} and choose Assess.")
    unclear = sum(each.unclear for each in sample.judgements)
    drawn = {"size": sample.size, "judged": judged, "seed": sample.seed, "plot_m": side}
    return {"sample": drawn | {"unclear": unclear, "strata": sample.populations}}, lines


def _table(found: Assessment) -> list[str]:
    rows = list(_ROWS.items())
    if found.is_inventory:
        rows[2:] = [("In truth", _ROWS["Truly built"])]
    area = partial(format_area, units=found.units)
    forms = {"built": format_whole, "removed": format_whole, "built_m2": area, "removed_m2": area}

    def cell(name: str) -> str:
        figure = getattr(found, name)
        return figure.spell(forms.get(name, format_share)) if figure else "-"

    table = (f"{title:15}{cell(objects):26}{cell(areas)}" for title, (objects, areas) in rows)
    return ["", f"{'':15}{'By object':26}By area", *table]
