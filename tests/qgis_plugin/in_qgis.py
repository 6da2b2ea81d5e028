"""Run by QGIS's own Python, in a folder that holds the inputs and the unzipped plugin.

It uses the plugin as the toolbox does, and writes what it saw to ``seen.json``.
"""

import json
import os
import sys
import threading
from pathlib import Path
from urllib.parse import quote
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from qgis.core import (
    QgsApplication,
    QgsFeature,
    QgsGeometry,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QSize, Qt, QTimer
from qgis.PyQt.QtWidgets import QDialog, QPushButton, QTreeWidget

application = QgsApplication([], True, str(Path("profile").absolute()))
application.initQgis()
sys.path += [str(Path(application.pkgDataPath(), "python", "plugins")), str(Path.cwd())]

import processing  # noqa: E402
import terradiff_qgis  # noqa: E402
from processing.core.Processing import Processing  # noqa: E402
from processing.core.ProcessingConfig import ProcessingConfig  # noqa: E402
from processing.gui.wrappers import WidgetWrapperFactory  # noqa: E402
from terradiff_qgis import inputs  # noqa: E402

Processing.initialize()
plugin = terradiff_qgis.classFactory(None)
plugin.initGui()
os.environ["PYTHONEXECUTABLE"] = sys.executable  # As the installer for Windows sets it.

seen = {"log": [], "progress": []}
DIRECT = Qt.ConnectionType.DirectConnection
application.messageLog().messageReceived.connect(
    lambda text, tag, level: tag == "terradiff" and seen["log"].append(text), DIRECT
)
project = QgsProject.instance()
project.setPresetHomePath(str(Path.cwd()))
values = json.loads(Path("values.json").read_text("utf-8"))
after = QgsRasterLayer(str(Path("after.tif").absolute()), "after")
parcels = QgsVectorLayer(str(Path("parcels.shp").absolute()), "parcels")
project.addMapLayers([after, parcels])
PAIR = {"BEFORE": str(Path("before.tif").absolute()), "AFTER": after, "MODEL": "1m"}


def run(name, feedback=None, **values):
    """The outputs and the loaded layers, or the error."""
    context = QgsProcessingContext()
    context.setProject(project)
    try:
        return processing.runAndLoadResults(f"terradiff:{name}", values, feedback, context)
    except QgsProcessingException as error:
        return str(error)


def render(layers, path):
    settings = QgsMapSettings()
    settings.setLayers(layers)
    settings.setDestinationCrs(after.crs())
    settings.setExtent(after.extent())
    settings.setOutputSize(QSize(2 * after.width(), 2 * after.height()))
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    job.renderedImage().save(path)


def loaded():
    layers = [layer for layer in project.mapLayers().values() if layer not in (after, parcels)]
    return {layer.name(): layer for layer in sorted(layers, key=lambda layer: layer.name())}


def refusals():
    ProcessingConfig.setSettingValue("TERRADIFF_COMMAND", "values.json")  # It is no program.
    seen["missing"] = run("compare", **PAIR)
    ProcessingConfig.setSettingValue("TERRADIFF_COMMAND", sys.argv[1])
    seen["refused"] = run("compare", **PAIR, GSD="-1")
    seen["first page"] = run("compare", **PAIR, ZONES=str(Path("page.geojson").absolute()))
    cancelling = QgsProcessingFeedback()
    threading.Timer(0.3, cancelling.cancel).start()  # From another thread, as the button is.
    run("compare", cancelling, **PAIR, OUTPUT="cancelled")


class AlgorithmDialog(QDialog):
    """Processing knows its dialogs by name. The real one needs QGIS's main window."""


def tick(*wanted):
    """What the dialog's widget holds once these values are ticked."""
    tool = application.processingRegistry().algorithmById("terradiff:compare")
    context = QgsProcessingContext()
    parent = AlgorithmDialog()
    table, where = wrappers = [
        WidgetWrapperFactory.create_wrapper(tool.parameterDefinition(name), parent)
        for name in ("PERMITS", "PERMIT_WHERE")
    ]
    widgets = [each.createWrappedWidget(context) for each in wrappers]
    where.postInitialize(wrappers)
    table.setParameterValue(values["PERMITS"], context)

    def answer():
        dialog = application.activeModalWidget()
        try:
            for value in wanted:
                anywhere = Qt.MatchFlag.MatchRecursive
                (box,) = dialog.findChild(QTreeWidget).findItems(value, anywhere)
                box.setCheckState(0, Qt.CheckState.Checked)
        finally:
            dialog.accept()

    QTimer.singleShot(0, answer)
    widgets[1].findChild(QPushButton).click()
    return where.parameterValue()


def assessors_job():
    """From unsaved parcels in a corrected CRS to a closed lead."""
    parcels.setCrs(after.crs())
    parcels.startEditing()
    lot = QgsFeature(parcels.fields())
    lot.setAttributes([1, "008", "Łąka"])
    lot.setGeometry(QgsGeometry.fromWkt(values.pop("lot")))
    parcels.addFeature(lot)
    seen["where"] = where = tick("House, new", "Issued")
    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(seen["progress"].append)
    seen["outputs"] = run("compare", feedback, **PAIR, **values, ZONES=parcels, PERMIT_WHERE=where)
    folder = seen["outputs"]["OUTPUT"]
    seen["layers"] = {name: layer.featureCount() for name, layer in loaded().items()}
    render([*loaded().values(), after], "map.png")

    changes = loaded()["Changes"]
    changes.startEditing()
    changes.deleteFeature(next(changes.getFeatures("direction = 'removed'")).id())
    run("load", FOLDER=folder)
    changes.commitChanges()
    run("export", FOLDER=folder, LAYER="unexplained", OUTPUT=str(Path("leads.csv").absolute()))
    run("outcomes", FOLDER=folder, TABLE="visits.csv")
    seen["count"] = len(project.mapLayers())
    seen["zones"] = {
        zone["name"]: [zone["removed_m2"], zone["outcome"] or None]
        for zone in loaded()["Parcels"].getFeatures()
    }
    run("assess", FOLDER=folder, TRUTH=loaded()["Changes"])

    address = run("review", FOLDER=folder)["ADDRESS"]
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
    with browser.open(address) as page, browser.open(f"{page.url}api/result") as response:
        seen["reviewed"] = json.load(response)["name"]


def kinds_of_layer():
    """What the command is given for each. All show the later image."""
    here, (server, key) = Path.cwd(), sys.argv[2:]
    shared = "crs=EPSG:3857&format=image/png&layers=after"
    services = {
        "type=xyz": "after/{z}/{x}/{y}.png",
        f"{shared}&styles": "wms",
        f"{shared}&styles=default&tileMatrixSet=web": "WMTSCapabilities.xml",
    }
    layers = [
        QgsRasterLayer(f"{kind}&url={quote(f'{server}/{path}?key={key}', ':/?')}", path, "wms")
        for kind, path in services.items()
    ]
    files = f"/vsizip/{here}/after.zip/after.tif", f"GPKG:{here}/after.gpkg:after", "mistagged.tif"
    layers += [QgsRasterLayer(source, "file") for source in files]
    layers[-1].setCrs(after.crs())
    assert all(layer.isValid() for layer in layers)
    seen["images"] = [inputs.image(layer, here, None) for layer in layers]
    images = [PAIR["BEFORE"], after, layers[-1]]
    seen["timeline"] = run("timeline", IMAGES=images, DATES="2016, 2018 2020", MODEL="1m")


def one_image():
    mapped = run("buildings", IMAGE=after, DATE="2020", MODEL="1m")
    seen["buildings"] = loaded()["Buildings"].featureCount()
    earlier = {"BEFORE": mapped["BUILDINGS_LAYER"], "FOOTPRINT_ID": "id"}
    run("footprints", **PAIR | earlier, AFTER_DATE="2020")
    seen["footprints"] = [each["status"] for each in loaded()["Footprints"].getFeatures()]


try:
    refusals()
    assessors_job()
    kinds_of_layer()
    one_image()
finally:
    plugin.unload()
    Path("seen.json").write_text(json.dumps(seen))
    project.clear()
