"""What the dialogs ask. A label names the flag wherever the command's messages ask for it."""

from __future__ import annotations

from qgis.core import (
    QgsProcessing,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterString,
)

_TABLES = "Tables (*.csv *.tsv *.xlsx *.xls *.ods *.gpkg *.geojson);;All files (*.*)"


def text(name: str, label: str) -> QgsProcessingParameterString:
    return QgsProcessingParameterString(name, label, optional=True)


def switch(name: str, label: str) -> QgsProcessingParameterBoolean:
    return QgsProcessingParameterBoolean(name, label, False)


def choice(name: str, label: str, *options: str) -> QgsProcessingParameterEnum:
    return QgsProcessingParameterEnum(name, label, options, optional=True, usesStaticStrings=True)


def table(name: str, label: str, optional: bool = True) -> QgsProcessingParameterFile:
    return QgsProcessingParameterFile(name, label, optional=optional, fileFilter=_TABLES)


def polygons(name: str, label: str, optional: bool = True) -> QgsProcessingParameterFeatureSource:
    kinds = [QgsProcessing.SourceType.TypeVectorPolygon]
    return QgsProcessingParameterFeatureSource(name, label, kinds, optional=optional)


def field(name: str, label: str, layer: str, many: bool = False) -> QgsProcessingParameterField:
    return QgsProcessingParameterField(
        name, label, parentLayerParameterName=layer, allowMultiple=many, optional=True
    )


def folder(name: str, label: str, optional: bool = False) -> QgsProcessingParameterFile:
    behaviour = QgsProcessingParameterFile.Behavior.Folder
    return QgsProcessingParameterFile(name, label, behaviour, optional=optional)


def result_folder() -> QgsProcessingParameterFile:
    return folder("FOLDER", "The result's folder")


def encoding() -> QgsProcessingParameterString:
    return text("ENCODING", "The table's encoding, such as cp1250 (--encoding)")


def for_a_survey() -> list[QgsProcessingParameterDefinition]:
    """All but the images and their dates."""
    label = "Permits that count (--permit-where)"
    where = QgsProcessingParameterString("PERMIT_WHERE", label, multiLine=True, optional=True)
    where.setMetadata({"widget_wrapper": {"class": f"{__package__}.tick_boxes.Wrapper"}})
    advanced = [
        text("MODEL", "Model: 50cm, open, 1m or a model's folder"),
        encoding(),
        switch("OVERWRITE", "Replace another result in the folder (--overwrite)"),
        text("EXTRA", "More flags, such as --min-area 40"),
    ]
    for each in advanced:
        each.setFlags(each.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
    return [
        text("GSD", "Metres per pixel, for images with no georeference (--gsd)"),
        text("TITLE", "Title of the report"),
        QgsProcessingParameterExtent("EXTENT", "Extent (--aoi)", optional=True),
        polygons("ZONES", "Parcels"),
        field("ZONE_FIELD", "Field of parcel numbers", "ZONES"),
        field("ZONE_KEEP", "Fields to keep with each parcel", "ZONES", many=True),
        table("PERMITS", "Permits"),
        where,
        text("PERMIT_KEY", "The permits' column of parcel numbers (--permit-key)"),
        text("PERMIT_DATE", "The permits' column of dates"),
        text("PERMIT_AREA", "The permits' column of floor areas"),
        choice("UNITS", "Areas in square metres or feet", "m", "ft"),
        # As a destination, it would default to a folder that QGIS deletes, with its review.
        folder("OUTPUT", "Folder for the result, if not beside the project", optional=True),
        switch("REVIEW", "Open the review page afterwards"),
        *advanced,
    ]
