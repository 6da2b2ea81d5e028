"""What a user should know about input that is odd but usable."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from terradiff.errors import TerradiffWarning

Weight = Literal["note", "warning", "doubt"]
"""A note only records a choice. A warning could change the answer. A doubt concerns all of it."""


@dataclass(frozen=True)
class Notice:
    topic: str
    """Such as ``bands``, ``alignment`` or ``reversed``. Code tells notices apart by this alone."""
    finding: str
    """Sentences that suit a page as well as a terminal, and so name no flag."""
    advice: str = ""
    """What to add to the command to overrule it."""
    weight: Weight = "warning"

    @property
    def message(self) -> str:
        """For the command and for Python."""
        return f"{self.finding} {self.advice}".strip()


def weighty(notices: Iterable[Notice]) -> list[Notice]:
    """Those that the user is shown unasked, the doubts first."""
    shown = (notice for notice in notices if notice.weight != "note")
    return sorted(shown, key=lambda notice: notice.weight != "doubt")


def warn_of(notices: Iterable[Notice]) -> None:
    for notice in weighty(notices):
        warnings.warn(notice.message, TerradiffWarning, stacklevel=4)
