"""Imagery on the web, from a server on this machine that counts bytes and fails on purpose."""

import logging
import os
import traceback

import numpy as np
import pytest
import rasterio

import terradiff
from terradiff.errors import ImageError, OutputError
from terradiff.training.export.model import export_model
from tests.imagery.made import (
    COG,
    SECRET,
    ground_box,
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


@pytest.fixture(scope="module", autouse=True)
def images(server):
    for name in ("a.tif", "signed.tif"):
        write_raster(server.folder / name, PHOTO, **COG)


def test_only_the_area_of_interest_is_fetched(web, tmp_path):
    image = np.tile(PHOTO, (6, 6, 1))
    path = write_raster(web.folder / "wide.tif", image, **COG)
    aoi = write_vectors(tmp_path / "aoi.gpkg", [ground_box(800, 800, 150, 150)])
    scene = unaligned(f"{web.url}/wide.tif", path, aoi=aoi)
    assert len(scene.sources[0].sha256) == 64
    np.testing.assert_array_equal(whole(scene).before, image[800:950, 800:950])
    assert web.sent.value < 0.15 * path.stat().st_size


@pytest.mark.parametrize("status", [0, 429, 503])
@pytest.mark.parametrize("good", range(6))
def test_one_failed_request_changes_neither_pixels_nor_mask(web, good, status):
    """The mask's directory lies at the end of the file. Status 0 is a dropped connection."""
    path = write_raster(web.folder / "masked.tif", PHOTO, tiled=True, blockxsize=64, blockysize=64)
    with rasterio.open(path, "r+") as dataset:
        dataset.write_mask(np.indices((256, 256))[1] < 100)
    web.good.value, web.bad.value, web.status.value = good, 1, status
    scene = unaligned(f"{web.url}/masked.tif", web.folder / "a.tif")
    window = whole(scene)
    assert (web.bad.value, window.observed.sum()) == (0, 256 * 100)
    np.testing.assert_array_equal(window.before[:, :100], PHOTO[:, :100])


def test_a_server_that_refuses_head_is_read(web):
    np.testing.assert_array_equal(whole(unaligned(f"{web.url}/no-head/a.tif")).after, PHOTO)


def test_a_public_bucket_is_read_unsigned(web, monkeypatch):
    """With keys given, GDAL looks for no others. The bucket is the server on this machine."""
    settings = {"S3_ENDPOINT": web.url.removeprefix("http://"), "HTTPS": "NO"}
    settings |= {"VIRTUAL_HOSTING": "FALSE", "ACCESS_KEY_ID": "old", "SECRET_ACCESS_KEY": "old"}
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    np.testing.assert_array_equal(whole(unaligned("s3://public-bucket/a.tif")).after, PHOTO)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("no-ranges/a.tif", "does not send parts of files. Download it"),
        ("gone.tif", "answers HTTP 403"),
        ("text.tif", "is not a GeoTIFF"),
    ],
)
def test_what_is_wrong_with_a_server_is_named(web, name, cause):
    (web.folder / "text.tif").write_text("Sorry")
    with pytest.raises(ImageError, match=cause):
        unaligned(f"{web.url}/{name}")


@pytest.mark.parametrize("trait", ["tagged", "dated"])
def test_an_image_that_is_replaced_is_never_mixed_with_its_successor(web, tmp_path, trait):
    """Its length, and the few pixels of its checksum, stay the same."""
    pair = web.folder / "a.tif", f"{web.url}/{trait}/replaced.tif"

    def publish(version):
        image = PHOTO.copy()
        image[-20:] = version
        os.utime(write_raster(web.folder / "replaced.tif", image), (version, version))

    publish(1)
    compare(*pair, out=tmp_path / "out")
    publish(2)
    with pytest.raises(OutputError, match="differs in the later image"):
        compare(*pair, out=tmp_path / "out")
    with pytest.raises(ImageError, match="changed while it was being read"):
        compare(*pair, progress=lambda task, *_: task == "Joining objects" and publish(3))


def test_a_lasting_failure_stops_the_run_and_shows_no_secret(web, caplog):
    caplog.set_level(logging.DEBUG)
    url = f"{web.url}/signed.tif?sig={SECRET}"
    scene = unaligned(url, web.folder / "a.tif")
    web.good.value, web.bad.value, web.status.value = 1, 1000, 503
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
    saved = terradiff.open(tmp_path, after=f"{url}&new=1").save(tmp_path / "copy")
    assert [file.name for file in saved.files] == [file.name for file in result.files]
    assert not any(SECRET.encode() in file.read_bytes() for file in saved.files)


def test_workers_fetch_a_signed_image_for_the_command(cli, web, tmp_path, small_windows):
    export_model(*random_network(), tmp_path / "model")
    flags = "--model", tmp_path / "model", "--no-align", "--out"
    before = write_raster(tmp_path / "before.tif", PHOTO[99::-1, :100])  # Four windows.
    url = f"{web.url}/signed.tif?sig={SECRET}"
    run = cli("compare", before, url, *flags, tmp_path / "web", "--workers", 2)
    assert (run.status, SECRET in run.stdout + run.stderr) == (0, False)
    assert cli("compare", before, web.folder / "signed.tif", *flags, tmp_path / "disk").status == 0
    fetched, read = (terradiff.open(tmp_path / name) for name in ("web", "disk"))
    np.testing.assert_array_equal(fetched.confidence, read.confidence)


def test_a_run_that_lost_its_server_goes_on_with_a_new_signature(web, tmp_path, monkeypatch):
    monkeypatch.setattr("terradiff.imagery.doubts._SAMPLED_BLOCKS", 1)
    before = np.tile(PHOTO, (1, 12, 1))
    later = before.copy()
    for col in (100, 2900):
        later[100:120, col : col + 20] ^= 128
    pair = write_raster(tmp_path / "before.tif", before), f"{web.url}/signed-long.tif?sig={SECRET}"
    write_raster(web.folder / "signed-long.tif", later, **COG)

    def hang_up(task, done, total):
        if (task, done) == ("Finding changes", 1):
            web.good.value, web.bad.value = 0, 1000

    with pytest.raises(ImageError, match="could not be fetched"):
        compare(*pair, out=tmp_path / "out", progress=hang_up)
    web.bad.value = 0
    resumed = compare(pair[0], f"{pair[1]}&new=1", out=tmp_path / "out")
    assert (resumed.observed_fraction, resumed.mask.sum()) == (1, 800)
    np.testing.assert_array_equal(resumed.mask, (later != before).any(axis=2))
