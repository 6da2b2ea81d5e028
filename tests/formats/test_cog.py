"""The COGs whose blocks are compressed apart, as GDAL reads them."""

import struct
from itertools import pairwise, product

import numpy as np
import pytest
import rasterio
from affine import Affine

from terradiff.formats import cog
from terradiff.geo.box import Box
from terradiff.geo.grid import Grid
from terradiff.result.band import NOT_OBSERVED, PROBABILITIES, PackedBand, pack
from tests.survey.fakes import NORTH, UTM, WEST

SHAPES = [(1, 1), (512, 512), (513, 40), (1, 2049), (1301, 1537)]


def written(path, percents, piece=351):
    whole = Box(0, 0, *percents.shape)
    boxes = {box: pack(percents[box.slices]) for box in whole.split(piece)}
    grid = Grid(
        *percents.shape, Affine(1, 0, WEST, 0, -1, NORTH), rasterio.CRS.from_string(UTM), 1, 1
    )
    cog.write_cog(path, PackedBand(percents.shape, boxes), grid, PROBABILITIES, id, map)
    return path


def speckled(shape):
    return np.random.default_rng(0).choice(np.uint8([0, 7, 100, NOT_OBSERVED]), shape)


def levels_of(path):
    with rasterio.open(path) as dataset:
        yield dataset
        count = len(dataset.overviews(1))
    for level in range(count):
        with rasterio.open(path, overview_level=level) as dataset:
            yield dataset


@pytest.fixture(autouse=True)
def small_sheets(monkeypatch):
    monkeypatch.setattr(cog, "SHEET", 2 * cog.BLOCK)


@pytest.mark.parametrize("is_big", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_level_has_every_second_pixel_of_the_one_before(tmp_path, monkeypatch, shape, is_big):
    if is_big:
        monkeypatch.setattr(cog, "MOST_CLASSIC_BYTES", -1)
    percents = speckled(shape)
    path, sides = written(tmp_path / "a.tif", percents), []
    assert path.read_bytes()[:3] == (b"II+" if is_big else b"II*")
    for level, dataset in enumerate(levels_of(path)):
        expected = PROBABILITIES[percents[:: 2**level, :: 2**level]]
        np.testing.assert_array_equal(dataset.read(1), expected)
        assert dataset.bounds == pytest.approx((WEST, NORTH - shape[0], WEST + shape[1], NORTH))
        sides.append(max(dataset.shape))
    assert [side <= cog.BLOCK for side in sides] == [False] * (len(sides) - 1) + [True]


def test_the_blocks_lie_as_the_header_promises(tmp_path):
    percents = speckled((1301, 1537))
    percents[512:1024, :512] = NOT_OBSERVED
    content, spans = written(path := tmp_path / "a.tif", percents).read_bytes(), []
    for promise in ("ORDER=ROW_MAJOR", "LEADER=SIZE_AS_UINT4", "TRAILER=LAST_4_BYTES_REPEATED"):
        assert f"BLOCK_{promise}".encode() in content[:200]
    with rasterio.open(path) as dataset:
        for level, row, col in product((1, 0, None), range(3), range(4)):
            tags = (f"BLOCK_{name}_{col}_{row}" for name in ("OFFSET", "SIZE"))
            offset, size = (dataset.get_tag_item(tag, "TIFF", 1, level) for tag in tags)
            spans += [(int(offset), int(offset) + int(size))] if offset else []
    assert len(spans) == 1 + 4 + 11
    for start, stop in spans:
        assert struct.unpack("<I", content[start - 4 : start]) == (stop - start,)
        assert content[stop : stop + 4] == content[stop - 4 : stop]
    assert [start - stop for (_, stop), (start, _) in pairwise(spans)] == [8] * 15
    assert spans[-1][1] + 4 == len(content)


def test_a_band_with_nothing_observed_is_only_a_header(tmp_path):
    path = written(tmp_path / "a.tif", np.full((600, 600), NOT_OBSERVED, np.uint8))
    assert [np.isnan(each.read(1)).all() for each in levels_of(path)] == [True, True]
    assert path.stat().st_size < 1000
