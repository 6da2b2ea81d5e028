import numpy as np
import pytest

from terradiff.geo.box import Box
from terradiff.geo.outlines import paint, trace


@pytest.mark.parametrize("seed", range(3))
def test_traced_outlines_paint_back_the_same_pixels_holes_and_all(seed):
    labels = np.random.default_rng(seed).choice(np.uint8([0, 1, 1, 1, 2]), (30, 40))
    values, outlines = zip(*trace(labels, Box(10, 20, 30, 40)), strict=True)
    assert any(outline.interiors for outline in outlines)
    painted = np.array([0, *values])[paint(outlines, Box(17, 5, 50, 31))]
    np.testing.assert_array_equal(painted, np.pad(labels[7:, :16], ((0, 27), (15, 0))))


def test_no_outline_paints_nothing():
    np.testing.assert_array_equal(paint([], Box(0, 0, 2, 3)), np.zeros((2, 3)))
