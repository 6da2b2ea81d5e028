"""The rule that the gate starts from, on building maps that are drawn."""

import pytest
import torch

from terradiff.arrays import BUILDING, HIDDEN
from terradiff.network.encoder.diffimage import RARE_CHANGE_LOGIT
from terradiff.network.encoder.gate import MAPS, BuildingGate, ShapeReader

HOUSE = (48, 48, 24, 28)


def cover(*buildings, hidden=()):
    logits = torch.full((1, 4, 128, 128), -8.0)
    for layer, boxes in ((BUILDING, buildings), (HIDDEN, hidden)):
        for row, col, height, width in boxes:
            logits[0, layer, row : row + height, col : col + width] = 8
    return logits


def changed_pixels(before, after):
    """Those built, and those removed."""
    neutral, change = torch.zeros(1, 1, 128, 128), torch.zeros(1, 1, 32, 32)
    logits, built = BuildingGate(1)(neutral + RARE_CHANGE_LOGIT, neutral, change, before, after)
    return int(((logits > 0) & (built > 0)).sum()), int(((logits > 0) & (built < 0)).sum())


def test_a_building_that_one_date_lacks_changed():
    assert changed_pixels(cover(), cover(HOUSE)) == (24 * 28, 0)
    assert changed_pixels(cover(HOUSE), cover()) == (0, 24 * 28)


@pytest.mark.parametrize(("down", "right"), [(4, 0), (0, -8), (12, 8), (0, 16)])
def test_a_roof_that_only_leaned_did_not(down, right):
    assert max(changed_pixels(cover(HOUSE), cover((48 + down, 48 + right, 24, 28)))) < 10


def test_an_extension_is_not_taken_for_a_lean():
    built, removed = changed_pixels(cover(HOUSE), cover((48, 48, 24, 40)))
    assert (built, removed) == (pytest.approx(24 * 12, rel=0.1), 0)


def test_a_building_under_cloud_was_not_removed():
    assert changed_pixels(cover(HOUSE), cover(hidden=[(30, 30, 70, 70)])) == (0, 0)


def test_the_gradients_in_bfloat16_are_those_of_single_precision():
    torch.manual_seed(0)
    reader = ShapeReader(4).to(memory_format=torch.channels_last)
    torch.nn.init.normal_(reader.logits.weight)
    maps, change = torch.rand(2, MAPS, 256, 256), torch.randn(1, 4, 64, 64)
    gradients = []
    for is_mixed in (False, True):
        with torch.autocast("cpu", torch.bfloat16, is_mixed):
            loss = reader(maps, change).float().square().mean()
        parts = torch.autograd.grad(loss, list(reader.parameters()))
        gradients.append(torch.cat([each.flatten() for each in parts]))
    single, mixed = gradients
    assert (mixed - single).norm() < 0.05 * single.norm()
