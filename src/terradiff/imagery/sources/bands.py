"""Which bands of a raster are red, green, blue and transparency."""

import re
from collections.abc import Iterator

import numpy as np

from terradiff.errors import SettingsError
from terradiff.imagery.sources.raster import COLOURS, Header, Values
from terradiff.notices import Notice

_NAMED_ORDERS = {"rgb": (1, 2, 3), "bgr": (3, 2, 1)}

BandOrder = tuple[int, ...] | None
"""One band number or three, counted from 1. None follows the file's tags."""


def parse_bands(text: str | None) -> BandOrder:
    """One date's part of ``--bands``."""
    if text is None:
        return None
    if text in _NAMED_ORDERS:
        return _NAMED_ORDERS[text]
    numbers = re.split(r"[,\s]+", text)
    if len(numbers) not in (1, 3) or not all(re.fullmatch(r"0*[1-9]\d{0,5}", n) for n in numbers):
        raise SettingsError(
            "--bands",
            f"{text!r} is not a choice of bands",
            "give one number, or three for red, green and blue, counting from 1 (3,2,1), or rgb, "
            "bgr or auto; part the two dates' choices with a slash if they differ (auto/3,2,1)",
        )
    return tuple(map(int, numbers))


def colour_bands(header: Header, order: BandOrder) -> list[int]:
    """The grey band, or the red, green and blue ones, counted from 0."""
    count = len(header.roles)
    if order is None:
        if names_its_colours(header):
            return [header.roles.index(colour) for colour in COLOURS]
        return [0, 1, 2] if count >= 3 else [0]
    if max(order) > count:
        raise SettingsError(
            "--bands",
            f"{header.name} has no band {max(order)}",
            f"choose among its {count}, counting from 1",
        )
    return [number - 1 for number in order]


def band_notices(name: str, header: Header, order: BandOrder) -> Iterator[Notice]:
    count = len(header.roles)
    if len(colour_bands(header, order)) == 1 and header.palette is None:
        yield Notice(
            "bands", f"{name} is read as one grey band, and the model was trained on colour."
        )
    elif order is None and count >= 3 and not names_its_colours(header):
        yield Notice(
            "bands",
            f"{name} does not say which of its {count} bands are red, green and blue. Bands 1, 2 "
            "and 3 are used, in that order.",
            "If blue comes first, add --bands 3,2,1.",
            "warning" if count > 3 else "note",
        )


def names_its_colours(header: Header) -> bool:
    return set(COLOURS) <= set(header.roles)


def alpha_band(header: Header, colours: list[int]) -> int | None:
    """The band that is tagged as alpha, unless it was chosen as a colour."""
    tagged = (band for band, role in enumerate(header.roles) if role == "alpha")
    return next((band for band in tagged if band not in colours), None)


def is_transparency(alpha: Values) -> bool:
    """Tell real alpha, which is mostly fully opaque or clear, from infrared tagged as alpha."""
    shown = alpha[alpha > 0]
    return shown.size == 0 or bool(np.mean(shown == shown.max()) > 0.5)
