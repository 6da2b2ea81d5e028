"""One example of a dataset. It holds paths, never pixels, so a dataset of any size fits."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Pair:
    """Two images of one place, and what is known about the change between them."""

    name: str
    """The earlier image's file name, in Unicode's composed form (NFC)."""
    before: Path
    after: Path
    mask: Path | None = None
    captions: tuple[tuple[str, ...], ...] = ()
    """Each reference caption, as words."""
    changed: bool | None = None
    """Whether the captions speak of a change; None without captions."""
