import os
import subprocess
import sys

import numpy as np
import pyproj
import pytest
import rasterio.shutil
from affine import Affine
from PIL import Image
from rasterio.crs import CRS

import terradiff
from terradiff.errors import ImageError
from terradiff.formats.images import reopen_scene
from terradiff.imagery.resample import resize_image
from tests.imagery.made import (
    NORTH,
    UTM,
    WEST,
    difference,
    north_up,
    reprojected,
    town,
    unaligned,
    warnings_of,
    whole,
    write_raster,
)
from tests.survey.fakes import compare, picture

PHOTO = town(200, 300)
NO_EPSG = "+proj=aea +lat_0=25 +lon_0=-99 +lat_1=28 +lat_2=35 +ellps=GRS80"
OTHER_SYSTEMS = {
    "degrees": "EPSG:4326",
    "feet": "EPSG:2277",
    "web mercator": "EPSG:3857",
    "next zone": "EPSG:32615",
    "no code": NO_EPSG,
    "skewed": "ESRI:54008",
}


@pytest.fixture
def photo(tmp_path):
    return write_raster(tmp_path / "photo.tif", PHOTO)


def test_imagery_already_on_the_grid_is_untouched(tmp_path):
    transform = north_up(west=WEST + 0.3, north=NORTH + 0.7)
    scene = unaligned(write_raster(tmp_path / "a.tif", PHOTO, transform=transform))
    assert (scene.grid.transform, scene.grid.crs, scene.grid.gsd) == (
        transform,
        CRS.from_string(UTM),
        1,
    )
    assert warnings_of(scene) == []
    np.testing.assert_array_equal(whole(scene).after, PHOTO)


@pytest.mark.parametrize("crs", OTHER_SYSTEMS.values(), ids=OTHER_SYSTEMS)
def test_a_square_lands_on_its_coordinates_with_its_true_area(tmp_path, crs):
    image = np.full((200, 300, 3), 50, np.uint8)
    image[60:120, 100:160] = 250
    before = write_raster(tmp_path / "a.tif", image)
    scene = unaligned(before, reprojected(before, tmp_path / "b.tif", crs))
    grid, window = scene.grid, whole(scene)
    assert grid.crs == CRS.from_user_input(UTM if crs == "EPSG:4326" else crs)
    assert grid.transform.b == grid.transform.d == 0 < -grid.transform.e
    to_utm = pyproj.Transformer.from_crs(grid.crs.to_wkt(), UTM, always_xy=True)
    for date in (window.before, window.after):
        rows, cols = np.nonzero(date[..., 0] > 150)
        assert len(rows) == pytest.approx(3600, rel=0.02)
        centre = to_utm.transform(*(grid.transform @ (cols.mean() + 0.5, rows.mean() + 0.5)))
        assert centre == pytest.approx((WEST + 130, NORTH - 90), abs=0.5)
    assert window.observed.sum() == pytest.approx(200 * 300, rel=0.02)


def test_rotated_and_south_up_rasters_come_out_north_up(tmp_path, photo):
    south_up = Affine(1, 0, WEST, 0, 1, NORTH - 200)
    turned = Affine(0, 1, WEST, -1, 0, NORTH)
    for stored, transform in ((PHOTO[::-1], south_up), (PHOTO.transpose(1, 0, 2), turned)):
        after = write_raster(tmp_path / "b.tif", stored, transform=transform)
        np.testing.assert_array_equal(whole(unaligned(photo, after)).after, PHOTO)


@pytest.mark.parametrize("degrees", [0, 20])
@pytest.mark.parametrize("pixel", [0.3, 0.11])
def test_shrinking_does_not_alias(tmp_path, pixel, degrees):
    stripes = np.full((400, 400, 3), 20, np.uint8)
    stripes[:, ::2] = 220
    transform = north_up(pixel) @ Affine.rotation(degrees)
    window = whole(unaligned(write_raster(tmp_path / "a.tif", stripes, transform=transform)))
    middle = window.after[12:-12, 12:-12][window.observed[12:-12, 12:-12]]
    assert np.percentile(np.abs(middle.astype(int) - 120), 95) <= 3


def test_half_overlap_at_two_resolutions(tmp_path, photo):
    finer = resize_image(PHOTO[:, 150:], (400, 300))
    wider = np.concatenate([finer, finer], axis=1)
    after = write_raster(tmp_path / "b.tif", wider, transform=north_up(0.5, WEST + 150))
    scene = unaligned(photo, after)
    assert (scene.grid.shape, scene.grid.transform) == ((200, 150), north_up(west=WEST + 150))
    assert scene.overlap.area_km2 == pytest.approx(0.03)
    assert (scene.overlap.before_fraction, scene.overlap.after_fraction) == (0.5, 0.5)
    window = whole(scene)
    assert difference(window.before, window.after) < 2


@pytest.mark.parametrize(
    "elsewhere",
    [
        {"transform": north_up(west=WEST + 300)},
        {"crs": "EPSG:32744"},
        {"crs": "EPSG:4326", "transform": north_up(1e-5, 10, 50)},
    ],
    ids=["touching", "another zone", "another continent"],
)
def test_no_overlap_is_refused(tmp_path, photo, elsewhere):
    with pytest.raises(ImageError, match=r"photo\.tif and .*b\.tif: they do not overlap"):
        unaligned(photo, write_raster(tmp_path / "b.tif", PHOTO, **elsewhere))


def test_a_georeference_on_one_side_only_is_refused(photo):
    with pytest.raises(ImageError, match=r"the later image: has no georeference, while .*photo"):
        unaligned(photo, PHOTO)


def test_metres_labelled_as_degrees_are_refused(tmp_path):
    with pytest.raises(ImageError, match="outside its coordinate system"):
        unaligned(write_raster(tmp_path / "a.tif", PHOTO, crs="EPSG:4326"))


def test_gsd_gives_way_to_the_georeference(photo):
    scene = unaligned(photo, gsd=0.5)
    assert scene.grid.shape == (200, 300)
    assert "--gsd is ignored" in warnings_of(scene)[0]


@pytest.mark.parametrize(
    ("driver", "name", "options"),
    [
        ("COG", "b.tif", {}),
        ("JP2OpenJPEG", "b.jp2", {"quality": 100, "reversible": True}),
        ("VRT", "b.vrt", {}),
        ("PNG", "b.png", {}),
    ],
)
def test_delivery_formats(tmp_path, photo, driver, name, options):
    rasterio.shutil.copy(photo, tmp_path / name, driver=driver, **options)
    np.testing.assert_array_equal(whole(unaligned(photo, tmp_path / name)).after, PHOTO)


def test_a_vrt_whose_source_is_gone_is_refused(tmp_path, photo):
    rasterio.shutil.copy(photo, tmp_path / "b.vrt", driver="VRT")
    photo.unlink()
    with pytest.raises(ImageError, match=r"b\.vrt.*photo\.tif"):
        whole(unaligned(tmp_path / "b.vrt"))


@pytest.fixture
def with_world_file(tmp_path):
    Image.fromarray(PHOTO).save(tmp_path / "b.png")
    (tmp_path / "b.pgw").write_text(f"1\r\n0\r\n0\r\n-1\r\n{WEST + 0.5}\r\n{NORTH - 0.5}\r\n")
    return tmp_path / "b.png"


def test_a_world_file_takes_its_crs_from_a_prj(with_world_file):
    with_world_file.with_suffix(".prj").write_text(pyproj.CRS(UTM).to_wkt("WKT1_ESRI"))
    scene = unaligned(with_world_file)
    assert (scene.grid.crs.to_string(), scene.grid.transform) == (UTM, north_up())
    assert warnings_of(scene) == []


def test_a_world_file_without_a_crs_borrows_the_other_dates(photo, with_world_file):
    scene = unaligned(photo, with_world_file)
    assert scene.grid.crs.to_string() == UTM
    assert "names no CRS" in warnings_of(scene)[0]
    np.testing.assert_array_equal(whole(scene).after, PHOTO)


@pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning")
@pytest.mark.parametrize("units", [1, 3.2808])
def test_world_files_without_a_crs_need_the_pixel_size(tmp_path, units):
    pair, built = [tmp_path / "a.png", tmp_path / "b.png"], picture((64, 64))
    built[20:30, 20:32] = 255
    for path, image in zip(pair, (picture((64, 64)), built), strict=True):
        Image.fromarray(image).save(path)
        path.with_suffix(".pgw").write_text(f"{units}\n0\n0\n-{units}\n3100000\n10070000\n")
    with pytest.raises(ImageError, match=r"metres or feet.*\.prj.*--gsd"):
        unaligned(*pair)
    compare(*pair, gsd=1, out=tmp_path / "out")
    result = terradiff.open(tmp_path / "out")
    (change,) = result.changes
    assert (change.area_m2, change.geometry.area) == pytest.approx((120, 120 * units**2))
    np.testing.assert_array_equal(whole(reopen_scene(result)).after, built)


@pytest.mark.parametrize("sheets", [1, 32])
def test_shadows_that_are_clipped_to_the_nodata_value_are_observed(tmp_path, sheets):
    image = town(64, 512)
    image[20:23, 20:28] = image[60, 250:254] = image[40:52, 100:112] = image[:2, 300:302] = 0
    for index, part in enumerate(np.hsplit(image, sheets)):
        place = north_up(1, WEST + index * part.shape[1])
        write_raster(tmp_path / f"{index}.tif", part, transform=place, nodata=0)
    assert (~whole(unaligned(tmp_path, fill="none")).observed).sum() == 12 * 12 + 2 * 2


def test_linear_16_bit_values_in_degrees_keep_all_their_ground(tmp_path):
    """Resampling undershoots beside bright roofs, and clips the shadows there to nodata."""
    shaded = town(128, 128) / 255
    shaded[:12] *= 0.2
    shaded[8::16, 8::16], shaded[9::16, 8::16], shaded[10::16, 8::16] = 1, 0.03, 0.03
    deep = write_raster(tmp_path / "a.tif", (shaded**2.2 * 4095).astype("uint16"))
    delivered = reprojected(deep, tmp_path / "b.tif", "EPSG:4326")
    with rasterio.open(delivered) as dataset:
        assert not dataset.dataset_mask()[20:-20, 20:-20].all()
    observed = whole(unaligned(delivered)).observed
    assert observed[20:-20, 20:-20].all()
    assert observed.sum() == whole(unaligned(delivered, fill="none")).observed.sum()


def test_a_county_opens_and_a_country_is_refused(tmp_path):
    def empty_square(side):
        path = tmp_path / f"{side}.vrt"
        path.write_text(
            f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}"><SRS>{UTM}</SRS>'
            f"<GeoTransform>300000, 1, 0, {NORTH}, 0, -1</GeoTransform>"
            '<VRTRasterBand dataType="Byte" band="1"/></VRTDataset>'
        )
        return path

    assert unaligned(empty_square(100_000)).overlap.area_km2 == 10_000
    with pytest.raises(ImageError, match="160,000 km², and the limit is 100,000 km²"):
        unaligned(empty_square(400_000))


@pytest.mark.parametrize("split", [False, True], ids=["one file", "a sheet on each side"])
def test_a_scene_across_180_degrees_reads_like_one_beside_it(tmp_path, split):
    image, step = town(120, 200), 2**-17

    def write(name, part, west):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_raster(tmp_path / name, part, crs="EPSG:4326", transform=north_up(step, west, -16.8))

    write("a.tif", image, -180 - 90 * step)
    write("b/1.tif", image[:, :90] if split else image, 180 - 90 * step)
    if split:
        write("b/2.tif", image[:, 90:], -180)
    window = whole(unaligned(tmp_path / "a.tif", tmp_path / "b"))
    assert window.observed.mean() > 0.95
    assert difference(window.before, window.after, window.observed) < 0.5
    assert window.observed.shape == pytest.approx((104, 164), abs=3)


def test_degrees_that_are_tagged_as_metres_are_refused(tmp_path):
    with pytest.raises(ImageError, match="degrees may be tagged as metres"):
        unaligned(write_raster(tmp_path / "a.tif", town(20, 20), transform=north_up(9e-6, -97, 30)))


def test_another_programs_data_folders_are_not_used(tmp_path):
    path = write_raster(tmp_path / "a.tif", town(20, 20))
    (tmp_path / "proj.db").write_bytes(b"")
    program = (
        "import sys, rasterio; from terradiff.imagery.scene import open_scene;"
        "print(open_scene(sys.argv[1], sys.argv[1], 1).grid.crs.to_string())"
    )
    foreign = dict.fromkeys(("PROJ_LIB", "PROJ_DATA", "GDAL_DATA"), str(tmp_path))
    command = [sys.executable, "-c", program, path]
    run = subprocess.run(command, env=os.environ | foreign, capture_output=True, text=True)
    assert (run.stdout.strip(), run.stderr) == (UTM, "")
