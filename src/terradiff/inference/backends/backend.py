"""What a back end offers. Samplers and caption search are written once, over this."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from terradiff.arrays import Floats, Integers
from terradiff.inference.card import Call

EncodedDate = tuple[NDArray[Any], ...]
"""N windows of one date: their 8-bit (N, H, W, 3) pixels, then what the network made of them."""


class Compared(NamedTuple):
    """N pairs of H × W pixels with K change classes; the deepest feature grid is h × w."""

    diffimage: Floats
    """(N, K, H, W) logits."""
    condition: Floats
    """The image half of the denoiser's input."""
    probabilities: Floats
    """(N, K, H, W): DiffImage's own mask."""
    built: Floats
    """(N, 1, H, W): the probability of built rather than removed."""
    tile_change: Floats
    """(N, 1, H / tile, W / tile) probabilities."""
    context: Floats
    """(N, C, h, w): the first part of the caption decoder's features."""
    cover: Floats | None = None
    """(N, 2, layers, H, W): each date's probabilities, as in ``Detection.cover``."""


class Denoised(NamedTuple):
    probabilities: Floats
    """(N, K, H, W): the estimate of the clean mask, in [0, 1]."""
    features: Floats
    """(N, C, h, w): the second part of the caption decoder's features."""


class Backend(ABC):
    batch = 1
    """How many windows are best run in one pass."""
    concurrency = 1
    """How many threads are best calling ``shared`` at once."""

    @property
    def shared(self) -> "Backend":
        """The same back end, leaving room on the processor for ``concurrency`` callers."""
        return self

    def warm_up(self) -> None:  # noqa: B027 (most have nothing to do)
        """Begin, without waiting, whatever the first call would otherwise wait for."""

    def release_memory(self) -> None:  # noqa: B027
        """Give back what was kept for the activations of windows. Any call may still follow."""

    @abstractmethod
    def run(self, call: Call, *inputs: NDArray[Any]) -> dict[str, Floats]:
        """The call's outputs by name."""

    def encode(self, images: NDArray[np.uint8]) -> EncodedDate:
        """(N, H, W, 3), with H and W multiples of the tile."""
        return images, *self.run("encode", images).values()

    def compare(self, before: EncodedDate, after: EncodedDate) -> Compared:
        return Compared(**self.run("compare", *before, *after))

    def denoise(self, noisy: Floats, alpha_bar: float, pairs: Compared) -> Denoised:
        """One pass of the denoiser over x_t, (N, K, H, W)."""
        levels = np.full(len(noisy), alpha_bar, dtype=np.float32)
        return Denoised(**self.run("denoise", noisy, levels, pairs.condition, pairs.diffimage))

    def remember(self, features: Floats) -> Floats:
        """One tile's (C, h, w) → its keys and values, (layers, 2, 1, heads, h·w, d)."""
        return self.run("remember", features[None])["memory"]

    def next_token(self, last: Integers, memory: Floats, past: Floats) -> tuple[Floats, Floats]:
        """B beams' last tokens → log-probabilities (B, tokens), and ``past`` one token longer.

        ``past`` caches keys and values, (layers, 2, B, heads, T, d).
        """
        outputs = self.run("next_token", last, memory, past)
        return outputs["log_probabilities"], outputs["longer_past"]
