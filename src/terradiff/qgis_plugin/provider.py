"""What QGIS loads: a section of the Processing toolbox, and its one setting."""

from pathlib import Path

from processing.core.ProcessingConfig import ProcessingConfig, Setting
from qgis.core import QgsApplication, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .command import COMMAND_SETTING, NAME
from .results import Assess, Export, Load, Outcomes
from .review import Review, stop_servers
from .surveys import Buildings, Compare, Footprints, Timeline


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return NAME

    def name(self) -> str:
        return NAME

    def icon(self) -> QIcon:
        return QIcon(str(Path(__file__).with_name("icon.svg")))

    def load(self) -> bool:
        label = "The terradiff command, if it is not found by itself"
        ProcessingConfig.settingIcons[NAME] = self.icon()
        ProcessingConfig.addSetting(
            Setting(NAME, COMMAND_SETTING, label, "", valuetype=Setting.FILE)
        )
        ProcessingConfig.readSettings()
        self.refreshAlgorithms()
        return True

    def unload(self) -> None:
        ProcessingConfig.removeSetting(COMMAND_SETTING)

    def loadAlgorithms(self) -> None:
        surveys = Compare, Timeline, Buildings, Footprints
        for tool in (*surveys, Review, Load, Export, Assess, Outcomes):
            self.addAlgorithm(tool())


class Plugin:
    def initProcessing(self) -> None:
        self._provider = Provider()
        QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        stop_servers()
        QgsApplication.processingRegistry().removeProvider(self._provider)
