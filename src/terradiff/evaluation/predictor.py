"""Running a model over a dataset's pairs, one at a time, exactly as ``compare`` would."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import terradiff
from terradiff import defaults
from terradiff.arrays import Labels
from terradiff.datasets.dataset import Dataset
from terradiff.datasets.pairs import Pair
from terradiff.errors import DatasetError, SettingsError, TerradiffWarning
from terradiff.evaluation.protocol import HASH_DIGITS
from terradiff.imagery.picture import ImageLike
from terradiff.imagery.plain import read_image
from terradiff.imagery.scene import Scene, SceneOptions, open_scene
from terradiff.inference.sampling import Sampling
from terradiff.progress import Progress
from terradiff.survey.features import Change
from terradiff.survey.result import Result

_SAME_EXTENT = 0.98


@dataclass(frozen=True)
class Job:
    """Which pairs to run through which model, and how."""

    dataset: Path
    split: str | None = None
    """None is the dataset's only split."""
    model: str | Path | None = None
    gsd: float | None = None
    sampling: Sampling = field(default_factory=Sampling)
    min_area: float = defaults.MIN_AREA
    device: str = "cpu"
    every: int = 1
    """Take only every n-th pair, by name."""
    stress: bool = False
    """Also score the model on disturbed copies of the pairs."""

    def pairs(self, dataset: Dataset) -> Sequence[Pair]:
        if self.every < 1:
            raise SettingsError("every", f"{self.every} is out of range", "give 1 or more")
        if self.split is None and len(dataset.splits) > 1:
            choices = ", ".join(dataset.splits)
            raise DatasetError(self.dataset, "has several splits", f"give --split one of {choices}")
        return dataset.pairs(self.split or dataset.splits[0])[:: self.every]


@dataclass(frozen=True)
class Prediction:
    pair: Pair
    caption: str
    mask: Labels
    """In the model's classes, on the later image's own pixels."""
    changes: Sequence[Change]
    """Its objects, in those pixels."""
    one_tile: bool
    """Whether the caption speaks of the whole image, rather than of its most changed tile."""

    @property
    def directions(self) -> frozenset[str]:
        """Whether buildings were built, removed, or both."""
        return frozenset(each.direction for each in self.changes if each.class_name == "building")


class Predictor:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._model = terradiff.load(job.model, device=job.device)
        self.card = self._model.card
        self.notes: list[str] = []
        """Sentences on what had to be assumed, known once the pairs have run."""

    @property
    def settings(self) -> dict[str, object]:
        """What the predictions depend on, besides the images."""
        job, sampling = self._job, self._job.sampling
        return {
            "model": f"{self.card.name}@{self._model.sha256[:HASH_DIGITS]}",
            "gsd": "default" if job.gsd is None else f"{job.gsd:g}",
            "steps": self.card.steps if sampling.steps is None else sampling.steps,
            "samples": sampling.samples,
            "seed": sampling.seed,
            "min_area": f"{job.min_area:g}",
            "device": job.device,
        }

    def run(self, pairs: Sequence[Pair], progress: Progress) -> Iterator[Prediction]:
        """Warnings name files, so thousands could differ: they are summed up in one."""
        first, warned = "", 0
        for done, pair in enumerate(pairs):
            progress("Predicting", done, len(pairs))
            with warnings.catch_warnings(action="ignore", category=TerradiffWarning):
                prediction, remarks = self._predict(pair)
            first, warned = first or " ".join(remarks), warned + bool(remarks)
            yield prediction
        progress("Predicting", len(pairs), len(pairs))
        if warned:
            more = f" {warned - 1:,} more pairs had warnings." if warned > 1 else ""
            warnings.warn(first + more, TerradiffWarning, stacklevel=2)

    def compare(self, before: ImageLike, after: ImageLike, gsd: float) -> Result:
        """Any two images, with the job's settings."""
        settings = asdict(self._job.sampling)
        settings["min_area"] = self._job.min_area
        return self._model.compare(before, after, gsd=gsd, align=False, **settings)

    def gsd_of(self, pair: Pair) -> float:
        """Metres per pixel of the pair's own images."""
        return self._inspect(pair).gsd

    def _inspect(self, pair: Pair) -> Scene:
        options = SceneOptions(gsd=self._job.gsd, align=False)
        with open_scene(pair.before, pair.after, self.card.gsd, options) as scene:
            _check_extents(pair, scene)
        return scene

    def _predict(self, pair: Pair) -> tuple[Prediction, list[str]]:
        scene = self._inspect(pair)
        if scene.gsd_assumed and not self.notes:
            self.notes.append(f"Pixels were assumed to be {scene.gsd:g} m wide; --gsd sets that.")
        # As arrays, GeoTIFFs get a mask on their own pixels, where the true one lies.
        before, after = (
            read_image(path) if scene.georeferenced else path for path in (pair.before, pair.after)
        )
        result = self.compare(before, after, scene.gsd)
        one_tile = max(scene.grid.shape) <= self.card.tile
        return Prediction(
            pair, result.caption, result.mask, result.changes, one_tile
        ), scene.warnings


def _check_extents(pair: Pair, scene: Scene) -> None:
    if min(scene.overlap.before_fraction, scene.overlap.after_fraction) < _SAME_EXTENT:
        raise DatasetError(
            pair.after,
            f"does not cover the same ground as {pair.before}",
            "crop the two to one extent, or use terradiff compare",
        )
