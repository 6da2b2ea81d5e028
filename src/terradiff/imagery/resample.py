"""Resizing whole images and masks, the same way in training and in use."""

import numpy as np
from PIL import Image

from terradiff.arrays import Labels, Rgb


def resize_image(image: Rgb, shape: tuple[int, int]) -> Rgb:
    """Resize to (height, width) with a cubic kernel that widens to shrink, so nothing aliases."""
    if image.shape[:2] == shape:
        return image
    return np.array(Image.fromarray(image).resize(shape[::-1], Image.Resampling.BICUBIC))


def resize_labels(labels: Labels, shape: tuple[int, int]) -> Labels:
    """Resize to (height, width), giving each pixel the label that covers most of it."""
    if labels.shape == shape:
        return labels
    present = np.flatnonzero(np.bincount(labels.ravel())).astype(np.uint8)
    cover = np.stack(
        [
            Image.fromarray(np.float32(labels == label)).resize(shape[::-1], Image.Resampling.BOX)
            for label in present
        ]
    )
    # Halving ties along every edge at an odd offset. Alternating the winner keeps areas true.
    rows, cols = np.indices(shape, sparse=True)
    lowest, highest = present[cover.argmax(axis=0)], present[::-1][cover[::-1].argmax(axis=0)]
    return np.where((rows + cols) % 2 == 0, lowest, highest)
