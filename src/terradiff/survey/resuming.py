"""Scanning a scene's windows, less those that an earlier run recorded in the journal."""

from collections.abc import Iterator, Sequence
from itertools import chain

from terradiff.formats.folder import OutputFolder
from terradiff.geo.box import Box
from terradiff.imagery.scene import Scene
from terradiff.sequences import batched
from terradiff.survey.scan import Scan, Scanner, Scans, unobserved
from terradiff.survey.sight import checksum_of
from terradiff.survey.windows import Window
from terradiff.survey.workers.protocol import Batch, Workers


def scan_windows(
    workers: Workers, windows: Sequence[Window], scanner: Scanner, folder: OutputFolder | None
) -> list[tuple[Scan, ...]]:
    """For each period, its scan of each window. Those that no imagery reaches go to no worker."""
    scene, progress = scanner.scene, scanner.options.progress
    covered = [window for window in windows if scene.covers(window.core)]
    progress("Finding changes", 0, len(covered))
    batches, scans = batched(covered, scanner.model.batch), dict[Box, tuple[Scan, ...]]()
    answers = _recorded(workers, batches, folder, scene) if folder else workers.scan(batches)
    for window, own in zip(covered, chain.from_iterable(answers), strict=True):
        scans[window.core] = own
        progress("Finding changes", len(scans), len(covered))
    by_window = (scans.get(core) or [unobserved(core)] * len(scene.periods) for _, core in windows)
    return list(zip(*by_window, strict=True))


def _recorded(
    workers: Workers, batches: Sequence[Batch], folder: OutputFolder, scene: Scene
) -> Iterator[Scans]:
    """Record each answer as it comes, and ask ``workers`` only for those that the journal lacks."""
    journal = folder.journal
    known = {batch: scans for batch in batches if (scans := journal.get(repr(batch), Scans))}
    is_versioned = all(raster.is_versioned for each in scene.sources for raster in each.rasters)
    if not (is_versioned or all(_still_shows(scene, *each) for each in known.items())):
        folder.require_unwritten("the imagery")
        known.clear()
    fresh = workers.scan([batch for batch in batches if batch not in known])
    for batch in batches:
        if batch not in known:
            known[batch] = next(fresh)
            journal.put(repr(batch), known[batch], Scans)
        yield known[batch]


def _still_shows(scene: Scene, batch: Batch, scans: Scans) -> bool:
    return all(
        checksum_of(period.read(*window.frame)) == scan.checksum
        for window, own in zip(batch, scans, strict=True)
        for period, scan in zip(scene.periods, own, strict=True)
    )
