"""Resizing whole images and masks, the same way in training and in use."""

import numpy as np
from PIL import Image
from rasterio.warp import Resampling, reproject

from terradiff.arrays import Labels, PairWindow, Rgb
from terradiff.geo.grid import Grid
from terradiff.geo.quiet import ignoring_warnings


def resize_image(image: Rgb, shape: tuple[int, int]) -> Rgb:
    """Resize to (height, width) with a cubic kernel that widens to shrink, so nothing aliases."""
    if image.shape[:2] == shape:
        return image
    return np.array(Image.fromarray(image).resize(shape[::-1], Image.Resampling.BICUBIC))


def resize_labels(labels: Labels, shape: tuple[int, int]) -> Labels:
    """Resize to (height, width), giving each pixel the label that covers most of it."""
    if labels.shape == shape:
        return labels
    size = shape[::-1]
    nearest = np.array(Image.fromarray(labels).resize(size, Image.Resampling.NEAREST))
    if shape[0] >= labels.shape[0] and shape[1] >= labels.shape[1]:
        return nearest
    present = np.unique(labels)
    cover = [
        np.array(Image.fromarray(np.float32(labels == label)).resize(size, Image.Resampling.BOX))
        # Halving ties along many edges. Giving every tie to one label would bias areas.
        + 1e-3 * (nearest == label)
        for label in present
    ]
    return present[np.argmax(cover, axis=0)]


def resize_pair(window: PairWindow, shape: tuple[int, int]) -> PairWindow:
    if window.observed.shape == shape:
        return window
    observed = resize_labels(window.observed.view(np.uint8), shape) > 0
    before, after = (resize_image(date, shape) * observed[..., None] for date in window[:2])
    return PairWindow(before, after, observed)


def regrid_labels(labels: Labels, source: Grid, target: Grid) -> Labels:
    """The same ground on other pixels. What ``source`` does not cover is 0.

    Without a georeference, the two are taken to cover the same ground, edge to edge.
    """
    if source.crs is None or target.crs is None:
        return resize_labels(labels, target.shape)
    placed = np.zeros(target.shape, np.uint8)
    shrinks = target.resolution > 1.5 * source.resolution
    with ignoring_warnings():
        reproject(
            labels,
            placed,
            src_transform=source.transform,
            src_crs=source.crs,
            dst_transform=target.transform,
            dst_crs=target.crs,
            resampling=Resampling.mode if shrinks else Resampling.nearest,
        )
    return placed
