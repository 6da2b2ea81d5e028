"""The algorithms that work on a finished result."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterFileDestination,
)

from . import inputs, layers
from .command import run
from .parameters import choice, encoding, polygons, result_folder, switch, table, text
from .tool import Answers, Tool

_FORMATS = (
    "Excel (*.xlsx);;GeoPackage (*.gpkg);;CSV (*.csv);;Zipped shapefile (*.zip);;KML (*.kml);;"
    "GeoJSON (*.geojson);;Report or field sheets (*.html)"
)


class Load(Tool):
    """Adds a result's layers to the project as reviewed, in place of any that are there already.

    Edits that you have saved in the layer Changes count as decisions. The totals, the leads and
    the report are brought up to date with them.
    """

    label = "Load a result"

    def initAlgorithm(self, configuration: object = None) -> None:
        self.add(result_folder())
        for output in layers.outputs():
            self.addOutput(output)

    def prepareAlgorithm(
        self, values: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        self._folder = Path(self.parameterAsString(values, "FOLDER", context)).absolute()
        layers.unload(self._folder, context)
        return True

    def perform(self, answers: Answers) -> dict[str, Any]:
        run(["qgis", f"--follow={self._folder}"], answers.feedback)
        return layers.load(self._folder, answers.context)


class Outcomes(Load):
    """Closes leads with what the field visits found, and loads the result again.

    Export the layer unexplained, fill in its columns outcome and visited, and give that table here.
    """

    label = "Close leads"

    def initAlgorithm(self, configuration: object = None) -> None:
        super().initAlgorithm()
        self.add(
            table("TABLE", "The leads, with their outcomes", optional=False),
            choice("DATE_ORDER", "Order in dates like 01/02/2024 (--date-order)", "dmy", "mdy"),
            encoding(),
        )

    def perform(self, answers: Answers) -> dict[str, Any]:
        flags = answers.flags("DATE_ORDER", "ENCODING")
        run(["outcomes", *flags, "--", str(self._folder), answers.text("TABLE")], answers.feedback)
        return super().perform(answers)


class Export(Tool):
    """Writes a result as reviewed: its layers, its leads, its report, or sheets for field visits.

    The file's ending chooses the format. The leads are the layer unexplained.
    """

    label = "Export a result"

    def initAlgorithm(self, configuration: object = None) -> None:
        sheets = "unexplained", "removed", "zones", "sites"
        self.add(
            result_folder(),
            text("LAYER", "Layer, such as changes, zones, unexplained or removed (--layer)"),
            choice("SHEETS", "In HTML, a field sheet for each of these", *sheets),
            switch("OVERWRITE", "Replace the file if it exists (--overwrite)"),
            QgsProcessingParameterFileDestination("OUTPUT", "File", _FORMATS),
        )

    def perform(self, answers: Answers) -> dict[str, Any]:
        path = answers.get("FileOutput", "OUTPUT")
        flags = [f"--out={path}", *answers.flags("LAYER", "SHEETS", "OVERWRITE")]
        run(["export", *flags, "--", answers.text("FOLDER")], answers.feedback)
        return {"OUTPUT": path}


class Assess(Tool):
    """Says how right a result is, here and in its report.

    With a layer of the buildings that truly changed, it compares the map with that. Without one,
    it draws a sample of plots for you to judge: run "Review a result", and choose Assess.
    """

    label = "Assess a result"

    def initAlgorithm(self, configuration: object = None) -> None:
        self.add(
            result_folder(),
            polygons("TRUTH", "The buildings that truly changed"),
            polygons("AOI", "The ground that was checked, if not all of it was"),
            text("SIZE", "Plots in the sample"),
        )

    def perform(self, answers: Answers) -> dict[str, Any]:
        files = {name: inputs.polygons(name.upper(), answers) for name in ("truth", "aoi")}
        flags = [f"--{name}={path}" for name, path in files.items() if path]
        flags += answers.flags("SIZE")
        run(["assess", *flags, "--", answers.text("FOLDER")], answers.feedback)
        return {}
