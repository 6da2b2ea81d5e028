"""A back end that also maps each date's buildings, cores and roads, by their colours."""

import numpy as np
from scipy import ndimage

from tests.survey.fakes import ROAD, FakeBackend

DARK_ROOF = (10, 10, 10)
WALL = (200, 200, 200)
"""Part of a building, but of no core."""


class CoverBackend(FakeBackend):
    def __init__(self, **options):
        super().__init__(cover=("building", "road"), **options)

    def labels(self, before, after):
        return (np.abs(after - before)[..., 0] > 75).astype(np.uint8)

    def compare(self, before, after):
        dates = np.stack([*before, *after], axis=1)
        buildings = (np.abs(dates[..., 0] - 90.0) > 75) & dates.any(axis=-1)
        roofs = buildings & (dates != WALL).any(axis=-1)
        cores = ndimage.minimum_filter(roofs, 3, axes=(2, 3))
        cover = np.stack([buildings, cores, (dates == ROAD).all(axis=-1)], axis=2)
        found = super().compare(before, after)
        built = buildings[:, 1:].astype(np.float32)
        return found._replace(cover=0.95 * cover.astype(np.float32), built=built)
