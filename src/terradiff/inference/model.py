"""A trained model, ready to map a window and to describe a tile."""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from terradiff.arrays import Floats, Labels, Rgb
from terradiff.errors import SettingsError
from terradiff.extras import require_extra
from terradiff.inference.backends.backend import Backend, Compared, Denoised, EncodedDate
from terradiff.inference.caption_search import search_captions
from terradiff.inference.card import ModelCard
from terradiff.inference.model_files import WEIGHTS, read_model
from terradiff.inference.noise import noise_at
from terradiff.inference.results import Caption, Detection
from terradiff.inference.samplers import ddim, ddpm
from terradiff.inference.sampling import Sampling
from terradiff.inference.vocabulary import Vocabulary
from terradiff.options import PathName

Origin = tuple[int, int]
Watch = Callable[[Floats, float, Floats], None]
"""Is shown each denoiser pass: x_t, ᾱ_t and the estimated probabilities."""


class Windows(NamedTuple):
    encoded: EncodedDate
    shape: tuple[int, int]
    """(height, width), before they were padded to whole tiles."""

    def take(self, places: Sequence[int]) -> "Windows":
        return Windows(tuple(part[list(places)] for part in self.encoded), self.shape)


class Model:
    def __init__(self, card: ModelCard, backend: Backend) -> None:
        self.card = card
        self.batch, self.concurrency = backend.batch, backend.concurrency
        self._backend = backend
        self._vocabulary = Vocabulary(card.words)

    @property
    def sha256(self) -> str:
        """The hash of the weights."""
        return self.card.sha256[WEIGHTS]

    @property
    def fingerprint(self) -> str:
        """A hash of the whole card: the weights' and graphs' hashes, the calibration, and all."""
        return hashlib.sha256(self.card.model_dump_json(exclude_defaults=True).encode()).hexdigest()

    def for_calls(self, count: int) -> "Model":
        """The same model, for up to ``concurrency`` threads to share so many calls."""
        return Model(self.card, self._backend.shared) if min(count, self.concurrency) > 1 else self

    def warm_up(self) -> None:
        """Start getting ready in the background, while the caller aligns its images."""
        self._backend.warm_up()

    def release_memory(self) -> None:
        self._backend.release_memory()

    def detect(
        self, before: Rgb, after: Rgb, sampling: Sampling, origin: Origin = (0, 0)
    ) -> Detection:
        """Map a window of any size on the model's grid; ``origin`` is its (row, column) there."""
        earlier = self.encode([before])
        later = earlier if np.array_equal(before, after) else self.encode([after])
        return self.compare(earlier, later, sampling, [origin])[0]

    def encode(self, images: Sequence[Rgb]) -> Windows:
        """Windows of one size and one date."""
        height, width, _ = images[0].shape
        return Windows(self._backend.encode(self._padded(images)), (height, width))

    def compare(
        self,
        before: Windows,
        after: Windows,
        sampling: Sampling,
        origins: Sequence[Origin],
        watch: Watch | None = None,
    ) -> list[Detection]:
        """Map windows of one size together. Each gets what it would get alone."""
        steps = self.steps_of(sampling)
        height, width = after.shape
        pairs = self._backend.compare(before.encoded, after.encoded)
        # With no steps the mask is DiffImage's, but captions still need the denoiser's features.
        first = self._sample(pairs, max(steps, 1), (sampling.seed, 0), origins, watch)
        probabilities = pairs.probabilities
        if steps:
            others = (
                self._sample(pairs, steps, (sampling.seed, index), origins).probabilities
                for index in range(1, sampling.samples)
            )
            probabilities = sum(others, start=first.probabilities) / np.float32(sampling.samples)

        probabilities = probabilities[:, :, :height, :width]
        any_change = probabilities.sum(axis=1).clip(max=1)
        features = np.concatenate([pairs.context, first.features], axis=1)
        return [
            Detection(
                labels=_labels(probabilities[index], any_change[index]),
                probability=any_change[index],
                built=pairs.built[index, 0, :height, :width],
                tile_change=pairs.tile_change[index, 0],
                features=features[index],
                cover=None if pairs.cover is None else pairs.cover[index, ..., :height, :width],
            )
            for index in range(len(origins))
        ]

    def describe(
        self, found: Detection, changed: bool | None = None, origin: Origin = (0, 0)
    ) -> list[Caption]:
        """Caption the window's tile that begins nearest to ``origin``, as `captions` does."""
        if not self.card.words:
            return [Caption("", changed=bool(found.labels.any() or changed))]
        cells = found.features.shape[1] // len(found.tile_change)
        row, col = (round(each * cells / self.card.tile) for each in origin)
        return self.captions(found.features[:, row : row + cells, col : col + cells], changed)

    def captions(self, features: Floats, changed: bool | None = None) -> list[Caption]:
        """The decoder's sentences for one tile's ``Detection.features``, the best first.

        It decides for itself whether anything changed, unless ``changed`` says.
        """
        changed, sentences = search_captions(self._backend, features, self.card.beams, changed)
        return [Caption(self._vocabulary.decode(tokens), changed) for tokens in sentences]

    def no_change_caption(self) -> str:
        """What the decoder says of blank ground once it is told that nothing changed."""
        blank = np.full((self.card.tile, self.card.tile, 3), 128, dtype=np.uint8)
        return self.describe(self.detect(blank, blank, Sampling(steps=1)), changed=False)[0].text

    def steps_of(self, sampling: Sampling) -> int:
        """The denoising steps that ``sampling`` means for this model."""
        steps = self.card.steps if sampling.steps is None else sampling.steps
        if steps > (most := self.card.schedule.timesteps):
            raise SettingsError("--steps", f"this model has only {most} timesteps", "give fewer")
        return steps

    def _padded(self, images: Sequence[Rgb]) -> NDArray[np.uint8]:
        height, width = (side + -side % self.card.tile for side in images[0].shape[:2])
        padded = np.zeros((len(images), height, width, 3), dtype=np.uint8)
        for slot, image in zip(padded, images, strict=True):
            slot[: image.shape[0], : image.shape[1]] = image
        return padded

    def _sample(
        self,
        pairs: Compared,
        steps: int,
        key: tuple[int, int],
        origins: Sequence[Origin],
        watch: Watch | None = None,
    ) -> Denoised:
        """Run the reverse process from pure noise, and give the denoiser's last pass."""
        _, classes, height, width = pairs.diffimage.shape
        passes: list[Denoised] = []

        def noise(draw: int) -> Floats:
            shape = (classes, height, width)
            draws = np.stack([noise_at((*key, draw), origin, shape) for origin in origins])
            return self.card.schedule.temperature * draws

        def denoise(noisy: Floats, alpha_bar: float) -> Floats:
            passes[:] = [self._backend.denoise(noisy, alpha_bar, pairs)]
            if watch:
                watch(noisy, alpha_bar, passes[0].probabilities)
            return self.card.signal * (2 * passes[0].probabilities - 1)

        sampler = ddpm if steps == self.card.schedule.timesteps else ddim
        sampler(denoise, noise, self.card.schedule.sampling_levels(steps))
        return passes[0]


def _labels(probabilities: Floats, any_change: Floats) -> Labels:
    """(K, H, W) → the likeliest class wherever a change is likelier than none."""
    changed = any_change > 0.5
    labels = np.zeros(changed.shape, dtype=np.uint8)
    labels[changed] = probabilities[:, changed].argmax(axis=0) + 1
    return labels


def load_model(
    name: PathName | None = None, device: str = "cpu", threads: int | None = None
) -> Model:
    """Open a model folder, a run folder or a Hugging Face id; by default, the bundled "50cm"."""
    if device.startswith("mps"):
        raise SettingsError(f"--device {device}", "Apple's GPU is not supported", "leave it out")
    if not re.fullmatch(r"cpu|cuda(:\d+)?", device):
        raise SettingsError(f"--device {device}", "is unknown", "give cpu, cuda or cuda:N")
    files = read_model(name)
    if device == "cpu":
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It is read as the library loads.
        from terradiff.inference.backends.onnx_backend import OnnxBackend

        return Model(files.card, OnnxBackend(files, threads))

    require_extra(f"--device {device}", "train", "torch")
    from terradiff.inference.backends.torch_backend import GpuBackend, cuda_device, network_of

    gpu = cuda_device(device)
    return Model(files.card, GpuBackend(network_of(files).to(gpu)))
