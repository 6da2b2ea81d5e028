import pytest
import torch
import torch.nn.functional as F

from terradiff.network.coding import MaskCoding, class_probabilities, with_unchanged
from terradiff.network.net import normalised
from tests.tiny import random_network


def images():
    return normalised(torch.randint(256, (2, 32, 64, 3), dtype=torch.uint8))


@pytest.mark.parametrize(
    "shape", [{}, {"backbone": "resnet50", "backbone_stages": 4}, {"edge_width": 4}]
)
def test_swapping_the_dates_keeps_the_change_and_reverses_its_direction(shape):
    network, _ = random_network(**shape)
    before, after = images(), images()
    forwards, backwards = network.encoder(before, after), network.encoder(after, before)
    torch.testing.assert_close(forwards.diffimage, backwards.diffimage)
    torch.testing.assert_close(forwards.tile_change, backwards.tile_change)
    torch.testing.assert_close(forwards.built, -backwards.built)
    assert forwards.built.abs().max() > 0.01


def test_the_split_stems_equal_convolutions_over_the_three_concatenations_of_eq_7():
    denoiser = random_network()[0].denoiser
    before, after, diffimage, noisy = images(), images(), *torch.randn(2, 2, 2, 32, 64)
    sources = (before, after, 4 * class_probabilities(diffimage))
    readers = (denoiser.read_before, denoiser.read_after, denoiser.read_diffimage)
    halves = zip(denoiser.read_mask.weight.chunk(3), denoiser.read_mask.bias.chunk(3), strict=True)
    expected = [
        F.conv2d(torch.cat([source, noisy], 1), torch.cat([reader.weight, weight], 1), bias, 2, 1)
        for source, reader, (weight, bias) in zip(sources, readers, halves, strict=True)
    ]
    split = denoiser.condition(before, after, diffimage) + denoiser.read_mask(noisy)
    torch.testing.assert_close(split, torch.cat(expected, dim=1))


def test_class_probabilities_are_a_softmax():
    logits = 5 * torch.randn(2, 3, 4, 4)
    torch.testing.assert_close(
        class_probabilities(logits), with_unchanged(logits).softmax(1)[:, 1:]
    )


def test_the_true_noise_decodes_to_the_true_mask():
    coding, labels = MaskCoding(0.5, "noise"), torch.randint(3, (2, 4, 4))
    noise, alpha_bar = torch.randn(2, 2, 4, 4), torch.tensor([0.9, 0.01])
    decoded = coding.probabilities(noise, coding.noised(labels, noise, alpha_bar), alpha_bar)
    torch.testing.assert_close(decoded, torch.stack([labels == 1, labels == 2], dim=1).float())


def test_cached_decoding_equals_teacher_forcing():
    captioner = random_network()[0].captioner
    features = torch.randn(1, captioner.reader.project[0].num_features, 2, 2)
    sentences = torch.randint(12, (1, 3, 5))
    memory = captioner.remember(features)
    expected = captioner.follow(memory, sentences[0]).log_softmax(dim=2)
    past = memory[..., :0, :].repeat(1, 1, 3, 1, 1, 1)
    for position in range(5):
        step, past = captioner.next_token(sentences[0, :, position], memory, past)
        torch.testing.assert_close(step, expected[:, position])
