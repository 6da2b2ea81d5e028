"""Which bands of a raster are red, green, blue and transparency."""

import re

import numpy as np

from terradiff.errors import SettingsError
from terradiff.imagery.raster import Header, Values

_NAMED_ORDERS = {"rgb": (1, 2, 3), "bgr": (3, 2, 1)}
_COLOURS = ("red", "green", "blue")

BandOrder = tuple[int, ...] | None
"""One band number or three, counted from 1. None follows the file's tags."""


def parse_bands(text: str | None) -> tuple[BandOrder, BandOrder]:
    """Read ``--bands`` as an order for each date: ``3,2,1`` for both, or ``auto/bgr``."""
    parts = (text or "auto").lower().split("/")
    if len(parts) > 2:
        raise _not_understood(text)
    return _parse_order(parts[0].strip(), text), _parse_order(parts[-1].strip(), text)


def colour_bands(header: Header, order: BandOrder) -> list[int]:
    """The grey band, or the red, green and blue ones, counted from 0."""
    count = len(header.roles)
    if order is None:
        if names_its_colours(header):
            return [header.roles.index(colour) for colour in _COLOURS]
        return [0, 1, 2] if count >= 3 else [0]
    if max(order) > count:
        raise SettingsError(
            "--bands",
            f"{header.name} has no band {max(order)}",
            f"choose among its {count}, counting from 1",
        )
    return [number - 1 for number in order]


def names_its_colours(header: Header) -> bool:
    return set(_COLOURS) <= set(header.roles)


def alpha_band(header: Header, colours: list[int]) -> int | None:
    """The band that is tagged as alpha, unless it was chosen as a colour."""
    tagged = (band for band, role in enumerate(header.roles) if role == "alpha")
    return next((band for band in tagged if band not in colours), None)


def is_transparency(alpha: Values) -> bool:
    """Tell real alpha, which is mostly fully opaque or clear, from infrared tagged as alpha."""
    shown = alpha[alpha > 0]
    return shown.size == 0 or bool(np.mean(shown == shown.max()) > 0.5)


def _parse_order(part: str, text: str | None) -> BandOrder:
    if part == "auto":
        return None
    if part in _NAMED_ORDERS:
        return _NAMED_ORDERS[part]
    numbers = re.split(r"[,\s]+", part)
    if len(numbers) not in (1, 3) or not all(re.fullmatch(r"0*[1-9]\d{0,5}", n) for n in numbers):
        raise _not_understood(text)
    return tuple(map(int, numbers))


def _not_understood(text: str | None) -> SettingsError:
    return SettingsError(
        "--bands",
        f"{text!r} is not a choice of bands",
        "give one number, or three for red, green and blue, counting from 1 (3,2,1), or rgb, bgr "
        "or auto; part the two dates' choices with a slash if they differ (auto/3,2,1)",
    )
