"""Running the installed ``terradiff`` command, and passing on what it says."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from processing.core.ProcessingConfig import ProcessingConfig
from qgis.core import Qgis, QgsMessageLog, QgsProcessingException, QgsProcessingFeedback
from qgis.PyQt.QtCore import Qt

NAME = "terradiff"
COMMAND_SETTING = "TERRADIFF_COMMAND"

_QGIS_OWN = ("PYTHON", "GDAL_DATA", "GDAL_DRIVER_PATH", "PROJ_DATA", "PROJ_LIB")
"""Variables that begin so would make terradiff load QGIS's Python, GDAL and PROJ."""

_HOW_TO_INSTALL = (
    "Install it outside QGIS, with Python 3.11 or later: in terradiff's source folder, run "
    'pip install ".[review]". Then give the path of the terradiff program in Settings > Options > '
    "Processing > Providers > terradiff."
)


def start(arguments: list[str]) -> subprocess.Popen[str]:
    """Both of the command's streams come through ``stdout``."""
    command, own = _find_command()
    environment = {name: os.environ[name] for name in os.environ if not name.startswith(_QGIS_OWN)}
    search = os.pathsep.join(filter(None, [own.get("PATH"), os.environ.get("PATH")]))
    try:
        return subprocess.Popen(
            [command, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment | own | {"PATH": search, "PYTHONIOENCODING": "utf-8"},
            encoding="utf-8",
            errors="replace",
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise failure(f"{command} cannot be run ({error.strerror}). {_HOW_TO_INSTALL}") from error


def run(arguments: list[str], feedback: QgsProcessingFeedback) -> None:
    """Returns when the command has succeeded, or was cancelled."""
    last_words = ""
    with start(arguments) as process:
        _stop_on_cancel(process, feedback)
        for line in filter(str.strip, process.stdout or ()):
            event = _event(line)
            if event["type"] == "progress":
                _show_progress(event, feedback)
            elif event["type"] == "warning":
                warn(event["message"], feedback)
            else:
                last_words = event.get("message", last_words)
                if event["type"] == "text":
                    feedback.pushInfo(last_words)
    if process.returncode and not feedback.isCanceled():
        raise failure(last_words or f"terradiff stopped with status {process.returncode}.")


def ask(arguments: list[str]) -> Any:
    """The JSON that a quick command prints last."""
    with start(arguments) as process:
        said = process.communicate()[0].strip()
    if process.returncode:
        raise failure(said)
    return json.loads(said.splitlines()[-1])


def _stop_on_cancel(process: subprocess.Popen[str], feedback: QgsProcessingFeedback) -> None:
    # Directly, as the algorithm's own thread is waiting for the command's next line.
    feedback.canceled.connect(lambda: process.terminate(), Qt.ConnectionType.DirectConnection)
    if feedback.isCanceled():
        process.terminate()


def warn(message: str, feedback: QgsProcessingFeedback) -> None:
    feedback.pushWarning(message)
    QgsMessageLog.logMessage(message, NAME, Qgis.MessageLevel.Warning)


def failure(message: str) -> QgsProcessingException:
    """It is also put in QGIS's log, which outlasts the algorithm's dialog."""
    QgsMessageLog.logMessage(message, NAME, Qgis.MessageLevel.Critical)
    return QgsProcessingException(message)


def _find_command() -> tuple[str, dict[str, str]]:
    """The user's setting; else the command that built the plugin; else one on the PATH.

    The second comes with the variables of its environment, such as conda sets on activation.
    """
    builder = json.loads(Path(__file__).with_name("builder.json").read_text("utf-8"))
    chosen = ProcessingConfig.getSetting(COMMAND_SETTING)
    for name in [chosen] if chosen else [builder["command"], NAME]:
        if found := shutil.which(name):
            return found, builder["variables"] if Path(found) == Path(builder["command"]) else {}
    raise failure(f"The command {chosen or NAME} was not found. {_HOW_TO_INSTALL}")


def _event(line: str) -> dict[str, Any]:
    """The result's own lines, and a library's messages, are plain text."""
    if line.startswith('{"type": '):
        return json.loads(line)
    kind, _, message = line.rstrip().partition(": ")
    if kind in ("warning", "error"):  # From a command that has no --progress.
        return {"type": kind, "message": message}
    return {"type": "text", "message": line.rstrip()}


def _show_progress(event: dict[str, Any], feedback: QgsProcessingFeedback) -> None:
    if event["done"] == 0:  # Each text is also a line in the dialog's log.
        feedback.setProgressText(event["task"])
    feedback.setProgress(100 * event["done"] / max(event["total"], 1))
