import base64
import gzip
import io
import json
import sqlite3
import zipfile
from contextlib import closing

import pytest
import rasterio
from PIL import Image

from terradiff.review.web.app import MOST_JSON_BYTES
from terradiff.review.web.home import uploads, vetting
from tests.review.results import HALL, SHAPE
from tests.review.web.home.sending import encoded, upload
from tests.survey.fakes import ROOF, map_box, picture, write_geotiff, write_polygons


def parcels(path):
    return write_polygons(path, [map_box(0, 0, 50, 50)], apn=["007"])


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in files.items():
            archive.writestr(name, part)
    return content.getvalue()


def test_an_image_is_described_and_shown(client, tmp_path):
    path = write_geotiff(tmp_path / "a.tif", picture(SHAPE, HALL))
    with rasterio.open(path, "r+") as file:
        file.update_tags(TIFFTAG_DATETIME="2016:05:31 10:00:00", ACQUISITION_DATE="2016-05-31")
    sent = upload(client, "before", path.read_bytes()).json()
    assert (sent["georeferenced"], sent["date"]) == (True, "2016-05-31")
    uri = client.get(f"/api/uploads/{sent['id']}/preview").json()["picture"]
    shown = Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2])))
    assert shown.getpixel((30, 30)) == pytest.approx(ROOF, abs=5)
    assert not upload(client, "after", encoded(picture(SHAPE))).json()["georeferenced"]
    client.delete(f"/api/uploads/{sent['id']}")
    assert client.get(f"/api/uploads/{sent['id']}/preview").status_code == 410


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
def test_an_upload_is_bounded_whether_or_not_it_declares_its_length(request, monkeypatch, declared):
    monkeypatch.setattr(uploads, "MOST_UPLOAD_BYTES", 50)
    client, content = request.getfixturevalue("client"), encoded(picture(SHAPE))
    assert upload(client, "before", content if declared else iter([content])).status_code == 413


def test_an_upload_may_be_larger_than_any_other_request(client):
    assert upload(client, "before", encoded(picture((32, 32))) + bytes(MOST_JSON_BYTES)).is_success


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".shp"])
def test_parcels_are_taken_in_each_format_that_the_page_names(client, tmp_path, suffix):
    content = parcels(tmp_path / f"lots{suffix}").read_bytes()
    if suffix == ".shp":
        parts = {f"../a/{file.name.upper()}": file.read_bytes() for file in tmp_path.glob("lots.*")}
        content = zipped(parts | {"__MACOSX/a/._LOTS.SHP": b"", "readme.txt": b""})
    assert list(upload(client, "zones", content).json()["layers"].values()) == [["apn"]]


@pytest.mark.parametrize("disguise", ["none", "zip", "shp", "json", "sqlite"])
def test_a_vector_vrt_is_refused(client, tmp_path, disguise):
    private = parcels(tmp_path / "private.gpkg")
    vrt = f"""<OGRVRTDataSource><OGRVRTLayer name="private"><SrcDataSource>{private}</SrcDataSource>
    </OGRVRTLayer></OGRVRTDataSource>""".encode()
    content = {
        "none": vrt,
        "zip": zipped({"lots.vrt": vrt}),
        "shp": zipped({"lots.shp": vrt}),
        "json": b"{" + vrt,
        "sqlite": b"SQLite format 3\0" + vrt,
    }[disguise]
    assert upload(client, "zones", content, "lots").json()["error"].startswith("lots: is not a ")


def test_a_geopackage_with_a_table_that_reads_another_file_is_refused(client, tmp_path):
    path, private = (parcels(tmp_path / name) for name in ("lots.gpkg", "private.gpkg"))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA writable_schema = ON")
        table = f"CREATE VIRTUAL TABLE other USING VirtualOGR('{private}')"
        database.execute(
            "INSERT INTO sqlite_master VALUES ('table', 'other', 'other', 0, ?)", [table]
        )
    assert upload(client, "zones", path.read_bytes()).status_code == 400


@pytest.mark.parametrize("holder", ["file", "geometry"])
def test_geojson_whose_crs_is_a_link_is_refused(client, tmp_path, holder):
    document = json.loads(parcels(tmp_path / "lots.geojson").read_bytes())
    target = document if holder == "file" else document["features"][0]["geometry"]
    target["crs"] = {"type": "link", "properties": {"href": str(tmp_path / "crs.wkt")}}
    assert "refers to another file" in upload(client, "zones", json.dumps(document)).json()["error"]


def test_a_tables_columns_are_offered_from_below_its_title(client):
    table = b"Permits, by date\nParcel;Issued;Work\n7;2009-01-31;shed, small\n"
    assert upload(client, "permits", table).json()["columns"] == ["Parcel", "Issued", "Work"]


def test_a_table_is_read_in_the_encoding_that_is_named(client):
    def sent(encoding):
        return upload(client, "permits", "Działka;Rok\n".encode("cp1250"), encoding=encoding).json()

    assert [sent(each)["columns"][0] for each in ("cp1252", "cp1250")] == ["Dzia³ka", "Działka"]
    assert "polish is unknown" in sent("polish")["error"]


@pytest.mark.parametrize("role", ["zones", "permits"])
def test_a_layer_may_be_compressed_but_not_a_first_page(client, tmp_path, role):
    content = parcels(tmp_path / "lots.geojson").read_bytes()
    assert "id" in upload(client, role, gzip.compress(content)).json()
    page = json.dumps(json.loads(content) | {"exceededTransferLimit": True})
    assert "only the first page" in upload(client, role, page, "lots.json").json()["error"]


def test_a_shapefile_that_lacks_a_part_is_explained(client, tmp_path):
    content = zipped({"lots.shp": parcels(tmp_path / "lots.shp").read_bytes()})
    error = upload(client, "zones", content, "lots.zip").json()["error"]
    assert error.startswith("lots.zip: is not a vector file")


def test_a_zip_is_bounded_by_what_it_unpacks_to(client, monkeypatch):
    monkeypatch.setattr(vetting, "MOST_UNPACKED_BYTES", 1000)
    assert "holds over" in upload(client, "zones", zipped({"a.shp": bytes(2000)})).json()["error"]
