import numpy as np
import pytest
import torch

from terradiff.demo.drawing import GSD, draw_pair
from terradiff.errors import SettingsError
from terradiff.inference.backends.torch_backend import GpuBackend, TorchBackend, network_of
from terradiff.inference.model import Model, load_model
from terradiff.inference.model_files import BUNDLED_NAMES, read_model
from terradiff.inference.sampling import Sampling
from terradiff.training.export.model import export_model
from tests.tiny import TRANSFORMER, random_network


def pair(height, width, seed=0):
    return np.random.default_rng(seed).integers(256, size=(2, height, width, 3), dtype=np.uint8)


def on_torch(folder):
    files = read_model(folder)
    return Model(files.card, TorchBackend(network_of(files)))


def assert_back_ends_agree(folder, size, sampling, tolerance=1e-4):
    onnx, by_torch = load_model(folder), on_torch(folder)
    ours, reference = (model.detect(*pair(*size), sampling) for model in (onnx, by_torch))
    for field in ("probability", "built", "tile_change"):
        np.testing.assert_allclose(getattr(ours, field), getattr(reference, field), atol=tolerance)
    assert ours.labels.shape == size
    if reference.cover is not None:
        assert ours.cover.shape[2:] == size
        np.testing.assert_allclose(ours.cover, reference.cover, atol=tolerance)
    if max(size) <= onnx.card.tile:
        assert onnx.describe(ours) == by_torch.describe(reference)


def test_releasing_memory_spares_earlier_answers_and_changes_no_later_one(tiny_model):
    model, images = load_model(tiny_model), pair(200, 300)
    earlier = model.detect(*images, Sampling())
    expected = earlier.built.copy(), earlier.probability.copy()
    model.release_memory()
    for found in (earlier, model.detect(*images, Sampling())):
        np.testing.assert_array_equal((found.built, found.probability), expected)


@pytest.mark.parametrize("size", [(1, 1), (32, 32), (70, 33)])
def test_onnx_agrees_with_torch(tiny_model, size):
    assert_back_ends_agree(tiny_model, size, Sampling(steps=3, samples=2))


def test_onnx_agrees_with_torch_in_the_papers_form(tmp_path):
    changes = {"backbone": "resnet50", "backbone_stages": 4, "prediction": "noise", "signal": 1}
    export_model(*random_network(tile=64, **changes), tmp_path / "model")
    assert_back_ends_agree(tmp_path / "model", (64, 64), Sampling(steps=4), tolerance=1e-2)


def test_a_model_gives_each_dates_cover_only_if_it_has_that_head(tiny_model, tmp_path):
    assert load_model(tiny_model).detect(*pair(32, 32), Sampling()).cover is None
    export_model(*random_network(cover_width=8), tmp_path / "model")
    assert "cover" in read_model(tmp_path / "model").card.outputs["compare"]
    assert_back_ends_agree(tmp_path / "model", (70, 33), Sampling())


def test_onnx_agrees_with_torch_on_a_transformer_and_nearly_so_in_8_bits(tmp_path):
    network, card = random_network(**TRANSFORMER)
    export_model(network, card, tmp_path / "exact")
    assert_back_ends_agree(tmp_path / "exact", (70, 33), Sampling(), tolerance=1e-3)

    export_model(network, card, tmp_path / "rounded", eight_bit=True)
    exact, rounded = (
        load_model(tmp_path / name).detect(*pair(70, 33), Sampling()).cover
        for name in ("exact", "rounded")
    )
    assert 0 < np.abs(exact - rounded).mean() < 0.005


def test_a_batch_that_does_not_fit_the_gpu_is_halved(monkeypatch):
    network, _ = random_network()
    images, encode = np.stack([pair(32, 32, seed)[0] for seed in range(5)]), network.encode
    backend = GpuBackend(network)
    expected = backend.run("encode", images)

    def fitting(most):
        def within_memory(batch):
            if len(batch) > most:
                raise torch.OutOfMemoryError
            return encode(batch)

        monkeypatch.setattr(network, "encode", within_memory)
        return backend.run("encode", images)

    for name, part in fitting(2).items():
        np.testing.assert_allclose(part, expected[name], atol=0.05)
    with pytest.raises(SettingsError, match="too little free memory"):
        fitting(0)


def test_onnx_agrees_with_torch_when_the_captions_cells_are_pooled(tmp_path):
    export_model(*random_network(tile=64, cover_width=8, caption_pooling=2), tmp_path / "model")
    assert_back_ends_agree(tmp_path / "model", (64, 50), Sampling(steps=2))


@pytest.mark.parametrize("name", BUNDLED_NAMES)
def test_the_bundled_models_draw_in_8_bits_nearly_what_torch_draws(name):
    onnx, by_torch = load_model(name), on_torch(name)
    step = round(onnx.card.gsd / GSD)
    images = [image[::step, ::step] for image in draw_pair()]
    ours, reference = (model.detect(*images, Sampling()).labels for model in (onnx, by_torch))
    assert np.count_nonzero(ours != reference) < 0.03 * np.count_nonzero(reference)


@pytest.mark.parametrize("open_model", [load_model, on_torch])
def test_one_seed_gives_one_output_at_any_batch_size(tiny_model, open_model):
    model, sampling = open_model(tiny_model), Sampling(steps=4, seed=5)
    befores, afters = zip(*(pair(32, 32, seed) for seed in range(3)), strict=True)
    origins = [(0, 0), (32, 0), (640, 96)]
    together = model.compare(model.encode(befores), model.encode(afters), sampling, origins)
    for before, after, origin, batched in zip(befores, afters, origins, together, strict=True):
        alone = model.detect(before, after, sampling, origin)
        np.testing.assert_allclose(alone.probability, batched.probability, atol=1e-5)
        np.testing.assert_array_equal(alone.labels, batched.labels)
        assert model.describe(alone) == model.describe(batched)


@pytest.mark.parametrize(("name", "rounding"), [("1m", 0), ("50cm", 1e-5)])
def test_the_number_of_threads_changes_no_more_than_rounding(name, rounding):
    one, three = (load_model(name, threads=threads) for threads in (1, 3))
    found = [
        model.detect(*pair(128, 256), Sampling()) for model in (one, three, three.for_calls(2))
    ]
    for other in found[1:]:
        for field in ("probability", "built", "tile_change"):
            own, first = getattr(other, field), getattr(found[0], field)
            np.testing.assert_allclose(own, first, rtol=0, atol=rounding)


def test_the_gpu_back_end_runs_in_half_precision_and_stays_close(tiny_model):
    """On the CPU, whose autocast rounds at least as much as CUDA's."""
    files = read_model(tiny_model)
    half, reference = Model(files.card, GpuBackend(network_of(files))), on_torch(tiny_model)
    ours, theirs = (model.detect(*pair(32, 32), Sampling()) for model in (half, reference))
    assert ours.probability.dtype == np.float32
    assert 0 < np.abs(ours.probability - theirs.probability).max() < 0.02
    assert half.describe(theirs) == reference.describe(theirs)


def test_an_overflow_in_half_precision_is_redone_in_single():
    network, _ = random_network()
    network.encoder.diffimage[-1].bias.data.fill_(1e5)  # Half precision ends at 65,504.
    images = pair(32, 32)[:, None]
    parts = [part for image in images for part in TorchBackend(network).encode(image)]
    ours, theirs = (kind(network).run("compare", *parts) for kind in (GpuBackend, TorchBackend))
    assert max(output.max() for output in theirs.values()) > 65_504
    np.testing.assert_equal(ours, theirs)


def test_the_mask_is_a_sample_unless_there_are_no_steps(tiny_model):
    model = load_model(tiny_model)

    def spread(**settings):
        seeds = (Sampling(seed=seed, **settings) for seed in range(4))
        return np.std([model.detect(*pair(32, 32), each).probability for each in seeds], 0).mean()

    assert spread(steps=0) == 0
    assert 0 < spread(samples=16) < spread(samples=1) / 2


@pytest.mark.parametrize(
    ("settings", "culprit"),
    [
        ({"steps": -1}, "--steps"),
        ({"steps": 1001}, "only 1000 timesteps"),
        ({"samples": 0}, "--samples"),
        ({"seed": -1}, "--seed"),
    ],
)
def test_sampling_out_of_range_is_refused(tiny_model, settings, culprit):
    with pytest.raises(SettingsError, match=culprit):
        load_model(tiny_model).detect(*pair(1, 1), Sampling(**settings))


@pytest.mark.parametrize(
    ("device", "cause"), [("tpu", "is unknown"), ("mps", "Apple"), ("cuda:99", "CUDA devices")]
)
def test_a_device_that_is_not_there_is_refused(tiny_model, device, cause):
    with pytest.raises(SettingsError, match=cause):
        load_model(tiny_model, device)


def test_a_gpu_that_is_counted_but_cannot_start_is_refused(tiny_model, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("The NVIDIA driver on your system is too old\nPlease update")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", fail)
    with pytest.raises(SettingsError, match=r"driver on your system is too old.*--device cpu"):
        load_model(tiny_model, "cuda")
