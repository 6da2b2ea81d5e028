"""Drawn sheds, pools, courts and patios. Only a shed, which casts a shadow, is a building."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from terradiff.arrays import BUILDING, CORE, Doubles, Flags, widened
from terradiff.training.data.examples import NO, UNLABELLED, YES, Crop

SEARCHES = 11
"""How many places are tried. Those that are not known to be free on both dates stay as they are."""
REACH_M = 20
"""From the middle of a plot to its furthest corner."""

WATER = ((95, 175, 195), (110, 150, 160), (60, 95, 115), (75, 130, 190), (130, 175, 170))
COURTS = ((70, 75, 115), (70, 115, 90), (150, 90, 75), (65, 100, 150), (85, 85, 95))
ROOFS = ((245, 245, 245), (190, 192, 195), (120, 120, 125), (75, 72, 70), (160, 110, 90))
PAVING = ((200, 195, 185), (175, 170, 165), (205, 185, 155), (180, 150, 130))

Layers = list[tuple[Flags, Doubles]]
"""Shapes and their colours, from the ground up."""


@dataclass(frozen=True)
class Plot:
    along: Doubles
    across: Doubles
    """Each pixel's distances from the middle, in metres."""
    random: np.random.Generator

    def box(self, size: Doubles, shift: Doubles | float = 0, power: float = 30) -> Flags:
        """A rectangle, whose corners are the rounder the lower ``power`` is."""
        places = np.dstack([self.along, self.across]) - shift
        return (abs(2 * places / size) ** power).sum(axis=2) < 1

    def colour(self, palette: tuple[tuple[int, int, int], ...]) -> Doubles:
        chosen = self.random.choice(palette) * self.random.uniform(0.8, 1.1)
        faded = chosen + self.random.uniform(0, 0.45) * (chosen.mean() - chosen)
        return faded + self.random.normal(0, 4, 3)


def with_gardens(crop: Crop, gsd: float, label: int, random: np.random.Generator) -> Crop:
    """Lay some out on the later date's free ground."""
    crop, reach = crop.mapped(np.copy), round(REACH_M / gsd)
    places = np.indices(crop.labels.shape)
    for centre in random.integers(len(crop.labels), size=(SEARCHES, 2)):
        window = widened(tuple(slice(each, each) for each in centre), reach)
        rows, columns = gsd * (places[:, *window] - centre[:, None, None])
        turned = (columns + 1j * rows) * np.exp(2j * np.pi * random.random())
        kind = _KINDS[random.choice(len(_KINDS), p=_SHARES)]
        layers = kind(Plot(turned.real, turned.imag, random))
        ground = np.any([shape for shape, _ in layers], axis=0)
        covers = (each[window][..., BUILDING] for each in (crop.before_cover, crop.after_cover))
        picture = crop.after[window]
        if np.maximum(*covers)[ground].max(initial=0) >= UNLABELLED or not picture[ground].all():
            continue
        grain, blur = random.normal(0, 3, (*ground.shape, 1)), random.uniform(0.5, 1)
        for shape, colour in layers:
            opacity = ndimage.gaussian_filter(np.float32(shape), blur)[..., None]
            picture[:] = (picture + opacity * ((colour + grain).clip(1, 255) - picture)).round()
        cover = crop.after_cover[window]
        cover[ground] = NO
        if kind is _shed:
            roof = layers[-1][0]
            cover[roof, BUILDING] = YES
            cover[ndimage.binary_erosion(roof, iterations=max(round(1 / gsd), 1)), CORE] = YES
            crop.labels[window][roof], crop.built[window][roof] = label, YES
    return crop


def _shed(plot: Plot) -> Layers:
    random = plot.random
    size, sun = random.uniform((5, 4), (12, 8)), random.uniform(0.8, 2.5, 2)
    shadow = plot.box(size, sun / 2) | plot.box(size, sun)
    pitch = 1 + random.uniform(0, 0.18) * np.sign(-plot.across)[..., None]
    dark = random.uniform(20, 70) + np.array([0, 2, 6])
    return [(shadow, dark), (plot.box(size), plot.colour(ROOFS) * pitch)]


def _pool(plot: Plot) -> Layers:
    random = plot.random
    size, power = random.uniform((7, 3.5), (15, 8)), random.choice([2, 3, 30])
    deck = plot.box(size + random.uniform(1, 7, 2), random.uniform(-1, 1, 2), 2 * power)
    depth = 1 + random.uniform(0, 0.02) * plot.along[..., None]
    return [(deck, plot.colour(PAVING)), (plot.box(size, 0, power), plot.colour(WATER) * depth)]


def _court(plot: Plot) -> Layers:
    random = plot.random
    size = np.array([24, 11]) * random.uniform(0.7, 1.1)
    surround, surface = plot.colour(COURTS), plot.colour(COURTS)
    lines = plot.box(size) & ~plot.box(size - 1) | plot.box(size * (0.02, 1))
    return [
        (plot.box(size + random.uniform(2, 8)), surround),
        (plot.box(size), random.choice([surround, surface])),
        (lines, surface + random.uniform(20, 110)),
    ]


def _patio(plot: Plot) -> Layers:
    random = plot.random
    slabs = (
        plot.box(random.uniform(3, 14, 2), random.uniform(-4, 4, 2), random.choice([2, 30]))
        for _ in range(random.integers(2, 4))
    )
    return [(np.any(list(slabs), axis=0), plot.colour(PAVING))]


_KINDS: tuple[Callable[[Plot], Layers], ...] = (_shed, _pool, _court, _patio)
_SHARES = (0.3, 0.35, 0.15, 0.2)
