import numpy as np
import pyproj
import pytest
import shapely
from rasterio.crs import CRS

from terradiff.errors import ImageError
from terradiff.geo.vectors import read_polygons
from tests.imagery.made import (
    NORTH,
    UTM,
    WEST,
    ground_box,
    north_up,
    town,
    unaligned,
    whole,
    write_raster,
    write_vectors,
)

GRID_CRS = CRS.from_string(UTM)


@pytest.fixture
def photo(tmp_path):
    return write_raster(tmp_path / "photo.tif", town(300, 400))


def in_crs(geometry, crs):
    move = pyproj.Transformer.from_crs(UTM, crs, always_xy=True).transform
    return shapely.transform(geometry, move, interleaved=False)


@pytest.mark.parametrize(
    ("name", "crs", "named"),
    [
        ("a.geojson", "EPSG:4326", True),
        ("a.gpkg", "EPSG:2277", True),
        ("a.shp", "EPSG:3857", True),
        ("a.shp", UTM, False),
        ("a.shp", "EPSG:4326", False),
    ],
)
def test_polygons_arrive_in_the_grids_crs_with_their_attributes(tmp_path, name, crs, named):
    wards = [ground_box(0, 0, 50, 80), ground_box(100, 20, 30, 30)]
    stored = [in_crs(ward, crs) for ward in wards]
    names = np.array(["Güell", "=1+1"], object)
    path = write_vectors(tmp_path / name, stored, crs if named else None, ward=names, code=[7, 9])
    polygons = read_polygons(path, GRID_CRS)
    assert shapely.hausdorff_distance(polygons.geometries, wards).max() < 0.02
    assert {key: list(values) for key, values in polygons.attributes.items()} == {
        "ward": ["Güell", "=1+1"],
        "code": [7, 9],
    }


def test_points_and_blanks_are_passed_over_and_a_bow_tie_is_mended(tmp_path):
    bow_tie = shapely.Polygon(
        np.array([(0, 0), (10, 10), (10, 0), (0, 10)]) + np.array((WEST, NORTH))
    )
    path = write_vectors(tmp_path / "a.gpkg", [shapely.Point(WEST, NORTH)], layer="marks")
    write_vectors(path, [None, bow_tie, shapely.Point(WEST, NORTH)], layer="areas", code=[1, 2, 3])
    polygons = read_polygons(path, GRID_CRS)
    assert polygons.attributes["code"].tolist() == [2]
    assert "for lack of an outline: 1 feature" in polygons.notices[0].finding
    assert (polygons.geometries[0].is_valid, polygons.geometries[0].area) == (True, 50)


def test_aoi_crops_the_grid_and_ignore_cuts_holes(tmp_path, photo):
    ell = ground_box(20, 30, 270, 350) - ground_box(20, 30, 50, 60)
    aoi = write_vectors(tmp_path / "aoi.geojson", [in_crs(ell, "EPSG:4326")], "EPSG:4326")
    clouds = write_vectors(tmp_path / "clouds.gpkg", [ground_box(250, 270, 35, 40)])
    scene = unaligned(photo, aoi=aoi, ignore=clouds)
    assert scene.grid.transform == north_up(1, WEST + 30, NORTH - 20)
    expected = np.ones((270, 350), bool)
    expected[:50, :60] = expected[230:265, 240:280] = False
    window = whole(scene)
    np.testing.assert_array_equal(window.observed, expected)
    np.testing.assert_array_equal(
        window.after, town(300, 400)[20:290, 30:380] * expected[..., None]
    )


def test_an_empty_ignore_file_ignores_nothing(tmp_path, photo):
    (tmp_path / "clouds.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    assert whole(unaligned(photo, ignore=tmp_path / "clouds.geojson")).observed.all()


@pytest.mark.parametrize(
    ("geometry", "crs", "cause"),
    [
        (ground_box(900, 900, 10, 10), UTM, "none of its polygons lies on ground"),
        (shapely.Point(WEST, NORTH), UTM, "holds no polygons"),
        (ground_box(0, 0, 10, 10), "EPSG:4326", "cannot be converted"),
    ],
)
def test_a_useless_aoi_is_refused(tmp_path, photo, geometry, crs, cause):
    with pytest.raises(ImageError, match=rf"aoi\.gpkg: .*{cause}"):
        unaligned(photo, aoi=write_vectors(tmp_path / "aoi.gpkg", [geometry], crs))


def test_unreadable_vector_files_are_refused(tmp_path, photo):
    with pytest.raises(ImageError, match="no such file"):
        unaligned(photo, ignore=tmp_path / "clouds.gpkg")
    with pytest.raises(ImageError, match="not a vector file"):
        unaligned(photo, ignore=photo)


def test_vectors_need_georeferenced_images(tmp_path):
    aoi = write_vectors(tmp_path / "aoi.gpkg", [ground_box(0, 0, 10, 10)])
    with pytest.raises(ImageError, match="no georeference"):
        unaligned(town(20, 20), aoi=aoi)
