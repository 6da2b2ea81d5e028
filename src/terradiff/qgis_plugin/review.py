"""The algorithm that opens a result's review page. Its server runs until QGIS closes."""

from __future__ import annotations

import re
import subprocess
import threading
from typing import Any

from qgis.core import (
    QgsMessageLog,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputString,
)
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QDesktopServices

from .command import NAME, failure, start
from .parameters import result_folder
from .tool import Answers, Tool

_servers: dict[str, tuple[subprocess.Popen[str], str]] = {}
"""For each result's folder, its server and that server's address."""


class Review(Tool):
    """Opens a result in your browser, to accept, reject and correct its changes.

    Afterwards, "Load a result" shows your decisions in QGIS.
    """

    label = "Review a result"

    def initAlgorithm(self, configuration: object = None) -> None:
        self.add(result_folder())
        self.addOutput(QgsProcessingOutputString("ADDRESS", "The page's address"))

    def perform(self, answers: Answers) -> dict[str, Any]:
        self._address = serve(answers.text("FOLDER"))
        return {"ADDRESS": self._address}

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        open_page(self._address, feedback)
        return {}


def serve(folder: str) -> str:
    """The address of the folder's review page."""
    if folder not in _servers or _servers[folder][0].poll() is not None:
        process = start(["review", "--no-browser", "--", folder])
        _servers[folder] = process, _await_address(process)
        threading.Thread(target=_log_output, args=(process,), daemon=True).start()
    return _servers[folder][1]


def open_page(address: str, feedback: QgsProcessingFeedback) -> None:
    """For QGIS's main thread only."""
    feedback.pushInfo(f"The review is at {address}")
    QDesktopServices.openUrl(QUrl(address))


def stop_servers() -> None:
    while _servers:
        _, (process, _) = _servers.popitem()
        process.terminate()


def _await_address(process: subprocess.Popen[str]) -> str:
    said = ""
    for line in process.stdout or ():
        if found := re.match(r"Open (http://\S+)", line):
            return found[1]
        said += line
    raise failure(said.strip() or f"terradiff review stopped with status {process.wait()}.")


def _log_output(process: subprocess.Popen[str]) -> None:
    for line in process.stdout or ():
        QgsMessageLog.logMessage(line.rstrip(), NAME)
