"""What the comparison's dialog asks, and the command's arguments that the answers become."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsFeature,
    QgsFields,
    QgsGeometry,
    QgsProcessing,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsRunProcess,
    QgsVectorFileWriter,
    QgsWkbTypes,
)

from .command import failure, warn

_FLAGS = ("TITLE", "ZONE_FIELD", "PERMITS", "PERMIT_KEY", "PERMIT_DATE", "MODEL", "GSD")
"""The parameters whose text is the value of the flag of the same name."""

_TABLES = "Tables (*.csv *.tsv *.xlsx *.xls *.ods);;All files (*.*)"


def definitions() -> list[QgsProcessingParameterDefinition]:
    def text(name: str, label: str) -> QgsProcessingParameterString:
        return QgsProcessingParameterString(name, label, optional=True)

    def field(name: str, label: str, many: bool = False) -> QgsProcessingParameterField:
        return QgsProcessingParameterField(
            name, label, parentLayerParameterName="ZONES", allowMultiple=many, optional=True
        )

    polygons = [QgsProcessing.SourceType.TypeVectorPolygon]
    advanced = [
        text("MODEL", "Model: 50cm, open, 1m or a model's folder"),
        text("GSD", "Metres per pixel, for images with no georeference"),
        QgsProcessingParameterBoolean("OVERWRITE", "Replace another result in the folder", False),
        text("EXTRA", "More options of terradiff compare"),
    ]
    for each in advanced:
        each.setFlags(each.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
    return [
        QgsProcessingParameterRasterLayer("BEFORE", "Earlier image"),
        QgsProcessingParameterRasterLayer("AFTER", "Later image"),
        text("BEFORE_DATE", "Earlier date, such as 2016 or 2016-05-31"),
        text("AFTER_DATE", "Later date"),
        text("TITLE", "Title of the report"),
        QgsProcessingParameterExtent("EXTENT", "Extent", optional=True),
        QgsProcessingParameterFeatureSource("ZONES", "Parcels", polygons, optional=True),
        field("ZONE_FIELD", "Field of parcel numbers"),
        field("ZONE_KEEP", "Fields to keep with each parcel", many=True),
        QgsProcessingParameterFile("PERMITS", "Permits", optional=True, fileFilter=_TABLES),
        text("PERMIT_KEY", "The permits' column of parcel numbers"),
        text("PERMIT_DATE", "The permits' column of dates"),
        QgsProcessingParameterBoolean("REVIEW", "Open the review page afterwards", False),
        *advanced,
        QgsProcessingParameterFolderDestination("OUTPUT", "Result"),
    ]


class Answers:
    """The values of one run's parameters."""

    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        values: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> None:
        self._algorithm, self._values = algorithm, values
        self._context, self._feedback = context, feedback
        self.folder = Path(self._text("OUTPUT")).absolute()
        self.wants_review = self._get(algorithm.parameterAsBoolean, "REVIEW")

    def arguments(self) -> list[str]:
        """Those of ``terradiff compare``."""
        arguments = [self._image("BEFORE"), self._image("AFTER"), f"--out={self.folder}"]
        for name in filter(self._text, _FLAGS):
            arguments.append(f"--{name.lower().replace('_', '-')}={self._text(name)}")
        if any(dates := [self._text("BEFORE_DATE"), self._text("AFTER_DATE")]):
            arguments += ["--dates", *dates]
        if self._get(self._algorithm.parameterAsBoolean, "OVERWRITE"):
            arguments.append("--overwrite")
        extra = QgsRunProcess.splitCommand(self._text("EXTRA"))
        return [*arguments, *self._parcels(), *self._extent(), *extra]

    def _get(self, parameter_as: Any, name: str, *more: object) -> Any:
        return parameter_as(self._values, name, self._context, *more)

    def _text(self, name: str) -> str:
        return self._get(self._algorithm.parameterAsString, name).strip()

    def _image(self, name: str) -> str:
        layer = self._get(self._algorithm.parameterAsRasterLayer, name)
        if layer is None or layer.providerType() != "gdal":
            raise failure(
                f"{layer.name() if layer else name}: is not an image file. Save a map service's "
                "layer as a GeoTIFF first, with Export > Save As."
            )
        if layer.crs() != layer.dataProvider().crs():
            message = f"{layer.name()}: the CRS that you set in QGIS is not used, only the file's."
            warn(message, self._feedback)
        return layer.source().removeprefix("/vsicurl/")

    def _parcels(self) -> list[str]:
        """QGIS saves a selection, a filtered layer or a database's layer as a file first."""
        if self._get(self._algorithm.parameterAsSource, "ZONES") is None:
            return []
        as_file = self._algorithm.parameterAsCompatibleSourceLayerPathAndLayerName
        # As FlatGeobuf, because a GeoPackage drops features whose field "fid" is not unique.
        path, layer = self._get(as_file, "ZONES", ["gpkg"], "fgb", self._feedback)
        kept = ",".join(self._get(self._algorithm.parameterAsFields, "ZONE_KEEP"))
        flags = {"--zones": path, "--zone-layer": layer, "--zone-keep": kept}
        return [f"{flag}={value}" for flag, value in flags.items() if value]

    def _extent(self) -> list[str]:
        """It is saved with the result, as a review needs it, and replaces no other run's."""
        extent = self._get(self._algorithm.parameterAsExtent, "EXTENT")
        if extent.isNull():
            return []
        crs = self._get(self._algorithm.parameterAsExtentCrs, "EXTENT")
        if not crs.isValid():
            crs = self._get(self._algorithm.parameterAsRasterLayer, "AFTER").crs()
        digest = hashlib.sha256((extent.asWktPolygon() + crs.toWkt()).encode()).hexdigest()
        path = self.folder / f"extent-{digest[:8]}.gpkg"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            writer = QgsVectorFileWriter.create(
                str(path),
                QgsFields(),
                QgsWkbTypes.Type.Polygon,
                crs,
                self._context.transformContext(),
                QgsVectorFileWriter.SaveVectorOptions(),
            )
            feature = QgsFeature()
            feature.setGeometry(QgsGeometry.fromRect(extent))
            if not writer.addFeature(feature):
                raise failure(f"{path}: cannot be written. {writer.errorMessage()}")
        return [f"--aoi={path}"]
