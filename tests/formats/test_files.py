"""What a result's files hold, read back by other libraries."""

import csv
import json
from xml.etree import ElementTree

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from PIL import Image
from pyproj import Transformer

from terradiff import SettingsError
from terradiff.render.palette import DIRECTION_COLOURS, rgb
from terradiff.storage.files import sha256_of
from terradiff.survey import windows
from tests.survey.fakes import (
    NORTH,
    UTM,
    WEST,
    compare,
    map_box,
    picture,
    read_layer,
    write_pair,
    write_polygons,
)

SHAPE = (150, 200)
BUILT, REMOVED = (70, 70, 20, 30), (10, 150, 10, 10)
FORMULA = '=HYPERLINK("x"), é'


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "WINDOW_SIDE", 96)
        compare(
            *write_pair(folder, picture(SHAPE, REMOVED), picture(SHAPE, BUILT, (5, 5, 2, 2))),
            ignore=write_polygons(folder / "clouds.gpkg", [map_box(120, 0, 30, 200)]),
            zones=write_polygons(folder / "z.gpkg", [map_box(0, 0, 150, 120)], name=[FORMULA]),
            dates=("2016", "2020-06-01"),
            out=folder / "résultat 1",
            geojson=True,
            csv=True,
        )
    return folder / "résultat 1"


def test_the_mask_is_a_cog_with_a_colour_table(out):
    expected = np.zeros(SHAPE)
    expected[70:90, 70:100] = expected[10:20, 150:160] = 1
    expected[120:] = 255
    with rasterio.open(out / "mask.tif") as mask:
        assert np.array_equal(mask.read(1), expected)
        assert mask.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert (mask.crs, mask.nodata, mask.transform[:6]) == (UTM, 255, (1, 0, WEST, 0, -1, NORTH))
        assert mask.colormap(1)[1] == (240, 228, 66, 255)
        assert mask.tags(1)["VALUE_1"] == "building"


def test_the_confidence_is_a_probability(out):
    with rasterio.open(out / "confidence.tif") as file:
        confidence = file.read(1)
    np.testing.assert_allclose(confidence[[80, 50, 130], 80], [0.9, 0.1, np.nan])


def test_the_geopackage_holds_the_layers(out):
    removed, built = read_layer(out / "changes.gpkg", "changes")
    assert built.pop("geometry").equals(map_box(*BUILT))
    assert built.pop("id") != removed["id"]
    assert built == {
        "class": "building",
        "direction": "built",
        "kind": None,
        "area_m2": 600,
        "confidence": 0.9,
        "site": 1,
        "zone": FORMULA,
    }
    assert (removed["direction"], removed["zone"]) == ("removed", None)
    # The building lies across a seam, so the tile that was described lacks a strip of it.
    assert read_layer(out / "changes.gpkg", "sites")[0]["caption"] == "520 pixels change"
    assert read_layer(out / "changes.gpkg", "zones")[0]["built_m2"] == 600
    assert pyogrio.read_info(out / "changes.gpkg", layer="changes")["crs"] == UTM


def test_each_layer_has_a_default_style(out):
    meta, _, _, columns = pyogrio.raw.read(out / "changes.gpkg", layer="layer_styles")
    styles = dict(zip(meta["fields"], columns, strict=True))
    assert styles["f_table_name"].tolist() == ["changes", "sites", "zones"]
    assert styles["useAsDefault"].all()
    rules = ElementTree.fromstring(styles["styleQML"][0]).iter("rule")
    assert [rule.get("filter") for rule in rules] == [
        "direction = 'built'",
        "direction = 'removed'",
    ]


def test_geojson_follows_rfc_7946(out):
    document = json.loads((out / "changes.geojson").read_text())
    polygon = shapely.geometry.shape(document["features"][1]["geometry"])
    x, y = Transformer.from_crs("EPSG:4326", UTM, always_xy=True).transform(*polygon.centroid.xy)
    assert "crs" not in document
    assert polygon.exterior.is_ccw
    assert (x[0], y[0]) == pytest.approx((WEST + 85, NORTH - 80), abs=0.02)


def test_csv_keeps_text_as_text(out):
    with (out / "changes.csv").open(encoding="utf-8-sig") as file:
        _, built = csv.DictReader(file)
    assert (built["zone"], built["area_m2"]) == (f"'{FORMULA}", "600.0")
    assert float(built["longitude"]) == pytest.approx(-116.9991, abs=1e-4)


def test_the_summary_holds_what_is_needed_to_repeat_the_run(out, small_windows):
    summary = json.loads((out / "summary.json").read_text())
    source = out.parent / "after.tif"
    assert summary["inputs"]["after"] == {
        "path": str(source),
        "sha256": sha256_of(source),
        "date": "2020-06-01",
    }
    assert (summary["format_version"], summary["observed_fraction"]) == (1, 0.8)
    assert summary["model"]["terms"] == "for tests only"

    inputs, settings = summary["inputs"].values(), summary["settings"]
    options = {name: settings[name] for name in ("bands", "align", "steps", "seed", "min_area")}
    options |= {name: settings[name]["path"] for name in ("ignore", "zones")}
    dates = tuple(each["date"] for each in inputs)
    again = compare(*(each["path"] for each in inputs), dates=dates, **options)
    assert json.loads(json.dumps(again.summary)) == summary


def test_the_overview_outlines_each_direction_in_its_colour(out):
    overview = np.array(Image.open(out / "overview.png"))
    panel = overview[140:480, 1088:1600]
    centres = {
        name: np.argwhere((panel == rgb(colour)).all(axis=2)).mean(axis=0)
        for name, colour in DIRECTION_COLOURS.items()
    }
    assert centres["built"] - centres["removed"] == pytest.approx((65 * 2.56, -70 * 2.56), abs=8)


def test_with_no_change_every_file_is_written_with_empty_layers(tmp_path):
    pair = write_pair(tmp_path, picture(SHAPE), picture(SHAPE))
    result = compare(*pair, out=tmp_path / "out", geojson=True, csv=True)
    assert [file.stat().st_size > 0 for file in result.files] == [True] * 10
    for layer in ("changes", "sites"):
        info = pyogrio.read_info(tmp_path / "out" / "changes.gpkg", layer=layer)
        assert (info["features"], info["geometry_type"], info["fields"][0]) == (0, "Polygon", "id")
    assert json.loads((tmp_path / "out" / "changes.geojson").read_text())["features"] == []


def test_plain_images_get_a_mask_of_their_size_and_layers_that_a_gis_lays_over_them(tmp_path):
    compare(picture(SHAPE), picture(SHAPE, BUILT), gsd=0.5, out=tmp_path)
    mask = Image.open(tmp_path / "mask.png")
    expected = picture(SHAPE, BUILT)[..., 0] > 200
    assert np.array_equal(mask, expected)
    assert np.array_equal(np.array(mask.convert("L")) > 0, expected)
    (change,) = read_layer(tmp_path / "changes.gpkg", "changes")
    assert (change["geometry"].bounds, change["area_m2"]) == ((70, -90, 100, -70), 150)


def test_geojson_needs_a_georeference(tmp_path):
    with pytest.raises(SettingsError, match="--geojson"):
        compare(picture(SHAPE), picture(SHAPE), out=tmp_path / "out", geojson=True)
    assert not (tmp_path / "out").exists()
