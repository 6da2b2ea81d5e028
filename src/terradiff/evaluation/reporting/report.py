"""A system's scores with their intervals, beside a baseline, and the test between two systems."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np

from terradiff.errors import DatasetError
from terradiff.evaluation.reporting.cases import Case
from terradiff.evaluation.reporting.protocol import HASH_DIGITS, WORDS, Protocol
from terradiff.evaluation.reporting.sections import SECTIONS, Sections, Tallier
from terradiff.language.words import Words
from terradiff.metrics import significance
from terradiff.metrics.significance import Difference, Estimate
from terradiff.version import __version__

FORMAT_VERSION = 1
NO_CHANGE = ("the", "scene", "is", "the", "same", "as", "before")

T = TypeVar("T")
BySection = Mapping[str, Mapping[str, T]]
"""Something for each score of each section: ``report.scores["all"]["bleu4"]``."""


@dataclass(frozen=True)
class Setup:
    """What the systems of a report have in common."""

    protocol: Protocol = WORDS
    classes: Sequence[str] = ()
    """The change classes of the true masks."""
    settings: Mapping[str, object] = field(default_factory=dict)
    """Whatever else the scores depend on. It goes into the signature."""
    notes: Sequence[str] = ()
    """Sentences that must be shown wherever the scores are."""


@dataclass(frozen=True)
class Report:
    system: str
    cases: Sequence[Case] = field(repr=False)
    sections: Sections = field(repr=False)
    baseline: BySection[float] = field(repr=False)
    """The scores of always answering `baseline_caption` with an empty mask."""
    baseline_caption: str
    classes: Sequence[str]
    signature: str
    notes: Sequence[str]

    @cached_property
    def scores(self) -> BySection[Estimate]:
        return {name: significance.estimate(tally) for name, tally in self.sections.items()}

    @property
    def distinct_captions(self) -> int:
        return len({case.caption for case in self.cases if case.caption})

    @cached_property
    def checked(self) -> dict[str, int]:
        """How many pairs each fact could be checked on."""
        verdicts = self.sections["facts"].pair_scores() if "facts" in self.sections else {}
        return {fact: int(np.sum(~np.isnan(column))) for fact, column in verdicts.items()}

    def to_json(self) -> dict[str, object]:
        return {
            "format_version": FORMAT_VERSION,
            "system": self.system,
            "signature": self.signature,
            "notes": list(self.notes),
            "pairs": {name: len(tally.rows) for name, tally in self.sections.items()},
            **_each_score(self.scores, lambda score: _number(score.value)),
            "distinct_captions": self.distinct_captions,
            "checked": self.checked,
            "intervals": _each_score(self.scores, _interval),
            "baseline": {"caption": self.baseline_caption, **_each_score(self.baseline, _number)},
        }


@dataclass(frozen=True)
class Comparison:
    first: Report
    second: Report
    differences: BySection[Difference]
    """``first`` less ``second``."""

    def to_json(self) -> dict[str, object]:
        def entry(gap: Difference) -> object:
            return {"value": _number(gap.value), "interval": _interval(gap), "p": _number(gap.p)}

        return {
            **self.first.to_json(),
            "other": self.second.to_json(),
            "difference": _each_score(self.differences, entry),
        }


def build_reports(systems: Sequence[tuple[str, Sequence[Case]]], setup: Setup) -> list[Report]:
    """A report for each named system. All must have answered the same pairs, in one order."""
    answers = [cases for _, cases in systems]
    no_change = _no_change_caption(answers[0])
    baseline_cases = [case.if_unchanged(no_change) for case in answers[0]]
    tallier = Tallier([*answers, baseline_cases], setup.classes, setup.protocol)
    baseline = {name: tally.scores() for name, tally in tallier.sections(baseline_cases).items()}
    notes = list(setup.notes)
    if tallier.meteor_unavailable and "all" in baseline:
        notes.append(f"METEOR is unavailable: {tallier.meteor_unavailable}.")
    signature = _signature(answers[0], setup)
    return [
        Report(
            system=name,
            cases=cases,
            sections=tallier.sections(cases),
            baseline=baseline,
            baseline_caption=" ".join(no_change),
            classes=setup.classes,
            signature=signature,
            notes=notes,
        )
        for name, cases in systems
    ]


def score_systems(
    systems: Sequence[tuple[str, Sequence[Case]]], setup: Setup
) -> Report | Comparison:
    """The report on one system, or the paired test of two."""
    first, *others = build_reports(systems, setup)
    return compare_reports(first, *others) if others else first


def compare_reports(first: Report, second: Report) -> Comparison:
    """The paired test of every score that both reports have."""
    if _truth_hashes(first.cases) != _truth_hashes(second.cases):
        raise DatasetError(
            second.system,
            f"was not scored on the same pairs as {first.system}",
            "evaluate both on one split",
        )
    differences = {
        name: significance.paired_test(tally, second.sections[name])
        for name, tally in first.sections.items()
        if name in second.sections
    }
    return Comparison(first, second, differences)


def _no_change_caption(cases: Sequence[Case]) -> Words:
    """LEVIR-CC's best-scoring sentence, unless these references word it otherwise."""
    used = Counter(words for case in cases if case.changed is False for words in case.references)
    return NO_CHANGE if NO_CHANGE in used or not used else used.most_common(1)[0][0]


def _signature(cases: Sequence[Case], setup: Setup) -> str:
    fields = {
        "terradiff": __version__,
        "protocol": setup.protocol.name,
        "pairs": len(cases),
        **_truth_hashes(cases),
        "bootstrap": f"{significance.RESAMPLES}@{significance.SEED}",
        **setup.settings,
    }
    return "|".join(f"{name}:{value}" for name, value in fields.items())


def _truth_hashes(cases: Sequence[Case]) -> dict[str, str]:
    """Tells test sets apart, by their references and by their true pixels of each class."""
    truths: dict[str, Sequence[object]] = {
        "references": [(c.name, c.references, c.changed) for c in cases if c.references],
        "masks": [(c.name, c.mask.confusion.sum(axis=1).tolist()) for c in cases if c.mask],
    }
    return {
        name: hashlib.sha256(repr(truth).encode()).hexdigest()[:HASH_DIGITS]
        for name, truth in truths.items()
        if truth
    }


def _each_score(sections: BySection[T], convert: Callable[[T], object]) -> dict[str, object]:
    converted = {
        section: {name: convert(score) for name, score in scores.items()}
        for section, scores in sections.items()
    }
    return {section: converted.get(section) for section in SECTIONS}


def _number(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 4)


def _interval(score: Estimate) -> list[float | None] | None:
    return None if math.isnan(score.low) else [_number(score.low), _number(score.high)]
