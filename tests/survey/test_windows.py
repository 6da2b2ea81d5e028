import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from terradiff.imagery.raster import Box
from terradiff.survey.windows import WINDOW_SIDE, box_around, plan_windows

sides = st.integers(1, 3000) | st.sampled_from([767, 768, 769, 1408, 1409])
tiles = st.sampled_from([48, 128, 256, 1024])


@given(sides, sides, tiles)
def test_cores_cover_each_pixel_once(height, width, tile):
    covered = np.zeros((height, width), np.uint8)
    windows = plan_windows((height, width), tile)
    for window in windows:
        covered[window.core.slices] += 1
    assert (covered == 1).all()
    assert sum(core.height * core.width for _, core in windows) == height * width


@given(sides, sides, tiles)
def test_frames_start_on_a_tile_and_give_their_cores_half_a_tile_of_context(height, width, tile):
    scene = Box(0, 0, height, width)
    for frame, core in plan_windows((height, width), tile):
        row, col = core.row - tile // 2, core.col - tile // 2
        assert frame == Box(row, col, core.height + tile, core.width + tile).intersection(scene)
        assert frame.row % tile == frame.col % tile == 0
        assert max(frame.height, frame.width) <= max(WINDOW_SIDE, 2 * tile)


@pytest.mark.parametrize(
    ("centre", "shape", "expected"),
    [
        ((50, 60), (200, 200), (34, 44, 32, 32)),
        ((3, 199), (200, 200), (0, 168, 32, 32)),
        ((5, 100), (10, 200), (0, 84, 10, 32)),
    ],
)
def test_a_box_stays_within_the_scene(centre, shape, expected):
    assert box_around(*centre, 32, shape) == expected
