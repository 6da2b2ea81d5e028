import numpy as np
import pytest
import shapely
from scipy import ndimage
from shapely import affinity

from terradiff.errors import SettingsError
from terradiff.geo.box import Box
from terradiff.geo.outlines import paint, trace
from terradiff.survey.objects.squaring import keep_apart, square
from tests.survey.fakes import compare, picture, roofs

BOX = Box(0, 0, 100, 100)
HOUSE = shapely.box(40, 44, 60, 56)
WING = shapely.box(38, 40, 62, 60) - shapely.box(48, 50, 70, 70)
COURT = shapely.box(30, 32, 70, 68) - shapely.box(42, 44, 58, 56)


def pixels_of(shape):
    ((_, outline),) = trace(paint([shape], BOX), BOX)
    return outline


def corners(outline):
    return shapely.get_num_coordinates(outline) - len(shapely.get_rings(outline))


@pytest.mark.parametrize("gsd", [1, 0.5])
@pytest.mark.parametrize("building", [HOUSE, WING, COURT], ids=["house", "wing", "court"])
def test_a_square_building_gets_its_own_corners_at_any_rotation(building, gsd):
    for degrees in range(0, 180, 7):
        true = affinity.scale(affinity.rotate(building, degrees), 1 / gsd, 1 / gsd)
        pixels = pixels_of(true)
        (squared,) = square([pixels], gsd)
        assert corners(squared) == corners(true)
        assert squared.area == pytest.approx(pixels.area, rel=1e-3)
        assert squared.hausdorff_distance(true) < 1


@pytest.mark.parametrize("radius", [4, 6, 10, 30])
def test_a_tank_stays_round(radius):
    tank = shapely.Point(50.3, 49.8).buffer(radius)
    (squared,) = square([pixels_of(tank)], 1)
    assert corners(squared) >= 7
    assert squared.hausdorff_distance(tank) < 0.9


def test_slanted_walls_are_not_made_a_staircase():
    (squared,) = square([pixels_of(shapely.Polygon([(20, 20), (80, 30), (45, 70)]))], 1)
    assert corners(squared) <= 5


@pytest.mark.parametrize("seed", range(6))
def test_any_outlines_stay_valid_apart_inside_and_of_their_size(seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(100, 100)), seed)
    box = Box(0, 0, *[30 + 14 * seed] * 2)
    pixels = [
        each for _, each in trace(np.digitize(noise[box.slices], [0, 0.06]).astype("u1"), box)
    ]
    shapes = np.array(keep_apart(square(pixels, 1), pixels, box.outline))
    assert shapely.is_valid(shapes).all()
    assert shapely.area(shapes) == pytest.approx(shapely.area(pixels), rel=0.05)
    assert (shapely.union_all(shapes) & box.outline).area == pytest.approx(
        shapely.area(shapes).sum()
    )


def test_only_the_geometry_depends_on_the_option():
    images = picture((100, 100)), roofs(paint([affinity.rotate(HOUSE, 30)], BOX) > 0)
    squared, pixels = compare(*images), compare(*images, outlines="pixels")
    (new,), (old,) = squared.changes, pixels.changes
    assert (corners(new.geometry), corners(old.geometry) > 40) == (4, True)
    assert new.properties == old.properties
    assert np.array_equal(squared.mask, pixels.mask)
    with pytest.raises(SettingsError, match="squared or pixels"):
        compare(*images, outlines="round")
