"""Fill that no tag marks is not observed, and ground that only looks like it is."""

import io
from itertools import product

import numpy as np
import pytest
from affine import Affine
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.imagery.made import difference, north_up, town, unaligned, whole, write_raster
from tests.survey.fakes import compare, picture

PHOTO = town(200, 300)
ROWS, COLS = np.indices(PHOTO.shape[:2])
COLLAR = ROWS + COLS < 150
HALL = (abs(ROWS - 97) < 55) & (abs(COLS - 150) < 55)

SHAPES = st.one_of(
    st.builds(lambda reach: reach > ROWS + COLS, st.integers(40, 280)),
    st.builds(lambda width: 300 - width <= COLS, st.integers(3, 150)),
    st.builds(lambda radius: np.hypot(ROWS - 100, COLS - 150) > radius, st.integers(60, 140)),
)
DEPTHS = st.sampled_from(
    [
        *((1, "uint8", value) for value in (0, 255, 1, 254, 128, (255, 0, 255))),
        *((8, "uint16", value) for value in (0, 65535, 4095)),
        (40, "int16", -32768),
        *((1 / 255, "float32", value) for value in (-9999, -1, 3.4e38)),
    ]
)


def filled(where, value, image=PHOTO):
    return np.where(where[..., None], value, image).astype(image.dtype)


def compressed(image, quality):
    encoded = io.BytesIO()
    Image.fromarray(image).save(encoded, "JPEG", quality=quality)
    return np.array(Image.open(encoded))


@settings(max_examples=40, phases=[Phase.generate])
@given(where=SHAPES, depth=DEPTHS)
def test_fill_of_any_value_shape_and_depth_makes_no_change(where, depth):
    factor, dtype, value = depth
    deep = (PHOTO * float(factor)).astype(dtype)
    window = whole(unaligned(filled(where, value, deep), deep, gsd=1))
    assert not window.observed[where].any()
    assert window.observed[~where].mean() > 0.9
    assert difference(window.before, window.after, window.observed) < 1


@pytest.mark.parametrize(
    ("factor", "dtype", "value", "is_fill"),
    [
        *((1, "uint8", value, True) for value in (0, 1, 128, (255, 0, 255))),
        *((1, "uint8", value, False) for value in (254, 255)),
        *((8, "uint16", value, value != 4095) for value in (0, 65535, 4095)),
        (1 / 255, "float32", -9999, True),
    ],
)
def test_a_flat_patch_inside_the_picture_is_fill_unless_it_could_be_a_roof(
    factor, dtype, value, is_fill
):
    deep = (PHOTO * float(factor)).astype(dtype)
    observed = whole(unaligned(filled(HALL, value, deep), deep, gsd=1)).observed
    assert set(observed[HALL].tolist()) == {not is_fill}
    assert observed[~HALL].mean() > 0.9


@pytest.mark.parametrize("overlap", [0, 10])
def test_cutting_a_picture_into_sheets_changes_nothing(tmp_path, overlap):
    image = filled(HALL | (ROWS + COLS < 110), 255)
    for row, col in product((0, 100), (0, 75, 150, 225)):
        sheet = image[row : row + 100 + overlap, col : col + 75 + overlap]
        place = north_up(1) @ Affine.translation(col, row)
        write_raster(tmp_path / f"{row}-{col}.tif", sheet, transform=place)
    np.testing.assert_array_equal(whole(unaligned(tmp_path)).observed, ROWS + COLS >= 110)


def test_a_white_margin_is_fill_however_far_from_the_edge():
    wide = np.add(*np.indices((1000, 1000))) > 500
    observed = whole(unaligned(filled(wide, 255, town(1000, 1000)), gsd=1)).observed
    np.testing.assert_array_equal(observed, ~wide)


@pytest.mark.parametrize(
    ("where", "value"),
    [*product([COLLAR], [0, 255, (255, 0, 255)]), *product([HALL], [0, (255, 0, 255)])],
)
def test_fill_is_found_after_lossy_compression(where, value):
    observed = whole(unaligned(compressed(filled(where, value), 70), PHOTO, gsd=1)).observed
    assert observed[where].mean() < 0.005
    assert observed[~where].mean() > 0.93


@pytest.mark.parametrize("pixel", [0.5, 0.2])
def test_no_fill_is_averaged_into_finer_imagery(tmp_path, pixel):
    fine = town(600, 600)
    collared = filled(np.add(*np.indices((600, 600))) < 400, 255, fine)
    paths = (
        write_raster(tmp_path / f"{name}.tif", image, transform=north_up(pixel))
        for name, image in (("a", collared), ("b", fine))
    )
    window = whole(unaligned(*paths))
    assert window.observed.mean() == pytest.approx(0.77, abs=0.02)
    assert np.abs(window.before.astype(int) - window.after).max() < 60


def test_a_single_impossible_value_is_fill():
    hole = (ROWS == 50) & (COLS == 50)
    observed = whole(unaligned(filled(hole, -9999, np.float32(PHOTO / 255)), gsd=1)).observed
    np.testing.assert_array_equal(observed, ~hole)


def test_padding_never_covers_another_sheet(tmp_path):
    write_raster(tmp_path / "east.tif", filled(COLS < 140, 255))
    write_raster(tmp_path / "west.tif", filled(COLS >= 140, 255))
    np.testing.assert_array_equal(whole(unaligned(tmp_path)).after, PHOTO)


def test_a_white_roof_a_black_pond_and_deep_shadow_stay_beside_a_collar():
    image = filled(COLLAR, 255)
    image[120:180, 100:170] = image[170:, 230:250] = 255
    image[np.hypot(ROWS - 60, COLS - 200) < 35] = 0
    image[110:125, 270:] = np.random.default_rng(0).integers(0, 5, (15, 30, 3))
    observed = whole(unaligned(image, gsd=1)).observed
    np.testing.assert_array_equal(observed, ~COLLAR)


def test_a_lake_that_compression_flattened_stays():
    shore = (np.hypot(ROWS - 100, COLS - 150)[..., None] - 50).clip(0) / 6
    lake = np.where(shore < 7, np.ceil(shore) + np.array([20, 30, 35]), PHOTO).astype(np.uint8)
    assert whole(unaligned(lake, gsd=1)).observed.all()


def test_a_drawings_flat_ground_stays():
    assert whole(unaligned(picture((200, 200), (0, 0, 90, 90)), gsd=1)).observed.all()


def test_the_user_may_name_the_fill_or_deny_it():
    spot = (ROWS == 180) & (COLS == 200)
    image = filled(spot, 7, filled(COLLAR, 255))
    assert whole(unaligned(image, gsd=1, fill="none")).observed.all()
    np.testing.assert_array_equal(whole(unaligned(image, gsd=1, fill=7)).observed, ~spot)


def test_fill_is_named_in_the_summary_with_its_flag():
    with pytest.warns(match="--fill none"):
        summary = compare(filled(COLLAR, 255), PHOTO).summary
    (guess,) = (guess for guess in summary["guesses"] if guess["topic"] == "fill")
    assert "(255, 255, 255)" in guess["message"]
    assert guess["message"] in summary["warnings"]
    assert summary["counts"] == {"built": 0, "removed": 0}
