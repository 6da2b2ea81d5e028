import numpy as np
import pytest

from terradiff.inference.calibration import Calibration, predictors
from terradiff.training.stages.calibrating import fitted


def test_an_uncalibrated_model_gives_the_mean_probability():
    assert Calibration().confidences([0.6, 0.95], [20, 5000]) == pytest.approx([0.6, 0.95])


def test_the_fit_finds_the_law_that_made_the_outcomes():
    random, law = np.random.default_rng(0), Calibration(weights=(0.6, 0.8, -0.5))
    means, pixels = random.uniform(0.5, 1, 5000), random.integers(20, 500, 5000)
    real = random.random(5000) < law.confidences(means, pixels)
    found = fitted(predictors(means, pixels), real, Calibration())
    assert found.weights == pytest.approx(law.weights, abs=0.1)


def test_few_objects_barely_move_the_calibration():
    start = Calibration(weights=(2.0, 0.5, -1.0))
    assert fitted(predictors([], []), np.empty(0, bool), start) == start
    found = fitted(predictors([0.9], [100]), np.array([True]), start)
    assert found.weights == pytest.approx(start.weights, abs=0.1)
