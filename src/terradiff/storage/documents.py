"""Checks that every stored document needs: its format's version, and its fields."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from terradiff.errors import OutputError, TerradiffError
from terradiff.language.phrases import some_of

M = TypeVar("M", bound=BaseModel)

Document = dict[str, Any]
"""A JSON object."""


def read_document(path: Path, kind: type[M], known: int, remedy: str) -> M:
    """A JSON file of the user's work, whose ``format_version`` is at most ``known``."""
    try:
        document = json.loads(path.read_bytes())
        refuse_newer_format(path, document["format_version"], known, OutputError)
        return kind.model_validate(document)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise OutputError(path, "is missing or damaged", remedy) from error


def refuse_newer_format(path: Path, found: object, known: int, error: type[TerradiffError]) -> None:
    if isinstance(found, int) and found > known:
        raise error(path, f"was written by a newer release, in format {found}", "upgrade terradiff")


def faults(error: ValidationError) -> str:
    """Which fields of a document are wrong, and how."""
    clauses = []
    for fault in error.errors():
        key, reason = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
        unknown = fault["type"] == "extra_forbidden"
        clauses.append(f"unknown key {key}" if unknown else f"{key} ({reason})" if key else reason)
    return some_of(clauses)
