"""When each image was taken, and whether they are in order."""

from collections.abc import Sequence
from itertools import pairwise

from terradiff.errors import SettingsError
from terradiff.imagery.scene import Scene
from terradiff.options import Options
from terradiff.tabular.dates import AmbiguousDatesError, read_dates


def dates_of(scene: Scene, options: Options) -> list[str | None]:
    given = [""] * len(scene.sources) if options.dates is None else map(str, options.dates)
    dates = [date or source.date for date, source in zip(given, scene.sources, strict=True)]
    if len(dates) > 2:
        _require_order(dates, given=options.dates is not None)
    return dates


def _require_order(dates: Sequence[str | None], given: bool) -> None:
    """Dates that cannot be read, or can in two ways, are taken to be in order.

    Tags often hold the day of an export, so only dates that were ``given`` must all differ.
    """
    names = list(filter(None, dates))
    try:
        spans = read_dates(names)
    except AmbiguousDatesError:
        spans = {}
    for earlier, later in pairwise(names):
        one, other = spans.get(earlier), spans.get(later)
        if (given and names.count(later) > 1) or (one and other and other.last < one.first):
            raise SettingsError(
                "The images' dates",
                f"{later} does not follow {earlier}",
                "give the images from the earliest to the latest, and their --dates in that order",
            )
