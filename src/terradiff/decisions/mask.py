"""The mask as a review leaves it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from terradiff.geo.box import Box
from terradiff.geo.outlines import paint
from terradiff.result.band import NOT_OBSERVED, Band, Bytes
from terradiff.result.features import Change
from terradiff.result.result import Result

_FRINGE = 2
"""How many of the model's pixels an object may reach past its squared outline."""


@dataclass(frozen=True)
class ReviewedMask(Band):
    """The model's mask, less the objects that are gone, with those that were added."""

    shape: tuple[int, int]
    found: Result
    gone: Sequence[Change]
    standing: Sequence[Change]

    def pieces(self) -> Iterator[tuple[Box, Bytes]]:
        fringe = _FRINGE * self.shape[1] / self.found.grid.width
        added = [each for each in self.standing if each.status in ("drawn", "kept")]
        layers = [(self.gone, fringe), (self.standing, 0), (added, 0)]
        trees = [(changes, self._tree(changes, margin)) for changes, margin in layers]
        for box, labels in self.found.mask_band.pieces():
            gone, standing, drawn = (self._labels(*each, box) for each in trees)
            labels = np.where((labels == gone) & (standing == 0), 0, labels)
            yield box, np.where((drawn > 0) & (labels != NOT_OBSERVED), drawn, labels)

    def _tree(self, changes: Sequence[Change], margin: float) -> shapely.STRtree:
        grid, outlines = self.found.grid, [each.geometry for each in changes]
        # With no georeference, the mask and the outlines are both in the later image's pixels.
        shapes = np.array(outlines if grid.crs is None else grid.to_pixels(outlines), object)
        return shapely.STRtree(shapely.buffer(shapes, margin, quad_segs=2) if margin else shapes)

    def _labels(self, changes: Sequence[Change], tree: shapely.STRtree, box: Box) -> Bytes:
        near = tree.query(box.outline)
        classes = [self.found.classes.index(changes[index].class_name) + 1 for index in near]
        return np.array([0, *classes], np.uint8)[paint(tree.geometries[near], box)]
