"""Running a model over a dataset's pairs, one at a time, exactly as ``compare`` would."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from terradiff.arrays import Labels
from terradiff.datasets.dataset import Dataset
from terradiff.datasets.pairs import Pair
from terradiff.datasets.reading import open_pair
from terradiff.errors import DatasetError, SettingsError, TerradiffWarning
from terradiff.evaluation.reporting.protocol import HASH_DIGITS
from terradiff.geo.grid import Grid
from terradiff.imagery.resample import regrid_labels
from terradiff.imagery.scene import Scene
from terradiff.inference.model import Model, load_model
from terradiff.options import Options
from terradiff.progress import silent
from terradiff.result.band import NOT_OBSERVED
from terradiff.result.result import Result
from terradiff.survey.run import survey
from terradiff.survey.scan import sampling_of


@dataclass(frozen=True)
class Experiment:
    """Which pairs to run, and with which of `Options`."""

    dataset: Path
    split: str | None = None
    """None is the dataset's only split."""
    options: Options = field(default_factory=Options)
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

    def predictor(self, dataset: Dataset) -> "Predictor":
        options = replace(self.options, gsd=self.options.gsd or dataset.gsd)
        return Predictor(load_model(options.model, options.device), options)


@dataclass
class Predictor:
    model: Model
    options: Options

    @property
    def settings(self) -> dict[str, object]:
        """What the predictions depend on, besides the images."""
        model, options = self.model, self.options
        return {
            "model": f"{model.card.name}@{model.sha256[:HASH_DIGITS]}",
            "gsd": "default" if options.gsd is None else f"{options.gsd:g}",
            "steps": model.steps_of(sampling_of(options)),
            "samples": options.samples,
            "seed": options.seed,
            "min_area": f"{options.min_area:g}",
            "device": options.device,
        }

    def run(self, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, Result, Grid]]:
        """Each pair, its result, and the pixels of its later image.

        Warnings name files, so thousands could differ: they are summed up in one.
        """
        first, warned = "", 0
        for done, pair in enumerate(pairs):
            self.options.progress("Predicting", done, len(pairs))
            with open_pair(pair, self.model.card.gsd, self.options.gsd) as scene:
                result = self.survey(scene)
            notices = result.provenance.notices
            remarks = [each.message for each in notices if each.weight == "warning"]
            first, warned = first or " ".join(remarks), warned + bool(remarks)
            yield pair, result, scene.native
        self.options.progress("Predicting", len(pairs), len(pairs))
        if warned:
            more = f" {warned - 1:,} more pairs had warnings." if warned > 1 else ""
            warnings.warn(first + more, TerradiffWarning, stacklevel=2)

    def survey(self, scene: Scene) -> Result:
        """Outlines follow the pixels, so that the objects that are scored are the mask's.

        The true mask was drawn over the images as they lie, whatever hides their ground.
        """
        options = replace(
            self.options,
            out=None,
            align=False,
            cloud_mask=False,
            outlines="pixels",
            progress=silent,
        )
        with warnings.catch_warnings(action="ignore", category=TerradiffWarning):
            return survey(self.model, scene, options, own_words=True)


def mask_on(result: Result, native: Grid) -> Labels:
    """The result's mask on the later image's own pixels, with 0 where nothing was observed."""
    return regrid_labels(result.mask * (result.mask != NOT_OBSERVED), result.grid, native)
