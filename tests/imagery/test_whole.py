import struct

import numpy as np
import pytest
from PIL import Image, ImageOps

from terradiff.errors import ImageError
from terradiff.imagery.whole import read_image
from tests.imagery.made import difference, town, unaligned, whole, write_raster

PHOTO = town(60, 80)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1"])
def test_every_mode_reads_as_a_viewer_shows_it(tmp_path, mode, suffix):
    image = Image.fromarray(PHOTO).convert(mode)
    image.save(tmp_path / f"a.{suffix}")
    np.testing.assert_array_equal(read_image(tmp_path / f"a.{suffix}"), image.convert("RGB"))


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.jpg", "RGB"), ("a.jpg", "CMYK"), ("a.tif", "CMYK"), ("a.bmp", "RGB"), ("a.webp", "RGB")],
)
def test_other_formats_and_print_colours(tmp_path, name, mode):
    options = {"a.jpg": {"quality": 98, "subsampling": 0}, "a.webp": {"lossless": True}}
    Image.fromarray(PHOTO).convert(mode).save(tmp_path / name, **options.get(name, {}))
    assert difference(read_image(tmp_path / name), PHOTO) < 2


@pytest.mark.parametrize("factor", [257, 16])
@pytest.mark.parametrize("image", [PHOTO, PHOTO[..., :1]], ids=["colour", "grey"])
def test_16_bit_png_keeps_its_low_byte(tmp_path, image, factor):
    deep = image.astype(np.uint16) * factor
    path = write_raster(tmp_path / "a.png", deep, driver="PNG", crs=None, transform=None)
    assert difference(read_image(path), image) < 1


@pytest.mark.parametrize("suffix", ["jpg", "tif", "png", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, orientation, suffix):
    path, exif = tmp_path / f"a.{suffix}", Image.Exif()
    exif[0x0112] = orientation
    options = {"quality": 98, "subsampling": 0} if suffix == "jpg" else {"lossless": True}
    Image.fromarray(PHOTO).save(path, exif=exif, **options)
    stored = Image.fromarray(PHOTO)
    stored.getexif()[0x0112] = orientation
    upright = np.array(ImageOps.exif_transpose(stored))
    assert difference(read_image(path), upright) < 2
    for image in (path, Image.open(path)):
        assert difference(whole(unaligned(image, gsd=1)).after, upright) < 2


def test_a_tiff_that_pillow_cannot_open_is_turned_too(tmp_path):
    """GDAL cannot write the tag, so that of the planar layout makes way for it."""
    values = np.dstack([PHOTO, PHOTO]).astype(np.uint16) * 257
    path = write_raster(tmp_path / "a.tif", values, crs=None, transform=None)
    planar, turned = (struct.pack("<HHIH", tag, 3, 1, value) for tag, value in ((284, 1), (274, 6)))
    path.write_bytes(path.read_bytes().replace(planar, turned, 1))
    np.testing.assert_array_equal(read_image(path), np.rot90(PHOTO, -1))


@pytest.mark.parametrize("mode", ["RGBA", "P"])
def test_transparent_pixels_are_black(tmp_path, mode):
    rgba = np.dstack([PHOTO, np.full(PHOTO.shape[:2], 255, np.uint8)])
    rgba[:10] = (200, 200, 200, 0)
    image = Image.fromarray(rgba)
    (image.quantize() if mode == "P" else image).save(tmp_path / "a.png")
    read = read_image(tmp_path / "a.png")
    assert not read[:10].any()
    assert read[10:].all()


def test_the_content_decides_the_format_and_any_name_will_do(tmp_path):
    path = tmp_path / "relevé 2020 [a]!"
    Image.fromarray(PHOTO).save(path, "TIFF")
    np.testing.assert_array_equal(read_image(path), PHOTO)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp"])
@pytest.mark.parametrize("kept", [0.01, 0.6])
def test_a_truncated_file_is_refused(tmp_path, suffix, kept):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(town(200, 200)).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(ImageError, match=f"a.{suffix}: is (damaged or cut short|not an image)"):
        read_image(path)


@pytest.mark.parametrize(
    "content", [b"", b"not a picture\n", b"x,y,z\n1,1,5\n2,1,6\n1,2,7\n2,2,8\n"]
)
def test_a_file_that_is_no_image_is_refused(tmp_path, content):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(ImageError, match=r"a\.png: is not an image"):
        read_image(tmp_path / "a.png")


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(ImageError, match=r"a\.png: there is no such file"):
        read_image(tmp_path / "a.png")
