"""Imagery within zips, GeoPackages and KMZ overlays."""

import io
import zipfile
from contextlib import suppress

import numpy as np
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import terradiff
from terradiff.errors import ImageError, TerradiffError
from terradiff.formats.images import reopen_scene
from tests.imagery.made import (
    NORTH,
    UTM,
    WEST,
    difference,
    ground_box,
    north_up,
    town,
    unaligned,
    warnings_of,
    whole,
    write_raster,
    write_vectors,
)
from tests.survey.fakes import compare

PHOTO, EAST = town(64, 64), town(64, 64, seed=1)
BOTH = np.hstack([PHOTO, EAST])


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def png(image):
    Image.fromarray(image).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def write_delivery(parent):
    (folder := parent / "delivery").mkdir()
    write_raster(folder / "west.tif", PHOTO)
    east = write_raster(parent / "east.tif", EAST, transform=north_up(1, WEST + 64))
    write_zip(folder / "east.zip", {"in/east.tif": east.read_bytes(), "__MACOSX/east.tif": b""})
    return folder


def test_a_zipped_sheet_is_read_with_the_rest_or_alone(tmp_path):
    folder = write_delivery(tmp_path)
    scene = unaligned(folder)
    assert warnings_of(scene) == []
    np.testing.assert_array_equal(whole(scene).after, BOTH)
    for name in ("east.zip", "east.zip/in", "east.zip/in/east.tif", "east.zip/*st.tif"):
        np.testing.assert_array_equal(whole(unaligned(folder / name)).after, EAST)


def test_a_zipped_sheet_has_its_world_file_and_crs(tmp_path):
    members = {
        "a.png": png(PHOTO),
        "a.pgw": f"1\n0\n0\n-1\n{WEST + 0.5}\n{NORTH - 0.5}\n",
        "a.prj": pyproj.CRS(UTM).to_wkt("WKT1_ESRI"),
    }
    grid = unaligned(write_zip(tmp_path / "a.zip", members)).grid
    assert (grid.crs.to_string(), grid.transform) == (UTM, north_up())


def test_a_zip_that_was_unpacked_in_place_counts_once(tmp_path):
    folder = write_delivery(tmp_path)
    (tmp_path / "east.tif").rename(folder / "east.tif")
    assert [sheet.member for sheet in unaligned(folder).sources[0].sheets] == ["", ""]


def test_what_may_hold_sheets_and_is_not_read_is_named(tmp_path):
    write_raster(tmp_path / "a.tif", PHOTO)
    write_raster(tmp_path / "b.gpkg", EAST, driver="GPKG")
    write_vectors(tmp_path / "index.gpkg", [ground_box(0, 0, 9, 9)])
    (tmp_path / "c.7z").touch()
    assert "did not read b.gpkg, c.7z." in warnings_of(unaligned(tmp_path))[0]
    (tmp_path / "d.zip").write_bytes(b"PK")
    with pytest.raises(ImageError, match=r"d\.zip: cannot be unzipped"):
        unaligned(tmp_path)


@pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning")
@pytest.mark.parametrize("was_skipped", [False, True])
def test_a_result_reopens_whether_or_not_its_release_read_zips(tmp_path, monkeypatch, was_skipped):
    folder = write_delivery(tmp_path)
    with monkeypatch.context() as as_released:
        if was_skipped:
            as_released.setattr("terradiff.imagery.sources.folders._unzipped", set)
        compare(write_raster(tmp_path / "before.tif", BOTH), folder, out=tmp_path / "out")
    scene = reopen_scene(terradiff.open(tmp_path / "out"))
    np.testing.assert_array_equal(whole(scene).after, PHOTO if was_skipped else BOTH)


@pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning")
def test_a_geopackage_names_its_rasters_and_each_can_be_chosen(tmp_path):
    path = tmp_path / "flights.gpkg"
    for table, image in (("y2016", PHOTO), ("y2022", EAST)):
        write_raster(path, image, driver="GPKG", raster_table=table, append_subdataset="YES")
    with pytest.raises(ImageError, match=r"several rasters \(y2016, y2022\).*flights\.gpkg/y2022"):
        unaligned(path)
    with pytest.raises(ImageError, match="has no raster y2020"):
        unaligned(path / "y2020")
    result = compare(path / "y2016", path / "y2022", out=tmp_path / "out")
    assert len({each.sha256 for each in result.provenance.inputs.values()}) == 2
    window = whole(reopen_scene(terradiff.open(tmp_path / "out")))
    np.testing.assert_array_equal(np.hstack(window[:2]), BOTH)


def write_kmz(path, image, rotation, count=1):
    """At 60° N, where a degree of longitude is half as long as one of latitude."""
    across, down = image.shape[1] / 111_600, image.shape[0] / 222_820
    box = f"<north>{60 + down}</north><south>{60 - down}</south><east>{9 + across}</east>"
    box += f"<west>{9 - across}</west><rotation>{rotation}</rotation>"
    overlay = f"<GroundOverlay><Icon><href>a.png</href></Icon><LatLonBox>{box}</LatLonBox>"
    kml = f"<kml><Document>{f'{overlay}</GroundOverlay>' * count}</Document></kml>"
    return write_zip(path, {"doc.kml": kml, "a.png": png(image)})


def test_an_overlay_is_turned_anticlockwise_by_its_rotation(tmp_path):
    upright = write_kmz(tmp_path / "a.kmz", BOTH, 0)
    window = whole(unaligned(upright, write_kmz(tmp_path / "b.kmz", np.rot90(BOTH, -1), 90)))
    assert window.observed.shape == pytest.approx((64, 128), abs=2)
    assert difference(window.before, window.after, window.observed) < 2
    with pytest.raises(ImageError, match="is not a single image overlay"):
        unaligned(write_kmz(tmp_path / "c.kmz", BOTH, 0, count=2))


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    exif = Image.Exif()
    exif[0x0112] = 6
    photographs = [folder / f"a.{suffix}" for suffix in ("jpg", "png", "tif", "webp")]
    for path in photographs:
        Image.fromarray(PHOTO[:8, :8]).save(path, exif=exif)
    sheet = write_raster(folder / "sheet.tif", PHOTO[:8, :8]).read_bytes()
    archive = write_zip(folder / "a.zip", {"a.tif": sheet})
    return [*photographs, archive, write_kmz(folder / "a.kmz", PHOTO[:8, :8], 30)]


@given(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_file_is_opened_or_refused(samples, changes):
    for sample in samples:
        content = bytearray(sample.read_bytes())
        for at, byte in changes:
            content[at * 37 % len(content)] = byte
        (damaged := sample.with_stem(str(hash(tuple(changes))))).write_bytes(content)
        with suppress(TerradiffError):
            assert min(unaligned(damaged, gsd=1).grid.shape) > 0


@pytest.mark.parametrize("rotation", ["nan", "inf", "1e999", "left", " "])
def test_a_rotation_that_is_no_angle_is_refused(tmp_path, rotation):
    with pytest.raises(ImageError, match="is not a single image overlay"):
        unaligned(write_kmz(tmp_path / "a.kmz", PHOTO, rotation))
