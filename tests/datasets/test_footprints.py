import json
import shutil

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine

from terradiff.datasets.audit import audit_dataset
from terradiff.datasets.labels.footprints import read_footprints
from terradiff.datasets.labels.vector_labels import grid_of
from terradiff.datasets.layouts import open_dataset
from terradiff.errors import DatasetError
from tests.datasets.builders import save, write_footprints, write_mask_folders

EAST, NORTH = 600_000, 3_300_000
SEMI_DETACHED = [shapely.box(EAST + x, NORTH - 20, EAST + x + 10, NORTH - 10) for x in (10, 20)]


def write_layer(path, geometries):
    features = [{"type": "Feature", "geometry": each.__geo_interface__} for each in geometries]
    crs = {"type": "name", "properties": {"name": "EPSG:32614"}}
    path.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))


def footprints_of(pair):
    return read_footprints(pair, grid_of(pair.after))


def write_town(root, buildings=SEMI_DETACHED):
    """Two orthophotos of 50 m at 0.5 m, side by side, and one layer of footprints for both."""
    (root / "image").mkdir(parents=True)
    profile = {"width": 100, "height": 100, "count": 3, "dtype": "uint8", "crs": "EPSG:32614"}
    for index in range(2):
        transform = Affine(0.5, 0, EAST + 50 * index, 0, -0.5, NORTH)
        with rasterio.open(
            root / f"image/{index}.tif", "w", transform=transform, **profile
        ) as file:
            file.write(np.full((3, 100, 100), 90, np.uint8))
    write_layer(root / "buildings.geojson", buildings)
    return root


def test_a_vector_layer_parts_houses_that_share_a_wall_and_an_absent_one_is_unlabelled(tmp_path):
    first, second = open_dataset(write_town(tmp_path)).pairs("all")
    footprints = footprints_of(first)
    assert footprints.buildings.sum() == footprints.buildings[20:40, 20:60].size
    assert footprints.cores[30].nonzero()[0].tolist() == [*range(22, 38), *range(42, 58)]
    assert footprints.roads is None
    assert not footprints_of(second).buildings.any()


def test_a_road_given_as_a_line_is_seven_metres_wide(tmp_path):
    line = shapely.LineString([(EAST - 9, NORTH - 30), (EAST + 200, NORTH - 30)])
    write_layer(write_town(tmp_path) / "roads.geojson", [line])
    roads = footprints_of(open_dataset(tmp_path).pairs("all")[0]).roads
    assert roads.sum() == roads[53:67].size


def test_a_mask_that_is_stored_south_up_is_placed_by_its_georeference(tmp_path):
    expected = footprints_of(open_dataset(write_town(tmp_path)).pairs("all")[0]).buildings
    (tmp_path / "buildings.geojson").unlink()
    (tmp_path / "image/1.tif").unlink()
    (tmp_path / "buildings").mkdir()
    place = {"crs": "EPSG:32614", "transform": Affine(0.5, 0, EAST, 0, 0.5, NORTH - 50)}
    with rasterio.open(
        tmp_path / "buildings/0.tif", "w", "GTiff", 100, 100, 1, dtype="uint8", **place
    ) as file:
        file.write(expected[::-1] * np.uint8(255), 1)
    footprints = footprints_of(open_dataset(tmp_path).pairs("all")[0])
    np.testing.assert_array_equal(footprints.buildings, expected)


def test_a_vector_layer_needs_georeferenced_images(tmp_path):
    save(tmp_path / "image/0.png", np.zeros((8, 8, 3), np.uint8))
    write_layer(tmp_path / "buildings.geojson", SEMI_DETACHED)
    with pytest.raises(DatasetError, match=r"0\.png: has no CRS"):
        footprints_of(open_dataset(tmp_path).pairs("all")[0])


def test_the_audit_counts_footprints_and_finds_their_faults(tmp_path):
    write_footprints(tmp_path)
    (tmp_path / "val/roads/0.png").unlink()
    save(tmp_path / "val/buildings/1.png", np.zeros((8, 8), np.uint8))
    audit = audit_dataset(open_dataset(tmp_path))
    report = audit.to_json()
    assert report["layout"] == "footprints"
    assert report["splits"]["train"]["footprints"]["buildings"]["marked_pixels"] == 4 * 4 * 140
    assert {(each["kind"], each["file"]) for each in report["problems"]} == {
        ("missing_mask", "val/roads/0.png"),
        ("size_mismatch", "val/buildings/1.png"),
    }
    assert "roads: in 4 of 4 images, on 12.50% of their pixels" in audit.to_text()


def test_pairs_with_no_labels_are_unchanged_only_if_the_dataset_says_so(tmp_path):
    write_mask_folders(tmp_path)
    shutil.rmtree(tmp_path / "train/label")
    assert not any(pair.known_unchanged for pair in open_dataset(tmp_path).pairs("train"))
    (tmp_path / "dataset.toml").write_text("unchanged = true")
    splits = audit_dataset(open_dataset(tmp_path)).splits
    assert (splits["train"].declared_unchanged, splits["val"].declared_unchanged) == (4, 0)
