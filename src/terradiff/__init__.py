"""Map and describe what changed between two aerial images of one place."""

from importlib import import_module
from typing import TYPE_CHECKING

from terradiff.errors import (
    DatasetError,
    ImageError,
    ModelError,
    OutputError,
    SettingsError,
    TerradiffError,
    TerradiffWarning,
)
from terradiff.version import __version__ as __version__

if TYPE_CHECKING:
    from terradiff.api import buildings, compare, load, timeline
    from terradiff.api import open as open
    from terradiff.public import Result

# A star import must not hide Python's own open.
__all__ = [
    "DatasetError",
    "ImageError",
    "ModelError",
    "OutputError",
    "Result",
    "SettingsError",
    "TerradiffError",
    "TerradiffWarning",
    "buildings",
    "compare",
    "load",
    "timeline",
]


def __getattr__(name: str) -> object:
    """Import the API on first use, so that ``terradiff --help`` loads no numerical library."""
    if name in (*__all__, "open"):
        return getattr(import_module("terradiff.api"), name)
    raise AttributeError(f"module 'terradiff' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, "open"})
