"""The widget in which the permits that count are ticked. Its value is one line for each column."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingException, QgsProcessingParameterDefinition
from qgis.gui import QgsAbstractProcessingParameterWidgetWrapper
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QMessageBox,
    QPlainTextEdit,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from .command import NAME, ask


class TickBoxes(QDialog):
    """``columns`` has each column's values, with how many rows have each."""

    def __init__(self, columns: dict[str, list[Any]], chosen: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Tick the permits that explain a building")
        self.resize(480, 420)
        tree, self._boxes = QTreeWidget(), {}
        tree.setHeaderLabels(["Value", "Rows"])
        before = dict(line.partition("=")[::2] for line in chosen.splitlines())
        for heading, values in columns.items():
            column = QTreeWidgetItem(tree, [heading])
            column.setFlags(column.flags() | Qt.ItemFlag.ItemIsAutoTristate)
            boxes = {
                " ".join(value.split()): QTreeWidgetItem(column, [value or "(blank)", f"{rows:,}"])
                for value, rows in values
            }
            for value, box in boxes.items():
                is_on = heading in before and f",{value}," in f",{before[heading]},"
                box.setCheckState(0, Qt.CheckState.Checked if is_on else Qt.CheckState.Unchecked)
            self._boxes[heading] = boxes
        tree.expandAll()
        tree.setColumnWidth(0, 360)
        kinds = QDialogButtonBox.StandardButton
        buttons, layout = QDialogButtonBox(kinds.Ok | kinds.Cancel), QVBoxLayout(self)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout.addWidget(tree)
        layout.addWidget(buttons)

    def chosen(self) -> str:
        """A column with no tick is left out of the choice."""
        on = Qt.CheckState.Checked
        ticked = {
            heading: [value for value, box in boxes.items() if box.checkState(0) == on]
            for heading, boxes in self._boxes.items()
        }
        return "\n".join(f"{heading}={','.join(own)}" for heading, own in ticked.items() if own)


class Wrapper(QgsAbstractProcessingParameterWidgetWrapper):
    def __init__(self, parameter: QgsProcessingParameterDefinition, *place: object) -> None:
        super().__init__(parameter)
        self._others: dict[str, QgsAbstractProcessingParameterWidgetWrapper] = {}

    def createWidget(self) -> QWidget:
        panel, self._lines, button = QWidget(), QPlainTextEdit(), QPushButton("Choose…")
        self._lines.setPlaceholderText("Status=Issued,Final on a line for each column, or all")
        self._lines.setFixedHeight(4 * self._lines.fontMetrics().height())
        self._lines.textChanged.connect(lambda: self.widgetValueHasChanged.emit(self))
        button.clicked.connect(lambda: self._choose())
        layout = QHBoxLayout(panel)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._lines)
        layout.addWidget(button)
        return panel

    def postInitialize(self, wrappers: list[QgsAbstractProcessingParameterWidgetWrapper]) -> None:
        super().postInitialize(wrappers)
        self._others = {each.parameterDefinition().name(): each for each in wrappers}

    def setWidgetValue(self, value: object, context: QgsProcessingContext) -> None:
        self._lines.setPlainText(str(value or ""))

    def widgetValue(self) -> str:
        return self._lines.toPlainText()

    def _choose(self) -> None:
        flags = {
            name: value
            for name in ("permits", "encoding")
            if (other := self._others.get(name.upper())) and (value := other.parameterValue())
        }
        if "permits" not in flags:
            return self._tell("Choose the table of permits first.")
        try:
            columns = ask(["qgis", *(f"--{name}={value}" for name, value in flags.items())])
        except QgsProcessingException as error:
            return self._tell(str(error))
        if not columns:
            return self._tell("No column tells kinds of permits apart, so every row counts.")
        dialog = TickBoxes(columns, self.widgetValue(), self._lines)
        if dialog.exec():
            self._lines.setPlainText(dialog.chosen())
        return None

    def _tell(self, message: str) -> None:
        """As plain text, since it may quote the table."""
        box = QMessageBox(QMessageBox.Icon.Information, NAME, message, parent=self._lines)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.exec()
