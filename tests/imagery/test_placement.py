import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from terradiff.errors import ImageError, SettingsError
from terradiff.imagery.resample import resize_image
from tests.imagery.made import difference, town, unaligned, warnings_of, whole, write_raster

PHOTO = town(120, 160)


@pytest.mark.parametrize(
    ("shape", "gsd", "expected"),
    [
        ((1, 1), 0.5, (1, 1)),
        ((100, 700), 0.5, (50, 350)),
        ((257, 255), 0.5, (128, 128)),
        ((257, 255), 1, (257, 255)),
        ((600, 700), 0.6, (360, 420)),
        ((40, 30), 2, (80, 60)),
    ],
)
def test_a_scene_holds_the_pixels_that_training_sees(shape, gsd, expected):
    image = town(*shape)
    scene = unaligned(image, gsd=gsd)
    assert scene.grid.shape == expected
    assert scene.native.shape == shape
    assert scene.grid.transform @ expected[::-1] == pytest.approx(shape[::-1])
    assert scene.grid.gsd == gsd
    window = whole(scene)
    assert window.observed.all()
    assert np.abs(window.after.astype(int) - resize_image(image, expected)).max() <= 1


@pytest.mark.parametrize("as_file", [False, True])
def test_very_fine_imagery_is_averaged(tmp_path, as_file):
    fine = PHOTO[:30, :40].repeat(10, 0).repeat(10, 1)[:-1, :-3]
    fine[::2, ::2] += 12
    source = write_raster(tmp_path / "a.tif", fine, crs=None, transform=None) if as_file else fine
    assert difference(whole(unaligned(source, gsd=0.1)).after, resize_image(fine, (30, 40))) < 1.5


def test_one_scene_at_two_sizes_is_accepted_with_a_warning():
    scene = unaligned(resize_image(PHOTO, (240, 321)), PHOTO, gsd=1)
    assert "321×240 and 160×120" in warnings_of(scene)[0]
    window = whole(scene)
    assert difference(window.before, window.after) < 2


def test_sizes_of_different_proportions_are_refused():
    with pytest.raises(ImageError, match=r"120×160 and 160×120.*cannot be one scene"):
        unaligned(PHOTO.transpose(1, 0, 2), PHOTO, gsd=1)


def test_coarse_imagery_is_warned_of_and_then_refused():
    assert "coarse" in warnings_of(unaligned(PHOTO, gsd=3))[0]
    with pytest.raises(ImageError, match="too coarse"):
        unaligned(PHOTO, gsd=10)
    with pytest.raises(ImageError, match=r"the earlier image.*too coarse"):
        unaligned(PHOTO[::10, ::10], PHOTO, gsd=1)


@pytest.mark.parametrize("gsd", [0, -1, float("nan"), float("inf")])
def test_an_impossible_gsd_is_refused(gsd):
    with pytest.raises(SettingsError, match="--gsd"):
        unaligned(PHOTO, gsd=gsd)


@pytest.mark.parametrize(
    "array",
    [
        PHOTO.transpose(2, 0, 1),
        PHOTO / 255,
        PHOTO.astype(np.int64),
        PHOTO.astype(np.float16),
        np.dstack([PHOTO, town(120, 160, seed=1)[..., 0]]),
        Image.fromarray(PHOTO),
    ],
    ids=["bands first", "fractions", "int64", "float16", "infrared", "Pillow"],
)
def test_arrays_as_people_hold_them(array):
    np.testing.assert_array_equal(whole(unaligned(array, gsd=1)).after, PHOTO)


def test_masked_and_nan_pixels_are_unobserved_in_both_dates():
    before, after = np.ma.array(PHOTO.copy()), PHOTO / 255
    before[:10], after[-5:] = np.ma.masked, np.nan
    window = whole(unaligned(before, after, gsd=1))
    assert np.flatnonzero(window.observed.any(axis=1)).tolist() == list(range(10, 115))
    np.testing.assert_array_equal(window.before, PHOTO * window.observed[..., None])
    np.testing.assert_array_equal(window.after, window.before)


@pytest.mark.parametrize(
    "array", [np.zeros(5), np.zeros((0, 4)), np.zeros((2, 3, 8, 8)), None, [[1, 2], [3]]]
)
def test_an_array_that_is_no_image_is_refused(array):
    with pytest.raises(ImageError, match=r"the earlier image.*not an image"):
        unaligned(array, PHOTO)


def test_comparing_an_ordinary_pair_loads_no_library_of_an_extra(tmp_path):
    Image.fromarray(PHOTO[:64, :64]).save(tmp_path / "a.png")
    script = (
        "import sys, terradiff;"
        "terradiff.compare('a.png', 'a.png', gsd=1, out='out');"
        "print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split())
    assert b"onnxruntime" in loaded
    assert not loaded & {b"torch", b"accelerate", b"onnx", b"distributed", b"starlette", b"uvicorn"}
