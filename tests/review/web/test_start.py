import io
import time

import pytest
import rasterio
from PIL import Image
from starlette.testclient import TestClient

from terradiff.api import Comparer
from terradiff.review.web import start
from terradiff.review.web.app import start_app
from tests.review.results import HALL, SHAPE
from tests.survey.fakes import FakeModel, picture, write_geotiff


@pytest.fixture
def client(tmp_path):
    (tmp_path / "work").mkdir()
    app = start_app(Comparer(FakeModel()), tmp_path / "work")
    with TestClient(app, "http://127.0.0.1") as opened:
        yield opened


def encoded(pixels, kind="PNG"):
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, kind)
    return content.getvalue()


def upload(client, side, content, name="photo.png"):
    return client.put(f"/api/start/{side}", params={"name": name}, content=content)


def outcome(client):
    progress = client.post("/api/start", json={"gsd": 1}).json()
    while progress["state"] == "running":
        time.sleep(0.02)
        progress = client.get("/api/start").json()
    return progress


@pytest.mark.filterwarnings("ignore:The offset between the dates")
def test_two_uploads_become_a_result_that_keeps_its_images(client, tmp_path):
    upload(client, "before", encoded(picture(SHAPE), "JPEG"), "../../escape.vrt")
    upload(client, "after", encoded(picture(SHAPE, HALL)))
    assert outcome(client)["state"] == "done"
    assert [change["area"] for change in client.get("/api/result").json()["changes"]] == [400]
    (folder,) = (tmp_path / "work").iterdir()
    assert {"before.jpg", "after.png", "summary.json"} <= {path.name for path in folder.iterdir()}
    assert upload(client, "after", b"").status_code == 409


def test_a_failure_names_the_users_files_and_leaves_nothing(client, tmp_path):
    upload(client, "before", encoded(picture((50, 200))), "wide.png")
    assert client.post("/api/start", json={}).status_code == 409
    upload(client, "after", encoded(picture((200, 50))), "tall.png")
    assert outcome(client)["error"].startswith("wide.png and tall.png: their sizes")
    assert list((tmp_path / "work").iterdir()) == []


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "WEBP", "JPEG2000"])
def test_each_format_that_the_page_names_is_taken(client, kind):
    assert upload(client, "before", encoded(picture((32, 32)), kind)).status_code == 200


@pytest.mark.parametrize("disguise", [b"", b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"II*\x00"])
def test_a_vrt_is_refused_whatever_it_is_called_or_starts_with(client, tmp_path, disguise):
    private = write_geotiff(tmp_path / "private.tif", picture((32, 32)))
    vrt = f"""<VRTDataset rasterXSize="32" rasterYSize="32"><VRTRasterBand dataType="Byte" band="1">
    <SimpleSource><SourceFilename>{private}</SourceFilename></SimpleSource>
    </VRTRasterBand></VRTDataset>"""
    response = upload(client, "before", disguise + vrt.encode())
    assert response.status_code == 400
    assert response.json()["error"].startswith("photo.png: is ")


def test_a_tiff_that_names_another_file_as_its_overviews_is_refused(client, tmp_path):
    private, path = (
        write_geotiff(tmp_path / name, picture((32, 32))) for name in ("a.tif", "b.tif")
    )
    with rasterio.open(path, "r+") as file:
        file.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(private))
    assert "refers to another file" in upload(client, "before", path.read_bytes()).json()["error"]


@pytest.mark.parametrize("declared", [True, False])
def test_an_upload_is_bounded_whether_or_not_it_declares_its_length(client, monkeypatch, declared):
    monkeypatch.setattr(start, "MOST_UPLOAD_BYTES", 50)
    content = encoded(picture(SHAPE))
    assert upload(client, "before", content if declared else iter([content])).status_code == 413
