"""The user's choices of how a date's values are read, which overrule the guesses."""

import math
from dataclasses import dataclass
from typing import Literal

from terradiff.errors import SettingsError
from terradiff.imagery.sources.bands import BandOrder, parse_bands
from terradiff.options import Options

_FILL = "give a number, none or auto"
_STRETCH = "give the values of black and of white (0,255), or auto"


@dataclass(frozen=True)
class Reading:
    """None leaves a matter to be guessed."""

    bands: BandOrder = None
    fill: float | Literal["none"] | None = None
    stretch: tuple[float, float] | None = None


def readings_of(options: Options, count: int) -> list[Reading]:
    """For each of ``count`` dates. A slash parts their choices where they differ."""
    return list(
        map(
            Reading,
            map(parse_bands, _by_date("--bands", options.bands, count)),
            map(_parse_fill, _by_date("--fill", options.fill, count)),
            map(_parse_stretch, _by_date("--stretch", options.stretch, count)),
        )
    )


def _by_date(flag: str, choice: object, count: int) -> list[str | None]:
    parts = [part.strip() for part in str("" if choice is None else choice).lower().split("/")]
    if len(parts) not in (1, count):
        raise SettingsError(flag, f"{choice!r} has {len(parts)} parts", "give one for each date")
    return [None if part in ("", "auto") else part for part in parts] * (count // len(parts))


def _parse_fill(text: str | None) -> float | Literal["none"] | None:
    if text is None:
        return None
    try:
        return "none" if text == "none" else float(text)
    except ValueError:
        raise SettingsError("--fill", f"{text!r} is not a value", _FILL) from None


def _parse_stretch(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    refusal = SettingsError("--stretch", f"{text!r} is not a range", _STRETCH)
    try:
        black, white = map(float, text.replace(",", " ").split())
    except ValueError:
        raise refusal from None
    if not -math.inf < black < white < math.inf:
        raise refusal
    return black, white
