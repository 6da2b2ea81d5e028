import numpy as np
import pytest
import shapely

from terradiff.geo.box import Box
from terradiff.render import pictures
from terradiff.render.pictures import draw_stencil


@pytest.mark.parametrize("batch", [1, 2])
def test_a_hole_stays_clear_and_an_object_within_it_is_drawn(monkeypatch, batch):
    monkeypatch.setattr(pictures, "POLYGONS_PER_BATCH", batch)
    ring = shapely.box(110, 10, 190, 90) - shapely.box(125, 25, 175, 75)
    stencil = draw_stencil(
        [shapely.box(140, 40, 160, 60), ring], Box(0, 100, 100, 100), (100, 100), 0.4
    )
    assert np.array(stencil)[50, [3, 17, 32, 50]].tolist() == [0, 102, 0, 102]


def test_an_object_far_smaller_than_a_pixel_shows():
    stencil = draw_stencil(
        [shapely.box(5000, 2000, 5005, 2005)], Box(0, 0, 10**4, 10**4), (100, 100), 0
    )
    assert np.array(stencil)[19:22, 49:52].max() > 128
