"""The scene's mask, held packed so that a county fits in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from terradiff.arrays import Labels
from terradiff.imagery.raster import Box
from terradiff.survey.outlines import paint
from terradiff.survey.scan import Scan, pack, unpack
from terradiff.survey.stitch import Patch


@dataclass(frozen=True)
class PackedMask:
    """0 is unchanged, k is the k-th class, and 255 is not observed."""

    shape: tuple[int, int]
    cores: dict[Box, bytes]

    def pieces(self) -> Iterator[tuple[Box, Labels]]:
        return ((core, unpack(packed, core)) for core, packed in self.cores.items())

    def whole(self) -> Labels:
        """(H, W), at one byte a pixel."""
        mask = np.empty(self.shape, np.uint8)
        for core, labels in self.pieces():
            mask[core.slices] = labels
        return mask


def assemble_mask(
    shape: tuple[int, int], scans: Sequence[Scan], dropped: Sequence[Patch]
) -> PackedMask:
    """The scans' labels, without the objects that proved too small once they were whole."""
    unwanted = {anchor for patch in dropped for anchor in patch.anchors}
    cores = {}
    for scan in scans:
        outlines = [each.outline for each in scan.fragments if each.anchor in unwanted]
        cores[scan.core] = _erase(scan, outlines) if outlines else scan.labels
    return PackedMask(shape, cores)


def _erase(scan: Scan, outlines: list[bytes]) -> bytes:
    labels = unpack(scan.labels, scan.core)
    labels[paint(list(shapely.from_wkb(outlines)), scan.core) > 0] = 0
    return pack(labels)
