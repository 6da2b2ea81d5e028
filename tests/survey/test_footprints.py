"""One image: its buildings, and a layer of footprints as the earlier date."""

import json
import zipfile

import numpy as np
import pyogrio
import pytest
import shapely
from rasterio.warp import transform_geom
from shapely.affinity import translate

import terradiff
from terradiff.api import Comparer
from terradiff.decisions.folder import ReviewedFolder
from terradiff.decisions.log import Decision, Label
from terradiff.errors import ImageError, SettingsError
from terradiff.formats.images import reopen_scene
from terradiff.formats.opening import open_result
from terradiff.geo.box import Box
from terradiff.review.export_file import export_file
from terradiff.survey.footprints.layer import is_layer
from terradiff.training.data.examples import UNLABELLED, YES
from terradiff.training.data.marking import reconciled
from tests.survey.covers import WALL, CoverBackend
from tests.survey.fakes import (
    UTM,
    FakeBackend,
    map_box,
    picture,
    read_layer,
    write_geotiff,
    write_polygons,
)

SHAPE = (200, 300)
HOUSES = [(20, 20 + 30 * n, 12, 14) for n in range(4)]
NEW, GONE, SHED = (120, 40, 10, 12), (120, 100, 10, 12), (120, 160, 3, 3)
WING, LONG = (32, 22, 9, 10), (20, 110, 24, 14)
"""The first house's extension, and the last house as it was."""


def comparer(backend=None):
    return Comparer((backend or CoverBackend()).model())


def update(folder, image, outlines, crs=UTM, out=None, **columns):
    layer = write_polygons(folder / "layer.gpkg", outlines, crs, **columns)
    return comparer().compare(layer, write_geotiff(folder / "image.tif", image), out=out)


def boxes(*places, east=0, north=0):
    return [translate(map_box(*each), east, north) for each in places]


def statuses(result):
    return [each.status for each in result.footprints]


@pytest.fixture
def town(tmp_path):
    """A layer in degrees, 3 m off, with each kind of difference and a feature beyond the image."""
    outlines = boxes(*HOUSES[:3], LONG, GONE, SHED, (900, 0, 10, 10), east=3)
    outlines = [shapely.geometry.shape(transform_geom(UTM, "EPSG:4326", each)) for each in outlines]
    columns = {"REF": [f"00{n}" for n in range(7)], "status": ["old"] * 7, "storeys": range(7)}
    image = picture(SHAPE, *HOUSES, WING, NEW)
    return update(tmp_path, image, outlines, "EPSG:4326", tmp_path / "out", **columns), outlines


def test_the_buildings_of_one_image_are_mapped_apart_from_one_encoding(tmp_path):
    image = picture(SHAPE, (20, 20, 12, 30), (100, 140, 10, 12))
    image[20:32, 35] = WALL
    zones = write_polygons(tmp_path / "zones.gpkg", boxes((0, 0, 60, 60), (150, 0, 20, 20)))
    backend, out = CoverBackend(), tmp_path / "out"

    result = comparer(backend).buildings(
        write_geotiff(tmp_path / "image.tif", image), out=out, zones=zones, dates=["2024"]
    )

    rows = read_layer(out / "buildings.gpkg", "buildings")
    assert len(rows) == 3
    assert sum(row["area_m2"] for row in rows) == pytest.approx(480, abs=1)
    assert {row["confidence"] for row in rows} == {0.95}
    assert backend.dates_encoded == len(backend.seen)
    assert result.account == "3 buildings cover 480 m²."
    assert [zone.account for zone in result.zones] == [
        "2 buildings cover 360 m².",
        "No buildings were found.",
    ]
    assert (out / "mask.tif").exists()
    assert not (out / "changes.gpkg").exists()
    assert terradiff.open(out).summary == result.summary


def test_a_review_of_buildings_reaches_the_folder_and_the_export(tmp_path):
    image, out = write_geotiff(tmp_path / "image.tif", picture(SHAPE, *HOUSES)), tmp_path / "out"
    reject(out, comparer().buildings(image, out=out).changes[:1])

    export_file(out, tmp_path / "all.geojson", most_sheets=1)

    assert len(read_layer(out / "buildings.gpkg", "buildings")) == 3
    assert len(read_layer(tmp_path / "all.geojson")) == 3


def test_a_second_run_maps_nothing_again(tmp_path, town):
    backend = CoverBackend()
    again = comparer(backend).compare(
        tmp_path / "layer.gpkg", tmp_path / "image.tif", out=tmp_path / "out"
    )
    assert not backend.seen
    assert again.footprints == town[0].footprints


def test_each_kind_of_difference_is_a_change_with_the_footprints_id(town):
    result, _ = town
    assert sorted((each.kind, each.footprint) for each in result.changes) == [
        ("demolition", "004"),
        ("extension", "000"),
        ("new", None),
        ("reduction", "003"),
    ]
    assert statuses(result) == [
        *("changed", "confirmed", "confirmed", "changed"),
        *("gone", "unobserved", "unobserved", "added"),
    ]


def test_the_layer_keeps_its_crs_its_fields_and_its_confirmed_outlines(tmp_path, town):
    result, outlines = town
    path = tmp_path / "out" / "changes.gpkg"
    rows = read_layer(path, "footprints")

    assert pyogrio.read_info(path, layer="footprints")["crs"] == "EPSG:4326"
    assert [row["REF"] for row in rows] == [*(f"00{n}" for n in range(7)), None]
    assert [(row["fid"], row["storeys"], row["old_status"]) for row in rows[:2]] == [
        (1, 0, "old"),
        (2, 1, "old"),
    ]
    assert [row["geometry"].wkb for row in rows[1:3]] == [each.wkb for each in outlines[1:3]]
    expected = [shapely.union_all(boxes(HOUSES[0], WING, east=3)), *boxes(HOUSES[3], NEW, east=3)]
    for row, outline in zip((rows[0], rows[3], rows[7]), expected, strict=True):
        found = shapely.geometry.shape(transform_geom("EPSG:4326", UTM, row["geometry"]))
        assert (found ^ outline).area < 1
    assert terradiff.open(tmp_path / "out").footprints == result.footprints


def reject(out, changes):
    folder = ReviewedFolder(out, open_result(out))
    dates = folder.found.provenance.date_names
    folder.store.add([Decision.about(each, "reject", dates) for each in changes], Label(words="No"))
    folder.follow()


def test_a_review_restores_footprints_and_leaves_the_differences(tmp_path, town):
    (result, outlines), out = town, tmp_path / "out"
    (tmp_path / "layer.gpkg").unlink()
    reject(out, [each for each in result.changes if each.footprint in ("000", "004")])

    for name in ("footprints.gpkg", "differences.geojson", "footprints.xlsx", "footprints.zip"):
        export_file(out, tmp_path / name, layer=name.partition(".")[0], most_sheets=1)

    rows = read_layer(tmp_path / "footprints.gpkg", "footprints")
    assert [(rows[at]["status"], rows[at]["geometry"]) for at in (0, 4)] == [
        ("confirmed", outlines[0]),
        ("confirmed", outlines[4]),
    ]
    features = json.loads((tmp_path / "differences.geojson").read_text())["features"]
    tags = [(each["properties"]["status"], each["properties"]["building"]) for each in features]
    assert tags == [("changed", "yes"), ("added", "yes")]


def test_the_earlier_picture_is_the_image_with_the_old_outlines(town):
    with reopen_scene(town[0]) as scene:
        before, after, _ = scene.read(*scene.grid.box)
    differs = (before != after).any(axis=2)
    assert differs[119:122, 105:113].any(axis=0).all()
    assert not differs[123:128, 106:112].any()


@pytest.mark.parametrize(("east", "north"), [(0, 0), (7, 0), (-5, 5)])
def test_offsets_eaves_and_split_terraces_are_no_change(tmp_path, east, north):
    terrace = [(80, 20 + 7 * n, 10, 7) for n in range(5)]
    eaves = [(row - 1, col - 1, height + 2, width + 2) for row, col, height, width in HOUSES]
    tower, leaning = (140, 220, 30, 30), (134, 223, 30, 30)
    outlines = boxes(*HOUSES, *terrace, tower, east=east, north=north)

    result = update(tmp_path, picture(SHAPE, *eaves, *terrace, leaning), outlines)

    assert not result.changes
    assert set(statuses(result)) == {"confirmed"}


def test_a_demolished_house_does_not_slide_onto_its_neighbour(tmp_path):
    row = [(80, 20 + 9 * n, 10, 7) for n in range(5)]
    result = update(tmp_path, picture(SHAPE, *row[:2], *row[3:]), boxes(*row))
    assert statuses(result) == ["confirmed", "confirmed", "gone", "confirmed", "confirmed"]
    assert [each.footprint for each in result.changes] == ["3"]


def test_a_building_under_trees_or_in_shadow_is_unobserved(tmp_path):
    image = picture(SHAPE, *HOUSES)
    image[110:140, 30:60] = 30
    leaves = np.random.default_rng(0).integers(0, 60, (30, 30, 1))
    image[110:140, 90:120] = leaves + np.array([40, 70, 40])
    image[110:140, 150:180] = (70, 110, 70)

    result = update(tmp_path, image, boxes(*HOUSES, NEW, GONE, (120, 160, 10, 12)))

    assert statuses(result)[4:] == ["unobserved", "unobserved", "gone"]


def test_with_two_images_the_layers_ids_go_onto_the_changes(tmp_path):
    before = write_geotiff(tmp_path / "a.tif", picture(SHAPE, *HOUSES, GONE))
    after = write_geotiff(tmp_path / "b.tif", picture(SHAPE, *HOUSES, WING, NEW))
    columns = {"ref": list("abcde"), "other": list("vwxyz")}
    layer = write_polygons(tmp_path / "layer.gpkg", boxes(*HOUSES, GONE, east=2), **columns)

    result = comparer().compare(before, after, footprints=layer, footprint_id="OTHER", align=False)

    ids = {each.kind: each.footprint for each in result.changes}
    assert ids == {"extension": "v", "demolition": "z", "new": None}


def test_a_layer_is_told_from_imagery(tmp_path):
    (tiles := tmp_path / "tiles").mkdir()
    write_geotiff(tiles / "a.tif", picture((8, 8)))
    write_polygons(tiles / "index.shp", boxes(NEW))
    with zipfile.ZipFile(tmp_path / "layer.zip", "w") as archive:
        for part in tiles.glob("index.*"):
            archive.write(part, part.name)
    (tmp_path / "item.json").write_text('{"stac_version": "1.0.0", "type": "Feature"}')
    geojson = write_polygons(tmp_path / "layer.geojson", boxes(NEW))

    assert all(map(is_layer, (tiles / "index.shp", tmp_path / "layer.zip", geojson)))
    assert not any(
        map(is_layer, (tiles, tmp_path / "item.json", tmp_path / "none.gpkg", "a" * 999))
    )


def test_what_one_image_cannot_answer_is_refused(tmp_path):
    image = write_geotiff(tmp_path / "image.tif", picture(SHAPE))
    with pytest.raises(SettingsError, match="cannot map one image"):
        comparer(FakeBackend()).buildings(image)
    with pytest.raises(SettingsError, match="needs two images"):
        comparer().buildings(image, roads=True)
    with pytest.raises(ImageError, match="no footprint on the imagery"):
        update(tmp_path, picture(SHAPE), boxes((5000, 0, 10, 10)))


def test_training_moves_a_layer_onto_the_roofs_and_leaves_out_what_is_stale():
    roofs, marks = np.zeros(SHAPE, np.float32), np.zeros((*SHAPE, 3), np.uint8)
    for place in (*HOUSES, NEW):
        roofs[Box(*place).slices] = 0.95
    for row, col, *size in (*HOUSES, GONE):
        marks[*Box(row + 2, col - 3, *size).slices, :2] = YES

    buildings = reconciled(marks, roofs, gsd=1)[..., 0]

    assert ((buildings == YES) == (picture(SHAPE, *HOUSES)[..., 0] > 200)).all()
    assert all((buildings[Box(*each).slices] == UNLABELLED).all() for each in (NEW, GONE))
