"""Running the network over the same boxes in one period after another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from terradiff.arrays import PairWindow, Rgb
from terradiff.geo.box import Box
from terradiff.inference.model import Model, Windows
from terradiff.inference.results import Detection
from terradiff.inference.sampling import Sampling
from terradiff.sequences import batched

_Encoded = dict[tuple[Box, ...], tuple[Sequence[Rgb], Windows]]


@dataclass
class Detector:
    """A period begins with the date that ended the last one, which is then not encoded again."""

    model: Model
    sampling: Sampling
    _latest: _Encoded = field(default_factory=dict)

    def __call__(self, pairs: Mapping[Box, PairWindow]) -> dict[Box, Detection]:
        """Boxes of one size go through the network together."""
        found: dict[Box, Detection] = {}
        earlier, self._latest = self._latest, {}
        for size in {(box.height, box.width) for box in pairs}:
            alike = (box for box in pairs if (box.height, box.width) == size)
            for boxes in batched(alike, self.model.batch):
                befores, afters, _ = zip(*(pairs[box] for box in boxes), strict=True)
                pixels, before = earlier.pop(boxes, ((), None))
                # The two differ where only one of the periods observes the ground.
                if before is None or not np.array_equal(pixels, befores):
                    before = self.model.encode(befores)
                after = before if afters[0] is befores[0] else self.model.encode(afters)
                self._latest[boxes] = afters, after
                origins = [(box.row, box.col) for box in boxes]
                detections = self.model.compare(before, after, self.sampling, origins)
                found.update(zip(boxes, detections, strict=True))
        return found
