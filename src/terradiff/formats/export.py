"""One file of a result, in the format that its name asks for."""

from contextlib import nullcontext
from pathlib import Path

from terradiff import defaults
from terradiff.errors import SettingsError
from terradiff.formats import spreadsheets, vectors
from terradiff.formats.images import reopen_scene
from terradiff.formats.kml import write_kml
from terradiff.imagery.scene import Scene
from terradiff.language.phrases import count
from terradiff.render.layers import Layer, geopackage_layers, layers_of
from terradiff.render.report import write_report
from terradiff.render.sheets import has_sheets, write_sheets
from terradiff.result.result import Result

OF_ONE_LAYER = {
    ".xlsx": spreadsheets.write_workbook,
    ".csv": spreadsheets.write_csv,
    ".zip": vectors.write_shapefile,
    ".kml": write_kml,
    ".geojson": vectors.write_geojson,
}
SUFFIXES = (".gpkg", *OF_ONE_LAYER, ".html")
IN_DEGREES = (".kml", ".geojson")

_NEEDS = dict.fromkeys(("zones", "removed", "unobserved"), "--zones") | {"unexplained": "--permits"}


def export(
    result: Result,
    out: Path,
    *,
    layer: str | None = None,
    sheets: str | None = None,
    most_sheets: int = defaults.MOST_SHEETS,
    scene: Scene | None = None,
) -> str:
    """Write the file, and say what it holds. A page opens the images, if no ``scene`` is given."""
    suffix, layers = out.suffix.lower(), layers_of(result)
    if suffix == ".html":
        visited = {name: each for name, each in layers.items() if has_sheets(each)}
        chosen = None if sheets is None else _layer(visited, sheets, "--sheets")
        with nullcontext(scene) if scene else reopen_scene(result) as opened:
            if chosen is not None:
                return count(write_sheets(out, chosen, opened, most_sheets), "sheet")
            write_report(out, result, opened)
            return "the report"
    if suffix == ".gpkg":
        wanted = [_layer(layers, layer, "--layer")] if layer else geopackage_layers(layers)
        vectors.write_geopackage(out, wanted)
        return f"the layers {', '.join(each.name for each in wanted)}"
    if suffix in IN_DEGREES and not result.grid.on_globe:
        cause = "this format is in longitude and latitude, and the images name no CRS"
        raise SettingsError(out, cause, "export a .gpkg or a .csv file")
    # A file that is named after a layer would mislead if it held another.
    named = out.stem.lower() if out.stem.lower() in (*layers, *_NEEDS) else next(iter(layers))
    chosen = _layer(layers, layer or named, "--layer" if layer else str(out))
    OF_ONE_LAYER[suffix](out, chosen)
    return f"{count(len(chosen.features), 'row')} of the layer {chosen.name}"


def _layer(layers: dict[str, Layer], name: str, subject: str) -> Layer:
    if name not in layers:
        flag = _NEEDS.get(name)
        remedy = f"run compare with {flag}" if flag else f"choose one of {', '.join(layers)}"
        raise SettingsError(subject, f"this result has no layer {name}", remedy)
    return layers[name]
