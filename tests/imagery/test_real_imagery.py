import numpy as np
import pytest
import rasterio

from terradiff.errors import ImageError
from terradiff.imagery.scene import open_scene
from terradiff.imagery.whole import read_image
from terradiff.options import Options
from tests.imagery.made import (
    NORTH,
    WEST,
    difference,
    north_up,
    reprojected,
    unaligned,
    whole,
    write_raster,
)

pytestmark = pytest.mark.real_data

OBSERVED = {"RGBA.uint16": 0.49, "all-nodata": 0, "alpha": 0.02, "cog_cmap": 0.56, "cogeo": 1}


def test_every_sample_raster_is_read_or_refused_for_its_scale(real_data):
    paths = sorted((real_data / "rasters").glob("*.tif"))
    assert {path.stem for path in paths} > OBSERVED.keys()
    for path in paths:
        if path.stem in OBSERVED:
            with open_scene(path, path, 1.0) as scene:
                preview = scene.preview(128)
            assert preview.observed.mean() == pytest.approx(OBSERVED[path.stem], abs=0.02)
            np.testing.assert_array_equal(preview.before, preview.after)
        else:
            with rasterio.open(path) as dataset:
                unplaced = dataset.crs is None
            with pytest.raises(ImageError, match="names no CRS" if unplaced else "too coarse"):
                unaligned(path)


def test_naip_infrared_is_not_transparency(real_data):
    path = real_data / "naip" / "riverside_2016_4.tif"
    with rasterio.open(path) as dataset:
        np.testing.assert_array_equal(read_image(path), dataset.read()[:3].transpose(1, 2, 0))
    assert whole(unaligned(path)).observed.all()


def test_real_pairs_keep_all_their_ground(real_data):
    """They hold white warehouses, bright building sites, ponds and deep shadow."""
    naip = sorted((real_data / "naip").glob("*_2016_*.tif"))
    levir = sorted((real_data / "levir" / "scenes" / "val" / "A").iterdir())
    pairs = [(path, path.with_name(path.name.replace("2016", "2020"))) for path in naip]
    pairs += [(path, path.parents[1] / "B" / path.name) for path in levir]
    assert len(pairs) > 100
    for before, after in pairs:
        assert whole(unaligned(before, after, gsd=1)).observed.all(), before


def test_a_shift_between_naip_years_is_recovered(real_data, tmp_path):
    befores = sorted((real_data / "naip").glob("claremont_2016_*.tif"))[:8]
    assert len(befores) == 8
    for before in befores:
        after = before.with_name(before.name.replace("2016", "2020"))
        with rasterio.open(before) as dataset:
            wrong = north_up(0.6, dataset.bounds.left + 12, dataset.bounds.top - 9)
            moved = write_raster(
                tmp_path / "a.tif", read_image(before), crs=dataset.crs, transform=wrong
            )
        report = open_scene(moved, after, 1.0).alignment
        assert (report["east_m"], report["north_m"]) == pytest.approx((12, -9), abs=2)


def test_unrelated_levir_scenes_are_never_matched(real_data):
    scenes = real_data / "levir" / "scenes" / "val"
    befores, afters = (sorted((scenes / date).glob("*.jpg")) for date in "AB")
    assert len(befores) >= 16
    for before, after in zip(befores[:8], afters[8:16], strict=True):
        assert open_scene(before, after, 1.0, Options(gsd=1)).alignment["offset_m"] is None


def test_a_later_date_in_16_bits_and_degrees_and_5_m_off_reads_like_the_original(
    real_data, tmp_path
):
    scenes = real_data / "levir" / "scenes" / "val"
    earlier, later = (read_image(min((scenes / date).glob("*.jpg"))) for date in "AB")
    deep = write_raster(
        tmp_path / "deep.tif", later * np.uint16(257), transform=north_up(1, WEST + 3, NORTH - 4)
    )
    before = write_raster(tmp_path / "a.tif", earlier)
    scene = open_scene(before, reprojected(deep, tmp_path / "b.tif", "EPSG:4326"), 1.0)
    assert (scene.alignment["east_m"], scene.alignment["north_m"]) == pytest.approx((-3, 4), abs=1)
    col, row = ~scene.grid.transform @ (WEST + 3, NORTH - 4)
    window = scene.read(round(row) + 10, round(col) + 10, 400, 400)
    assert difference(window.after, later[10:410, 10:410], window.observed) < 3
