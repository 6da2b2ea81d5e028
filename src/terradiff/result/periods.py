"""A timeline's periods: the changes of each span between two of its dates."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from terradiff.language.phrases import count
from terradiff.result.features import Change, totals, totals_in_words

WHOLLY = 0.995
"""The observed share from which a scene counts as seen whole."""


class Period(NamedTuple):
    """Both are None for what a reviewer drew and did not date."""

    last_before: str | None
    first_after: str | None

    def __str__(self) -> str:
        return f"{self.last_before} to {self.first_after}" if self.first_after else "Undated"


def by_period(changes: Sequence[Change], names: Sequence[str] = ()) -> dict[Period, list[Change]]:
    """In order of time. With the dates' ``names``, each step between two is there even if empty."""
    periods = defaultdict(list, {Period(*step): list[Change]() for step in pairwise(names)})
    for change in changes:
        periods[Period(change.last_before, change.first_after)].append(change)
    order: dict[str | None, int] = {name: place for place, name in enumerate(names)}
    ranked = sorted(periods, key=lambda period: [order.get(name, len(order)) for name in period])
    return {period: periods[period] for period in ranked}


def period_sentences(
    changes: Sequence[Change], steps: Mapping[Period, float | None] | None = None, units: str = "m"
) -> list[str]:
    """Like "2016 to 2018: 3 built (410 m²)". ``steps`` holds the share that each observed."""
    steps = steps or {}
    names = list(dict.fromkeys(name for step in steps for name in step if name))
    if not steps and not any(change.first_after for change in changes):
        return []
    sentences = []
    for period, members in by_period(changes, names).items():
        found = " and ".join(totals_in_words(totals(members), units))
        sentences.append(f"{period}: {_in_observed(found, steps.get(period))}.")
    if doubtful := sum(bool(change.doubtful) for change in changes):
        verb = "is" if doubtful == 1 else "are"
        sentences.append(f"{count(doubtful, 'change')} {verb} doubtful, resting on a single date.")
    return sentences


def _in_observed(found: str, share: float | None) -> str:
    if share == 0:
        return "not observed"
    part = "" if share is None or share >= WHOLLY else f", in the {max(share, 0.01):.0%} observed"
    return f"{found or 'no change'}{part}"
