"""The scene's mask, held packed so that a county fits in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from terradiff.arrays import Integers, Labels
from terradiff.imagery.raster import Box
from terradiff.survey.scan import Scan, number_regions, pack, unpack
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
        anchors = [fragment.anchor for fragment in scan.fragments if fragment.anchor in unwanted]
        cores[scan.core] = _erase(scan, np.array(anchors)) if anchors else scan.labels
    return PackedMask(shape, cores)


def _erase(scan: Scan, anchors: Integers) -> bytes:
    labels = unpack(scan.labels, scan.core)
    regions = number_regions(labels)
    rows, cols = (anchors - (scan.core.row, scan.core.col)).T
    labels[np.isin(regions, regions[rows, cols])] = 0
    return pack(labels)
