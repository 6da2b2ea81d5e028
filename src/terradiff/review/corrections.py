"""Checked ground as a dataset, in the layout that ``terradiff train`` reads."""

import json
import math
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image
from shapely import Geometry

from terradiff.arrays import Flags, Labels, Rgb
from terradiff.datasets.manifest import FORMAT_VERSION
from terradiff.decisions.matching import MOST
from terradiff.errors import DatasetError
from terradiff.formats.vectors import write_geopackage
from terradiff.geo.box import Box
from terradiff.geo.outlines import paint
from terradiff.inference.model_files import BUNDLED_NAMES, best_for
from terradiff.language.kinds import DIRECTIONS, Direction
from terradiff.render.layers import Layer
from terradiff.result.features import Change
from terradiff.result.result import Result
from terradiff.review.session import Session
from terradiff.storage.files import atomic_folder
from terradiff.storage.folders import unused_path

HELD_OUT = 10
"""One piece in this many goes to ``val``."""

CUTS = ((256, HELD_OUT), (128, 2), (64, 2), (32, 2))
"""A side in pixels, and the fewest pieces that it must give. Larger ones allow more crops."""

_LEAST_PIXELS = 16 * 16
_HALO_M = 2
"""What is hidden around an object of the other direction."""


class Exported(NamedTuple):
    path: Path
    pairs: int


class _Piece(NamedTuple):
    box: Box
    area: Geometry
    """The checked ground that it was cut from, in the grid's pixels."""


def export_corrections(session: Session) -> Exported:
    """Write ``corrections`` in the result's folder, or ``corrections-2`` if that is taken."""
    truth, result = _Truth(session), session.result
    pieces = sorted(truth.pieces(), key=truth.changed_pixels, reverse=True)
    path = unused_path(session.folder / "corrections")
    pairs = 0
    with atomic_folder(path) as scratch:
        (scratch / "dataset.toml").write_text(_manifest(result.classes), encoding="utf-8")
        (scratch / "README.txt").write_text(_how_to_train(path, result), "utf-8")
        write_geopackage(scratch / "objects.gpkg", [truth.layer])
        for rank, piece in enumerate(pieces):
            # By rank, so that both splits get their share of change, and training gets the most.
            split = scratch / ("val" if rank % HELD_OUT == 1 else "train")
            for direction, images in truth.pairs(piece):
                name = f"{rank + 1}_r{piece.box.row}_c{piece.box.col}_{direction}.png"
                for folder, image in zip(("A", "B", "label"), images, strict=True):
                    (split / folder).mkdir(parents=True, exist_ok=True)
                    Image.fromarray(image).save(split / folder / name, compress_level=3)
                pairs += 1
    return Exported(path, pairs)


class _Truth:
    """The checked ground and the objects that the analyst vouched for, in the grid's pixels."""

    def __init__(self, session: Session) -> None:
        reviewed = session.reviewed()
        assert reviewed.review
        self._scene = session.scene
        self._areas = reviewed.grid.to_pixels([area.geometry for area in reviewed.review.checked])
        changes = [change for change in reviewed.changes if change.status != "unreviewed"]
        ground = shapely.union_all([area.geometry for area in reviewed.review.checked])
        checked = [change for change in changes if ground.intersects(change.geometry)]
        self.layer = Layer("changes", Change, checked, reviewed)
        """The objects in the masks, with what a mask cannot hold: their kinds and notes."""
        self._tree = shapely.STRtree(reviewed.grid.to_pixels([c.geometry for c in changes]))
        self._levels = np.array([_level(session.result.classes, c.class_name) for c in changes])
        self._directions = np.array([change.direction for change in changes], object)
        if "timeline" in reviewed.parts:
            self._directions[self._changed_twice()] = None

    def pieces(self) -> list[_Piece]:
        for side, fewest in CUTS:
            cut = (_Piece(box, area) for area in self._areas for box in _boxes(area, side))
            pieces = [piece for piece in cut if self._known(piece).sum() >= _LEAST_PIXELS]
            if len(pieces) >= fewest:
                return pieces
        raise DatasetError(
            "The checked ground",
            "is too small to learn from" if self._areas else "is empty",
            "correct an area, mark it as checked, and export again",
        )

    def changed_pixels(self, piece: _Piece) -> float:
        window = piece.box.outline.intersection(piece.area)
        near = self._tree.geometries[self._tree.query(window)]
        return float(shapely.area(shapely.intersection(near, window)).sum())

    def pairs(self, piece: _Piece) -> Iterator[tuple[Direction, tuple[Rgb, Rgb, Labels]]]:
        """A pair for each direction of change in the piece. All that is not known is black.

        Every mask shows something built. So a removal is given with its dates swapped, and
        each pair hides the objects that go the other way.
        """
        before, after, _ = self._scene.read(*piece.box)
        near = self._tree.query(piece.box.outline.intersection(piece.area), "intersects")
        present = [each for each in DIRECTIONS if each in self._directions[near]]
        for direction in present or DIRECTIONS[:1]:
            own = self._directions[near] == direction
            outlines = self._tree.geometries[near]
            levels = np.array([0, *self._levels[near][own]], np.uint8)
            labels = levels[paint(outlines[own], piece.box)]
            others = shapely.buffer(outlines[~own], _HALO_M / self._scene.grid.resolution)
            hidden = paint(others, piece.box) > 0
            shown = self._known(piece) & (~hidden | (labels > 0))
            first, second = (before, after) if direction == "built" else (after, before)
            yield direction, (first * shown[..., None], second * shown[..., None], labels * shown)

    def _changed_twice(self) -> NDArray[np.intp]:
        """The objects that another one undoes. The first and last dates cannot show them."""
        shapes = self._tree.geometries
        ones, others = self._tree.query(shapes, "intersects")
        shared = shapely.area(shapely.intersection(shapes[ones], shapes[others]))
        is_opposite = self._directions[ones] != self._directions[others]
        return ones[is_opposite & (shared > MOST * shapely.area(shapes[ones]))]

    def _known(self, piece: _Piece) -> Flags:
        checked = paint([piece.area], piece.box) > 0
        return checked & self._scene.read(*piece.box).observed if checked.any() else checked


def _boxes(area: Geometry, side: int) -> Iterator[Box]:
    left, top, right, bottom = (math.floor(edge + 0.5) for edge in area.bounds)
    return Box(top, left, bottom - top, right - left).split(side)


def _level(classes: Sequence[str], name: str) -> int:
    """A class's grey in the masks. They count down from white, so that a viewer shows them."""
    return 255 - classes.index(name)


def _how_to_train(path: Path, result: Result) -> str:
    """From the result's own model if that is bundled, since their terms of use differ."""
    gsd, own = result.grid.resolution, result.provenance.model.name.removeprefix("terradiff-")
    model = own if own in BUNDLED_NAMES else best_for(gsd, images=2).name
    command = f"terradiff train {shlex.quote(str(path.absolute()))} --from {model} --gsd {gsd:g}"
    return f"To teach the model these corrections:\n\n{command} --out tuned\n"


def _manifest(classes: Sequence[str]) -> str:
    # A JSON string is a TOML key too.
    lines = [
        f"{json.dumps(name, ensure_ascii=False)} = {_level(classes, name)}" for name in classes
    ]
    # A removal is written with its dates swapped.
    head = [f"format_version = {FORMAT_VERSION}", 'direction = "built"', ""]
    return "\n".join([*head, "[classes]", *lines, ""])
