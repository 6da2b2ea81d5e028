import hashlib

import numpy as np
import pytest
import rasterio
from PIL import Image

from terradiff.errors import ImageError
from tests.imagery.made import (
    NORTH,
    WEST,
    difference,
    north_up,
    reprojected,
    town,
    unaligned,
    whole,
    write_raster,
)

PHOTO = town(300, 360)


def cut_tiles(folder, image, pixel=1.0, side=60, overlap=0):
    folder.mkdir()
    for row in range(0, image.shape[0], side):
        for col in range(0, image.shape[1], side):
            write_raster(
                folder / f"{row}_{col}.TIF",
                image[row : row + side + overlap, col : col + side + overlap],
                transform=north_up(pixel, WEST + col * pixel, NORTH - row * pixel),
            )
    return folder


@pytest.mark.parametrize(("pixel", "overlap"), [(1, 0), (0.63, 0), (0.63, 9)])
def test_a_folder_of_tiles_reads_like_one_file(tmp_path, pixel, overlap):
    single = write_raster(tmp_path / "a.tif", PHOTO, transform=north_up(pixel))
    window = whole(unaligned(single, cut_tiles(tmp_path / "tiles", PHOTO, pixel, overlap=overlap)))
    assert window.observed.all()
    gaps = np.abs(window.before.astype(int) - window.after)
    assert gaps.mean() < 0.3
    assert gaps.max() <= (12 if overlap else 1)


@pytest.mark.parametrize("overlap", [0, 3])
def test_many_small_tiles_with_a_gap_and_nodata_read_like_one_file(tmp_path, overlap):
    image = PHOTO[:120, :120]
    folder = cut_tiles(tmp_path / "tiles", image, side=20, overlap=overlap)
    (folder / "0_0.TIF").unlink()
    write_raster(
        folder / "100_100.TIF",
        0 * image[:20, :20],
        transform=north_up(1, WEST + 100, NORTH - 100),
        nodata=0,
    )
    window = whole(unaligned(folder))
    assert (~window.observed).sum() == 20**2 + (20 - overlap) ** 2
    np.testing.assert_array_equal(window.after, image * window.observed[..., None])


def test_tiles_share_one_stretch(tmp_path):
    values = PHOTO.astype(np.uint16) * 9 + 8000
    values[:150] += 2000
    single = write_raster(tmp_path / "a.tif", values)
    window = whole(unaligned(single, cut_tiles(tmp_path / "tiles", values, side=150)))
    assert difference(window.before, window.after) < 3


def test_a_missing_tile_is_unobserved_and_clutter_is_passed_over(tmp_path):
    folder = cut_tiles(tmp_path / "tiles", PHOTO, side=120)
    (folder / "120_120.TIF").unlink()
    (folder / "south").mkdir()
    (folder / "240_0.TIF").rename(folder / "south" / "240_0.TIF")
    (folder / "readme.txt").write_text("delivered in May")
    (folder / "._0_0.TIF").write_bytes(b"left by a Mac")
    Image.fromarray(PHOTO[:9, :9]).save(folder / "logo.png")
    expected = np.ones((300, 360), bool)
    expected[120:240, 120:240] = False
    np.testing.assert_array_equal(whole(unaligned(folder)).observed, expected)


def test_tiles_may_lie_in_different_systems(tmp_path):
    folder = cut_tiles(tmp_path / "tiles", PHOTO, side=180, overlap=6)
    reprojected(folder / "0_180.TIF", folder / "0_180 next zone.tif", "EPSG:32615")
    (folder / "0_180.TIF").unlink()
    window = whole(unaligned(folder, write_raster(tmp_path / "b.tif", PHOTO)))
    assert window.observed.mean() > 0.995
    assert difference(window.before, window.after, window.observed) < 1


def test_folders_that_are_no_mosaic_are_refused(tmp_path):
    with pytest.raises(ImageError, match="holds no images"):
        unaligned(tmp_path)
    Image.fromarray(PHOTO).save(tmp_path / "a.png")
    with pytest.raises(ImageError, match=r"a\.png: has no georeference"):
        unaligned(tmp_path)


def test_a_truncated_tile_is_named_before_any_work_is_done(tmp_path):
    tile = cut_tiles(tmp_path / "tiles", PHOTO, side=180) / "180_180.TIF"
    tile.write_bytes(tile.read_bytes()[:-500])
    with pytest.raises(ImageError, match=r"180_180\.TIF: is damaged or cut short"):
        unaligned(tile.parent)


def test_a_files_checksum_and_date_are_recorded(tmp_path):
    path = write_raster(tmp_path / "a.tif", PHOTO)
    with rasterio.open(path, "r+") as dataset:
        dataset.update_tags(ACQUISITION_DATE="2020:05:17 10:43:43")
    source = unaligned(path).sources[0]
    assert (source.path, source.date) == (path, "2020-05-17")
    assert source.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


def test_a_photographs_date_comes_from_its_exif(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2019:03:02 09:00:00"
    Image.fromarray(PHOTO).save(tmp_path / "a.jpg", exif=exif)
    assert unaligned(tmp_path / "a.jpg", gsd=1).sources[0].date == "2019-03-02"


def test_the_checksum_follows_every_tile_and_every_value(tmp_path):
    folder = cut_tiles(tmp_path / "tiles", PHOTO, side=180)
    first = unaligned(folder).sources[0].sha256
    assert unaligned(folder.rename(tmp_path / "moved")).sources[0].sha256 == first
    write_raster(tmp_path / "moved" / "0_0.TIF", PHOTO[:180, 1:181])
    assert unaligned(tmp_path / "moved").sources[0].sha256 != first
    same, other = (unaligned(PHOTO, later, gsd=1).sources for later in (PHOTO.copy(), PHOTO ^ 1))
    assert same[0].sha256 == same[1].sha256 != other[1].sha256
