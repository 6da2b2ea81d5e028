"""What the toolbox's algorithms share: each is a command, and most parameters are its flags."""

from __future__ import annotations

import inspect
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterField,
)


class Tool(QgsProcessingAlgorithm):
    """Its name is that of its class, and its help is its docstring."""

    label = ""

    def name(self) -> str:
        return type(self).__name__.lower()

    def displayName(self) -> str:
        return self.label

    def shortHelpString(self) -> str:
        paragraphs = inspect.cleandoc(self.__doc__ or "").split("\n\n")
        return "\n".join(" ".join(each.split()) for each in paragraphs)

    def createInstance(self) -> Tool:
        return type(self)()

    def add(self, *definitions: QgsProcessingParameterDefinition) -> None:
        for definition in definitions:
            self.addParameter(definition)

    def processAlgorithm(
        self, values: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        return self.perform(Answers(self, values, context, feedback))

    def perform(self, answers: Answers) -> dict[str, Any]:
        """The outputs, by name."""
        raise NotImplementedError


class Answers:
    """The values of one run's parameters."""

    def __init__(
        self,
        tool: Tool,
        values: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> None:
        self._tool, self._values = tool, values
        self.context, self.feedback = context, feedback

    def get(self, kind: str, name: str) -> Any:
        """``kind`` completes the name of one of QGIS's ``parameterAs`` methods."""
        return getattr(self._tool, f"parameterAs{kind}")(self._values, name, self.context)

    def text(self, name: str) -> str:
        return self.get("String", name).strip()

    def flags(self, *names: str) -> list[str]:
        """For each parameter that has a value, the flag of the same name."""
        flags = []
        for name in names:
            flag, kind = f"--{name.lower().replace('_', '-')}", self._tool.parameterDefinition(name)
            if isinstance(kind, QgsProcessingParameterBoolean):
                flags += [flag] if self.get("Boolean", name) else []
            elif isinstance(kind, QgsProcessingParameterField):
                newer = hasattr(self._tool, "parameterAsStrings")  # Since QGIS 3.32.
                fields = ",".join(self.get("Strings" if newer else "Fields", name))
                flags += [f"{flag}={fields}"] if fields else []
            else:
                flags += [f"{flag}={line}" for line in self.text(name).splitlines() if line.strip()]
        return flags
