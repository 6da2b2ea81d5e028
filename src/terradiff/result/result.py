"""A finished comparison. `survey` makes one, a folder stores one, and `review` amends one."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, starmap, zip_longest
from pathlib import Path

import numpy as np
from affine import Affine

from terradiff.arrays import Floats, Labels, PairWindow
from terradiff.geo.grid import Grid
from terradiff.imagery.sources.source import ImageLike
from terradiff.notices import Notice
from terradiff.result.account import (
    change_sentences,
    coverage_sentences,
    detail_sentences,
    disagreement_sentences,
    inventory_sentence,
    map_words,
    road_sentences,
    unmapped_sentences,
)
from terradiff.result.assessment import Assessment
from terradiff.result.band import PROBABILITIES, Band
from terradiff.result.features import (
    Change,
    OldFootprint,
    Review,
    Road,
    Site,
    Zone,
    by_site,
    counted,
)
from terradiff.result.periods import WHOLLY, Period, period_sentences
from terradiff.result.provenance import Provenance


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """What changed between two images."""

    caption: str
    """That of the site with the most change."""
    changes: tuple[Change, ...]
    sites: tuple[Site, ...]
    zones: tuple[Zone, ...] = ()
    observed_fraction: float
    observed_by_period: tuple[float, ...] = ()
    """In a timeline, the share of the scene that was observed between each date and the next."""
    grid: Grid
    provenance: Provenance
    mask_band: Band
    confidence_band: Band
    roads: tuple[Road, ...] = ()
    old_footprints: tuple[OldFootprint, ...] = ()
    """The layer that stood for the earlier date."""
    review: Review | None = None
    assessment: Assessment | None = None
    """How right the map is, once ``terradiff assess`` has found that out."""
    files: tuple[Path, ...] = ()
    """What was written."""
    images: dict[str, ImageLike] = field(default_factory=dict)
    """The inputs, by their names in the provenance. Any other is sought where that records it."""
    preview: PairWindow | None = None
    """Both dates, small. With it, an overview does not need the images."""

    @property
    def crs(self) -> str | None:
        """Of the mask and the geometries, as WKT. None for images with no georeference."""
        return self.grid.wkt

    @property
    def transform(self) -> Affine:
        """From the mask's (col, row) to the coordinates of the geometries."""
        return Affine.identity() if self.grid.crs is None else self.grid.transform

    @property
    def classes(self) -> list[str]:
        return self.provenance.model.classes

    @cached_property
    def counted(self) -> list[Change]:
        """The changes that totals count."""
        return counted(self.changes, self.classes)

    @property
    def is_partly_observed(self) -> bool:
        return self.observed_fraction < WHOLLY

    @property
    def parts(self) -> frozenset[str]:
        """Which groups of `optional` columns its layers have."""
        has = {
            "review": self.review,
            "footprints": self.provenance.settings.get("footprints"),
            "permits": self.provenance.permits,
            "timeline": self.provenance.is_timeline,
        }
        return frozenset(part for part, present in has.items() if present)

    @property
    def kept_fields(self) -> tuple[str, ...]:
        """The keys of each zone's and each change's ``kept``."""
        return tuple(self.zones[0].kept) if self.zones else ()

    @cached_property
    def account(self) -> str:
        """A few sentences about the whole scene, composed from the polygons. Doubts lead."""
        doubts = (each.finding for each in self.provenance.notices if each.weight == "doubt")
        units = self.provenance.units
        sentences = [
            *(
                [inventory_sentence(self.changes, units)]
                if self.provenance.is_inventory
                else change_sentences(self.changes, self.classes, self.grid, units)
            ),
            *period_sentences(self.counted, self.period_coverage, units),
            *road_sentences(self.roads, units),
            *unmapped_sentences(self.sites),
            *disagreement_sentences(self.sites),
            *coverage_sentences(self.observed_fraction),
        ]
        return " ".join([*doubts, *sentences])

    @cached_property
    def headings(self) -> dict[int, str]:
        """By its id, what the map says of each site."""
        members = by_site(self.changes)
        return {site.id: map_words(members[site.id], self.provenance) for site in self.sites}

    def remark_on(self, site: Site) -> str:
        """The site's caption, if it adds to the heading and the map does not contradict it."""
        is_outdated = self.review is not None and site.id in self.review.outdated
        is_wrong = is_outdated or site.disagrees or site.misdescribed
        return "" if is_wrong or site.caption == self.headings[site.id] else site.caption

    @property
    def period_coverage(self) -> dict[Period, float | None]:
        """Each step of a timeline, and the share that it observed, if that was recorded."""
        steps = pairwise(self.provenance.date_names) if self.provenance.is_timeline else ()
        return dict(zip_longest(starmap(Period, steps), self.observed_by_period))

    @property
    def notices(self) -> list[Notice]:
        """Those on the inputs, then those on captions that differ from the map."""
        findings = disagreement_sentences(self.sites) + detail_sentences(self.sites)
        return [*self.provenance.notices, *(Notice("captions", each) for each in findings)]

    @cached_property
    def mask(self) -> Labels:
        """(H, W) of uint8: 0 is unchanged and k is the model's k-th class.

        Georeferenced images give the model's grid, with 255 where nothing was observed. Others
        give the later image's own size. It is unpacked on first use, at a byte a pixel.
        """
        return self.mask_band.whole()

    @cached_property
    def confidence(self) -> Floats:
        """(H, W) on the model's grid: the probability of change, and NaN where not observed."""
        return np.take(PROBABILITIES, self.confidence_band.whole())

    def __repr__(self) -> str:
        return f"Result(caption={self.caption!r}, account={self.account!r})"
