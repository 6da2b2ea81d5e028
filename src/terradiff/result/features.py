"""The records of a result: changes, the sites that they form, and totals by zone."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import date
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple, get_args

from shapely import Geometry

from terradiff.language.claims import names_buildings, read_claims
from terradiff.language.kinds import DIRECTIONS, Direction, Kind
from terradiff.language.phrases import count, format_area
from terradiff.language.words import tokenize

Evidence = Literal["both", "mask", "caption"]
EVIDENCE: tuple[Evidence, ...] = get_args(Evidence)

Status = Literal["unreviewed", "accepted", "rejected", "drawn", "kept", "replaced"]
"""``kept`` was accepted in an earlier run; ``replaced`` lies under a drawn or a kept outline."""

FootprintStatus = Literal["confirmed", "changed", "gone", "unobserved", "added"]

Reason = Literal["no_permit", "other_permit", "larger_than_permit"]

KeptValue = str | int | float | date | None

SITE_MARGIN_M = 4.0
"""Between a site's outline and its objects."""


def optional(part: str) -> Any:
    """A field that is a column only if it is filled, or this is one of `Result.parts`."""
    return field(default=None, metadata={"part": part})


@dataclass(frozen=True, slots=True, kw_only=True)
class Feature:
    """A row of a vector layer. GeoPandas and other GIS libraries read it as it is.

    Each field is a column in every format. A new one needs a default, which older files get.
    """

    geometry: Geometry
    """In the result's CRS; for images with no georeference, in the later image's pixels."""
    kept: Mapping[str, KeptValue] = field(default_factory=dict, hash=False)
    """A zone's ``--zone-keep`` fields, by column. A change has those of its zone."""

    @classmethod
    @cache
    def columns(cls, parts: frozenset[str] | None = None) -> dict[str, str]:
        """For each column of a result with these parts, or of any, the attribute that holds it."""
        return {
            "class" if each.name == "class_name" else each.name: each.name
            for each in fields(cls)[2:]
            if parts is None or not each.metadata or each.metadata["part"] in parts
        }

    @property
    def properties(self) -> dict[str, Any]:
        """By column, as JSON holds them. An optional one that is empty is left out."""
        values = {column: getattr(self, name) for column, name in self.columns().items()}
        usual = self.columns(frozenset())
        own = {name: value for name, value in values.items() if name in usual or value is not None}
        return {
            name: value.isoformat() if isinstance(value, date) else value
            for name, value in (own | dict(self.kept)).items()
        }

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        geometry = self.geometry.__geo_interface__
        return {"type": "Feature", "geometry": geometry, "properties": self.properties}


@dataclass(frozen=True, slots=True, kw_only=True)
class Change(Feature):
    """One changed object."""

    id: str
    """Made from its class and its place on the map, so another run gives it the same id."""
    class_name: str
    direction: Direction
    kind: Kind | None = None
    """Empty if the model cannot tell."""
    area_m2: float
    confidence: float
    """The chance that most of it truly changed, if the model is calibrated."""
    site: int
    zone: str | None = None
    footprint: str | None = optional("footprints")
    """The id of the user's footprint that it is of. Empty for a new building."""
    last_before: str | None = optional("timeline")
    first_after: str | None = optional("timeline")
    """The two dates between which it happened."""
    doubtful: bool | None = optional("timeline")
    """Whether only one date shows its building, or only one lacks it."""
    status: Status | None = optional("review")
    caption: str | None = optional("review")
    """Its site's."""
    note: str | None = optional("review")


@dataclass(frozen=True, slots=True, kw_only=True)
class Road(Feature):
    """A connected stretch of new or removed road."""

    direction: Direction
    length_m: float
    area_m2: float
    confidence: float
    last_before: str | None = optional("timeline")
    first_after: str | None = optional("timeline")


@dataclass(frozen=True, slots=True, kw_only=True)
class Site(Feature):
    """Nearby changes that fit in one tile, or a tile where only the caption reports a change."""

    id: int
    """Its rank, from 1, by changed area."""
    caption: str
    """The decoder's sentence. Where that is not true of the map, the map's own words."""
    evidence: Evidence
    """Which of the mask and the decoder stand behind the caption."""
    built: int = 0
    removed: int = 0
    built_m2: float = 0.0
    removed_m2: float = 0.0
    misdescribed: bool = False
    """Whether the caption's count or position differs from the mapped buildings. Only results
    of 0.3.0 and earlier keep such a caption, or one that `disagrees`."""
    last_before: str | None = optional("timeline")
    first_after: str | None = optional("timeline")
    status: Status | None = optional("review")
    """``accepted`` once nothing in it is unreviewed."""
    model_caption: str | None = optional("review")

    @property
    def disagrees(self) -> bool:
        """Whether the caption denies the mapped change, or reverses it."""
        return self.denied or self.opposed

    @property
    def denied(self) -> bool:
        """Whether the decoder sees no change. A caption from the map starts with a count."""
        return self.evidence == "mask" and bool(self.caption) and not self.caption[0].isdigit()

    @property
    def opposed(self) -> bool:
        """Whether the caption says built where every object was removed, or the reverse."""
        if self.evidence != "both" or bool(self.built) == bool(self.removed):
            return False
        said = _directions_said(self.caption)
        return bool(said) and ("built" if self.built else "removed") not in said


@dataclass(frozen=True, slots=True, kw_only=True)
class Zone(Feature):
    """One of the user's polygons, with the changes that lie in it."""

    name: str
    stacked: str | None = optional("stacks")
    """The names of the other parcels on its outline, such as flats."""
    account: str = ""
    built: int = 0
    removed: int = 0
    built_m2: float = 0.0
    removed_m2: float = 0.0
    observed_fraction: float = 1.0
    permits: int | None = optional("permits")
    """How many of its permits count."""
    permit_list: str | None = optional("permits")
    """The number, date, kind and status of each that it has, whether that counts or not."""
    permitted_m2: float | None = optional("floor areas")
    """What those that count allow, if each states an area."""
    unexplained_m2: float | None = optional("permits")
    """Its built area, less any that is permitted. 0 unless it is a lead."""
    reason: Reason | None = optional("permits")
    outcome: str | None = optional("permits")
    visited: date | None = optional("permits")
    """What a field visit found, and when."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ZonePeriod(Zone):
    """A zone with the changes of one period of a timeline."""

    last_before: str | None
    first_after: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Footprint(Feature):
    """A building of the user's layer, in that layer's own CRS. Its fields are ``kept``."""

    footprint: str | None = None
    """Its id. Empty if it was added."""
    status: FootprintStatus = "unobserved"


@dataclass(frozen=True, slots=True, kw_only=True)
class OldFootprint(Footprint):
    """One as it was given, with the status that it has while no change is of it."""

    shift_x: float = 0.0
    shift_y: float = 0.0
    """From it to its roof, in the result's CRS."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckedArea(Feature):
    """Ground on which a reviewer found no change but those in the result."""

    area_m2: float


class Review(NamedTuple):
    """What a reviewed result has besides its amended layers."""

    rejected: tuple[Change, ...]
    checked: tuple[CheckedArea, ...]
    outdated: frozenset[int] = frozenset()
    """The sites whose objects the review has changed since they were captioned."""


@lru_cache(4096)
def _directions_said(caption: str) -> frozenset[str]:
    """Cached, because a county's many sites share few captions."""
    return frozenset(read_claims(tokenize(caption), changed=True).directions("building"))


def counted(changes: Iterable[Change], classes: Sequence[str]) -> list[Change]:
    """Those that totals count: the buildings, or all if the model has no class for buildings."""
    names = set(filter(names_buildings, classes)) or set(classes)
    return [change for change in changes if change.class_name in names]


def totals(changes: Iterable[Change | Road]) -> dict[str, Any]:
    """``built``, ``removed``, ``built_m2`` and ``removed_m2``, as sites and zones hold them."""
    areas: dict[str, list[float]] = {direction: [] for direction in DIRECTIONS}
    for change in changes:
        areas[change.direction].append(change.area_m2)
    return {
        **{direction: len(each) for direction, each in areas.items()},
        **{f"{direction}_m2": round(sum(each, 0.0), 1) for direction, each in areas.items()},
    }


def totals_in_words(sums: Mapping[str, Any], units: str, is_inventory: bool = False) -> list[str]:
    """Like "3 built (420 m²)" and "1 removed (90 m²)", or of one image "3 buildings (420 m²)"."""
    clauses = []
    for direction in DIRECTIONS:
        number, area = sums[direction], sums[f"{direction}_m2"]
        is_standing = is_inventory and direction == "built"
        what = count(number, "building") if is_standing else f"{number:,} {direction}"
        if number or area:
            clauses.append(f"{what} ({format_area(area, units)})")
    return clauses


def by_site(changes: Iterable[Change]) -> defaultdict[int, list[Change]]:
    members = defaultdict(list)
    for change in changes:
        members[change.site].append(change)
    return members


def tally_sites(
    sites: Iterable[Site], changes: Iterable[Change], classes: Sequence[str]
) -> tuple[Site, ...]:
    """The sites with the totals of their changes."""
    members = by_site(counted(changes, classes))
    return tuple(replace(site, **totals(members[site.id])) for site in sites)
