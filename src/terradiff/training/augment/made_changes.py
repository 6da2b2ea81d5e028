"""Changes made from footprints: a building, or one end of it, is erased from the earlier date.

Ground with no building on it is patched in the same way, as no change, so a seam is no clue.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from terradiff.arrays import BUILDING, Flags, Rgb, widened
from terradiff.training.data.examples import LIKELY, NO, UNLABELLED, YES, Crop

Slices = tuple[slice, slice]

SMALLEST_M2 = 15
NARROWEST_M = 3
EXTENSION_M2, EXTENSION_DEPTH_M = (30, 120), (4, 9)
LARGE_M2 = 1000
"""Few larger buildings are erased whole, or their pixels would outweigh all the houses'."""
ESTATES = 0.2
"""The share of pairs in which a whole estate is erased."""
SOLAR, SOLAR_COLOUR = 0.25, (45, 55, 80)
SEARCHES = 10
"""How many places are tried for a patch of bare ground, or for room to paste a building."""


@dataclass(frozen=True)
class ChangeMaker:
    """Its methods write into the crops that they are given."""

    gsd: float
    label: int
    """That of a changed building."""
    random: np.random.Generator

    def erase(self, crop: Crop, field: Rgb) -> None:
        """Erase some of the buildings that stand on both dates. ``field`` is open ground."""
        standing = self._standing(crop)
        # Unlabelled ground may hold buildings, which would vanish with no label.
        all_labelled = np.mean(crop.after_cover[..., BUILDING] == UNLABELLED) < 0.1
        if all_labelled and self.random.random() < ESTATES:
            self._erase_estate(crop, standing, field)
            return
        for window, building in self._some(crop, standing, int(self.random.integers(2, 12))):
            fate = self.random.random()
            is_large = np.count_nonzero(building) * self.gsd**2 > LARGE_M2
            if fate < (0.12 if is_large else 0.35):
                self._erase(crop, window, building, field)
            elif fate < 0.8:
                self._erase(crop, window, self._end_of(building), field)
            else:
                self._patch(crop, window, self._grown(building, self.random.uniform(2, 6)), field)

    def erase_alike(self, crop: Crop, field: Rgb) -> None:
        """Like `erase`, but only an estate, only a few whole buildings, or only a few ends."""
        standing, fate = self._standing(crop), self.random.random()
        if fate < ESTATES:
            self._erase_estate(crop, standing, field)
            return
        for window, building in self._some(crop, standing, self.random.geometric(0.45)):
            self._erase(crop, window, building if fate < 0.75 else self._end_of(building), field)

    def predate(self, crop: Crop) -> None:
        """Copy some new buildings into the earlier date, most of them without one end.

        That end is then an extension, with a true outline and real ground under it.
        """
        buildings = self._objects((crop.labels == self.label) & (crop.built > LIKELY))
        tone = crop.before[::4, ::4].mean(axis=(0, 1)) / (
            crop.after[::4, ::4].mean(axis=(0, 1)) + 1
        )
        for index in self.random.permutation(len(buildings))[: self.random.integers(3, 14)]:
            window, building = buildings[index]
            kept = building & ~self._end_of(building) if self.random.random() < 0.7 else building
            changed = (crop.labels[window] > 0) & ~kept
            copied = self._grown(kept, self.random.uniform(1, 4)) & ~changed
            light = tone.clip(0.7, 1.4) * np.exp(self.random.uniform(-0.2, 0.2))
            # Two flights never show a roof in quite the same place.
            slip = (*self.random.uniform(-0.7, 0.7, 2) / self.gsd, 0)
            picture = ndimage.shift(crop.after[window] * light, slip, order=1, mode="nearest")
            _blend(crop.before[window], picture.clip(1, 255).astype(np.uint8), copied)
            crop.before_cover[window][copied] = crop.after_cover[window][copied]
            crop.labels[window][kept] = 0

    def patch_decoys(self, crop: Crop, field: Rgb) -> None:
        side = len(crop.labels)
        for _ in range(self.random.integers(1, 6)):
            size = (self.random.uniform(10, 36, 2) / self.gsd).astype(int).clip(6, side)
            row, column = self.random.integers(side - size + 1)
            inside = np.pad(np.ones(size - 4, bool), 2)
            window = np.s_[row : row + size[0], column : column + size[1]]
            self._patch(crop, window, inside & ~self._end_of(inside), field)

    def paste(self, crop: Crop, source: Crop) -> None:
        """Set some of the source's buildings on free ground, in the later date or in both."""
        side, buildings = (
            len(crop.labels),
            self._objects(source.after_cover[..., BUILDING] > LIKELY),
        )
        tone = crop.after[::4, ::4].mean(axis=(0, 1)) - source.after[::4, ::4].mean(axis=(0, 1))
        tone *= self.random.uniform(0.3, 0.9)
        for index in self.random.permutation(len(buildings))[: self.random.integers(2, 10)]:
            origin, building = buildings[index]
            with_shadow = self._grown(building, self.random.uniform(1, 4))
            taken = self._occupied(crop) | ~_observed(crop.after)
            corners = self.random.integers(side - np.array(building.shape) + 1, size=(SEARCHES, 2))
            windows = (_window_at(corner, building) for corner in corners)
            if window := next((each for each in windows if not taken[each][with_shadow].any()), ()):
                picture = (source.after[origin] + tone).clip(1, 255).astype(np.uint8)
                cover = source.after_cover[origin]
                _blend(crop.after[window], picture, with_shadow)
                crop.after_cover[window][with_shadow] = cover[with_shadow]
                if self.random.random() < 0.7:
                    crop.labels[window][building], crop.built[window][building] = self.label, YES
                else:
                    _blend(crop.before[window], picture, with_shadow)
                    crop.before_cover[window][with_shadow] = cover[with_shadow]

    def reroof(self, crop: Crop) -> None:
        """Give some roofs of the later date another colour, from near black to white, or panels."""
        buildings = self._objects(crop.after_cover[..., BUILDING] > LIKELY)
        for index in self.random.permutation(len(buildings))[: self.random.integers(1, 8)]:
            window, roof = buildings[index]
            picture = crop.after[window]
            tint = self.random.uniform(-0.45, 0.45, 3) * self.random.random() ** 2
            colour = self.random.uniform(45, 245) * np.exp(tint)
            texture = self.random.uniform(0.4, 1.1) * (picture - picture[roof].mean(axis=0))
            if self.random.random() < SOLAR:
                colour, roof = np.add(SOLAR_COLOUR, 20 * tint), self._end_of(roof)
            _blend(picture, (colour + texture).clip(1, 255).astype(np.uint8), roof)

    def _standing(self, crop: Crop) -> Flags:
        return (crop.after_cover[..., BUILDING] > LIKELY) & ~self._grown(crop.labels > 0, 1)

    def _some(self, crop: Crop, standing: Flags, count: int) -> list[tuple[Slices, Flags]]:
        """At most ``count`` of the buildings that both dates have."""
        earlier, buildings = crop.before_cover[..., BUILDING] > LIKELY, self._objects(standing)
        chosen = (buildings[index] for index in self.random.permutation(len(buildings))[:count])
        return [(window, own) for window, own in chosen if earlier[window][own].mean() >= 0.7]

    def _erase(self, crop: Crop, window: Slices, part: Flags, field: Rgb) -> None:
        if np.count_nonzero(part) * self.gsd**2 < SMALLEST_M2:
            return
        # The earlier date's roof may lie a little aside, so whatever is near and not kept goes.
        kept = (crop.after_cover[window][..., BUILDING] > LIKELY) & ~part
        patch = self._grown(part, self.random.uniform(2, 5)) & ~self._grown(kept, 1) | part
        _blend(crop.before[window], self._bare(crop, patch, field), patch)
        _mark_built(crop, window, part, patch, self.label)

    def _erase_estate(self, crop: Crop, standing: Flags, field: Rgb) -> None:
        """All that stands on one side of a line goes, with its yards and streets."""
        across = _distances(standing.shape, self.random.uniform(0, 2 * np.pi))
        estate = across > np.quantile(across[::8, ::8], self.random.uniform(0, 0.8))
        estate &= _observed(crop.before)
        objects, count = ndimage.label(standing)
        gone = np.bincount(objects.ravel(), np.where(estate, 1, -1).ravel(), count + 1) > 0
        erased = gone[objects] & standing
        patch = (estate | self._grown(erased, 3)) & ~self._grown(standing & ~erased, 2) | erased
        _blend(crop.before, field, patch)
        _mark_built(crop, np.s_[:, :], erased, patch, self.label)

    def _patch(self, crop: Crop, window: Slices, area: Flags, field: Rgb) -> None:
        patch = area & ~self._grown(self._occupied(crop)[window], 1)
        patch &= _observed(crop.before[window])
        patch &= crop.before_cover[window][..., BUILDING] < UNLABELLED
        if patch.any():
            _blend(crop.before[window], self._bare(crop, patch, field), patch)
            crop.before_cover[window][patch] = NO, NO, UNLABELLED

    def _bare(self, crop: Crop, patch: Flags, field: Rgb) -> Rgb:
        """Ground with no building under ``patch``: from the same picture, if it has room."""
        room = len(crop.labels) - np.array(patch.shape) + 1
        windows = [_window_at(at, patch) for at in self.random.integers(room, size=(SEARCHES, 2))]
        taken = (crop.before_cover[..., BUILDING] >= UNLABELLED) | ~_observed(crop.before)
        best = min(windows, key=lambda window: np.count_nonzero(taken[window][patch]))
        is_free = taken[best][patch].mean() < 0.06 and self.random.random() < 0.8
        return (crop.before if is_free else field)[best].copy()

    def _end_of(self, building: Flags) -> Flags:
        """As much of one end or side as an extension might be, cut square to the walls."""
        points = np.argwhere(building)
        _, axes = np.linalg.eigh(np.cov(points.T, bias=True))
        angle = np.arctan2(*axes[:, 1]) + np.pi / 2 * self.random.choice(4, p=[0.35, 0.15] * 2)
        along, across = (_distances(building.shape, angle + turn) for turn in (0, np.pi / 2))
        depth = self.random.uniform(*EXTENSION_DEPTH_M) / self.gsd
        end = building & (along > np.quantile(along[building], 0.99) - depth)
        pixels = min(self.random.uniform(*EXTENSION_M2) / self.gsd**2, 0.45 * len(points))
        end &= across <= np.quantile(across[end], min(pixels / np.count_nonzero(end), 1))
        # A sliver could not be told from a slip between the dates.
        return ndimage.binary_opening(end, np.ones([max(round(NARROWEST_M / self.gsd), 1)] * 2))

    def _objects(self, marked: Flags) -> list[tuple[Slices, Flags]]:
        """Each object's window, with a margin for its surroundings, and its pixels there."""
        objects, _ = ndimage.label(marked)
        margin, found = round(7 / self.gsd), []
        for number, box in enumerate(ndimage.find_objects(objects), start=1):
            rows, columns = widened(box, margin)
            pixels = objects[rows, columns] == number
            if np.count_nonzero(pixels) * self.gsd**2 >= SMALLEST_M2:
                found.append(((rows, columns), pixels))
        return found

    def _grown(self, marked: Flags, metres: float) -> Flags:
        return ndimage.binary_dilation(marked, iterations=max(round(metres / self.gsd), 1))

    def _occupied(self, crop: Crop) -> Flags:
        either = np.maximum(crop.before_cover[..., BUILDING], crop.after_cover[..., BUILDING])
        return (either > LIKELY) | (crop.labels > 0)


def _mark_built(crop: Crop, window: Slices, erased: Flags, patch: Flags, label: int) -> None:
    crop.before_cover[window][patch] = NO, NO, UNLABELLED
    crop.labels[window][erased], crop.built[window][erased] = label, YES


def _window_at(corner: np.ndarray, like: Flags) -> Slices:
    return np.s_[corner[0] : corner[0] + like.shape[0], corner[1] : corner[1] + like.shape[1]]


def _distances(shape: tuple[int, ...], angle: float) -> np.ndarray:
    """How far each pixel lies in a direction, which turns from the columns' towards the rows'."""
    return np.add.outer(np.sin(angle) * np.arange(shape[0]), np.cos(angle) * np.arange(shape[1]))


def _observed(image: Rgb) -> Flags:
    return image[..., 1] > 0


def _blend(image: Rgb, other: Rgb, where: Flags) -> None:
    """Lay ``other`` over ``image``, with an edge as soft as a camera's."""
    opacity = ndimage.gaussian_filter(where.astype(np.float32), 0.6, truncate=2)[..., None]
    image[:] = (image + opacity * (other.astype(np.float32) - image)).round()
