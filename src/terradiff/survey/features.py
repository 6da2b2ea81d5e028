"""What a survey finds: changes, the sites that they form, and totals by zone."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Literal

from shapely import Geometry

from terradiff.datasets.words import tokenize
from terradiff.metrics.claims import read_claims
from terradiff.survey.ground import Ground

Direction = Literal["built", "removed"]
DIRECTIONS: tuple[Direction, ...] = ("built", "removed")

Evidence = Literal["both", "mask", "caption"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Feature:
    """A row of a vector layer. GeoPandas and other GIS libraries read it as it is."""

    geometry: Geometry
    """In the result's CRS; for images with no georeference, in the later image's pixels."""

    @classmethod
    @cache
    def columns(cls) -> dict[str, str]:
        """For each column in the files, the attribute that holds it."""
        names = [field.name for field in fields(cls) if field.name != "geometry"]
        return {"class" if name == "class_name" else name: name for name in names}

    @property
    def properties(self) -> dict[str, Any]:
        return {column: getattr(self, name) for column, name in self.columns().items()}

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        geometry = self.geometry.__geo_interface__
        return {"type": "Feature", "geometry": geometry, "properties": self.properties}


@dataclass(frozen=True, slots=True, kw_only=True)
class Change(Feature):
    """One changed object. Touching buildings are one object."""

    id: str
    """Made from its class and its place on the map, so another run gives it the same id."""
    class_name: str
    direction: Direction
    area_m2: float
    confidence: float
    """The chance that most of it truly changed, if the model is calibrated."""
    site: int
    zone: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Site(Feature):
    """Nearby changes that fit in one tile, or a tile where only the caption reports a change."""

    id: int
    """Its rank, from 1, by changed area."""
    caption: str
    evidence: Evidence
    """Which of the mask and the caption report a change here."""
    built: int
    removed: int
    built_m2: float
    removed_m2: float

    @property
    def disagrees(self) -> bool:
        """Whether the caption denies the mapped change, or reverses it."""
        return bool(self.caption) and (self.evidence == "mask" or self.opposed)

    @property
    def opposed(self) -> bool:
        """Whether the caption says built where every object was removed, or the reverse."""
        if self.evidence != "both" or bool(self.built) == bool(self.removed):
            return False
        claims = read_claims(tokenize(self.caption), changed=True)
        # A site does not know its objects' classes, so a road may be what was mapped.
        said = claims.directions("building") | claims.directions("road")
        return "building" in claims.objects and ("built" if self.built else "removed") not in said


@dataclass(frozen=True, slots=True, kw_only=True)
class Zone(Feature):
    """One of the user's polygons, with the changes that lie in it."""

    name: str
    account: str
    built: int
    removed: int
    built_m2: float
    removed_m2: float
    observed_fraction: float


@dataclass(frozen=True)
class Layers:
    """A scene's features, and the ground that they lie on."""

    changes: tuple[Change, ...]
    sites: tuple[Site, ...]
    zones: tuple[Zone, ...]
    ground: Ground


def direction_of(built: float) -> Direction:
    """From an object's mean probability of having been built rather than removed."""
    return "built" if built >= 0.5 else "removed"


def totals(changes: Iterable[Change]) -> dict[str, Any]:
    """``built``, ``removed``, ``built_m2`` and ``removed_m2``, as sites and zones hold them."""
    areas: dict[str, list[float]] = {direction: [] for direction in DIRECTIONS}
    for change in changes:
        areas[change.direction].append(change.area_m2)
    return {
        **{direction: len(each) for direction, each in areas.items()},
        **{f"{direction}_m2": round(sum(each, 0.0), 1) for direction, each in areas.items()},
    }
