import numpy as np
import pytest
from affine import Affine
from rasterio.features import rasterize

from terradiff.imagery.raster import Box
from terradiff.survey.outlines import paint, trace


@pytest.mark.parametrize("box", [Box(10, 20, 30, 40), Box(17, 5, 50, 31), Box(90, 90, 4, 4)])
@pytest.mark.parametrize("seed", range(3))
def test_painting_agrees_with_gdal_on_holes_neighbours_and_cut_outlines(seed, box):
    labels = np.random.default_rng(seed).choice(np.uint8([0, 1, 1, 1, 2]), (30, 40))
    outlines = trace(labels, Box(10, 20, 30, 40))
    assert any(outline.interiors for outline in outlines)
    numbered = [(outline, number) for number, outline in enumerate(outlines, 1)]
    place = Affine.translation(box.col, box.row)
    expected = rasterize(numbered, (box.height, box.width), transform=place)
    np.testing.assert_array_equal(paint(outlines, box), expected)


def test_no_outline_paints_nothing():
    np.testing.assert_array_equal(paint([], Box(0, 0, 2, 3)), np.zeros((2, 3)))
