"""Checks that every stored document needs: its format's version, and its fields."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from terradiff.errors import TerradiffError
from terradiff.language.phrases import some_of

if TYPE_CHECKING:
    from pydantic import ValidationError

Document = dict[str, Any]
"""A JSON object."""


def refuse_newer_format(path: Path, found: object, known: int, error: type[TerradiffError]) -> None:
    if isinstance(found, int) and found > known:
        raise error(path, f"was written by a newer release, in format {found}", "upgrade terradiff")


def faults(error: "ValidationError") -> str:
    """Which fields of a document are wrong, and how."""
    clauses = []
    for fault in error.errors():
        key, reason = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
        unknown = fault["type"] == "extra_forbidden"
        clauses.append(f"unknown key {key}" if unknown else f"{key} ({reason})" if key else reason)
    return some_of(clauses)
