import json
import pickle

import numpy as np
import pytest
from affine import Affine

from terradiff.imagery import scene as scene_module
from terradiff.imagery.scene import open_scene
from terradiff.options import Options
from tests.imagery.made import (
    NORTH,
    WEST,
    difference,
    north_up,
    town,
    warnings_of,
    whole,
    write_raster,
)

PHOTO = town(420, 420)


def aligned(before, after):
    return open_scene(before, after, 1.0, Options(gsd=1))


def misplaced_pair(folder, image, east, north, degrees=0):
    """The earlier date, in other colours, is misplaced and turned clockwise about the centre."""
    centre = (image.shape[1] / 2, image.shape[0] / 2)
    wrong = north_up(1, WEST + east, NORTH + north) @ Affine.rotation(degrees, centre)
    before = write_raster(folder / "a.tif", 255 - image, transform=wrong)
    return aligned(before, write_raster(folder / "b.tif", image))


@pytest.mark.parametrize(
    ("east", "north", "degrees"), [(5, 0, 0), (-2.4, 1.3, 0), (0, -20, 0), (3, 4, -1), (14, 14, 2)]
)
def test_a_shift_and_rotation_are_found_and_undone(tmp_path, east, north, degrees):
    scene = misplaced_pair(tmp_path, PHOTO, east, north, degrees)
    report = json.loads(json.dumps(scene.alignment))
    assert report["status"] == "corrected"
    assert (report["east_m"], report["north_m"]) == pytest.approx((east, north), abs=0.5)
    assert report["rotation_deg"] == pytest.approx(degrees, abs=0.05)
    assert report["residual_m"] < 0.2
    assert warnings_of(scene) == []
    window = whole(scene)
    assert difference(255 - window.before, window.after, window.observed) < 2


def test_a_rotation_is_followed_to_edges_beyond_the_reach_of_one_search(tmp_path):
    scene = misplaced_pair(tmp_path, town(200, 4000), 0, 0, 1.5)
    assert scene.alignment["rotation_deg"] == pytest.approx(1.5, abs=0.01)
    assert scene.alignment["patches_matched"] == scene.alignment["patches"]


def test_imagery_that_fills_only_a_corner_is_measured():
    before, after = np.ma.masked_all((2, 2400, 2400, 3), np.uint8)
    before[4:204, :200] = after[:200, :200] = PHOTO[:200, :200]
    assert aligned(before, after).alignment["north_m"] == pytest.approx(-4, abs=0.2)


def test_new_buildings_over_half_the_scene_do_not_mislead():
    after = np.concatenate([PHOTO[:200, 7:], town(220, 413, seed=1)])
    assert aligned(PHOTO[:, :-7], after).alignment["east_m"] == pytest.approx(7, abs=0.1)


def test_a_well_aligned_pair_is_left_untouched():
    noisy = PHOTO + np.random.default_rng(0).integers(0, 12, PHOTO.shape, np.uint8)
    scene = aligned(noisy, PHOTO)
    assert scene.alignment["status"] == "aligned"
    np.testing.assert_array_equal(whole(scene).before, noisy)


def test_one_patch_gives_a_shift_and_no_rotation():
    report = aligned(PHOTO[:128, :128], PHOTO[3:131, :128]).alignment
    assert report["north_m"] == pytest.approx(-3, abs=0.1)
    assert report["rotation_deg"] is None


def test_no_date_is_moved_on_the_word_of_one_patch_among_many():
    after = town(420, 420, seed=1)
    after[:95, :95] = PHOTO[6:101, :95]
    scene = aligned(PHOTO, after)
    assert (scene.alignment["status"], scene.alignment["offset_m"]) == ("unmeasured", None)
    (warning,) = warnings_of(scene)
    assert "not aligned: too few of the 16" in warning
    np.testing.assert_array_equal(whole(scene).before, PHOTO)


def test_a_finer_grid_is_aligned_as_one_of_a_metre_is(tmp_path):
    coarse = misplaced_pair(tmp_path, PHOTO[:300, :300], 14, -14, 1)
    fine = open_scene(tmp_path / "a.tif", tmp_path / "b.tif", 0.5)
    assert fine.alignment == pytest.approx(coarse.alignment, abs=0.15)
    window = whole(fine)
    assert difference(255 - window.before, window.after, window.observed) < 2


STRIPES = np.broadcast_to(PHOTO[:1, :200], (200, 200, 3))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (PHOTO, town(420, 420, seed=1)),
        (np.full_like(PHOTO, 90), PHOTO),
        (PHOTO[:360], PHOTO[60:]),
        (STRIPES, STRIPES),
        (PHOTO[:20, :20], PHOTO[:20, :20]),
    ],
    ids=["unrelated", "featureless", "too far", "one direction only", "tiny"],
)
def test_what_cannot_be_measured_is_said_and_not_guessed(before, after):
    scene = aligned(before, after)
    assert (scene.alignment["status"], scene.alignment["offset_m"]) == ("unmeasured", None)
    assert "could not be measured" in warnings_of(scene)[-1]
    np.testing.assert_array_equal(whole(scene).before, before)


def test_a_part_that_moves_differently_is_warned_of():
    before = np.concatenate([PHOTO[:315, :410], PHOTO[315:, 10:]])
    scene = aligned(before, PHOTO[:, :410])
    assert scene.alignment["status"] == "aligned"
    assert "4 of 16 measured places remain up to 10 m apart" in warnings_of(scene)[0]


def test_opening_measures_nothing_and_a_measurement_can_be_handed_on(monkeypatch):
    pair = PHOTO[:200, :200], PHOTO[6:206, :200]
    first = aligned(*pair)
    expected = whole(first)
    monkeypatch.delattr(scene_module, "register")
    second = aligned(*pair)
    second.adopt(pickle.loads(pickle.dumps(first.registrations)))
    np.testing.assert_array_equal(whole(second).before, expected.before)
