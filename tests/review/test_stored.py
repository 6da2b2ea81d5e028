import json
import shutil

import pytest
from PIL import Image

from terradiff.errors import ImageError, OutputError
from terradiff.review.reopen import Moved
from terradiff.review.stored import open_result
from tests.review.results import HALL, SHAPE, make_result
from tests.survey.fakes import compare, map_box, picture, write_pair, write_polygons


def layers_in(folder, **moved):
    result = open_result(folder, Moved(**moved))
    result.scene.close()
    return result.layers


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
    assert (layers.changes, layers.ground.transform) == (result.changes, result.transform)


def test_a_project_that_moved_whole_is_found_with_its_aoi(tmp_path):
    (old := tmp_path / "old").mkdir()
    make_result(old, aoi=write_polygons(old / "aoi.gpkg", [map_box(0, 0, 80, 80)], name=["a"]))
    old.rename(tmp_path / "new")
    assert layers_in(tmp_path / "new" / "out").ground.shape == (80, 80)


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
