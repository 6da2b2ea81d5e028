"""Bands, radiometry and missing pixels, as they show in a scene."""

import numpy as np
import pytest
import rasterio

from terradiff.errors import ImageError, SettingsError
from tests.imagery.made import (
    difference,
    north_up,
    town,
    unaligned,
    warnings_of,
    whole,
    write_raster,
)

PHOTO = town(100, 140)
RGBA = ["red", "green", "blue", "alpha"]
LEFT = np.broadcast_to(np.arange(140) < 90, (100, 140))


def read(path, **options):
    return whole(unaligned(path, **options))


def test_8_bit_imagery_is_not_stretched(tmp_path):
    hazy = PHOTO // 4 + 120
    np.testing.assert_array_equal(read(write_raster(tmp_path / "a.tif", hazy)).after, hazy)


@pytest.mark.parametrize(
    ("factor", "dtype"),
    [
        (257, "uint16"),
        (256, "uint16"),
        (16, "uint16"),
        (4, "int16"),
        (100, "uint16"),
        (1, "uint16"),
        (10_000 / 255, "int16"),
        (1 / 255, "float32"),
        (1, "float64"),
    ],
)
def test_a_deep_copy_looks_like_the_8_bit_scene(tmp_path, factor, dtype):
    path = write_raster(tmp_path / "a.tif", (PHOTO * float(factor)).astype(dtype))
    assert np.abs(read(path).after.astype(int) - PHOTO).max() <= 1


@pytest.mark.parametrize("factor", [257, 16, 1 / 255])
def test_a_deep_copy_that_was_resampled_since_still_looks_like_it(factor):
    between_levels = PHOTO + np.random.default_rng(0).uniform(-0.4, 0.4, PHOTO.shape)
    assert difference(whole(unaligned(between_levels * factor, gsd=1)).after, PHOTO) < 1


@pytest.mark.parametrize(
    "raw",
    [PHOTO * 9.0 + (7000, 7400, 8100), (PHOTO / 255) ** 2.2 * 0.3, PHOTO * 100.0 - 9000],
    ids=["sensor counts", "reflectance", "signed"],
)
def test_raw_values_are_stretched_to_a_typical_exposure(tmp_path, raw):
    shown = read(write_raster(tmp_path / "a.tif", raw.astype(np.float32))).after
    assert np.percentile(shown, (1, 50, 99)) == pytest.approx((18, 90, 210), abs=10)
    assert np.corrcoef(shown.ravel(), PHOTO.ravel())[0, 1] > 0.98


def test_dark_8_bit_imagery_is_brightened_unless_the_user_says_otherwise(tmp_path):
    path = write_raster(tmp_path / "a.tif", PHOTO // 6)
    assert difference(read(path).after, PHOTO) < 4
    assert "--stretch" in warnings_of(unaligned(path))[0]
    window = read(path, stretch="0,255/0,85")
    np.testing.assert_array_equal(window.before, PHOTO // 6)
    np.testing.assert_array_equal(window.after, PHOTO // 6 * 3)


@pytest.mark.parametrize("option", [{"stretch": "9,1"}, {"stretch": "9"}, {"fill": "white"}])
def test_an_impossible_stretch_or_fill_is_refused(option):
    with pytest.raises(SettingsError, match=f"--{next(iter(option))}"):
        unaligned(PHOTO, **option)


def test_the_stretch_is_the_scenes_and_not_the_windows(tmp_path):
    values = town(64, 1024).astype(np.uint16) * 10 + 9000
    values[:, 512:] += 3000
    values[:8, :8] = values[:8, -8:] = 11_000
    scene = unaligned(write_raster(tmp_path / "a.tif", values))
    dark, bright = scene.read(0, 0, 64, 64).after, scene.read(0, 960, 64, 64).after
    assert bright.mean() > dark.mean() + 60
    np.testing.assert_array_equal(dark[0, 0], bright[0, -1])


def test_nodata_takes_no_part_in_the_stretch(tmp_path):
    values = np.where(LEFT[..., None], PHOTO / 255, -9999).astype(np.float32)
    window = read(write_raster(tmp_path / "a.tif", values, nodata=-9999))
    np.testing.assert_array_equal(window.after, PHOTO * LEFT[..., None])


def test_colour_tags_and_band_names_set_the_order(tmp_path):
    tagged = write_raster(tmp_path / "a.tif", PHOTO[..., ::-1], ["blue", "green", "red"])
    named = write_raster(tmp_path / "b.tif", PHOTO[..., [0, 2, 1, 0, 1]])
    with rasterio.open(named, "r+") as dataset:
        dataset.descriptions = ("Coastal", "Blue", "Green", "Red", "NIR")
    for path in (tagged, named):
        np.testing.assert_array_equal(read(path).after, PHOTO)


@pytest.mark.parametrize("bands", ["auto/3,2,1", "RGB / bgr", "1 2 3/3, 2, 1"])
def test_each_date_may_have_its_own_bands(bands):
    window = whole(unaligned(PHOTO, PHOTO[..., ::-1], gsd=1, bands=bands))
    np.testing.assert_array_equal(window.before, PHOTO)
    np.testing.assert_array_equal(window.after, PHOTO)


def test_one_band_is_grey_with_a_warning():
    scene = unaligned(PHOTO, gsd=1, bands="2")
    assert "grey" in warnings_of(scene)[0]
    np.testing.assert_array_equal(whole(scene).after, PHOTO[..., [1, 1, 1]])


@pytest.mark.parametrize("count", [4, 6])
def test_unnamed_bands_get_a_warning_that_names_the_order(tmp_path, count):
    values = np.dstack([PHOTO, PHOTO])[..., :count].astype(np.uint16)
    path = write_raster(tmp_path / "a.tif", values)
    (warning,) = warnings_of(unaligned(path))
    assert "Bands 1, 2 and 3" in warning
    assert "--bands" in warning
    assert warnings_of(unaligned(path, bands="3,2,1")) == []


@pytest.mark.parametrize("bands", ["1,2", "0,1,2", "red", "1,2,4", "1/2/3", "1,,"])
def test_impossible_bands_are_refused(bands):
    with pytest.raises(SettingsError, match="--bands"):
        unaligned(PHOTO, bands=bands)


def test_complex_values_are_refused(tmp_path):
    with pytest.raises(ImageError, match="complex64"):
        unaligned(write_raster(tmp_path / "a.tif", PHOTO.astype(np.complex64)))


def write_with_hole(path, kind):
    if kind == "alpha":
        return write_raster(path, np.dstack([PHOTO, LEFT * np.uint8(255)]), RGBA)
    if kind == "alpha beside names":
        with rasterio.open(write_with_hole(path, "alpha"), "r+") as dataset:
            dataset.descriptions = ("Red", "Green", "Blue", "")
        return path
    if kind == "rounded nodata":
        values = np.where(LEFT[..., None], PHOTO, np.finfo(np.float32).min)
        return write_raster(path, values.astype(np.float32), nodata=-3.4e38)
    if kind == "nan":
        return write_raster(path, np.where(LEFT[..., None], PHOTO, np.nan).astype(np.float32))
    if kind == "nodata":
        return write_raster(path, np.where(LEFT[..., None], PHOTO, np.uint8(255)), nodata=255)
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=kind == "internal mask"),
        rasterio.open(write_raster(path, PHOTO), "r+") as dataset,
    ):
        dataset.write_mask(LEFT)
    return path


@pytest.mark.parametrize(
    "kind",
    [
        "nodata",
        "rounded nodata",
        "alpha",
        "alpha beside names",
        "nan",
        "internal mask",
        "mask file",
    ],
)
def test_ground_that_one_date_lacks_is_unobserved_in_both(tmp_path, kind):
    holed = write_with_hole(tmp_path / "a.tif", kind)
    window = whole(unaligned(holed, write_raster(tmp_path / "b.tif", PHOTO), fill="none"))
    np.testing.assert_array_equal(window.observed, LEFT)
    np.testing.assert_array_equal(window.before, PHOTO * LEFT[..., None])
    np.testing.assert_array_equal(window.after, window.before)


@pytest.mark.parametrize("pixel", [0.7, 0.2])
def test_nodata_does_not_bleed_into_its_neighbours(tmp_path, pixel):
    flat = np.where(LEFT[..., None], 60, 255).astype(np.uint8).repeat(3, axis=2)
    window = read(write_raster(tmp_path / "a.tif", flat, nodata=255, transform=north_up(pixel)))
    assert window.observed.mean() == pytest.approx(LEFT.mean(), abs=0.03)
    assert set(window.after[window.observed].ravel()) == {60}


def test_one_band_at_the_nodata_value_is_still_ground(tmp_path):
    blueless = PHOTO * np.array([1, 1, 0], np.uint8)
    assert read(write_raster(tmp_path / "a.tif", blueless, nodata=0)).observed.all()


@pytest.mark.parametrize("pixel", [1, 0.2])
def test_infrared_tagged_as_alpha_is_not_transparency(tmp_path, pixel):
    infrared = town(100, 140, seed=1)[..., 0] * LEFT
    options = {"transform": north_up(pixel)}
    window = read(write_raster(tmp_path / "a.tif", np.dstack([PHOTO, infrared]), RGBA, **options))
    assert window.observed.all()
    without = read(write_raster(tmp_path / "b.tif", PHOTO, **options))
    assert difference(window.after, without.after) < 2
