import numpy as np
import pytest

from terradiff.errors import DatasetError
from terradiff.evaluation.reporting.cases import Case, MaskCounts
from terradiff.evaluation.reporting.protocol import Protocol
from terradiff.evaluation.reporting.report import Setup, build_reports, compare_reports
from terradiff.evaluation.reporting.tables import render
from terradiff.metrics.masks import confusion
from terradiff.metrics.objects import object_counts

TRUTH = np.array([[1, 1, 2, 0]], np.uint8)
SETUP = Setup(Protocol(meteor=False), ["building", "dirt_road"], notes=["Only 5% of <it>."])


def report(predicted, name="a.png"):
    mask = np.array([predicted], np.uint8)
    objects = object_counts(mask, TRUTH, 1)
    counts = MaskCounts(confusion(mask, TRUTH, 2), objects, np.zeros((2, 10)))
    return build_reports([("model", [Case(name, caption=None, mask=counts)])], SETUP)[0]


def cells(text, label, separator):
    rows = (
        [cell.strip() for cell in line.strip("|\\").split(separator)] for line in text.split("\n")
    )
    return next(row[1:] for row in rows if row[0] == label)


@pytest.mark.parametrize(("style", "separator"), [("markdown", "|"), ("latex", "&")])
def test_a_table_has_a_row_for_the_system_and_the_baseline(style, separator):
    text = render(report([1, 1, 0, 0]), style)
    expected = ["100.00", "66.67", "80.00", "66.67", "50.00", "66.67", "n/a"]
    assert cells(text, "System", separator) == expected
    assert cells(text, "No change", separator) == ["0.00"] * 4 + ["8.33", "0.00", "n/a"]


@pytest.mark.parametrize(
    ("style", "note"),
    [
        ("text", "Only 5% of <it>."),
        ("markdown", r"Only 5% of \<it\>."),
        ("latex", r"Only 5\% of \textless{}it\textgreater{}."),
    ],
)
def test_notes_are_shown_and_stay_text(style, note):
    assert note in render(report([1, 1, 0, 0]), style)


def test_a_comparison_shows_the_difference():
    text = render(compare_reports(report([1, 1, 0, 0]), report([1, 1, 2, 0])), "markdown")
    assert cells(text, "A - B", "|")[:3] == ["0.00", "-33.33", "-20.00"]
    assert r"Masks, dirt\_road" in text


def test_reports_on_other_pairs_cannot_be_compared():
    with pytest.raises(DatasetError, match="same pairs"):
        compare_reports(report([1, 1, 0, 0]), report([1, 1, 0, 0], "b.png"))
