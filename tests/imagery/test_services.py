"""XYZ, WMTS and WMS services, from a server on this machine."""

import logging
import traceback

import numpy as np
import pytest
from scipy import ndimage

import terradiff
from terradiff import api
from terradiff.errors import ImageError, OutputError
from terradiff.imagery.scene import open_scene
from terradiff.options import Options
from tests.imagery import tile_server
from tests.imagery.made import (
    SECRET,
    difference,
    ground_box,
    town,
    whole,
    write_raster,
    write_vectors,
)
from tests.survey.fakes import FakeBackend, compare, picture

pytestmark = pytest.mark.parametrize("server", [tile_server.Handler], ids=[""], indirect=True)

XYZ = "town/{z}/{x}/{y}.png?"
WMS = "wms?service=WMS&layers=town&"
WMTS = "WMTSCapabilities.xml?layer=town&"


@pytest.fixture(scope="module")
def file(server):
    smooth = ndimage.gaussian_filter(town(200, 200), (1.5, 1.5, 0))
    write_raster(server.folder / "half.tif", smooth[:, :100])
    write_raster(server.folder / "town.tif", smooth)
    return server.folder / "town.tif"


def address(web, path):
    return f"{web.url}/{path}key={SECRET}"


def read(before, after, resolution=1.0, **options):
    with open_scene(before, after, resolution, Options(align=False, **options)) as scene:
        return whole(scene)


@pytest.mark.parametrize(
    "path",
    [
        XYZ,
        "town/{z}/{x}/{-y}.png?tms=1&",
        "town/{z}/{x}/{y}.png?palette=1&",
        WMS,
        f"{WMS}crs=EPSG:4326&",
        f"{WMS}version=1.1.1&srs=EPSG:32611&request=GetCapabilities&",
        WMTS,
        "wmts?SERVICE=WMTS&LAYER=town&STYLE=default&TILEMATRIXSET=web&",
    ],
)
def test_a_service_shows_the_same_ground_as_its_file(web, file, path):
    window = read(address(web, path), file)
    assert window.observed.mean() > 0.95
    assert difference(window.before, window.after, window.observed) < (6 if "pal" in path else 2)


def test_jpeg_tiles_are_observed(web, file, tmp_path):
    aoi = write_vectors(tmp_path / "aoi.gpkg", [ground_box(50, 50, 100, 100)])
    window = read(address(web, XYZ.replace("png", "jpeg")), file, aoi=aoi)
    assert window.observed.all()
    assert difference(window.before, window.after) < 3


@pytest.mark.parametrize("path", [XYZ, WMS, WMTS])
def test_ground_that_a_service_lacks_is_not_observed(web, file, path):
    window = read(address(web, path.replace("town", "half")), file)
    assert window.observed[5:-5, 5:95].all()
    assert not window.observed[:, 103:].any()


@pytest.mark.parametrize(
    ("resolution", "more", "gsd"), [(0.5, "", 0.515), (1, "", 1.03), (0.5, "deepest=17&", 1.03)]
)
def test_the_level_is_the_models_or_the_finest_there_is(web, file, resolution, more, gsd):
    with open_scene(file, address(web, XYZ + more), resolution) as scene:
        assert scene.grid.gsd == pytest.approx(gsd, rel=0.01)


@pytest.mark.parametrize(("path", "status"), [(XYZ, 503), (XYZ, 200), (WMS, 500), (WMTS, 429)])
def test_a_tile_that_fails_is_asked_for_again(web, file, path, status):
    expected = read(address(web, path), file)
    web.good.value, web.bad.value, web.status.value = web.sent.value - 1, 3, status
    found = read(address(web, path), file)
    assert web.bad.value <= 0
    assert all(map(np.array_equal, found, expected))


@pytest.mark.parametrize("path", [XYZ, WMS, WMTS])
@pytest.mark.parametrize(("status", "words"), [(503, "503"), (403, "403"), (200, "be fetched")])
def test_one_that_keeps_failing_stops_the_run_and_shows_no_secret(
    web, file, path, status, words, caplog
):
    caplog.set_level(logging.DEBUG)
    web.bad.value, web.status.value = 1000, status
    with pytest.raises(ImageError, match=words) as raised:
        read(address(web, path), file)
    assert SECRET not in "".join(traceback.format_exception(raised.value)) + caplog.text


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        (XYZ, XYZ, "the limit is 20,000.*--aoi"),
        (WMS, WMTS, "the limit is 20,000.*--aoi"),
        ("wms?service=WMS&", None, "Add LAYERS=NAME"),
        ("WMTSCapabilities.xml?", None, "one of .*half, town"),
        (f"{WMS}crs=EPSG:1&", None, "no known CRS"),
    ],
)
def test_what_cannot_be_read_is_refused_before_any_tile(web, file, before, after, words):
    with pytest.raises(ImageError, match=words):
        read(address(web, before), address(web, after) if after else file)
    assert web.sent.value == 0


def test_a_service_with_no_tiles_there_is_refused(web, file):
    with pytest.raises(ImageError, match="has no imagery in this area"):
        read(address(web, f"{XYZ}deepest=10&"), file)


def test_two_services_are_compared_within_an_extent(web, cli, tmp_path, monkeypatch):
    write_raster(web.folder / "old.tif", picture((200, 200)))
    write_raster(web.folder / "new.tif", picture((200, 200), (90, 90, 20, 30)))
    monkeypatch.setattr(api, "load_model", lambda *_: FakeBackend().model())
    monkeypatch.chdir(tmp_path)
    aoi = write_vectors(tmp_path / "aoi.gpkg", [ground_box(50, 50, 100, 100)])
    before, after = (
        address(web, XYZ.replace("town", "old")),
        address(web, WMS.replace("town", "new")),
    )
    done = cli("compare", before, after, "--aoi", aoi, "--out", "result")
    assert done.status == 0, done.stderr
    (change,) = (result := terradiff.open("result")).changes
    assert change.area_m2 == pytest.approx(600, rel=0.1)
    assert result.provenance.inputs["after"].path == f"{web.url}/wms?SERVICE=WMS&LAYERS=new"
    again = cli("export", "result", "--out", "again.html", "--before", before, "--after", after)
    assert again.status == 0, again.stderr
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert SECRET not in done.stdout + done.stderr + written.decode("latin-1")
    assert {path.name for path in tmp_path.iterdir()} == {"aoi.gpkg", "result", "again.html"}


def test_a_service_whose_pictures_changed_is_not_mixed_with_what_it_showed(web, tmp_path):
    """The few pixels of its checksum stay the same."""
    before = write_raster(tmp_path / "before.tif", picture((200, 200)))
    after, out = address(web, WMS.replace("town", "live")), tmp_path / "out"

    def stop(task, *_):
        if task == "Joining objects":
            raise KeyboardInterrupt

    write_raster(web.folder / "live.tif", picture((200, 200), (50, 50, 20, 20)))
    with pytest.raises(KeyboardInterrupt):
        compare(before, after, gsd=None, out=out, progress=stop)
    write_raster(web.folder / "live.tif", picture((200, 200), (50, 50, 20, 20), (120, 50, 20, 20)))
    assert len(compare(before, after, gsd=None, out=out).changes) == 2
    compare(before, after, backend := FakeBackend(), gsd=None, out=out)
    assert backend.seen == []

    write_raster(web.folder / "live.tif", picture((200, 200)))
    with pytest.raises(OutputError, match="differs in the imagery"):
        compare(before, after, gsd=None, out=out)
    assert not compare(before, after, gsd=None, out=out, overwrite=True).changes
