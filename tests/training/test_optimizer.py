import pytest
import torch

from terradiff.training.run.optimizer import annealed, orthogonalised


@pytest.mark.parametrize("shape", [(32, 200), (200, 32)])
def test_orthogonalising_keeps_the_singular_vectors_and_levels_the_values(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    values = left.T @ orthogonalised(left * torch.logspace(0, -2, 32) @ right) @ right.T
    torch.testing.assert_close(values, values.diag().diag(), atol=0.02, rtol=0)
    assert 0.6 < values.diag().min() <= values.diag().max() < 1.25


def test_the_rate_rises_then_falls_to_nothing():
    assert [annealed(step, 1000) for step in (0, 29, 515, 999)] == pytest.approx(
        [1 / 30, 1, 0.5, 0.001], abs=1e-3
    )
