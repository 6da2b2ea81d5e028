"""The dates that a user types, and changing the title or the dates of a finished result."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from terradiff.errors import SettingsError
from terradiff.public import Result
from terradiff.result import result as value
from terradiff.storage.files import unwritable
from terradiff.storage.folders import claim_folder, unused_path
from terradiff.tabular.dates import AmbiguousDatesError, read_dates

DELETED = "deleted-comparisons"
MOST_IMAGES = 20

Text = Annotated[str, Field(max_length=200)]


class Heading(BaseModel):
    title: Text = ""
    dates: list[Text] = Field(max_length=MOST_IMAGES)
    """One for each image, and empty where it is not known."""

    def date_fault(self) -> str:
        """What is wrong with the dates, if anything is."""
        given = [text for text in map(str.strip, self.dates) if text]
        try:
            read = read_dates(given)
        except AmbiguousDatesError as error:
            return f"The dates are unclear: {error}. Write them like 2016-05-31."
        if unread := [text for text in given if read[text] is None]:
            return f"“{unread[0]}” is not a date. Write it like 2016, or 2016-05-31."
        for earlier, later in pairwise(given):
            one, other = read[earlier], read[later]
            if one and other and other.last < one.first:
                return f"{later} comes before {earlier}. The earliest image must be the first."
        return ""


def rehead(folder: Path, found: value.Result, heading: Heading) -> None:
    """Write the result again. The decisions hold, as they name no date and no title."""
    old, dates = found.provenance, [text.strip() or None for text in heading.dates]
    if dates != old.dates:
        if len(dates) != len(old.inputs) or heading.date_fault():
            cause = heading.date_fault().partition(". ")[0] or "are not one for each image"
            raise SettingsError("The dates", cause, "correct them")
        if old.permits and old.permits.period:
            cause = "decided which permits count"
            raise SettingsError("The dates", cause, "start a new comparison with the right ones")
    inputs = {
        name: source.model_copy(update={"date": date})
        for (name, source), date in zip(old.inputs.items(), dates, strict=True)
    }
    settings = old.settings | {"title": heading.title.strip() or None}
    new = old.model_copy(update={"inputs": inputs, "settings": settings})
    names = dict(zip(old.date_names, new.date_names, strict=True))
    layers = {each: _redated(getattr(found, each), names) for each in ("changes", "sites", "roads")}
    written = {file.name for file in found.files}
    geojson, csv = (f"{old.main_layer}.{suffix}" in written for suffix in ("geojson", "csv"))
    reheaded = Result.of(replace(found, provenance=new, **layers))
    reheaded.save(folder, overwrite=True, geojson=geojson, csv=csv)


def set_aside(folder: Path) -> None:
    """Nothing is erased, as the folder may hold a review and the user's own files."""
    with claim_folder(folder):  # So that a run that is writing there refuses this.
        pass
    try:
        (folder.parent / DELETED).mkdir(exist_ok=True)
        folder.rename(unused_path(folder.parent / DELETED / folder.name))
    except OSError as error:
        raise unwritable(folder, error) from error


def _redated(features: Sequence[Any], names: dict[str, str]) -> Any:
    return tuple(
        replace(each, last_before=names[each.last_before], first_after=names[each.first_after])
        if each.first_after
        else each
        for each in features
    )
