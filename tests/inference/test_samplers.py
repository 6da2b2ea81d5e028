import numpy as np
import pytest
import torch
from diffusers import DDIMScheduler, DDPMScheduler

from terradiff.inference.samplers import ddim, ddpm
from terradiff.inference.schedule import Schedule
from terradiff.network.coding import MaskCoding

SHAPE = (1, 2, 8, 8)
THEIRS = {"prediction_type": "sample", "clip_sample": False, "timestep_spacing": "trailing"}


def torch_noise(draw):
    return torch.randn(SHAPE, generator=torch.Generator().manual_seed(draw))


def noise(draw):
    return torch_noise(draw).numpy()


def recording(denoise, seen):
    return lambda noisy, alpha_bar: seen.append(noisy) or denoise(noisy, alpha_bar)


def test_the_schedule_equals_diffusers():
    np.testing.assert_allclose(Schedule().alpha_bars(), DDPMScheduler().alphas_cumprod, rtol=1e-5)


def test_the_forward_process_equals_diffusers():
    labels, timestep = torch.randint(3, (1, 8, 8)), torch.tensor([400])
    clean = torch.where(torch.stack([labels == 1, labels == 2], dim=1), 0.1, -0.1)
    alpha_bar = torch.tensor(Schedule().alpha_bars()[[400]]).float()
    ours = MaskCoding(0.1, "mask").noised(labels, torch_noise(0), alpha_bar)
    torch.testing.assert_close(ours, DDPMScheduler().add_noise(clean, torch_noise(0), timestep))


@pytest.mark.parametrize(
    ("sampler", "scheduler", "steps"),
    [(ddpm, DDPMScheduler, 1000), (ddpm, DDPMScheduler, 10)]
    + [(ddim, DDIMScheduler, steps) for steps in (1, 2, 4, 50)],
)
def test_every_step_equals_diffusers(sampler, scheduler, steps):
    seen = []
    denoise = recording(lambda noisy, _: np.tanh(noisy), seen)
    ours = sampler(denoise, noise, Schedule().sampling_levels(steps))

    theirs, state = scheduler(**THEIRS), torch_noise(0)
    theirs.set_timesteps(steps)
    for draw, (timestep, ours_then) in enumerate(zip(theirs.timesteps, seen, strict=True), start=1):
        np.testing.assert_allclose(ours_then, state, atol=2e-3)
        generator = torch.Generator().manual_seed(draw)
        state = theirs.step(state.tanh(), timestep, state, generator=generator).prev_sample
    np.testing.assert_allclose(ours, state, atol=2e-3)


@pytest.mark.parametrize("signal", [0.1, 1])
@pytest.mark.parametrize(("sampler", "steps"), [(ddpm, 1000), (ddim, 1), (ddim, 4), (ddim, 50)])
def test_an_oracle_denoiser_gives_the_mask_along_the_forward_marginals(sampler, steps, signal):
    random, seen = np.random.default_rng(0), []
    clean = np.where(random.random((1, 1, 64, 64)) < 0.3, signal, -signal)
    levels = Schedule().sampling_levels(steps)
    oracle = recording(lambda *_: clean, seen)
    sample = sampler(oracle, lambda _: random.standard_normal(clean.shape), levels)

    np.testing.assert_array_equal(sample, clean)
    for noisy, alpha_bar in zip(seen, levels, strict=True):
        implied_noise = (noisy - np.sqrt(alpha_bar) * clean) / np.sqrt(1 - alpha_bar)
        assert implied_noise.mean() == pytest.approx(0, abs=0.08)
        assert implied_noise.std() == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize(("sampler", "steps"), [(ddpm, 1000), (ddim, 100)])
def test_the_ideal_denoiser_of_a_coin_samples_its_odds(sampler, steps):
    def ideal(noisy, alpha_bar):
        return np.tanh(np.sqrt(alpha_bar) * noisy / (1 - alpha_bar) + np.log(0.3 / 0.7) / 2)

    random = np.random.default_rng(0)
    sample = sampler(
        ideal, lambda _: random.standard_normal(4000), Schedule().sampling_levels(steps)
    )
    assert np.abs(sample).min() > 0.99
    assert (sample > 0).mean() == pytest.approx(0.3, abs=0.03)
