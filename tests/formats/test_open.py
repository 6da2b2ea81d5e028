import json
import shutil

import numpy as np
import pytest
from PIL import Image

import terradiff
from terradiff.errors import ImageError, OutputError
from terradiff.formats.images import reopen_scene
from tests.review.results import HALL, SHAPE, copy_of, make_result
from tests.survey.fakes import compare, contents, map_box, picture, write_pair, write_polygons


@pytest.fixture
def folder(tmp_path):
    return copy_of(make_result, tmp_path)


def layers_in(folder, **moved):
    """The result, once its images have been found."""
    result = terradiff.open(folder, **moved)
    reopen_scene(result).close()
    return result


def assert_same(opened, result):
    for name in ("caption", "account", "changes", "sites", "summary", "crs", "transform"):
        assert getattr(opened, name) == getattr(result, name)
    assert [zone.properties for zone in opened.zones] == [zone.properties for zone in result.zones]
    np.testing.assert_array_equal(opened.mask, result.mask)
    np.testing.assert_array_equal(opened.confidence, result.confidence)


@pytest.mark.parametrize("georeferenced", [True, False])
def test_open_gives_back_what_compare_returned_and_save_writes_the_same(tmp_path, georeferenced):
    images, options = (picture(SHAPE), picture(SHAPE, HALL)), {"gsd": 0.7}
    if georeferenced:
        images, halves = write_pair(tmp_path, *images), [map_box(0, 0, 80, 300)]
        clouds = write_polygons(tmp_path / "clouds.gpkg", [map_box(100, 0, 60, 300)])
        options = {"ignore": clouds, "zones": write_polygons(tmp_path / "z.gpkg", halves)}
    result = compare(*images, out=tmp_path / "out", csv=True, **options)
    assert_same(opened := terradiff.open(tmp_path / "out"), result)
    assert opened.files == result.files
    assert np.nanmax(result.confidence) == np.float32(0.9)
    assert np.isnan(result.confidence).any() == georeferenced

    saved = compare(*images, **options).save(tmp_path / "saved", csv=True)
    assert contents(tmp_path / "saved") == contents(tmp_path / "out")
    assert [file.name for file in saved.files] == [file.name for file in result.files]


def test_save_replaces_nothing_unasked_and_may_replace_its_own_files(folder):
    opened, files = terradiff.open(folder), contents(folder)
    with pytest.raises(OutputError, match=r"already holds mask\.tif"):
        opened.save(folder)
    opened.save(folder, overwrite=True)
    assert contents(folder) == files


def test_a_result_opens_without_its_images(folder, tmp_path):
    (tmp_path / "before.tif").unlink()
    assert terradiff.open(folder).mask.sum() == 400 + 120 + 36 + 100


def test_a_damaged_raster_is_named(folder):
    (folder / "confidence.tif").write_text("gone")
    with pytest.raises(OutputError, match=r"confidence\.tif: is missing or damaged.*--overwrite"):
        _ = terradiff.open(folder).confidence


@pytest.mark.parametrize("damage", [{"grid": None}, {"model": {}}, {"settings": {}}, {"inputs": 3}])
def test_a_summary_with_a_damaged_part_is_named(folder, damage):
    path = folder / "summary.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | damage))
    with pytest.raises(OutputError, match=r"summary\.json: .*--overwrite, which keeps your"):
        terradiff.open(folder)


def test_plain_images_come_back_in_their_own_pixels(tmp_path):
    images = [tmp_path / "a.png", tmp_path / "b.png"]
    for path, boxes in zip(images, [(), (HALL,)], strict=True):
        Image.fromarray(picture(SHAPE, *boxes)).save(path)
    result = compare(*images, gsd=0.5, out=tmp_path / "out")
    layers = layers_in(tmp_path / "out")
    assert (layers.changes, layers.sites) == (result.changes, result.sites)
    assert layers.changes[0].geometry.bounds == (20, 20, 40, 40)


def test_images_in_degrees_come_back_on_the_same_grid(tmp_path):
    place = {"west": -117.3, "north": 33.9, "pixel": 1e-5, "crs": "EPSG:4326"}
    images = write_pair(tmp_path, picture(SHAPE), picture(SHAPE, HALL), **place)
    result = compare(*images, gsd=None, out=tmp_path / "out")
    layers = layers_in(tmp_path / "out")
    assert len(layers.changes) == 1
    assert (layers.changes, layers.grid.transform) == (result.changes, result.transform)


def test_a_project_that_moved_whole_is_found_with_its_aoi(tmp_path):
    (old := tmp_path / "old").mkdir()
    make_result(old, aoi=write_polygons(old / "aoi.gpkg", [map_box(0, 0, 80, 80)], name=["a"]))
    old.rename(tmp_path / "new")
    assert layers_in(tmp_path / "new" / "out").grid.shape == (80, 80)


def test_a_moved_image_can_be_pointed_to_but_not_swapped(folder, tmp_path):
    moved = shutil.move(tmp_path / "before.tif", tmp_path / "2016.tif")
    with pytest.raises(ImageError, match=r"before\.tif: is no longer there.*--before PATH"):
        layers_in(folder)
    with pytest.raises(ImageError, match="checksum differs"):
        layers_in(folder, before=tmp_path / "after.tif")
    assert len(layers_in(folder, before=moved).changes) == 4


def test_a_result_of_arrays_asks_for_files(tmp_path):
    compare(picture(SHAPE), picture(SHAPE, HALL), out=tmp_path)
    with pytest.raises(ImageError, match=r"was an array.*--before PATH"):
        layers_in(tmp_path)
    Image.fromarray(picture(SHAPE)).save(path := tmp_path / "saved.png")
    assert len(layers_in(tmp_path, before=path, after=path).changes) == 1


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("summary.json", "{", "is damaged"),
        ("summary.json", "[]", "not the summary"),
        ("summary.json", json.dumps({"format_version": 2}), "newer release"),
        ("changes.gpkg", "", "no readable layer"),
    ],
)
def test_a_damaged_result_is_refused(folder, name, content, cause):
    (folder / name).write_text(content)
    with pytest.raises(OutputError, match=cause):
        layers_in(folder)
