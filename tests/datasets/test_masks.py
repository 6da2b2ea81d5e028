import numpy as np
import pytest
import rasterio
from PIL import Image
from scipy import ndimage

from terradiff.datasets.labels.masks import BUILDINGS, BUILDINGS_AND_ROADS
from terradiff.errors import DatasetError
from tests.datasets.builders import save

LABELS = np.zeros((20, 24), np.uint8)
LABELS[2:9, 3:14] = 1
WITH_ROAD = LABELS.copy()
WITH_ROAD[15:17] = 2


def painted(labels, *colours, dtype=np.uint8):
    return np.array(colours, dtype)[labels]


def paletted(indices, *colours):
    image = Image.fromarray(indices)
    image.putpalette([channel for colour in colours for channel in colour])
    return image


def write_geotiff(path, pixels, **profile):
    grid = {"height": 20, "width": 24, "transform": rasterio.Affine(1, 0, 5, 0, -1, 5)}
    with rasterio.open(path, "w", count=1, dtype=pixels.dtype, **grid, **profile) as raster:
        raster.write(pixels, 1)
    return path


BLACK, WHITE, GREY = (0, 0, 0), (255, 255, 255), (128, 128, 128)
RED, YELLOW, GREEN = (255, 0, 0), (255, 255, 0), (0, 200, 0)
BINARY = {
    "0/1": Image.fromarray(LABELS),
    "0/255": Image.fromarray(LABELS * 255),
    "1-bit": Image.fromarray(LABELS > 0),
    "16-bit": Image.fromarray(painted(LABELS, 0, 65535, dtype=np.uint16)),
    "RGB": Image.fromarray(painted(LABELS, BLACK, WHITE)),
    "RGB 0/1": Image.fromarray(painted(LABELS, BLACK, (1, 1, 1))),
    "red": Image.fromarray(painted(LABELS, BLACK, RED)),
    "opaque RGBA": Image.fromarray(painted(LABELS, (*BLACK, 255), (*WHITE, 255))),
    "on transparency": Image.fromarray(painted(LABELS, (*WHITE, 0), (*WHITE, 255))),
    "grey and alpha": Image.fromarray(painted(LABELS, (0, 255), (255, 255))),
    "palette": paletted(LABELS, BLACK, WHITE),
    "palette, white first": paletted(1 - LABELS, WHITE, BLACK),
    "palette for display": paletted(LABELS, BLACK, GREEN),
    "blank palette": paletted(LABELS, BLACK, BLACK),
}
TWO_CLASSES = {
    "grey": Image.fromarray(painted(WITH_ROAD, 0, 255, 128)),
    "label": Image.fromarray(painted(WITH_ROAD, BLACK, WHITE, GREY)),
    "label_rgb": Image.fromarray(painted(WITH_ROAD, BLACK, RED, YELLOW)),
    "palette": paletted(painted(WITH_ROAD, 0, 2, 1), BLACK, YELLOW, RED),
}


@pytest.mark.parametrize("legend", [BUILDINGS, BUILDINGS_AND_ROADS])
@pytest.mark.parametrize("suffix", ["png", "TIF"])
@pytest.mark.parametrize("encoding", BINARY)
def test_binary_encodings_load_alike(tmp_path, encoding, suffix, legend):
    BINARY[encoding].save(tmp_path / f"mask.{suffix}")
    labels = legend.read(tmp_path / f"mask.{suffix}")
    np.testing.assert_array_equal(labels, LABELS, strict=True)


@pytest.mark.parametrize("encoding", TWO_CLASSES)
def test_building_is_one_and_road_is_two(tmp_path, encoding):
    TWO_CLASSES[encoding].save(tmp_path / "mask.png")
    np.testing.assert_array_equal(BUILDINGS_AND_ROADS.read(tmp_path / "mask.png"), WITH_ROAD)


@pytest.mark.parametrize("blur", [0.5, 1.2])
def test_a_soft_edge_is_cut_at_mid_grey(tmp_path, blur):
    hard = np.zeros((40, 40), np.uint8)
    hard[10:30] = 1
    soft = ndimage.gaussian_filter(hard * 255.0, blur).round().astype(np.uint8)
    labels = BUILDINGS_AND_ROADS.read(save(tmp_path / "mask.png", soft))
    np.testing.assert_array_equal(labels, hard)

    soft[:8] = 77
    with pytest.raises(DatasetError, match="value 77"):
        BUILDINGS_AND_ROADS.read(save(tmp_path / "area.png", soft))


def test_jpeg_ringing_is_removed(tmp_path):
    labels = BUILDINGS_AND_ROADS.read(save(tmp_path / "mask.jpg", LABELS * 255))
    np.testing.assert_array_equal(labels, LABELS)


@pytest.mark.parametrize(
    ("dtype", "nodata"), [("uint8", 255), ("int16", -9999), ("float32", np.nan)]
)
def test_nodata_is_unchanged(tmp_path, dtype, nodata):
    path = write_geotiff(
        tmp_path / "mask.tif", painted(WITH_ROAD, 0, 1, nodata, dtype=dtype), nodata=nodata
    )
    np.testing.assert_array_equal(BUILDINGS.read(path), LABELS)


def test_a_mask_turns_with_its_exif_tag_as_its_images_do(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(LABELS)).save(tmp_path / "mask.png", exif=exif)
    np.testing.assert_array_equal(BUILDINGS.read(tmp_path / "mask.png"), LABELS)


@pytest.mark.parametrize(
    ("image", "named"),
    [
        (Image.fromarray(painted(WITH_ROAD, 0, 255, 77)), "value 77 on 48 px"),
        (Image.fromarray(painted(WITH_ROAD, BLACK, WHITE, GREEN)), "#00c800 (0, 200, 0) on 48 px"),
        (paletted(WITH_ROAD, BLACK, WHITE, GREEN), "#00c800 (0, 200, 0) on 48 px"),
        (Image.fromarray(WITH_ROAD), "value 2 on 48 px"),
        (Image.fromarray(painted(WITH_ROAD, 0, 1, 255)), "value 255 on 48 px"),
        (Image.fromarray(painted(LABELS, WHITE, RED)), "#ff0000 (255, 0, 0) on 77 px"),
    ],
)
def test_an_unknown_colour_is_named(tmp_path, image, named):
    image.save(tmp_path / "odd.png")
    with pytest.raises(DatasetError, match=r"odd\.png.*dataset\.toml") as refusal:
        BUILDINGS_AND_ROADS.read(tmp_path / "odd.png")
    assert f": {named}." in str(refusal.value)


@pytest.mark.parametrize("name", ["mask.png", "mask.tif"])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_truncated_mask_is_refused(tmp_path, name, kept):
    path = save(tmp_path / name, LABELS)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(DatasetError, match=f"{name}: cannot be read"):
        BUILDINGS.read(path)
