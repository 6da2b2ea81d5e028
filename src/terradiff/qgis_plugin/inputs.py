"""QGIS's layers as the command's arguments. What counts is the layer as the user sees it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, urlencode

from osgeo import gdal
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsDataSourceUri,
    QgsFeature,
    QgsFeatureRequest,
    QgsFields,
    QgsGeometry,
    QgsProcessingFeatureSource,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsVectorFileWriter,
    QgsWkbTypes,
)

from .command import failure, run, warn
from .tool import Answers

_SCHEMES = {
    "/vsicurl/": "",
    "/vsizip/": "",
    "/vsis3/": "s3://",
    "/vsigs/": "gs://",
    "/vsiaz/": "az://",
}
_KEYS = {
    "WMS": {"LAYERS": "layers", "STYLES": "styles", "CRS": "crs"},
    "WMTS": {"LAYER": "layers", "STYLE": "styles", "TILEMATRIXSET": "tileMatrixSet"},
}
"""The keys of a service's address, and QGIS's names for them."""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def file_name(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[:50]


def image(layer: QgsRasterLayer, folder: Path, answers: Answers) -> str:
    """A path or an address. A CRS that was set in QGIS goes in a VRT, in the result's folder."""
    if "authcfg=" in layer.source():
        cause = "logs in through QGIS's own store of passwords, which terradiff cannot read"
        raise failure(f"{layer.name()}: {cause}. Put the key or the password in its address.")
    if layer.providerType() == "wms":
        return _service(layer.source())
    if layer.providerType() != "gdal":
        cause = "is neither a file nor an XYZ, WMTS or WMS layer"
        raise failure(f"{layer.name()}: {cause}. Save it as a GeoTIFF, with Export > Save As.")
    parts = QgsProviderRegistry.instance().decodeUri("gdal", layer.source())
    place = "".join(parts.get(key) or "" for key in ("vsiPrefix", "path", "vsiSuffix"))
    for prefix, scheme in _SCHEMES.items():
        place = re.sub(f"^{prefix}", scheme, place)
    place += f"/{parts['layerName']}" if parts.get("layerName") else ""
    if layer.crs() == layer.dataProvider().crs():
        return place
    if "://" in place:  # A VRT would store the address's secrets.
        warn(f"{layer.name()}: the CRS that you set in QGIS is not used.", answers.feedback)
        return place
    source, wkt = layer.source().partition("|")[0], layer.crs().toWkt()
    path = folder / f"{file_name(layer.name())}-{digest(source + wkt)}.vrt"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        gdal.Translate(str(path), source, format="VRT", outputSRS=wkt)
    return str(path)


def _service(source: str) -> str:
    uri = QgsDataSourceUri()
    uri.setEncodedUri(source)
    address = uri.param("url")
    if uri.username():
        login = ":".join(quote(each, safe="") for each in (uri.username(), uri.password()))
        address = address.replace("://", f"://{login}@", 1)
    if uri.param("type") == "xyz":
        return address
    service = "WMTS" if uri.hasParam("tileMatrixSet") else "WMS"
    query = {key: ",".join(uri.params(name)) for key, name in _KEYS[service].items()}
    query = {"SERVICE": service, **query}
    return f"{address}{'&' if '?' in address else '?'}{urlencode(query, quote_via=quote)}"


def polygons(name: str, answers: Answers) -> str:
    """A copy of the layer or its selection, with unsaved edits, joins and the CRS set in QGIS."""
    if (source := answers.get("Source", name)) is None:
        return ""
    if (layer := answers.get("VectorLayer", name)) and "JSON" in layer.storageType():
        # The first page of an ArcGIS download says so in a key, which the copy would lack.
        file = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())["path"]
        if Path(file).is_file():
            run(["qgis", f"--check={file}"], answers.feedback)
    # As FlatGeobuf, because a GeoPackage drops features whose field "fid" is not unique.
    path = QgsProcessingUtils.generateTempFilename(f"{file_name(source.sourceName())}.fgb")
    as_they_are = QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
    features = source.getFeatures(QgsFeatureRequest(), as_they_are)
    _write(path, features, source.fields(), source.sourceCrs(), answers)
    return path


def extent(folder: Path, crs: QgsCoordinateReferenceSystem, answers: Answers) -> str:
    """It is saved with the result, as a review needs it, and replaces no other run's."""
    if (rectangle := answers.get("Extent", "EXTENT")).isNull():
        return ""
    if (own := answers.get("ExtentCrs", "EXTENT")).isValid():
        crs = own
    path = folder / f"extent-{digest(rectangle.asWktPolygon() + crs.toWkt())}.gpkg"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        feature = QgsFeature()
        feature.setGeometry(QgsGeometry.fromRect(rectangle))
        _write(str(path), [feature], QgsFields(), crs, answers)
    return str(path)


def _write(
    path: str,
    features: Iterable[QgsFeature],
    fields: QgsFields,
    crs: QgsCoordinateReferenceSystem,
    answers: Answers,
) -> None:
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = QgsVectorFileWriter.driverForExtension(Path(path).suffix)
    options.layerOptions, options.fileEncoding = ["SPATIAL_INDEX=NO"], "UTF-8"
    writer = QgsVectorFileWriter.create(
        path, fields, QgsWkbTypes.Type.Unknown, crs, answers.context.transformContext(), options
    )
    if writer.errorMessage() or not all(map(writer.addFeature, features)):
        raise failure(f"{path}: cannot be written. {writer.errorMessage()}")
