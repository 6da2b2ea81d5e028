from pathlib import Path

import numpy as np
import pytest

from terradiff.datasets.pairs import Pair
from terradiff.training import augmentation
from terradiff.training.car_parks import with_car_park
from terradiff.training.examples import Example
from terradiff.training.mosaics import ChangeIndex


def example_with(folder, *houses):
    layers = np.full((250, 300, 7), 60, np.uint8)
    layers[..., 6] = 0
    for row, col in houses:
        layers[row : row + 12, col : col + 12, 3:] = (250, 250, 250, 1)
    np.save(path := folder / f"{len(houses)}.npy", layers)
    return Example.stored(Pair("pair", Path(), Path()), path)


@pytest.mark.parametrize("seed", range(5))
def test_each_quarter_of_a_mosaic_shows_a_change_where_its_mask_says(tmp_path, seed):
    index = ChangeIndex([example_with(tmp_path), example_with(tmp_path, (2, 2), (226, 274))])
    crop = index.mosaic(128, np.random.default_rng(seed))
    assert crop.labels.reshape(2, 64, 2, 64).any(axis=(1, 3)).all()
    assert (crop.before == 60).all()
    assert np.mean((crop.after[..., 0] > 155) != crop.labels) < 0.005


def test_examples_without_change_give_nothing_to_piece_together(tmp_path):
    assert not ChangeIndex([example_with(tmp_path)])


def test_a_new_roof_on_a_standing_building_is_no_change(tmp_path):
    crop = example_with(tmp_path, (5, 5)).crop(0, 0, 32)
    reroofed = augmentation.reroofed(crop, np.random.default_rng(0))
    assert np.array_equal(reroofed.before, crop.after)
    assert np.array_equal((reroofed.after != reroofed.before).any(axis=2), crop.labels)
    assert not reroofed.labels.any()


@pytest.mark.parametrize("side", [32, 128])
def test_a_car_park_covers_both_dates_but_no_changed_building(tmp_path, side):
    crop = example_with(tmp_path, (side // 2, side // 2)).crop(0, 0, side)
    parked = with_car_park(crop, np.random.default_rng(0))
    earlier = (parked.before != crop.before).any(axis=2)
    later = (parked.after != crop.after).any(axis=2)
    assert (earlier & later).mean() > 0.02
    assert not (earlier | later)[crop.labels > 0].any()
    assert np.array_equal(parked.labels, crop.labels)
    assert parked.after.min() > 0  # Black would mean unobserved.
