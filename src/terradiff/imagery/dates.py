"""When each image was taken, and whether they are in order."""

from itertools import combinations

from terradiff.errors import SettingsError
from terradiff.imagery.scene import Scene
from terradiff.options import Options
from terradiff.tabular.dates import AmbiguousDatesError, find_dates, read_dates


def dates_of(scene: Scene, options: Options) -> list[str | None]:
    """The user's word, or else the tags'. Dates that are out of order are refused."""
    tags = [None] * scene.is_one_image + [source.date for source in scene.sources]
    given = list(map(str, () if options.dates is None else options.dates))
    if len(given) > len(tags):
        raise SettingsError("--dates", "are too many", "give one for each image or layer")
    given = [""] * (len(tags) - len(given)) + given
    dates = [date or tag for date, tag in zip(given, tags, strict=True)]
    known = list(filter(None, dates))
    try:
        spans = read_dates(known, options.permit_date_order)
    except AmbiguousDatesError as error:
        remedy = "write each with its year first, as in 2020-04-03"
        raise SettingsError("--dates", str(error), remedy) from error
    # A date may be a label, such as "spring 2020" or "before the flood".
    days = {date: spans[date] or next(iter(find_dates(date)), None) for date in known}
    for earlier, later in combinations(known, 2):
        one, other = days[earlier], days[later]
        # A timeline's periods are told apart by the dates that were given.
        is_repeated = len(dates) > 2 and given.count(later) > 1 and earlier == later
        if is_repeated or (one and other and other.last < one.first):
            raise SettingsError(
                "The images' dates",
                f"{later} does not follow {earlier}",
                "give the images from the earliest to the latest, or correct their dates (--dates)",
            )
    return dates
