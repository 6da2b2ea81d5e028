import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from terradiff.inference.noise import noise_at

SCENE = noise_at((7,), (-200, -200), (2, 600, 600))


@given(*[st.integers(-200, 200)] * 2, *[st.integers(1, 200)] * 2)
def test_a_pixel_has_one_value_in_every_window(row, column, height, width):
    expected = SCENE[:, row + 200 : row + 200 + height, column + 200 : column + 200 + width]
    np.testing.assert_array_equal(noise_at((7,), (row, column), (2, height, width)), expected)


def test_noise_is_standard_normal_and_independent_between_keys_and_blocks():
    assert (SCENE.mean(), SCENE.std()) == pytest.approx((0, 1), abs=0.01)
    for other in (noise_at((8,), (-200, -200), SCENE.shape), np.roll(SCENE, 128, axis=1)):
        assert abs((SCENE * other).mean()) < 0.01
