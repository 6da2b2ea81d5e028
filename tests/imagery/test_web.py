"""Imagery on the web, from a server on this machine that counts bytes and fails on purpose."""

import json
import logging
import multiprocessing
import re
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

import terradiff
from terradiff.errors import ImageError
from terradiff.imagery.sources import urls
from terradiff.training.export.model import export_model
from tests.imagery.made import (
    NORTH,
    WEST,
    ground_box,
    north_up,
    town,
    unaligned,
    whole,
    write_raster,
    write_vectors,
)
from tests.survey.fakes import compare
from tests.tiny import random_network

pytestmark = pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning")

PHOTO = town(256, 256)
SECRET = "hunter2"
COG = {"driver": "COG", "compress": "deflate", "blocksize": 128, "level": 1}


def serve(folder, port, sent, good, bad):
    """After ``good`` answers with content, the next ``bad`` ones break off halfway."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name, _, query = self.path[1:].partition("?")
            if not (folder / name).exists() or (name.startswith("signed") and SECRET not in query):
                return self.send_error(403)
            content = (folder / name).read_bytes()
            wanted = re.match(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
            start, last = map(int, wanted.groups()) if wanted else (0, len(content))
            body = content[start : last + 1]
            self.send_response(206 if wanted else 200)
            self.send_header("Content-Length", len(body))
            self.send_header(
                "Content-Range", f"bytes {start}-{start + len(body) - 1}/{len(content)}"
            )
            self.end_headers()
            if self.command == "GET":
                good.value -= 1
                if good.value < 0 < bad.value:
                    bad.value -= 1
                    body = body[: len(body) // 2]
                sent.value += len(body)
                self.wfile.write(body)
            return None

        do_HEAD = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    port.put(server.server_port)
    server.serve_forever()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """In another process, as GDAL may hold the interpreter's lock while it waits."""
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("the server is started by forking")
    context, folder = multiprocessing.get_context("fork"), tmp_path_factory.mktemp("served")
    port, counters = context.SimpleQueue(), {n: context.Value("q") for n in ("sent", "good", "bad")}
    process = context.Process(target=serve, args=(folder, port), kwargs=counters, daemon=True)
    process.start()
    for name in ("a.tif", "signed.tif"):
        write_raster(folder / name, PHOTO, **COG)
    yield SimpleNamespace(folder=folder, url=f"http://127.0.0.1:{port.get()}", **counters)
    process.kill()


@pytest.fixture
def web(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(urls, "PAUSES", (0, 0))
    server.sent.value = server.good.value = server.bad.value = 0
    return server


def item(name, assets, date="2020-05-17"):
    return {
        **{"type": "Feature", "stac_version": "1.0.0", "id": name, "geometry": None, "links": []},
        "properties": {"datetime": f"{date}T10:00:00Z"},
        "assets": assets,
    }


def test_only_the_area_of_interest_is_fetched(web, tmp_path):
    image = np.tile(PHOTO, (6, 6, 1))
    path = write_raster(web.folder / "wide.tif", image, **COG)
    aoi = write_vectors(tmp_path / "aoi.gpkg", [ground_box(800, 800, 150, 150)])
    scene = unaligned(f"{web.url}/wide.tif", path, aoi=aoi)
    assert len(scene.sources[0].sha256) == 64
    np.testing.assert_array_equal(whole(scene).before, image[800:950, 800:950])
    assert web.sent.value < 0.15 * path.stat().st_size


@pytest.mark.parametrize("good", range(3))
def test_a_dropped_connection_is_retried_and_never_becomes_nodata(web, good):
    web.good.value, web.bad.value = good, 2
    window = whole(unaligned(f"{web.url}/a.tif", web.folder / "a.tif"))
    np.testing.assert_array_equal(window.before, PHOTO)
    assert web.bad.value < 2


def test_a_lasting_failure_stops_the_run_and_shows_no_secret(web, caplog):
    caplog.set_level(logging.DEBUG)
    url = f"{web.url}/signed.tif?sig={SECRET}"
    scene = unaligned(url, web.folder / "a.tif")
    web.good.value, web.bad.value = 1, 1000
    with pytest.raises(
        ImageError, match=r"signed\.tif: could not be fetched.*same command"
    ) as stop:
        whole(scene)
    assert SECRET not in "".join(traceback.format_exception(stop.value)) + caplog.text
    web.bad.value = 0
    np.testing.assert_array_equal(whole(scene).before, PHOTO)


def test_a_result_holds_no_secret_and_opens_with_a_new_signature(web, tmp_path):
    url = f"{web.url}/signed.tif?sig={SECRET}"
    result = compare(web.folder / "a.tif", url, out=tmp_path)
    assert result.summary["inputs"]["after"]["path"] == f"{web.url}/signed.tif"
    assert not any(SECRET.encode() in file.read_bytes() for file in tmp_path.iterdir())
    with pytest.raises(ImageError, match=r"403.*signature"):
        terradiff.open(tmp_path).save(tmp_path / "copy")
    assert terradiff.open(tmp_path, after=f"{url}&new=1").save(tmp_path / "copy")


def test_workers_fetch_a_signed_image_for_the_command(cli, web, tmp_path, small_windows):
    export_model(*random_network(), tmp_path / "model")
    flags = "--model", tmp_path / "model", "--no-align", "--out"
    before = write_raster(tmp_path / "before.tif", PHOTO[::-1])
    url = f"{web.url}/signed.tif?sig={SECRET}"
    run = cli("compare", before, url, *flags, tmp_path / "web", "--workers", 2)
    assert (run.status, SECRET in run.stdout + run.stderr) == (0, False)
    assert cli("compare", before, web.folder / "signed.tif", *flags, tmp_path / "disk").status == 0
    fetched, read = (terradiff.open(tmp_path / name) for name in ("web", "disk"))
    np.testing.assert_array_equal(fetched.confidence, read.confidence)


def test_a_run_that_lost_its_server_goes_on_with_a_new_signature(web, tmp_path, monkeypatch):
    monkeypatch.setattr("terradiff.imagery.scene._SAMPLED_BLOCKS", 1)
    before = np.tile(PHOTO, (1, 12, 1))
    pair = write_raster(tmp_path / "before.tif", before), f"{web.url}/signed-long.tif?sig={SECRET}"
    after = write_raster(web.folder / "signed-long.tif", before[::-1], **COG)

    def hang_up(task, done, total):
        if (task, done) == ("Finding changes", 1):
            web.good.value, web.bad.value = 0, 1000

    with pytest.raises(ImageError, match="could not be fetched"):
        compare(*pair, out=tmp_path / "out", progress=hang_up)
    web.bad.value = 0
    resumed = compare(pair[0], f"{pair[1]}&new=1", out=tmp_path / "out")
    assert resumed.observed_fraction == 1
    np.testing.assert_array_equal(resumed.mask, compare(pair[0], after).mask)


def test_an_item_gives_its_visual_asset_and_its_date(web):
    assets = {"data": {"href": "missing.tif"}, "rgb": {"href": "./a.tif", "roles": ["visual"]}}
    (web.folder / "item").write_text(json.dumps(item("x", assets)))
    scene = unaligned(f"{web.url}/item")
    assert scene.sources[0].date == "2020-05-17"
    np.testing.assert_array_equal(whole(scene).after, PHOTO)


def test_a_collection_is_a_mosaic_with_the_bands_that_it_names(web, tmp_path):
    east = north_up(1, WEST + 256, NORTH)
    write_raster(tmp_path / "east.tif", PHOTO[..., [2, 1, 0, 0]], transform=east)
    bands = [{"common_name": name} for name in ("blue", "green", "red", "nir")]
    features = [
        item("west", {"visual": {"href": f"{web.url}/a.tif"}}),
        item("east", {"image": {"href": "east.tif", "eo:bands": bands}, "qa": {"href": "qa.tif"}}),
    ]
    path = tmp_path / "items.json"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    np.testing.assert_array_equal(whole(unaligned(path)).after, np.hstack([PHOTO, PHOTO]))


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"type": "FeatureCollection", "features": []}, "holds no STAC item"),
        ({"type": "Feature", "properties": {}}, "holds no STAC item"),
        (item("x", {"b1": {"href": "1.tif"}, "b2": {"href": "2.tif"}}), "no visual.*b1, b2"),
        ({"features": [item("x", {})], "links": [{"rel": "next"}]}, "first page"),
    ],
)
def test_a_document_that_names_no_whole_picture_is_refused(tmp_path, document, cause):
    (tmp_path / "a.json").write_text(json.dumps(document))
    with pytest.raises(ImageError, match=cause):
        unaligned(tmp_path / "a.json")
