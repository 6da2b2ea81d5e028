from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import ndimage

from terradiff.arrays import BUILDING
from terradiff.datasets.pairs import Pair
from terradiff.training.augment.car_parks import with_car_park
from terradiff.training.augment.gardens import with_gardens
from terradiff.training.augment.made_changes import ChangeMaker
from terradiff.training.augment.mosaics import OutlineIndex
from terradiff.training.augment.second_flight import half_swapped, reflown
from terradiff.training.augment.vehicles import with_vehicles
from terradiff.training.data.examples import NO, UNLABELLED, YES, Crop, Example
from terradiff.training.stages.mask_losses import emphasis

GROUND, ROOF = 60, 250
FIELD = np.full((128, 128, 3), 90, np.uint8)


def example_with(folder, *houses):
    planes = np.full((250, 300, 14), UNLABELLED, np.uint8)
    planes[..., :6], planes[..., 6] = GROUND, 0
    for row, col in houses:
        planes[row : row + 12, col : col + 12, 3:7] = (ROOF, ROOF, ROOF, 1)
    np.save(path := folder / f"{len(houses)}.npy", planes)
    return Example.stored(Pair("pair", Path("A"), Path("B")), path)


def village():
    """Sixteen houses of 240 m² that stand on both dates."""
    houses = np.tile(np.pad(np.ones((12, 20), bool), ((10, 10), (6, 6))), (4, 4))
    image = np.dstack([np.where(houses, ROOF, GROUND)] * 3).astype(np.uint8)
    cover, labels = np.dstack([YES * houses, YES * houses, 0 * houses]), np.zeros((128, 128), "B")
    return Crop(image, image, labels, labels, cover, cover).mapped(lambda each: each.astype("B"))


def roofs(image):
    return image[..., 0] > (GROUND + ROOF) // 2 + 10


@pytest.mark.parametrize("seed", range(5))
def test_each_quarter_of_a_mosaic_shows_a_change_where_its_mask_says(tmp_path, seed):
    index = OutlineIndex([example_with(tmp_path), example_with(tmp_path, (2, 2), (226, 274))])
    crop = index.mosaic(128, np.random.default_rng(seed))
    assert crop.labels.reshape(2, 64, 2, 64).any(axis=(1, 3)).all()
    assert (crop.before == GROUND).all()
    assert np.mean((crop.after[..., 0] > 155) != crop.labels) < 0.005


def test_examples_without_change_give_nothing_to_piece_together(tmp_path):
    assert not OutlineIndex([example_with(tmp_path)])


def test_erasing_makes_new_houses_and_extensions_and_labels_exactly_those():
    whole = ends = 0
    for seed in range(12):
        crop, maker = village(), ChangeMaker(1, 1, np.random.default_rng(seed))
        maker.erase(crop, FIELD)
        maker.patch_decoys(crop, FIELD)
        changed = crop.labels > 0
        assert np.mean((roofs(crop.after) & ~roofs(crop.before)) != changed) < 0.004
        assert np.array_equal(crop.before_cover[..., BUILDING] == YES, roofs(crop.after) & ~changed)
        assert (crop.built[changed] == YES).all()
        sizes = np.bincount(ndimage.label(changed)[0].ravel())[1:]
        whole, ends = whole + sum(sizes == 240), ends + sum((sizes >= 15) & (sizes <= 120))
    assert min(whole, ends) > 10


def test_unlabelled_ground_is_never_erased_since_it_may_hold_buildings():
    for seed in range(12):
        crop, maker = village(), ChangeMaker(1, 1, np.random.default_rng(seed))
        crop.before_cover[:] = crop.after_cover[:] = UNLABELLED
        maker.erase(crop, FIELD)
        maker.patch_decoys(crop, FIELD)
        assert np.array_equal(crop.before, crop.after)


def test_a_pasted_house_is_a_change_unless_both_dates_get_it():
    counts = np.zeros(2)
    for seed in range(8):
        crop = replace(village(), before=FIELD.copy(), after=FIELD.copy())
        crop.before_cover[:] = crop.after_cover[:] = NO
        ChangeMaker(1, 1, np.random.default_rng(seed)).paste(crop, village())
        assert np.array_equal(roofs(crop.after) & ~roofs(crop.before), crop.labels > 0)
        counts += crop.labels.any(), roofs(crop.before).any()
    assert counts.all()


def test_a_predated_house_leaves_only_its_missing_end_as_a_change():
    crop = village()
    crop = replace(crop, before=np.full_like(FIELD, GROUND), labels=roofs(crop.after).astype("B"))
    crop.built[:] = YES
    ChangeMaker(1, 1, np.random.default_rng(0)).predate(crop)
    sizes = np.bincount(ndimage.label(crop.labels)[0].ravel())[1:]
    assert 0 < sum(sizes <= 120) == sum(sizes < 240)
    standing = roofs(crop.after) & (crop.labels == 0)
    assert crop.before[standing].mean() > 2 * GROUND > 1.5 * crop.before[crop.labels > 0].mean()


def test_vehicles_park_on_free_ground_and_are_no_change():
    crop = village()
    parked = with_vehicles(crop, 1, np.random.default_rng(0))
    drawn = (parked.after != crop.after).any(axis=2)
    assert drawn.any()
    assert not (drawn & roofs(crop.after)).any()
    assert not parked.labels.any()


def test_of_a_garden_only_the_shed_is_a_change():
    bare = village().mapped(np.zeros_like)
    bare.before[:] = bare.after[:] = GROUND
    gardens = with_gardens(bare, 1, 1, np.random.default_rng(1))
    drawn, sheds = (gardens.after != bare.after).any(axis=2), gardens.labels > 0
    areas = np.bincount(ndimage.label(sheds)[0].ravel())[1:]
    assert 0 < areas.max() <= 100
    assert drawn[sheds].all()
    assert drawn.sum() > 4 * sheds.sum()
    assert np.array_equal(gardens.after_cover[..., BUILDING] == YES, sheds)
    assert (gardens.built[sheds] == YES).all()
    assert np.array_equal(gardens.before, bare.before)


@pytest.mark.parametrize("mark", [YES, UNLABELLED])
def test_no_garden_is_laid_where_a_building_may_have_stood(mark):
    crop = village()
    crop.before_cover[:] = mark
    gardens = with_gardens(crop, 1, 1, np.random.default_rng(1))
    assert np.array_equal(gardens.stacked(), crop.stacked())


def test_a_shed_and_its_rim_weigh_more_than_a_warehouse():
    labels = np.zeros((64, 64), np.uint8)
    labels[2:7, 2:13] = labels[20:, 20:] = 1
    assert emphasis(labels, 1, 0.5)[[1, 4, 12, 40], [4, 4, 12, 40]] == pytest.approx([2, 2, 1, 0.4])
    assert (emphasis(labels, 1, 0) == 1).all()


def test_a_new_roof_on_a_standing_building_is_no_change():
    crop = village()
    ChangeMaker(1, 1, np.random.default_rng(0)).reroof(crop)
    repainted = (crop.after != crop.before).any(axis=2)
    assert repainted.any()
    assert not (repainted & ~ndimage.binary_dilation(roofs(crop.before), np.ones((3, 3)))).any()
    assert not crop.labels.any()


@pytest.mark.parametrize("side", [32, 128])
def test_a_car_park_covers_both_dates_but_no_changed_building(tmp_path, side):
    crop = example_with(tmp_path, (side // 2, side // 2)).crop(0, 0, side)
    parked = with_car_park(crop, 1.0, np.random.default_rng(0))
    earlier = (parked.before != crop.before).any(axis=2)
    later = (parked.after != crop.after).any(axis=2)
    assert (earlier & later).mean() > 0.02
    assert not (earlier | later)[crop.labels > 0].any()
    assert np.array_equal(parked.labels, crop.labels)
    assert parked.after.min() > 0  # Black would mean unobserved.


def batch_of(crop, device="cpu"):
    layers = vars(crop) | {"one_date": np.float32(1)}
    return {
        name: torch.tensor(np.stack([each] * 16), device=device) for name, each in layers.items()
    }


def test_a_slipped_date_keeps_its_cover_and_black_stays_black():
    torch.manual_seed(0)
    crop = village()
    crop.after[:4] = 0
    varied = reflown(batch_of(crop))
    assert not varied["after"][:, :4].any()
    for image, cover in zip(varied["before"].float(), varied["before_cover"], strict=True):
        alike = torch.corrcoef(torch.stack([image[..., 1], cover[..., BUILDING]]).flatten(1))
        assert alike[0, 1] > 0.85


def test_swapping_the_dates_swaps_their_cover_and_the_direction():
    torch.manual_seed(0)
    crop = replace(
        village(), before=FIELD, before_cover=0 * FIELD, built=np.full((128, 128), YES, "B")
    )
    batch = half_swapped(batch_of(crop))
    built = batch["built"][:, 0, 0] == YES
    assert 0 < built.sum() < len(built)
    assert torch.equal(built, batch["after_cover"].flatten(1).any(dim=1).bool())
    assert torch.equal(built, batch["after"].flatten(1).amax(dim=1) == ROOF)


def test_a_batch_is_varied_on_the_device_that_holds_it():
    varied = half_swapped(reflown(batch_of(village(), "meta")))
    assert {each.device.type for each in varied.values()} == {"meta"}
