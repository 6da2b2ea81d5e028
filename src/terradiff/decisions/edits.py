"""Edits that were made to the layer ``changes`` in a GIS, as decisions."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import shapely
from shapely import Geometry

from terradiff.decisions.directions import direction_named
from terradiff.decisions.log import Decision, DecisionKind, Span
from terradiff.decisions.state import GONE, ReviewState
from terradiff.errors import OutputError
from terradiff.formats.originals import as_written
from terradiff.formats.vectors import read_stored
from terradiff.geo.outlines import polygons_in
from terradiff.geo.projection import projection, transform_all
from terradiff.language.kinds import KINDS
from terradiff.result.features import Change
from terradiff.result.result import Result
from terradiff.storage.files import sha256_of

_Row = dict[str, Any]
"""A feature's fields that hold text, and its ``geometry``."""

_Key = tuple[bytes, str, str | None, str | None]
"""An outline, its class, and in a timeline its two dates."""


def may_be_edited(path: Path) -> bool:
    """Quick to tell. A GIS that has the file open keeps what it saved in a log beside it."""
    has_log = path.with_name(f"{path.name}-wal").exists()
    try:
        return sha256_of(as_written(path)) != sha256_of(path) or has_log
    except (FileNotFoundError, NotADirectoryError):
        return False


def edits_in(
    path: Path, found: Result, state: ReviewState, snapshot: Path | None = None
) -> list[Decision]:
    """Features are known by their outlines, as a GIS copies ids to parts and gives new ones none.

    Only what differs from the file as written counts, so what was decided since then stands.
    A ``snapshot`` of the file is read in its place.
    """
    before, after = _rows(as_written(path), found), _rows(snapshot or path, found)
    dates = found.provenance.date_names
    objects = {
        _key(each.geometry, each.class_name, each.last_before, each.first_after): each
        for each in (*found.changes, *state.added_changes)
        if state.statuses.get(each.id) != "replaced"
    }
    added = {key: row for key, row in after.items() if key not in before}
    redrawn = shapely.STRtree([row["geometry"] for row in added.values()])
    decisions = []
    for key, row in before.items():
        if (change := objects.get(key)) is None:
            continue
        status = state.statuses.get(change.id)
        kind: DecisionKind | None = None
        verdict = after[key].get("status") if key in after else "rejected"
        if verdict != row.get("status") and verdict == "rejected" and status not in GONE:
            is_redrawn = key not in after and redrawn.query(change.geometry, "intersects").size
            kind = "erase" if status == "drawn" else "replace" if is_redrawn else "reject"
        elif verdict != row.get("status") and verdict == "accepted" and status != "drawn":
            kind = "accept"
        if kind:
            decisions.append(Decision.about(change, kind, dates))
        if key in after:
            decisions.extend(_amendments(change, row, after[key], dates, path))
    return decisions + [
        each for key, row in added.items() for each in _drawn(key, row, found, path)
    ]


def _drawn(key: _Key, row: _Row, found: Result, path: Path) -> Iterator[Decision]:
    (_, name, *period), dates = key, found.provenance.date_names
    if name not in found.classes:
        raise _unknown(path, "class", name, found.classes)
    if unknown := [each for each in period if each and each not in dates]:
        raise _unknown(path, "date", unknown[0], dates)
    span = Span(*(dates.index(each) for each in period if each))
    if span.earlier >= span.later:
        raise _unknown(path, "last_before", period[0], dates[: span.later])
    direction, kind = _label(row, {}, path)
    yield (drawing := Decision("draw", row["geometry"], name, direction, 1, kind or "", span))
    if row.get("note"):
        yield replace(drawing, kind="note", text=row["note"])


def _amendments(
    change: Change, old: _Row, new: _Row, dates: list[str], path: Path
) -> Iterator[Decision]:
    if any(old.get(field) != new.get(field) for field in ("direction", "kind")):
        direction, kind = _label(new, old, path)
        yield Decision.about(replace(change, direction=direction, kind=kind), "relabel", dates)
    if "note" in new and new["note"] != old.get("note"):
        yield replace(Decision.about(change, "note", dates), text=new["note"] or "")


def _label(row: _Row, old: _Row, path: Path) -> tuple[Any, Any]:
    """A direction and a kind that agree. Where they don't, the one that was edited counts."""
    word, kind = row.get("direction"), (row.get("kind") or "").lower() or None
    implied = next((each for each, kinds in KINDS.items() if kind in kinds), None)
    if kind and not implied:
        raise _unknown(path, "kind", kind, [each for kinds in KINDS.values() for each in kinds])
    direction = direction_named(word) if word else implied or "built"
    if direction is None:
        raise _unknown(path, "direction", word, list(KINDS))
    if implied and word == old.get("direction"):
        return implied, kind
    return direction, kind if implied == direction else None


def _rows(path: Path, found: Result) -> dict[_Key, _Row]:
    """One for each polygon, in the coordinates of the result."""
    crs, shapes, fields, _ = read_stored(path, found.provenance.main_layer)
    grid = found.grid
    if crs and grid.crs and crs != grid.crs and not shapely.is_missing(shapes).all():
        shapes = shapely.transform(shapes, projection(crs, grid.crs, str(path)))
    texts = {name: values for name, values in fields.items() if values.dtype == object}
    rows: list[_Row] = [
        {name: str(values[at] or "").strip() or None for name, values in texts.items()}
        | {"geometry": part}
        for at, shape in enumerate(transform_all(list(shapes), ~grid.to_gis))
        if shape is not None
        for part in polygons_in(shape if shape.is_valid else shapely.make_valid(shape))
    ]
    return {_key_of(row, found): row for row in rows}


def _key_of(row: _Row, found: Result) -> _Key:
    """A feature that was drawn in the GIS may leave its class and its dates empty."""
    period: tuple[str | None, str | None] = None, None
    if found.provenance.is_timeline:
        dates = found.provenance.date_names
        period = row.get("last_before") or dates[0], row.get("first_after") or dates[-1]
    return _key(row["geometry"], row.get("class") or found.classes[0], *period)


def _key(outline: Geometry, name: str, earlier: str | None, later: str | None) -> _Key:
    """A GIS may start a ring at another corner, or wind it the other way."""
    corners = shapely.get_coordinates(outline.normalize()).round(5) + 0.0  # No -0.0.
    return corners.tobytes(), name, earlier, later


def _unknown(path: Path, field: str, value: object, known: list[str]) -> OutputError:
    cause = f"a feature of its layer {path.stem} has the {field} {value}"
    return OutputError(path, cause, f"edit it to one of {', '.join(known)}")
