"""Labels and layouts as other people publish them."""

import json

import numpy as np
import pytest
from affine import Affine
from scipy import ndimage

from terradiff.datasets.audit import audit_dataset
from terradiff.datasets.layouts import open_dataset
from terradiff.datasets.reading import open_pair, read_native
from terradiff.errors import DatasetError
from tests.datasets import builders
from tests.imagery.made import NORTH, UTM, WEST, ground_box, town, write_raster, write_vectors

SOUTH_UP = Affine(1, 0, WEST, 0, 1, NORTH - 32)
HOUSE = np.zeros((32, 32), np.uint8)
HOUSE[2:12, 4:20] = 1


def problems(root):
    found = audit_dataset(open_dataset(root)).to_json()["problems"]
    return {(each["kind"], each["file"]): each["detail"] for each in found}


def only_pair(root):
    dataset = open_dataset(root)
    return dataset, *dataset.pairs("all")


@pytest.fixture
def mapped(tmp_path):
    """One georeferenced pair with no labels."""
    for folder in ("A", "B", "label"):
        (tmp_path / folder).mkdir()
    for date in "AB":
        write_raster(tmp_path / date / "x.tif", town(32, 32))
    return tmp_path


@pytest.mark.parametrize("name", ["label/x.gpkg", "label/X.shp", "labels.geojson"])
def test_polygons_are_drawn_with_their_class_and_direction(mapped, name):
    if "/" not in name:
        (mapped / "label").rmdir()
    fields = {"CLASS": [None, "Road"], "direction": ["removed", "built"]}
    shapes = [ground_box(2, 4, 10, 16), ground_box(20, 0, 3, 32)]
    write_vectors(mapped / name, shapes, UTM, **{k: np.array(v, object) for k, v in fields.items()})
    dataset, pair = only_pair(mapped)
    expected = HOUSE.copy()
    expected[20:23] = 2
    assert dataset.classes == ("building", "road")
    np.testing.assert_array_equal(dataset.read_mask(pair), expected)
    np.testing.assert_array_equal(dataset.read_removals(pair, expected), HOUSE)
    assert problems(mapped) == {}


def test_polygons_that_miss_their_image_are_refused(mapped):
    write_vectors(mapped / "label/x.gpkg", [ground_box(900, 900, 5, 5)])
    assert problems(mapped) == {("unreadable", "label/x.gpkg"): "has no polygon on x.tif"}


def test_a_date_and_a_mask_are_placed_by_their_georeferences(mapped):
    write_raster(mapped / "A/x.tif", town(32, 32)[::-1], transform=SOUTH_UP)
    write_raster(mapped / "label/x.tif", HOUSE[::-1, :, None], transform=SOUTH_UP)
    dataset, pair = only_pair(mapped)
    np.testing.assert_array_equal(dataset.read_mask(pair), HOUSE)
    with open_pair(pair, None, 1) as scene:
        np.testing.assert_array_equal(read_native(scene).before, town(32, 32))


def test_a_soft_jpeg_mask_in_out_is_cut_at_mid_grey(mapped):
    (mapped / "label").rmdir()
    builders.save(mapped / "OUT/x.jpg", ndimage.gaussian_filter(255 * HOUSE, 0.8))
    dataset, pair = only_pair(mapped)
    assert np.count_nonzero(dataset.read_mask(pair) != HOUSE) <= 4
    builders.save(mapped / "OUT/x.jpg", 110 * HOUSE)
    with pytest.raises(DatasetError, match=r"colours of no known class: value 1[01]"):
        dataset.read_mask(pair)


def test_second_cc_is_read_and_its_land_cover_is_named(tmp_path):
    builders.write_levir_cc(tmp_path)
    (tmp_path / "LevirCCcaptions.json").rename(tmp_path / "SECOND-CC-AUG.json")
    for split in builders.SPLITS:
        (tmp_path / split).mkdir()
        (tmp_path / "images" / split).rename(tmp_path / split / "rgb")
    (tmp_path / "images").rmdir()
    builders.save(tmp_path / "val/sem/A/val_000000.png", HOUSE)
    dataset = open_dataset(tmp_path)
    assert (dataset.layout, dataset.splits) == ("SECOND-CC", builders.SPLITS)
    assert len(dataset.pairs("val")[0].captions) == 5
    assert problems(tmp_path).keys() == {("unread_labels", "val/sem/A")}


def test_labels_in_an_unknown_format_are_not_passed_over_in_silence(mapped):
    (mapped / "label/x.json").write_text(json.dumps({"shapes": []}))
    assert problems(mapped) == {("unread_labels", "label"): "is not read, but holds x.json"}


def test_a_list_that_joins_two_splits_is_no_leak(tmp_path):
    lists = builders.write_listed_folders(tmp_path) / "list"
    (lists / "trainval.txt").write_text("".join(f.read_text() for f in list(lists.iterdir())))
    assert problems(tmp_path) == {}
    assert len(open_dataset(tmp_path).pairs("trainval")) == 8


@pytest.mark.parametrize(("valid", "stray"), [(255, 1), (128, 77)])
def test_the_stray_colour_is_named_and_not_a_valid_one(tmp_path, valid, stray):
    mask = stray * HOUSE
    mask[20:22] = valid
    builders.save(builders.write_mask_folders(tmp_path) / "val/label/val_000000.png", mask)
    assert [*problems(tmp_path).values()] == [
        f"has colours of no known class: value {stray} on 160 px"
    ]


def test_a_road_that_the_mask_lacks_is_a_contradiction(tmp_path):
    captions = builders.write_levir_mci(tmp_path) / "LevirCCcaptions.json"
    document = json.loads(captions.read_text())
    document["images"][1]["sentences"][0] = {"raw": "a road is built"}
    captions.write_text(json.dumps(document))
    (detail,) = problems(tmp_path).values()
    assert detail.endswith("says that a road changed, but the mask shows none")
