"""Fixed ways of spoiling an image, none of which changes the ground."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageFilter

from terradiff.arrays import Rgb


def hazy(image: Rgb) -> Rgb:
    """Two fifths of the light replaced by a bluish grey."""
    return (0.6 * image + 0.4 * np.array([190, 200, 215])).round().astype(np.uint8)


def shifted(image: Rgb, pixels: int) -> Rgb:
    """Moved to the right, with the left edge repeated."""
    return np.pad(image, ((0, 0), (pixels, 0), (0, 0)), mode="edge")[:, : image.shape[1]]


def _brightened(image: Rgb) -> Rgb:
    return (255 * (image / 255) ** 0.6).round().astype(np.uint8)


def _tinted(image: Rgb) -> Rgb:
    return (image * np.array([1.15, 1, 0.8])).clip(max=255).astype(np.uint8)


def _blurred(image: Rgb) -> Rgb:
    return np.array(Image.fromarray(image).filter(ImageFilter.GaussianBlur(1)))


def _compressed(image: Rgb) -> Rgb:
    encoded = io.BytesIO()
    Image.fromarray(image).save(encoded, "JPEG", quality=30)
    return np.array(Image.open(encoded))


LOOKS: dict[str, Callable[[Rgb], Rgb]] = {
    "same": np.copy,
    "gamma": _brightened,
    "cast": _tinted,
    "haze": hazy,
    "blur": _blurred,
    "jpeg": _compressed,
}
