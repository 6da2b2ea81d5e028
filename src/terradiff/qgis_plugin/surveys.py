"""The algorithms that run the model over images, and load the result's styled layers."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputFolder,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterRasterLayer,
    QgsRasterLayer,
    QgsRunProcess,
)

from . import inputs, layers
from .command import NAME, failure, run
from .parameters import for_a_survey, text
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

    def dates(self, answers: Answers) -> list[str]:
        """The arguments that give them."""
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
        self._folder = folder = _folder(images, answers)
        self._images = [inputs.image(layer, folder, answers) for layer in images]
        self._extent = inputs.extent("EXTENT", folder, images[-1].crs(), answers)
        layers.unload(folder, context)
        return True

    def perform(self, answers: Answers) -> dict[str, Any]:
        files = {"out": self._folder, "aoi": self._extent}
        files["zones"] = inputs.polygons("ZONES", answers)
        arguments = [
            *(self.name(), *self._images, *self.dates(answers), "--progress=json"),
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

    def initAlgorithm(self, configuration: object = None) -> None:
        self.add(
            QgsProcessingParameterRasterLayer("BEFORE", "Earlier image"),
            QgsProcessingParameterRasterLayer("AFTER", "Later image"),
            text("BEFORE_DATE", "Earlier date, such as 2016 or 2016-05-31"),
            text("AFTER_DATE", "Later date"),
        )
        super().initAlgorithm()

    def images(self, answers: Answers) -> list[QgsRasterLayer | None]:
        return [answers.get("RasterLayer", name) for name in ("BEFORE", "AFTER")]

    def dates(self, answers: Answers) -> list[str]:
        dates = [answers.text("BEFORE_DATE"), answers.text("AFTER_DATE")]
        return ["--dates", *dates] if any(dates) else []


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

    def dates(self, answers: Answers) -> list[str]:
        return [f"--dates={date}" for date in answers.text("DATES").replace(",", " ").split()]


def _folder(images: list[QgsRasterLayer], answers: Answers) -> Path:
    """By default one that lasts, and the same one for the same ground, so that a run resumes."""
    if (given := answers.text("OUTPUT")) not in ("", QgsProcessing.TEMPORARY_OUTPUT):
        return Path(given).absolute()
    project = answers.context.project()
    home = Path((project and project.homePath()) or Path.home(), NAME)
    ground = "".join(layer.source() for layer in images) + answers.text("EXTENT")
    names = "-".join(inputs.file_name(layer.name()) for layer in (images[0], images[-1]))
    return home / f"{names}-{inputs.digest(ground)}"
