import pytest
import torch
import torch.nn.functional as F

from terradiff.inference.vocabulary import MAX_TOKENS
from terradiff.network.coding import MaskCoding, class_probabilities, with_unchanged
from terradiff.network.encoder.diffimage import cautious
from terradiff.network.layers import shrink
from terradiff.network.net import LUMA, MaskApproxNet, normalised, with_coarse_hue
from tests.tiny import random_network


def images():
    return normalised(torch.randint(256, (2, 64, 64, 3), dtype=torch.uint8))


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"backbone": "resnet50", "backbone_stages": 4, "cover_width": 8},
        {"edge_width": 4},
        {"cover_width": 8},
        {"tile": 64, "caption_pooling": 2},
    ],
)
def test_swapping_the_dates_keeps_the_change_and_reverses_its_direction(shape):
    network, _ = random_network(**shape)
    before, after = images(), images()
    forwards, backwards = network.encoder(before, after), network.encoder(after, before)
    torch.testing.assert_close(forwards.diffimage, backwards.diffimage)
    torch.testing.assert_close(forwards.tile_change, backwards.tile_change)
    torch.testing.assert_close(forwards.built, -backwards.built)
    assert forwards.built.abs().max() > 0.01


def test_a_shortcut_computes_the_same_while_it_learns():
    network, _ = random_network()
    projection = network.encoder.backbone.layer2[0].downsample[0]
    features = torch.randn(2, projection.in_channels, 9, 12)
    torch.testing.assert_close(projection.train()(features), projection.eval()(features))


def test_a_dates_cover_does_not_depend_on_the_other_date():
    encoder = random_network(cover_width=8)[0].encoder
    image = images()
    first, second = encoder(image, images()).cover, encoder(images(), image).cover
    torch.testing.assert_close(first[:, 0], second[:, 1])
    assert not torch.allclose(first[:, 1], second[:, 0])


def test_a_network_for_finer_pixels_takes_all_the_weights_of_a_coarser_one():
    coarse, card = random_network(cover_width=8)
    config = coarse.config.model_copy(update={"tile": 64, "caption_pooling": 2})
    fine = MaskApproxNet(config, len(card.classes), len(coarse.captioner.embedding)).eval()
    fine.load_state_dict(coarse.state_dict())
    pair = torch.randint(256, (2, 1, 64, 64, 3), dtype=torch.uint8)
    theirs, ours = coarse.compare_images(*pair), fine.compare_images(*pair)
    torch.testing.assert_close(ours["diffimage"], theirs["diffimage"])
    torch.testing.assert_close(ours["context"], shrink(theirs["context"], 2))


def test_the_decoder_has_a_position_for_each_token_of_the_longest_sentence():
    assert len(random_network()[0].captioner.positions) == MAX_TOKENS


def test_the_split_stems_equal_convolutions_over_the_three_concatenations_of_eq_7():
    denoiser = random_network()[0].denoiser
    before, after, diffimage, noisy = images(), images(), *torch.randn(2, 2, 2, 64, 64)
    sources = (before, after, 4 * class_probabilities(diffimage))
    readers = (denoiser.read_before, denoiser.read_after, denoiser.read_diffimage)
    halves = zip(denoiser.read_mask.weight.chunk(3), denoiser.read_mask.bias.chunk(3), strict=True)
    expected = [
        F.conv2d(torch.cat([source, noisy], 1), torch.cat([reader.weight, weight], 1), bias, 2, 1)
        for source, reader, (weight, bias) in zip(sources, readers, halves, strict=True)
    ]
    split = denoiser.condition(before, after, diffimage) + denoiser.read_mask(noisy)
    torch.testing.assert_close(split, torch.cat(expected, dim=1))


def test_caution_drops_a_faint_speck_and_keeps_the_faint_edge_of_a_sure_object():
    logits = torch.full((1, 1, 1, 40), -5.0)
    logits[..., 2:5] = logits[..., 20:30] = 1
    logits[..., 22:28] = 6
    mapped = cautious(logits, caution=2, reach=7).flatten() > 0
    assert mapped.nonzero().flatten().tolist() == list(range(20, 30))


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


def test_coarse_hue_keeps_brightness_and_black_but_no_fine_colour():
    images = torch.zeros(1, 16, 32, 3, dtype=torch.uint8)
    images[:, ::2, :24], images[:, 1::2, :24] = torch.tensor(
        [[160, 70, 100], [40, 130, 100]]
    ).byte()
    coarse, luma = with_coarse_hue(images, 4), torch.tensor(LUMA)
    torch.testing.assert_close(coarse @ luma, images.float() @ luma)
    assert not coarse[:, :, 24:].any()
    assert (coarse[:, :, :24] - 100).abs().max() < 1
