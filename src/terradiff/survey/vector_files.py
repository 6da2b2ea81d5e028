"""The vector files of a comparison, and what had to be assumed about them."""

from collections.abc import Iterator
from pathlib import Path

import shapely

from terradiff.geo.grid import Grid
from terradiff.geo.vectors import Polygons, read_polygons
from terradiff.imagery.series import read_footprints
from terradiff.notices import Notice, Weight
from terradiff.options import Options
from terradiff.parcels.zone_names import name_field
from terradiff.result.leads import page_notices


def read_vector_files(options: Options, grid: Grid) -> tuple[dict[str, Polygons], list[Notice]]:
    """The polygons of ``aoi``, ``ignore``, ``zones`` and ``footprints``, where given."""
    files, notices = {}, list[Notice]()
    for name in ("aoi", "ignore", "zones"):
        if given := getattr(options, name):
            path = Path(given)
            layer, flag = (options.zone_layer, "--zone-layer") if name == "zones" else (None, None)
            files[name] = read_polygons(path, grid.crs, layer, flag, encoding=options.encoding)
            notices += _notices(name, path, files[name], options, grid)
    if footprints := read_footprints(options, grid):
        files["footprints"], path = footprints, Path(options.footprints or "")
        notices += [*_notices("footprints", path, footprints, options, grid), *footprints.notices]
    return files, notices


def _notices(
    option: str, path: Path, polygons: Polygons, options: Options, grid: Grid
) -> Iterator[Notice]:
    if not len(polygons.geometries):
        return
    if polygons.crs_assumed:
        taken = "WGS 84 degrees if they could be, and else in the images' CRS"
        yield Notice("crs", f"{path.name} names no CRS. Its coordinates are taken to be {taken}.")
    (scene,) = grid.to_map([grid.box.outline])
    if option == "ignore" and not shapely.intersects(polygons.geometries, scene).any():
        yield Notice(
            "ignore", f"No polygon of {path.name} lies in the scene, so nothing is ignored."
        )
    if option != "zones":
        return
    yield from page_notices(path, len(polygons.geometries))
    yield from polygons.notices
    if options.zone_layer is None and polygons.layer:
        yield Notice("zone_layer", f"The zones are the layer {polygons.layer}.", weight="note")
    if options.zone_field is None and polygons.attributes:
        field = name_field(polygons, path, None)
        named = f"named by the field {field}" if field else "numbered, as no field tells them apart"
        is_plain = field and (field.casefold() == "name" or len(polygons.attributes) == 1)
        advice = "--zone-field chooses among the fields."
        weight: Weight = "note" if is_plain else "warning"
        yield Notice("zone_field", f"The zones are {named}.", advice, weight)
