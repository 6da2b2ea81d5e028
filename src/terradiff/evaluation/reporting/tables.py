"""A report as text for the terminal, or as Markdown or LaTeX tables for a paper."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from terradiff.evaluation.disturbances import LOOKS
from terradiff.evaluation.reporting.report import Comparison, Report
from terradiff.metrics.significance import CONFIDENCE, Estimate

_CAPTION_SCORES = {
    **{f"bleu{order}": f"BLEU-{order}" for order in range(1, 5)},
    "meteor": "METEOR",
    "rouge_l": "ROUGE-L",
    "cider_d": "CIDEr-D",
}
_FACTS = {
    "change": "Any change",
    "objects": "Objects",
    "direction": "Direction",
    "count": "Count",
    "place": "Place",
    "own_mask": "Own mask",
    "true_mask": "True mask",
    "true": "Wholly true",
}
_PIXEL_SCORES = {"precision": "Precision", "recall": "Recall", "f1": "F1", "iou": "IoU"}
_MASK_SCORES = {
    **_PIXEL_SCORES,
    "miou": "mIoU",
    "object_f1": "F1 by object",
    "calibration_error": "Calibration error",
}
_OBJECT_SCORES = {
    "recall_20_100_m2": "Found, 20 to 100 m²",
    "recall_100_400_m2": "Found, 100 to 400 m²",
    "recall_over_400_m2": "Found, larger",
    "merged": "Merged",
    "split": "Split",
}
_UNCHANGED_SCORES = {"false_objects_per_km2": "False objects per km²", "flagged": "% flagged"}
_STRESS_SCORES = {
    "swapped_f1": "Swapped: F1",
    "swapped_area_removed": "Swapped: area removed",
    "swapped_caption_removed": "Swapped: caption says so",
    "hazy_f1": "Hazy: F1",
    "offset_f1": "3 m off: F1",
}
_UNDEFINED = "n/a"

_LATEX_ESCAPES = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
    }
)


@dataclass(frozen=True)
class _Table:
    title: str
    rows: Sequence[Sequence[str]]
    """The header, then a row for each system. The first cell of a row is its label."""


def render(result: Report | Comparison, style: str = "text") -> str:
    """``style`` is ``text``, ``markdown`` or ``latex``."""
    layout = {"text": _text, "markdown": _markdown, "latex": _latex}[style]
    return "\n\n".join(layout(list(_tables(result)), list(_footnotes(result)))) + "\n"


def _reports(result: Report | Comparison) -> dict[str, Report]:
    if isinstance(result, Comparison):
        return {"A": result.first, "B": result.second}
    return {"System": result}


def _tables(result: Report | Comparison) -> Iterator[_Table]:
    reports = _reports(result).values()
    for section, title, labels in _contents(next(iter(reports))):
        if all(section in report.sections for report in reports):
            header = ["", *labels.values()]
            yield _Table(title, [header, *_rows(result, section, list(labels))])


def _contents(report: Report) -> Iterator[tuple[str, str, Mapping[str, str]]]:
    """Each table's section, title, and the labels of its scores."""
    pairs = {section: f"{len(tally.rows):,}" for section, tally in report.sections.items()}
    for section in ("all", "changed"):
        yield section, f"Captions, {section} pairs ({pairs.get(section)})", _CAPTION_SCORES
    facts = {fact: label for fact, label in _FACTS.items() if report.checked.get(fact)}
    yield "facts", "Facts, % of the checked captions that are right", facts
    yield "masks", f"Masks, any change, all pairs ({pairs.get('masks')})", _MASK_SCORES
    for name in report.classes if len(report.classes) > 1 else ():
        labels = {f"{name}/{score}": label for score, label in _PIXEL_SCORES.items()}
        yield "masks", f"Masks, {name}", labels
    yield "masks", "Objects, % of the true ones", _OBJECT_SCORES
    yield "unchanged", f"Unchanged pairs ({pairs.get('unchanged')})", _UNCHANGED_SCORES
    yield "stress", "Stress, the pairs disturbed", _STRESS_SCORES
    quiet = {f"quiet_{look}": look.capitalize() for look in LOOKS}
    yield "stress", "Stress, % quiet when the later image is compared with itself", quiet


def _rows(result: Report | Comparison, section: str, names: Sequence[str]) -> Iterator[list[str]]:
    for label, report in _reports(result).items():
        yield from _estimate_rows(label, [report.scores[section][name] for name in names])
        if section == "facts":
            yield ["Checked", *(f"{report.checked[name]:,}" for name in names)]
    if isinstance(result, Comparison):
        gaps = [result.differences[section][name] for name in names]
        yield from _estimate_rows("A - B", gaps)
        yield ["p", *(_cell(gap.p, digits=3) for gap in gaps)]
    if section in report.baseline:
        yield ["No change", *(_cell(report.baseline[section][name]) for name in names)]


def _estimate_rows(label: str, scores: Sequence[Estimate]) -> Iterator[list[str]]:
    yield [label, *(_cell(score.value) for score in scores)]
    spans = ("" if math.isnan(s.low) else f"[{s.low:.1f}, {s.high:.1f}]" for s in scores)
    yield [f"{CONFIDENCE}% interval", *spans]


def _cell(value: float, digits: int = 2) -> str:
    return _UNDEFINED if math.isnan(value) else f"{value:.{digits}f}"


def _footnotes(result: Report | Comparison) -> Iterator[str]:
    reports = _reports(result)
    for label, report in reports.items():
        variety = f"; distinct captions: {report.distinct_captions:,}"
        yield f"{label}: {report.system}{variety if report.distinct_captions else ''}"
    given = [f'"{report.baseline_caption}"'] if "facts" in report.sections else []
    given += ["an empty mask"] if {"masks", "unchanged"} & report.sections.keys() else []
    yield f"No change: always {' and '.join(given)}"
    yield from dict.fromkeys(f"Signature: {report.signature}" for report in reports.values())
    yield from dict.fromkeys(note for report in reports.values() for note in report.notes)


def _aligned(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [[label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])] for label, *cells in rows]


def _text(tables: Sequence[_Table], footnotes: Sequence[str]) -> Iterator[str]:
    for table in tables:
        # One score a line suits a terminal's width.
        rows = _aligned(list(zip(*table.rows, strict=True)))
        yield "\n".join([table.title, *("  " + "  ".join(row) for row in rows)])
    yield "\n".join(footnotes)


def _markdown(tables: Sequence[_Table], footnotes: Sequence[str]) -> Iterator[str]:
    for table in tables:
        header, *body = _aligned(table.rows)
        rule = ["-" * len(header[0]), *("-" * (len(cell) - 1) + ":" for cell in header[1:])]
        yield f"**{_escape_markdown(table.title)}**"
        yield "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))
    yield "\n".join(f"- {_escape_markdown(line)}" for line in footnotes)


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&]", r"\\\g<0>", text)


def _latex(tables: Sequence[_Table], footnotes: Sequence[str]) -> Iterator[str]:
    yield r"% Needs \usepackage{booktabs}."
    for table in tables:
        cells = [[cell.translate(_LATEX_ESCAPES) for cell in row] for row in table.rows]
        header, *body = (" & ".join(row) + r" \\" for row in _aligned(cells))
        yield "\n".join(
            [
                r"\begin{table*}\centering\footnotesize\setlength{\tabcolsep}{3pt}",
                rf"\caption{{{table.title.translate(_LATEX_ESCAPES)}}}",
                rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}",
                *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
                r"\end{tabular}",
                r"\end{table*}",
            ]
        )
    yield "\n".join(line.translate(_LATEX_ESCAPES) + r"\par" for line in footnotes)
