"""Summaries from before 0.4.0, which hold sentences where there are now notices."""

import re

from terradiff.notices import Notice, Weight
from terradiff.storage.documents import Document

_OF_CAPTIONS = re.compile(r"(At [\d,]+ sites? |Sites? \d).*the caption")
"""These warnings follow from the sites, and are made again."""

_LISTED_SITES = re.compile(r"At [\d,]+ sites? \((.*)\) the caption counts")
"""In 0.2.0 the misdescribed sites are named in a warning, and not marked in their layer."""

_ADVICE = re.compile(r"(?<=\.) (?=[^.]*--)")


def migrated(summary: Document) -> Document:
    if "notices" in summary or "warnings" not in summary:
        return summary
    known: dict[str, tuple[str, Weight]] = {
        **{each["message"]: (each["cause"], "doubt") for each in summary.get("doubts", ())},
        **{
            each["message"]: (each["topic"], "warning" if each["warns"] else "note")
            for each in summary.get("guesses", ())
        },
    }
    of_inputs = (text for text in summary["warnings"] if not _OF_CAPTIONS.match(text))
    notices = []
    for text in dict.fromkeys([*of_inputs, *known]):
        topic, weight = known.get(text, ("input", "warning"))
        finding, *advice = _ADVICE.split(text, maxsplit=1)
        notices.append(Notice(topic, finding, "".join(advice), weight))
    listed = (found[1] for found in map(_LISTED_SITES.match, summary["warnings"]) if found)
    misdescribed = {int(number) for text in listed for number in re.findall(r"\d+", text)}
    return summary | {"notices": notices, "misdescribed": misdescribed}
