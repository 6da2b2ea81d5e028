"""Run by QGIS's own Python, in a folder that holds the inputs and the unzipped plugin.

It uses the plugin as the toolbox does, and writes what it saw to ``seen.json``.
"""

import json
import sys
import threading
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from qgis.core import (
    QgsApplication,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QSize, Qt

application = QgsApplication([], False, str(Path("profile").absolute()))
application.initQgis()
sys.path += [str(Path(application.pkgDataPath(), "python", "plugins")), str(Path.cwd())]

import processing  # noqa: E402
import terradiff_qgis  # noqa: E402
from processing.core.Processing import Processing  # noqa: E402
from processing.core.ProcessingConfig import ProcessingConfig  # noqa: E402

Processing.initialize()
plugin = terradiff_qgis.classFactory(None)
plugin.initGui()

seen = {"log": [], "progress": []}
DIRECT = Qt.ConnectionType.DirectConnection
application.messageLog().messageReceived.connect(
    lambda text, tag, level: tag == "terradiff" and seen["log"].append(text), DIRECT
)
project = QgsProject.instance()
after = QgsRasterLayer(str(Path("after.tif").absolute()), "after")
parcels = QgsVectorLayer(str(Path("parcels.shp").absolute()), "parcels")
project.addMapLayers([after, parcels])
PAIR = {"BEFORE": str(Path("before.tif").absolute()), "AFTER": after}


def compare(feedback=None, **values):
    """The outputs and the loaded layers, or the error."""
    context = QgsProcessingContext()
    context.setProject(project)
    try:
        return processing.runAndLoadResults("terradiff:compare", PAIR | values, feedback, context)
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


ProcessingConfig.setSettingValue("TERRADIFF_COMMAND", "values.json")  # It is no program.
seen["missing"] = compare(OUTPUT="missing")
ProcessingConfig.setSettingValue("TERRADIFF_COMMAND", sys.argv[1])
seen["refused"] = compare(OUTPUT="refused", GSD="-1")

# From another thread, as the dialog's button is.
cancelling = QgsProcessingFeedback()
threading.Timer(0.5, cancelling.cancel).start()
compare(cancelling, OUTPUT="cancelled")

feedback = QgsProcessingFeedback()
feedback.progressChanged.connect(seen["progress"].append)
values = json.loads(Path("values.json").read_text("utf-8"))
seen["outputs"] = compare(feedback, ZONES=parcels, OUTPUT="a result", **values)
loaded = [layer for layer in project.mapLayers().values() if layer not in (after, parcels)]
loaded.sort(key=lambda layer: layer.name())
seen["layers"] = {layer.name(): layer.featureCount() for layer in loaded}
render([*loaded, after], "map.png")

try:
    address = processing.run("terradiff:review", {"FOLDER": seen["outputs"]["OUTPUT"]})["ADDRESS"]
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
    with browser.open(address) as page, browser.open(f"{page.url}api/result") as response:
        seen["reviewed"] = json.load(response)["name"]
finally:
    plugin.unload()
    Path("seen.json").write_text(json.dumps(seen))
