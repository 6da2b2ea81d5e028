"""A result's layers in the project. They are its own GeoPackage's, so saved edits count."""

from __future__ import annotations

from pathlib import Path

from qgis.core import (
    QgsFillSymbol,
    QgsProcessingContext,
    QgsProcessingOutputDefinition,
    QgsProcessingOutputHtml,
    QgsProcessingOutputVectorLayer,
    QgsRuleBasedRenderer,
    QgsVectorLayer,
)

from .command import failure

_LAYERS = {
    "changes": "Changes",
    "buildings": "Buildings",
    "footprints": "Footprints",
    "roads": "Roads",
    "sites": "Sites",
    "zones": "Parcels",
}
"""From the top of the map down. A result may lack some of them."""


def outputs() -> list[QgsProcessingOutputDefinition]:
    """Those that `load` gives."""
    layers = (
        QgsProcessingOutputVectorLayer(f"{name.upper()}_LAYER", label)
        for name, label in _LAYERS.items()
    )
    return [*layers, QgsProcessingOutputHtml("REPORT", "Report")]


def unload(folder: Path, context: QgsProcessingContext) -> None:
    """A GeoPackage that QGIS holds open is not rewritten. For QGIS's main thread only."""
    project, path = context.project(), _geopackage(folder).resolve()
    layers = {
        key: layer
        for key, layer in (project.mapLayers() if project else {}).items()
        if layer.providerType() == "ogr"
        and Path(layer.source().partition("|")[0]).resolve() == path
    }
    for layer in layers.values():
        if layer.isModified():
            raise failure(f"{layer.name()}: has unsaved edits. Save or discard them first.")
    for key in layers:
        project.removeMapLayer(key)


def load(folder: Path, context: QgsProcessingContext) -> dict[str, str]:
    """They are opened here, as Processing itself would leave out the GeoPackage's styles."""
    loaded = {"REPORT": str(folder / "report.html")}
    for depth, (name, label) in enumerate(_LAYERS.items()):
        layer = QgsVectorLayer(f"{_geopackage(folder)}|layername={name}", label, "ogr")
        if layer.isValid():
            if "unexplained_m2" in layer.fields().names():
                _outline_unexplained(layer)
            output = f"{name.upper()}_LAYER"
            details = QgsProcessingContext.LayerDetails(label, context.project(), output)
            details.forceName, details.layerSortKey = True, -depth
            context.temporaryLayerStore().addMapLayer(layer)
            context.addLayerToLoadOnCompletion(layer.id(), details)
            loaded[output] = layer.source()
    return loaded


def _geopackage(folder: Path) -> Path:
    changes = folder / "changes.gpkg"
    return changes if changes.exists() else folder / "buildings.gpkg"


def _outline_unexplained(zones: QgsVectorLayer) -> None:
    outline = {"style": "no", "outline_color": "#D55E00", "outline_width": "0.8"}
    symbol = QgsFillSymbol.createSimple(outline)
    symbol.symbolLayer(0).setRenderingPass(1)  # Over its neighbours' borders.
    rule = QgsRuleBasedRenderer.Rule(symbol, 0, 0, "unexplained_m2 > 0", "Lead")
    zones.renderer().rootRule().appendChild(rule)
