import sqlite3
from contextlib import closing

import numpy as np
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st

from terradiff.formats.folder import JOURNAL
from terradiff.geo.box import Box
from terradiff.survey.windows import OVERLAP, WINDOW_SIDE, plan_windows
from tests.survey.fakes import CLEARING, NORTH, WEST, FakeBackend, compare, picture, write_geotiff

sides = st.integers(1, 3000) | st.sampled_from([767, 768, 769, 1408, 1409, 1216, 1217])
CARDS = {tile: FakeBackend(tile).card for tile in (48, 128, 256, 1024)}
tiles = st.sampled_from(list(CARDS))


@given(sides, sides, tiles)
def test_cores_cover_each_pixel_once(height, width, tile):
    covered = np.zeros((height, width), np.uint8)
    windows = plan_windows((height, width), CARDS[tile])
    for window in windows:
        covered[window.core.slices] += 1
    assert (covered == 1).all()
    assert sum(core.height * core.width for _, core in windows) == height * width


@given(sides, sides, tiles)
def test_frames_give_their_cores_context(height, width, tile):
    scene, margin = Box(0, 0, height, width), min(tile, OVERLAP) // 2
    for frame, (row, col, rows, cols) in plan_windows((height, width), CARDS[tile]):
        around = Box(row - margin, col - margin, rows + 2 * margin, cols + 2 * margin)
        assert frame == around.intersection(scene)
        assert max(frame.height, frame.width) <= max(WINDOW_SIDE, 2 * tile)


@pytest.mark.parametrize("col", [520, 580, 610, 635, 650, 890])
def test_a_change_that_only_captions_see_is_found_near_a_seam(col):
    after = picture((128, 900), (50, col, 8, 8), colour=CLEARING)
    sites = compare(picture((128, 900)), after, FakeBackend(128)).sites
    assert any(site.geometry.contains(shapely.Point(col + 4, 54)) for site in sites)


def test_work_and_files_follow_the_imagery_and_not_its_bounds(tmp_path):
    house = (20, 20, 12, 12)
    for date, image in (("a", picture((90, 90))), ("b", picture((90, 90), house))):
        (tmp_path / date).mkdir()
        for gap in (0, 3001):
            write_geotiff(tmp_path / date / f"{gap}.tif", image, WEST + gap, NORTH - gap)
    backend, sizes = FakeBackend(), []
    original = backend.compare
    backend.compare = lambda before, after: (
        sizes.append(before[0].shape[1]) or original(before, after)
    )
    result = compare(tmp_path / "a", tmp_path / "b", backend, out=tmp_path / "out")

    assert [change.area_m2 for change in result.changes] == [144, 144]
    assert max(sizes) <= 128
    with closing(sqlite3.connect(tmp_path / "out" / JOURNAL)) as journal:
        assert len(journal.execute("SELECT 1 FROM entries WHERE key LIKE 'scan%'").fetchall()) <= 5
    with rasterio.open(tmp_path / "out/mask.tif") as mask:
        assert np.array_equal(mask.read(1), result.mask)
        assert mask.get_tag_item("BLOCK_OFFSET_2_2", "TIFF", bidx=1) is None
        assert mask.overviews(1) == [2, 4, 8]
    with rasterio.open(tmp_path / "out/confidence.tif", overview_level=1) as overview:
        assert np.array_equal(overview.read(1), result.confidence[::4, ::4], equal_nan=True)


@pytest.mark.parametrize(
    ("centre", "shape", "expected"),
    [
        ((50, 60), (200, 200), (34, 44, 32, 32)),
        ((3, 199), (200, 200), (0, 168, 32, 32)),
        ((5, 100), (10, 200), (0, 84, 10, 32)),
    ],
)
def test_a_box_stays_within_the_scene(centre, shape, expected):
    assert Box(0, 0, *shape).around(*centre, 32) == expected
