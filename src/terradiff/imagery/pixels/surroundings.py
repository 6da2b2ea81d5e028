"""The stored values around a place, whichever sheets hold them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from affine import Affine

from terradiff.arrays import Flags
from terradiff.geo.box import Box
from terradiff.geo.projection import apply
from terradiff.imagery.pixels.sampling import Place
from terradiff.imagery.sources.raster import Raster, Values

_AGREEMENT = 0.1
"""Two sheets show one picture if their overlap differs by under this share of its brightness."""


class View(NamedTuple):
    values: Values
    present: Flags
    covered: Flags
    """Where any sheet lies. The rest is beyond the edge of the data."""


class Surroundings:
    def __init__(
        self, sheets: Sequence[Raster], read: Callable[[Place], tuple[Values, Flags]]
    ) -> None:
        self._sheets, self._read = sheets, read
        corners = np.array([sheet.header.corners for sheet in sheets])
        self._low, self._high = corners.min(axis=1), corners.max(axis=1)

    def view(self, place: Place) -> View:
        """Its box may reach past its sheet, where the sheets that continue the picture show."""
        box, header = place.box, place.sheet.header
        own = self._part(place.sheet, place)
        assert own is not None
        to_map = _to_map(place.sheet, place.shrink)
        corners = apply(to_map, np.array(box.outline.exterior.coords))
        near = (self._low < corners.max(axis=0)) & (self._high > corners.min(axis=0))
        for index in np.flatnonzero(near.all(axis=1)).tolist():
            sheet = self._sheets[index]
            alike = (sheet.header.crs, sheet.header.dtype) == (header.crs, header.dtype)
            part = self._part(sheet, place) if alike and sheet is not place.sheet else None
            if part and _continues(own, part):
                fresh = part.covered & ~own.covered
                for target, source in zip(own, part, strict=True):
                    target[fresh] = source[fresh]
        return own

    def _part(self, sheet: Raster, place: Place) -> View | None:
        """What one sheet holds of the place, by the nearest pixel."""
        box, shape = place.box, sheet.header.shape_at(place.shrink)
        relative = ~_to_map(sheet, place.shrink) @ _to_map(place.sheet, place.shrink)
        if max(abs(relative.b), abs(relative.d)) > 1e-3:
            return None
        rows = np.floor(relative.e * (np.arange(box.height) + box.row + 0.5) + relative.f)
        cols = np.floor(relative.a * (np.arange(box.width) + box.col + 0.5) + relative.c)
        down, across = (rows >= 0) & (rows < shape[0]), (cols >= 0) & (cols < shape[1])
        if not (down.any() and across.any()):
            return None
        rows, cols = rows[down].astype(int), cols[across].astype(int)
        held = Box(int(rows.min()), int(cols.min()), int(np.ptp(rows)) + 1, int(np.ptp(cols)) + 1)
        values, present = self._read(Place(sheet, held, place.shrink))
        view = View(
            np.zeros((*box[2:], values.shape[2]), values.dtype),
            np.zeros(box[2:], bool),
            np.outer(down, across),
        )
        target, source = np.ix_(down, across), np.ix_(rows - held.row, cols - held.col)
        view.values[target], view.present[target] = values[source], present[source]
        return view


def _to_map(sheet: Raster, shrink: int) -> Affine:
    header = sheet.header
    height, width = header.shape_at(shrink)
    return header.transform @ Affine.scale(header.width / width, header.height / height)


def _continues(own: View, other: View) -> bool:
    """A sheet that shows ground under another's collar does not."""
    if own.values.shape != other.values.shape:
        return False
    ours, theirs = (each.values[own.present & other.present].astype(float) for each in (own, other))
    return bool(np.abs(ours - theirs).sum() <= _AGREEMENT * np.abs(ours).sum())
