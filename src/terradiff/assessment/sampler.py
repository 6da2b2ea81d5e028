"""Drawing a result's sample, keeping its judgements, and what they say of the result."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from shapely import Geometry

from terradiff import defaults
from terradiff.assessment.buildings import Buildings
from terradiff.assessment.estimators import PlotTally, estimate
from terradiff.assessment.sample import FORMAT_VERSION, Judgement, Plot, Sample
from terradiff.assessment.strata import STRATA, draw_plots, stratify, usual_side
from terradiff.errors import OutputError, SettingsError, TerradiffWarning
from terradiff.formats.assessment import (
    ASSESSMENT,
    map_fingerprint,
    read_assessment,
    write_assessment,
)
from terradiff.result.assessment import Assessment
from terradiff.result.result import Result
from terradiff.storage.documents import read_document
from terradiff.storage.files import remove_file, write_text
from terradiff.storage.folders import claim_folder, unused_path

LEAST_JUDGED = 2
"""In each stratum, before anything is estimated."""


class Sampler:
    """It looks at the model's own map, so no decision of the review can bias the figures.

    Each map has a file of its own, so another run neither uses a sample nor replaces it.
    """

    def __init__(self, folder: Path, result: Result) -> None:
        if result.provenance.is_timeline:
            cause = "holds a timeline, and a sample is judged on two dates"
            raise SettingsError(folder, cause, "assess a comparison of two, or give --truth")
        self.folder, self.result, self._map = folder, result, map_fingerprint(result)
        self.path = folder / f"sample-{self._map[:12]}.json"

    @cached_property
    def mapped(self) -> Buildings:
        return Buildings.mapped_in(self.result)

    def read(self) -> Sample:
        remedy = "restore it, or run terradiff assess with --overwrite to start again"
        sample = read_document(self.path, Sample, FORMAT_VERSION, remedy)
        if sample.map != self._map:
            raise OutputError(self.path, "was drawn from another result", remedy)
        return sample

    def open(
        self,
        size: int | None = None,
        seed: int | None = None,
        plot_m: float | None = None,
        overwrite: bool = False,
    ) -> Sample:
        """The stored sample, or a new one. What is not given stays as it was, or is the default."""
        side = None if plot_m is None else round(plot_m / self.result.grid.resolution)
        with claim_folder(self.folder):
            if overwrite and self.path.exists():  # It may hold hours of work.
                self.path.rename(unused_path(self.path.with_suffix(".discarded")))
            stored = self.read() if self.path.exists() else None
            if stored:
                seed, side = stored.seed if seed is None else seed, side or stored.side
                size = size or stored.size
            if stored and (seed, side) == (stored.seed, stored.side):
                sample = stored
            elif stored and stored.judgements:
                raise OutputError(
                    self.path,
                    "holds judgements of a sample with another --seed or --plot",
                    "leave those out, or add --overwrite to discard the judgements",
                )
            else:
                sample = self.draw(seed or 0, side or usual_side(self.result))
                self.publish(sample)
                self._warn_of_other_samples()
            sample.size = min(max(size or sample.size, len(sample.judgements)), len(sample.plots))
            write_text(self.path, sample.model_dump_json())
        return sample

    def draw(self, seed: int, side: int) -> Sample:
        strata = stratify(self.result, side)
        populations = np.bincount(strata[strata >= 0], minlength=len(STRATA)).tolist()
        return Sample(
            map=self._map,
            seed=seed,
            side=side,
            size=defaults.PLOTS,
            populations={name: n for name, n in zip(STRATA, populations, strict=True) if n},
            plots=[
                Plot(row=row * side, col=col * side, stratum=STRATA[strata[row, col]])
                for row, col in draw_plots(strata, seed, defaults.MOST_PLOTS).tolist()
            ],
        )

    def judge(self, name: str, index: int, judgement: Judgement, corrects: bool) -> Sample:
        """Save the judgement of the next plot or, if it ``corrects`` one, of an earlier one."""
        subject, remedy = f"Plot {index + 1}", "reload the page"
        with claim_folder(self.folder):
            if not self.path.exists() or (sample := self.read()).name != name:
                raise SettingsError(subject, "is of a sample that has been replaced", remedy)
            if index > len(sample.judgements) or index >= sample.size:
                raise SettingsError(subject, "is not the next one", remedy)
            if not corrects and sample.judgements[index : index + 1] not in ([], [judgement]):
                raise SettingsError(subject, "has been judged in another tab", remedy)
            sample.judgements[index : index + 1] = [judgement]
            write_text(self.path, sample.model_dump_json())
        return sample

    def publish(self, sample: Sample) -> Assessment | None:
        """Make what the sample says the result's assessment."""
        if assessment := self.assess(sample):
            write_assessment(self.folder, self.result, assessment)
        elif (earlier := read_assessment(self.folder, self.result)) and earlier.plots:
            remove_file(self.folder / ASSESSMENT)
        return assessment

    def assess(self, sample: Sample) -> Assessment | None:
        """None until enough plots of each stratum are judged."""
        tallies = [
            self.tally(sample.box(index).outline, None if each.unclear else self._outlined(each))
            for index, each in enumerate(sample.judgements)
        ]
        return self.extrapolate(sample, tallies)

    def tally(self, plot: Geometry, true: Buildings | None) -> PlotTally:
        mapped = self.mapped.touching(plot)
        return PlotTally(
            mapped.shares_in(plot) @ mapped.tallies(),
            None if true is None else true.shares_in(plot) @ true.tallies(self.mapped),
        )

    def extrapolate(self, sample: Sample, tallies: Sequence[PlotTally]) -> Assessment | None:
        """From the tallies of its first plots."""
        judged = list(zip(sample.plots, tallies, strict=False))
        strata = [
            (population, [tally for plot, tally in judged if plot.stratum == name])
            for name, population in sample.populations.items()
        ]
        clear = sum(tally.true is not None for tally in tallies)
        if not clear or any(len(own) < min(LEAST_JUDGED, most) for most, own in strata):
            return None
        found = estimate(strata, self.mapped.tallies().sum(axis=0))
        return Assessment.of(self.result.provenance, {"plots": clear} | found)

    def _outlined(self, judgement: Judgement) -> Buildings:
        grid, outlines = self.result.grid, judgement.outlines
        shapes = [shapely.make_valid(shapely.Polygon(each.corners)) for each in outlines]
        within = shapely.intersection(np.array(shapes, object), grid.box.outline)
        true = Buildings.of(within, [each.direction for each in outlines], grid)
        return true[true.pixels > 0].distinct()

    def _warn_of_other_samples(self) -> None:
        for path in set(self.folder.glob("sample-*.json")) - {self.path}:
            message = (
                f"{path} is the sample of an earlier run, whose map differs. It is kept, and "
                "counts again if that run is repeated."
            )
            warnings.warn(message, TerradiffWarning, stacklevel=3)
