"""What the network says of each pixel, as the bytes from which objects are made."""

import math

import numpy as np

from terradiff import arrays
from terradiff.arrays import Flags, Floats, Labels
from terradiff.inference.card import ModelCard
from terradiff.inference.results import Detection
from terradiff.language.claims import building_labels
from terradiff.result.band import Bytes, percent

CHANGE, BUILT, REBUILT, JOINED, CORE = range(5)
"""The planes of a window. `CHANGE` is the probability of a change in percent, and `BUILT` that of
its having been built rather than removed. Only a model that maps buildings has the others:
`REBUILT` is 1 where both dates have a building, `JOINED` is 1 where the roof runs on into one
that did not change, and `CORE` is the probability of lying well inside a changed building."""

SURE = 0.7
"""A replacement needs a building on both dates, and paving is often half taken for one."""

LIKELY, POSSIBLE = 0.5, 0.25
"""Where one date's map has a building and the mask has no change, the other need only allow it."""

LEAST_STANDING_M = 3
"""A narrower strip of roof on both dates is the rim of a change, or an offset between the dates."""

JOINT_M = 6
"""How far a core is followed from a standing building. The mask may stop short of its wall."""

PRESENT, ABSENT = 0.5, 0.2
"""A road changed where one date's map passes the first, and the other's stays under the second."""

OFFSET_M = 4
"""A road this near to one on the other date is the same road."""


def planes_of(found: Detection, card: ModelCard) -> Bytes:
    """(5, H, W), or (2, H, W) if the model maps no buildings or none changed."""
    change, built = percent(found.probability), percent(found.built)
    if found.cover is None or "building" not in card.cover:
        return np.stack([change, built])
    changed = np.isin(found.labels, building_labels(card.classes))
    if not changed.any():
        return np.stack([change, built])

    from scipy import ndimage

    buildings, cores = found.cover[:, arrays.BUILDING], found.cover[:, arrays.CORE]
    least, most = buildings.min(axis=0), buildings.max(axis=0)
    rebuilt = changed & (least > SURE)
    built[rebuilt] = 100  # What stands there now was built, whatever it replaced.
    is_built = built >= 50
    before, after = _joined(~changed & (least > POSSIBLE) & (most > LIKELY), cores, card.gsd)
    joined = changed & np.where(is_built, after, before)
    # Where the mask narrows or doubts, that parts two buildings too.
    inner = ndimage.minimum_filter(changed, 2 * max(round(1 / card.gsd), 1) + 1)
    core = percent(np.where(is_built, cores[1], cores[0]) * found.probability).clip(min=1) * inner
    return np.stack([change, built, rebuilt, joined, core])


def road_changes(found: Detection, card: ModelCard) -> tuple[Labels, Bytes]:
    """Labels (H, W), 1 for a new road and 2 for a removed one, and their first two planes."""
    from scipy import ndimage

    assert found.cover is not None
    roads = found.cover[:, arrays.ROAD]
    others = ndimage.maximum_filter(roads[::-1], 2 * round(OFFSET_M / card.gsd) + 1, axes=(1, 2))
    removed, built = (roads > PRESENT) & (others < ABSENT) & (found.labels == 0)
    change = (roads * (1 - others)).max(axis=0)
    return (built + 2 * removed).astype(np.uint8), percent(np.stack([change, built]))


def _joined(standing: Flags, cores: Floats, gsd: float) -> list[Flags]:
    """Each date's cores that run on from a standing building. A neighbour's core does not."""
    from scipy import ndimage

    standing = ndimage.minimum_filter(standing, math.ceil(LEAST_STANDING_M / gsd))
    steps = math.ceil(JOINT_M / gsd)
    return [
        ndimage.binary_dilation(standing & core, iterations=steps, mask=core)
        for core in cores > LIKELY
    ]
