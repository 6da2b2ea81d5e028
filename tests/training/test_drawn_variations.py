"""Lean, halls, veils and pairs of two places, and the labels that go with them."""

import numpy as np
import pytest
import torch

from terradiff.arrays import BUILDING, HIDDEN
from terradiff.training.augment.crops import strangers
from terradiff.training.augment.halls import with_hall
from terradiff.training.augment.lean import FURTHEST_M, leaned
from terradiff.training.augment.second_flight import partly_hidden
from terradiff.training.data.examples import LIKELY, NO, YES, Crop

ROOF = (250, 20, 20)


def street(row=50, col=50):
    image, cover = np.full((128, 128, 3), 90, np.uint8), np.zeros((128, 128, 3), np.uint8)
    image[row : row + 20, col : col + 24], cover[row : row + 20, col : col + 24, :2] = ROOF, YES
    labels = np.zeros((128, 128), np.uint8)
    return Crop(image, image.copy(), labels, labels + YES, cover, cover.copy())


@pytest.mark.parametrize("seed", range(8))
def test_a_leaning_roof_takes_its_marks_along_and_is_no_change(seed):
    crop = leaned(street(), 0.5, np.random.default_rng(seed))
    roof = (crop.before == ROOF).all(axis=2)
    np.testing.assert_array_equal(crop.before_cover[..., BUILDING] > LIKELY, roof)
    assert roof.sum() == 20 * 24
    assert 0 < np.hypot(*(np.argwhere(roof).min(axis=0) - 50)) * 0.5 <= FURTHEST_M + 1
    assert not crop.labels.any()


def test_a_plot_is_a_change_only_if_it_has_a_hall_that_the_earlier_date_lacks():
    plots = set()
    for seed in range(16):
        crop = with_hall(street(0, 0), 0.5, 1, np.random.default_rng(seed))
        before, after = (each[24:, 24:, BUILDING] > LIKELY for each in crop.layers[4:])
        np.testing.assert_array_equal(crop.labels[24:, 24:] > 0, after & ~before)
        plots.add((before.any(), after.any()))
    assert plots == {(False, False), (False, True), (True, True)}


def test_of_two_places_one_is_removed_and_the_other_built():
    crop = strangers(street(10, 10), street(80, 80), 1)
    assert crop.labels.sum() == 2 * 20 * 24
    assert (crop.built[15, 15], crop.built[85, 85]) == (NO, YES)


def test_nothing_is_labelled_as_changed_where_a_date_is_hidden():
    torch.manual_seed(0)
    crop = vars(strangers(street(10, 10), street(80, 80), 1)) | {"emphasis": np.ones((128, 128))}
    batch = partly_hidden(
        {name: torch.tensor(np.stack([each] * 16)) for name, each in crop.items()}, 0.5
    )
    hidden = (batch["before_cover"][..., HIDDEN] == YES) | (
        batch["after_cover"][..., HIDDEN] == YES
    )
    assert 0.1 < hidden.float().mean() < 0.9
    assert not batch["labels"][hidden].any()
    assert (batch["labels"] == torch.tensor(crop["labels"]))[~hidden].all()
