"""Scoring any method's folder of masks against the true ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from terradiff.arrays import Labels, number_objects
from terradiff.datasets.folders import ImageFolder, child
from terradiff.datasets.labels.masks import BUILDINGS, Legend, usual_legend
from terradiff.datasets.labels.vector_labels import grid_of
from terradiff.datasets.layouts import open_dataset
from terradiff.datasets.manifest import NAME, read_manifest
from terradiff.datasets.names import pair_key
from terradiff.errors import DatasetError
from terradiff.evaluation.output import MASKS, mask_greys
from terradiff.evaluation.predictor import Experiment
from terradiff.evaluation.reporting.cases import Case, MaskCounts
from terradiff.evaluation.reporting.report import Comparison, Report, Setup, score_systems
from terradiff.imagery.placing.placement import unknown_pixel_size
from terradiff.language.phrases import some_of
from terradiff.metrics.masks import calibration_bins, confusion
from terradiff.metrics.objects import object_counts


@dataclass(frozen=True)
class _Truth:
    name: str
    read: Callable[[], Labels]
    placed_like: Path
    """The file whose pixels the mask lies on."""


class _References(NamedTuple):
    truths: dict[str, _Truth]
    """By `pair_key`."""
    legend: Legend
    gsd: float | None
    caveats: list[str]


def score_masks(
    folders: Sequence[Path], references: Path, split: str | None = None, gsd: float | None = None
) -> Report | Comparison:
    """The report on one folder, or the paired test of two.

    ``references`` is a folder of true masks, or a dataset. ``gsd`` sizes the objects of masks that
    have no georeference.
    """
    truths, legend, stated_gsd, notes = _references(references, split)
    gsd = gsd or stated_gsd
    answers = [_matched(folder, truths, references) for folder in folders]
    # A method may paint the classes as the truth does, as predict does, or by their numbers.
    labels = range(len(legend.classes) + 1)
    greys = dict(zip(mask_greys(len(legend.classes)).tolist(), labels, strict=True))
    binary = BUILDINGS.schemes if len(legend.classes) == 1 else ()
    legend = replace(legend, schemes=(*legend.schemes, greys, {k: k for k in labels}, *binary))

    cases: list[list[Case]] = [[] for _ in folders]
    for key, truth in sorted(truths.items()):
        true = truth.read()
        for own, files in zip(cases, answers, strict=True):
            own.append(_case(truth, true, files[key], legend, gsd))
    setup = Setup(classes=legend.classes, settings={"gsd": gsd or "default"}, notes=notes)
    return score_systems(list(zip(map(str, folders), cases, strict=True)), setup)


def _references(root: Path, split: str | None) -> _References:
    if not root.is_dir():
        raise DatasetError(root, "is not a folder", "give the true masks' folder, or a dataset")
    if masks := _masks_in(root):
        # The manifest of a dataset lies as many as three folders above its masks.
        homes = (each for each in (root, *root.resolve().parents[:3]) if (each / NAME).is_file())
        home = next(homes, root)
        manifest = read_manifest(home)
        legend = manifest.legend(home / NAME) or usual_legend(masks.values())
        truths = {k: _Truth(p.name, partial(legend.read, p), p) for k, p in masks.items()}
        return _References(truths, legend, manifest.gsd, [])
    dataset = open_dataset(root)
    pairs = [pair for pair in Experiment(root, split).pairs(dataset) if pair.mask]
    truths = {
        pair_key(pair.name): _Truth(pair.name, partial(dataset.read_mask, pair), pair.after)
        for pair in pairs
    }
    caveats = [dataset.caveat] if dataset.caveat else []
    return _References(truths, dataset.legend, dataset.gsd, caveats)


def _masks_in(folder: Path) -> dict[str, Path]:
    images = ImageFolder(folder).images
    if twins := [paths[0].name for paths in images.values() if len(paths) > 1]:
        raise DatasetError(folder, f"has several masks named like {some_of(twins)}", "keep one")
    return {key: paths[0] for key, paths in images.items()}


def _matched(folder: Path, truths: Mapping[str, _Truth], references: Path) -> dict[str, Path]:
    masks = _masks_in(child(folder, MASKS) or folder)
    if not masks.keys() & truths.keys():
        ours = some_of(path.name for path in masks.values()) if masks else "no images"
        theirs = some_of(truth.name for truth in truths.values()) if truths else "no masks"
        raise DatasetError(
            folder,
            f"holds {ours}, which match nothing in {references}, where there are {theirs}",
            "name each mask like its reference, or check --split",
        )
    culprits = {
        "no mask for": [truth.name for key, truth in truths.items() if key not in masks],
        "no reference for": [path.name for key, path in masks.items() if key not in truths],
    }
    if listed := [f"{fault} {some_of(names)}" for fault, names in culprits.items() if names]:
        remedy = f"give one mask for each of the {len(truths):,} references"
        raise DatasetError(folder, f"has {', and '.join(listed)}", remedy)
    return masks


def _case(truth: _Truth, true: Labels, path: Path, legend: Legend, gsd: float | None) -> Case:
    grid = grid_of(truth.placed_like)
    found = legend.read(path, grid)
    if found.shape != true.shape:
        cause = "is {1}×{0} pixels, but its reference is {3}×{2}".format(*found.shape, *true.shape)
        raise DatasetError(path, cause, "save the mask at the size of its reference")
    if (pixel_m := grid.resolution if grid else gsd) is None:
        raise unknown_pixel_size(str(truth.placed_like))
    pixel_m2, objects = pixel_m**2, number_objects(found)
    counts = MaskCounts(
        confusion(found, true, len(legend.classes)),
        object_counts(objects, number_objects(true), pixel_m2),
        calibration_bins([], np.empty(0, bool)),
    )
    alarms = None if true.any() else (int(objects.max()), true.size * pixel_m2 / 1e6)
    return Case(truth.name, None, mask=counts, false_alarms=alarms)
