"""The user's layer of footprints: how it is told from an image, and what a result keeps of it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path

from terradiff.errors import ImageError
from terradiff.geo.layers import list_layers, may_be_vectors, reading_vectors
from terradiff.geo.vectors import Polygons
from terradiff.imagery.sources.source import open_source
from terradiff.options import Options
from terradiff.parcels.kept import kept_as
from terradiff.parcels.zone_names import field_named, id_field, zone_names
from terradiff.result.features import OldFootprint
from terradiff.result.footprints import linked, on_roofs
from terradiff.result.result import Result
from terradiff.survey.footprints.differing import Sighting


def is_layer(given: object) -> bool:
    """A GeoPackage, a KML file, a zip and a GeoJSON file can each stand for imagery too."""
    if not isinstance(given, str | PathLike) or not may_be_vectors(path := Path(given)):
        return False
    if path.suffix.lower() in (".json", ".geojson"):
        content = path.read_bytes()
        return b'"stac_version"' not in content and b'"assets"' not in content
    with suppress(ImageError):
        open_source(path, path.name)
        return False
    with suppress(ImageError), reading_vectors(path):
        return bool(list_layers(path))
    return path.suffix.lower() == ".shp"


def footprints_of(layer: Polygons, options: Options) -> list[OldFootprint]:
    """Each is unobserved until it is sighted."""
    if asked := options.footprint_id:
        path = Path(options.footprints or "")
        field: str | None = field_named(asked, layer.attributes, path, "--footprint-id")
    else:
        field = id_field(layer)
    taken = {"geom", "geometry", *OldFootprint.columns()}
    columns = kept_as(layer.attributes, layer.attributes, taken, "old_")
    return [
        OldFootprint(
            geometry=outline, footprint=name, kept={key: own[at] for key, own in columns.items()}
        )
        for at, (outline, name) in enumerate(
            zip(layer.as_given, zone_names(layer, field, ""), strict=True)
        )
    ]


def with_footprints(
    result: Result, layer: Polygons, footprints: list[OldFootprint], sightings: Iterable[Sighting]
) -> Result:
    """The changes get the layer's ids. A layer that stands for a date is kept with them."""
    if not result.provenance.is_one_image:
        return replace(result, changes=linked(result.changes, footprints, layer.geometries, result))
    verdicts, (across, _, _, _, down, _) = {}, result.grid.transform[:6]
    for index, (cols, rows), verdicts[index] in sightings:
        shift = round(cols * across, 9), round(rows * down, 9)
        footprints[index] = replace(footprints[index], shift_x=shift[0], shift_y=shift[1])
    result = replace(result, old_footprints=tuple(footprints))
    changes = linked(result.changes, footprints, on_roofs(result), result)
    # Open ground that was too small or too faint to be mapped as a change is no evidence.
    changed = {change.footprint for change in changes if change.direction == "removed"}
    for index, verdict in verdicts.items():
        if verdict == "standing" or (verdict and footprints[index].footprint in changed):
            footprints[index] = replace(footprints[index], status="confirmed")
    return replace(result, changes=changes, old_footprints=tuple(footprints))
