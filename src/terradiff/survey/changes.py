"""From whole segments to a result's changes and its mask."""

import base64
import hashlib
from collections.abc import Sequence

import shapely

from terradiff.geo.box import Box
from terradiff.geo.grid import Grid
from terradiff.geo.outlines import paint
from terradiff.imagery.resample import resize_labels
from terradiff.imagery.scene import Scene
from terradiff.language.claims import building_labels
from terradiff.result.band import NOT_OBSERVED, PackedBand, pack, unpack
from terradiff.result.features import Change
from terradiff.sequences import Mapper, map_batches
from terradiff.survey.objects.kinds import kind_of
from terradiff.survey.objects.segments import Segment, areas_of
from terradiff.survey.objects.squaring import keep_apart
from terradiff.survey.scan import Scan, Scanner
from terradiff.survey.sites import Group

WINDOWS_AT_ONCE = 50


def changes_of(
    segments: Sequence[Segment], groups: Sequence[Group], scanner: Scanner
) -> tuple[Change, ...]:
    card, grid = scanner.model.card, scanner.scene.grid
    sites = {index: rank for rank, group in enumerate(groups, 1) for index in group.members}
    areas, confidences = areas_of(segments, grid), scanner.confidences(segments).tolist()
    outlines = [each.outline for each in segments]
    if scanner.options.outlines == "squared":
        squared = [each.squared or each.outline for each in segments]
        outlines = keep_apart(squared, outlines, grid.box.outline)
    outlines = grid.to_map(outlines)
    with_kind = building_labels(card.classes) if "building" in card.cover else []
    if scanner.scene.is_one_image and not scanner.options.footprints:
        with_kind = []
    return tuple(
        Change(
            id=_identify(card.classes[segment.label - 1], segment, grid),
            class_name=card.classes[segment.label - 1],
            direction=segment.direction,
            kind=kind_of(segment, grid) if segment.label in with_kind else None,
            area_m2=areas[index],
            confidence=confidences[index],
            site=sites[index],
            geometry=outlines[index],
        )
        for index, segment in enumerate(segments)
    )


def assemble_mask(
    scans: Sequence[Scan], specks: Sequence[Segment], scene: Scene, mapper: Mapper
) -> PackedBand:
    """The scans' labels, without the objects that proved too small or too faint once whole.

    The mask of images with no georeference has the later one's size, and no value for the unseen.
    """
    unwanted = shapely.STRtree([speck.outline for speck in specks])
    marred = [
        (scan.core, scan.labels, outlines)
        for scan in scans
        if (outlines := list(unwanted.geometries[unwanted.query(scan.core.outline)]))
    ]
    boxes = {scan.core: scan.labels for scan in scans}
    boxes.update(map_batches(mapper, _erased, marred, WINDOWS_AT_ONCE))
    mask = PackedBand(scene.grid.shape, boxes)
    if scene.grid.crs is not None:
        return mask
    labels = mask.whole()
    labels = resize_labels(labels * (labels != NOT_OBSERVED), scene.native.shape)
    return PackedBand(scene.native.shape, {scene.native.box: pack(labels)})


def _erased(marred: Sequence[tuple[Box, bytes, list[shapely.Polygon]]]) -> list[tuple[Box, bytes]]:
    return [
        (core, pack(unpack(labels, core) * (paint(outlines, core) == 0)))
        for core, labels, outlines in marred
    ]


def _identify(class_name: str, segment: Segment, grid: Grid) -> str:
    x, y = grid.transform @ segment.anchor[::-1]
    digest = base64.b32encode(hashlib.sha256(f"{class_name} {x:.2f} {y:.2f}".encode()).digest())
    # The letter keeps a spreadsheet from reading an id as a number.
    return f"c{digest[:10].decode().lower()}"
