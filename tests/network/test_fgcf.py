import numpy as np
import pytest
import torch
from scipy.interpolate import RegularGridInterpolator
from scipy.special import expit

from terradiff.network.fgcf import ALPHA, FGCF, KNOTS
from tests.tiny import random_network


def the_papers_equations(features, module):
    """Section III-B2, line by line, for one (C, H, W) block."""
    real, imaginary = module.filter.detach().double().numpy()
    knots = np.linspace(0, 0.5, KNOTS)
    frequency = np.abs(np.fft.fftfreq(features.shape[-1]))
    bins = np.stack(np.meshgrid(frequency, frequency, indexing="ij"), axis=-1)
    filtered = []
    for channel, learned in zip(features, real + 1j * imaginary, strict=True):
        spectrum = np.fft.fft2(channel)
        frequency_filter = RegularGridInterpolator((knots, knots), learned)(bins)
        weighting = np.exp(-ALPHA * np.abs(frequency_filter) ** 2)
        filtered.append(np.fft.ifft2(weighting * spectrum))
    assert np.abs(np.imag(filtered)).max() < 1e-9
    filtered = np.real(filtered)
    weight, bias = (each.detach().numpy() for each in module.attention.parameters())
    attention = expit(weight @ filtered.mean(axis=(1, 2)) + bias)
    return sum(share * channel for share, channel in zip(attention, filtered, strict=True))


@pytest.mark.parametrize("block", [2, 7, 16, 64])
def test_fgcf_equals_its_equations(block):
    torch.manual_seed(block)
    module, features = FGCF(5, block), 1 + torch.randn(2, 5, block, block)
    torch.nn.init.normal_(module.filter, std=0.7)
    expected = [[the_papers_equations(each.double().numpy(), module)] for each in features]
    np.testing.assert_allclose(module(features).detach(), expected, atol=2e-5)


def test_a_block_gets_the_same_result_in_any_window():
    module, window = FGCF(3, 8), torch.randn(2, 3, 16, 24)
    torch.testing.assert_close(module(window)[..., 8:, 8:16], module(window[..., 8:, 8:16]))


@pytest.mark.parametrize(("switch", "blocks"), [(True, [16, 8, 4, 2]), (False, [])])
def test_the_switch_puts_fgcf_at_four_scales(switch, blocks):
    network, _ = random_network(fgcf=switch)
    assert [part.block for part in network.modules() if isinstance(part, FGCF)] == blocks
