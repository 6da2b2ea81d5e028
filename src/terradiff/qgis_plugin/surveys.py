"""The algorithms that run the model over images, and load the result's styled layers."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputFolder,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterRasterLayer,
    QgsRasterLayer,
    QgsRunProcess,
)

from . import inputs, layers
from .command import NAME, failure, run
from .parameters import field, for_a_survey, polygons, text
from .review import open_page, serve
from .tool import Answers, Tool

_FLAGS = (
    *("TITLE", "GSD", "MODEL", "UNITS", "ENCODING", "OVERWRITE", "ZONE_FIELD", "ZONE_KEEP"),
    *("PERMITS", "PERMIT_WHERE", "PERMIT_KEY", "PERMIT_DATE", "PERMIT_AREA"),
)


class Survey(Tool):
    def images(self, answers: Answers) -> list[QgsRasterLayer | None]:
        """From the earliest."""
        raise NotImplementedError

    def command(self, answers: Answers) -> list[str]:
        """Its name, and the arguments that are its own. The images follow."""
        raise NotImplementedError

    def initAlgorithm(self, configuration: object = None) -> None:
        self.add(*for_a_survey())
        for output in (*layers.outputs(), QgsProcessingOutputFolder("OUTPUT", "Result")):
            self.addOutput(output)

    def prepareAlgorithm(
        self, values: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        """On QGIS's main thread, to which the project's layers belong."""
        answers, self._address = Answers(self, values, context, feedback), ""
        images: list[QgsRasterLayer] = self.images(answers)
        if not images or None in images:
            raise failure("An image cannot be opened. Choose a raster layer for each date.")
        self._folder = folder = _folder(self.name(), images, answers)
        self._images = [inputs.image(layer, folder, answers) for layer in images]
        self._extent = inputs.extent(folder, images[-1].crs(), answers)
        layers.unload(folder, context)
        return True

    def perform(self, answers: Answers) -> dict[str, Any]:
        files = {"out": self._folder, "aoi": self._extent}
        files["zones"] = inputs.polygons("ZONES", answers)
        arguments = [
            *(*self.command(answers), *self._images, "--progress=json"),
            *(f"--{flag}={path}" for flag, path in files.items() if path),
            *answers.flags(*_FLAGS),
            *QgsRunProcess.splitCommand(answers.text("EXTRA")),
        ]
        run(arguments, answers.feedback)
        if answers.feedback.isCanceled():
            return {}
        if answers.get("Boolean", "REVIEW"):
            self._address = serve(str(self._folder))
        return {"OUTPUT": str(self._folder)} | layers.load(self._folder, answers.context)

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        if self._address:
            open_page(self._address, feedback)
        return {}


class Compare(Survey):
    """Maps the buildings that were built or removed between two aerial images, describes each site
    in a sentence, and writes a report.

    With parcels it totals the changes in each. With permits too, it lists the parcels that have
    new building and no permit.

    A cancelled run goes on from where it was if you run it again.
    """

    label = "Compare two images"

    def earlier(self) -> list[QgsProcessingParameterDefinition]:
        return [QgsProcessingParameterRasterLayer("BEFORE", "Earlier image")]

    def initAlgorithm(self, configuration: object = None) -> None:
        self.add(
            *self.earlier(),
            QgsProcessingParameterRasterLayer("AFTER", "Later image"),
            text("BEFORE_DATE", "Earlier date, such as 2016 or 2016-05-31"),
            text("AFTER_DATE", "Later date"),
        )
        super().initAlgorithm()

    def images(self, answers: Answers) -> list[QgsRasterLayer | None]:
        return [answers.get("RasterLayer", name) for name in ("BEFORE", "AFTER")]

    def command(self, answers: Answers) -> list[str]:
        dates = [answers.text("BEFORE_DATE"), answers.text("AFTER_DATE")]
        return ["compare", "--dates", *dates] if any(dates) else ["compare"]


class Timeline(Survey):
    """Maps what changed over three or more dates, and between which two it happened."""

    label = "Follow three or more dates"

    def initAlgorithm(self, configuration: object = None) -> None:
        rasters = QgsProcessing.SourceType.TypeRaster
        self.add(
            QgsProcessingParameterMultipleLayers("IMAGES", "Images, from the earliest", rasters),
            text("DATES", "Their dates, such as 2016 2018 2020-05-31"),
        )
        super().initAlgorithm()

    def images(self, answers: Answers) -> list[QgsRasterLayer | None]:
        return answers.get("LayerList", "IMAGES")

    def command(self, answers: Answers) -> list[str]:
        dates = answers.text("DATES").replace(",", " ").split()
        return ["timeline", *(f"--dates={date}" for date in dates)]


class Buildings(Survey):
    """Maps the buildings in one aerial image. With parcels it totals them in each."""

    label = "Map the buildings"

    def initAlgorithm(self, configuration: object = None) -> None:
        self.add(QgsProcessingParameterRasterLayer("IMAGE", "Image"), text("DATE", "Its date"))
        super().initAlgorithm()
        for name in _FLAGS:
            if name.startswith("PERMIT"):
                self.removeParameter(name)

    def images(self, answers: Answers) -> list[QgsRasterLayer | None]:
        return [answers.get("RasterLayer", "IMAGE")]

    def command(self, answers: Answers) -> list[str]:
        return ["buildings", *answers.flags("DATE")]


class Footprints(Compare):
    """Compares your layer of buildings with a later image. The layer Footprints is a copy of yours,
    in which each building is confirmed, changed, gone, unobserved or added.
    """

    label = "Bring a layer of buildings up to date"

    def earlier(self) -> list[QgsProcessingParameterDefinition]:
        return [
            polygons("BEFORE", "Buildings", optional=False),
            field("FOOTPRINT_ID", "Field of their ids", "BEFORE"),
        ]

    def images(self, answers: Answers) -> list[QgsRasterLayer | None]:
        return [answers.get("RasterLayer", "AFTER")]

    def command(self, answers: Answers) -> list[str]:
        layer = inputs.polygons("BEFORE", answers)
        return [*super().command(answers), *answers.flags("FOOTPRINT_ID"), layer]


def _folder(tool: str, images: list[QgsRasterLayer], answers: Answers) -> Path:
    """By default one that lasts, and the same one for the same ground, so that a run resumes."""
    if (given := answers.text("OUTPUT")) not in ("", QgsProcessing.TEMPORARY_OUTPUT):
        return Path(given).absolute()
    project = answers.context.project()
    home = Path((project and project.homePath()) or Path.home(), NAME)
    ground = "".join(layer.source() for layer in images) + answers.text("EXTENT")
    return home / f"{tool}-{inputs.file_name(images[-1].name())}-{inputs.digest(ground)}"
