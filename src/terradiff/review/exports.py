"""The files that hand a review over: its layers and its report."""

from pathlib import Path

from terradiff.review.report import write_report
from terradiff.review.reviewed import (
    CheckedArea,
    Reviewed,
    ReviewedChange,
    ReviewedSite,
    apply_review,
    summarise_review,
)
from terradiff.review.session import Session
from terradiff.survey.features import Zone
from terradiff.survey.outputs.vectors import Layer, write_csv, write_geopackage

REPORT = "report.html"


def export_geopackage(session: Session, path: Path) -> None:
    write_geopackage(path, _layers(apply_review(session.result, session.standing())))


def export_csv(session: Session, path: Path) -> None:
    """The layer ``changes``."""
    write_csv(path, _layers(apply_review(session.result, session.standing()))[0])


def rewrite_report(session: Session) -> None:
    result, standing = session.result, session.standing()
    if standing.history.decisions:
        reviewed = apply_review(result, standing)
        summary = summarise_review(result, reviewed)
        write_report(result.folder / REPORT, reviewed, summary, result.scene)
    else:
        write_report(result.folder / REPORT, result.layers, result.summary, result.scene)


def _layers(reviewed: Reviewed) -> list[Layer]:
    ground = reviewed.ground
    return [
        Layer("changes", ReviewedChange, reviewed.changes, ground),
        Layer("rejected", ReviewedChange, reviewed.rejected, ground),
        Layer("sites", ReviewedSite, reviewed.sites, ground),
        Layer("checked", CheckedArea, reviewed.checked, ground),
        *([Layer("zones", Zone, reviewed.zones, ground)] if reviewed.zones else []),
    ]
