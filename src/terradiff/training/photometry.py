"""Changes of light, colour and sharpness, as between two flights over the same ground."""

import io

import numpy as np
from PIL import Image, ImageFilter

from terradiff.arrays import Rgb


def relit(image: Rgb, random: np.random.Generator) -> Rgb:
    """The same ground from another camera on another day. Black, the unobserved, stays black."""
    changed = _resharpened(Image.fromarray(_recoloured(image, random)), random)
    # NumPy reduces an axis of three far more slowly than it combines three planes.
    observed = (image[..., :1] | image[..., 1:2] | image[..., 2:]) > 0
    return np.asarray(changed) * observed


def _recoloured(image: Rgb, random: np.random.Generator) -> Rgb:
    strength = random.uniform(0, 1)
    colours = image.astype(np.float32) / 255
    grey = (colours[..., :1] + colours[..., 1:2] + colours[..., 2:]) / 3
    saturation = 0 if random.random() < 0.03 else 1 + strength * random.uniform(-0.6, 0.5)
    colours = (grey + saturation * (colours - grey)).clip(0, 1)
    colours **= np.exp(strength * random.uniform(-0.55, 0.55))
    colours *= np.exp(strength * (random.uniform(-0.3, 0.3) + random.uniform(-0.12, 0.12, 3)))
    if random.random() < 0.45:
        airlight = random.uniform(0.55, 0.9) + random.uniform(-0.06, 0.06, 3)
        colours += random.uniform(0, 0.55) * (airlight - colours)
    return (colours.clip(0, 1) * 255).round().astype(np.uint8)


def _resharpened(image: Image.Image, random: np.random.Generator) -> Image.Image:
    choice = random.random()
    if choice < 0.12:
        return image.filter(ImageFilter.GaussianBlur(random.uniform(0.4, 1.2)))
    if choice < 0.45:
        return image.filter(ImageFilter.UnsharpMask(1, int(random.integers(30, 150)), 0))
    if choice < 0.52:
        compressed = io.BytesIO()
        image.save(compressed, "JPEG", quality=int(random.integers(30, 90)))
        return Image.open(compressed)
    return image
