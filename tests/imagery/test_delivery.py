"""Which files of a folder are read, and in what order."""

import hashlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import terradiff
from terradiff.errors import ImageError
from terradiff.formats.images import reopen_scene
from tests.imagery.made import (
    NORTH,
    WEST,
    north_up,
    town,
    unaligned,
    warnings_of,
    whole,
    write_raster,
)
from tests.survey.fakes import compare

PHOTO, OTHER = town(96, 96), town(96, 96, seed=1)
BY_PRODUCTS = {
    "0-clouds.tif": (np.ones((96, 96), np.uint8), 1),
    "0-pan.tif": (town(192, 192)[..., 0].astype(np.uint16), 0.5),
    "0_AnalyticMS.tif": (np.dstack([OTHER, OTHER[..., 0]]).astype(np.uint16), 1),
    "0_udm2.tif": (np.zeros((96, 96, 8), np.uint8), 1),
    "0.tif": (np.full((96, 96), 200, np.float32), 1),
    "0/hillshade.tif": (OTHER, 1),
    "0_CIR.tif": (OTHER, 1),
    "0_2m.tif": (OTHER[::2, ::2], 2),
    "0_wide.tif": (OTHER, 20),
}


@pytest.mark.parametrize("names", [*([name] for name in BY_PRODUCTS), list(BY_PRODUCTS)])
def test_the_picture_is_used_and_the_rest_is_named(tmp_path, names):
    (tmp_path / "0").mkdir()
    write_raster(tmp_path / "ortho.tif", PHOTO)
    for name in names:
        image, pixel = BY_PRODUCTS[name]
        write_raster(tmp_path / name, image, transform=north_up(pixel))
    scene = unaligned(tmp_path)
    (warning,) = warnings_of(scene)
    assert "used ortho.tif, and passed over 0" in warning
    np.testing.assert_array_equal(whole(scene).after, PHOTO)


def test_a_tile_is_kept_whatever_its_name_if_nothing_better_shows_its_ground(tmp_path):
    write_raster(tmp_path / "east.tif", OTHER, transform=north_up(1, WEST + 96, NORTH))
    write_raster(tmp_path / "st_cloud.tif", PHOTO)
    Image.fromarray(PHOTO).save(tmp_path / "thumbnail.tif")
    scene = unaligned(tmp_path)
    assert warnings_of(scene) == []
    np.testing.assert_array_equal(whole(scene).after, np.hstack([PHOTO, OTHER]))


def test_two_pictures_of_one_ground_are_refused_and_a_pattern_chooses(tmp_path):
    for name, image in (("dry", PHOTO), ("wet", OTHER)):
        for col in (0, 48):
            place = north_up(1, WEST + col, NORTH)
            write_raster(tmp_path / f"{col}!{name}.tif", image[:, col : col + 48], transform=place)
    with pytest.raises(ImageError, match=r"0!dry\.tif and 0!wet\.tif are different.*pattern"):
        unaligned(tmp_path)
    np.testing.assert_array_equal(whole(unaligned(tmp_path / "*wet.tif")).after, OTHER)
    with pytest.raises(ImageError, match="no such file"):
        unaligned(tmp_path / "*2024.tif")


def test_a_folders_checksum_is_that_of_all_its_georeferenced_files(tmp_path):
    files = [write_raster(tmp_path / "a.tif", PHOTO), write_raster(tmp_path / "dem.tif", PHOTO)]
    sums = "".join(hashlib.sha256(file.read_bytes()).hexdigest() for file in files)
    assert unaligned(tmp_path).sources[0].sha256 == hashlib.sha256(sums.encode()).hexdigest()


NAMES = ["B.tif", "a/z.tif", "a-1.tif", "a.tif", "é.tif"]


@pytest.fixture(scope="module")
def overlapping(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overlapping")
    (folder / "a").mkdir()
    for index, name in enumerate(NAMES):
        write_raster(folder / name, town(32, 64, index), transform=north_up(1, WEST + 32 * index))
    return folder


@settings(max_examples=10)
@given(listing=st.permutations(NAMES))
def test_the_order_in_which_a_system_lists_files_changes_nothing(overlapping, listing):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "rglob", lambda folder, _: [folder / name for name in listing])
        scene = unaligned(overlapping)
    firsts = [town(32, 64, 0), *(town(32, 64, index)[:, 32:] for index in range(1, 5))]
    np.testing.assert_array_equal(whole(scene).after, np.hstack(firsts))


def test_a_result_that_0_2_0_made_from_two_dates_in_a_folder_opens_its_images(
    tmp_path, monkeypatch
):
    folder = tmp_path / "delivery"
    folder.mkdir()
    first = write_raster(folder / "a.tif", PHOTO)
    write_raster(folder / "b.tif", OTHER // 2)
    with pytest.raises(ImageError, match="same ground"):
        unaligned(folder)
    with monkeypatch.context() as as_released:
        as_released.setattr("terradiff.imagery.sources.delivery._rivals", lambda *_: None)
        compare(write_raster(tmp_path / "before.tif", OTHER), folder, out=tmp_path / "out")

    with reopen_scene(terradiff.open(tmp_path / "out")) as scene:
        np.testing.assert_array_equal(whole(scene).after, whole(unaligned(first)).after)
