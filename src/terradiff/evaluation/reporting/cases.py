"""What is kept of each pair once its pixels are gone."""

from dataclasses import dataclass, replace

import numpy as np

from terradiff.arrays import Doubles, Integers
from terradiff.language.claims import Claims, read_claims
from terradiff.language.contradictions import MaskFacts, contradictions, is_true
from terradiff.language.words import Words, claims_change
from terradiff.metrics.facts import Verdicts, check_facts
from terradiff.metrics.objects import ObjectCounts


@dataclass(frozen=True)
class MaskCounts:
    confusion: Integers
    objects: ObjectCounts
    calibration: Doubles

    def if_empty(self) -> "MaskCounts":
        """The counts that an empty prediction would have had."""
        missed = np.zeros_like(self.confusion)
        missed[:, 0] = self.confusion.sum(axis=1)
        unfound = ObjectCounts(self.objects.true, self.objects.true_by_size)
        return MaskCounts(missed, unfound, np.zeros_like(self.calibration))


@dataclass(frozen=True)
class Case:
    """One system's answer for one pair, beside the truth. What either side lacks is None."""

    name: str
    caption: Words | None
    references: tuple[Words, ...] = ()
    changed: bool | None = None
    mask: MaskCounts | None = None
    own_facts: MaskFacts | None = None
    true_facts: MaskFacts | None = None
    false_alarms: tuple[int, float] | None = None
    """If the pair is unchanged: the objects that were found, and the km² that were observed."""

    @property
    def has_captions(self) -> bool:
        return self.caption is not None and bool(self.references)

    def verdicts(self) -> Verdicts:
        """What the caption has right. Those of the references need ``has_captions``."""
        references = [_claims(reference) for reference in self.references]
        claims = _claims(self.caption or ())
        facts = check_facts(claims, references, bool(self.changed))
        masks = {"own_mask": self.own_facts, "true_mask": self.true_facts}
        truth = self.true_facts
        return {
            **(facts if self.has_captions and self.changed is not None else dict.fromkeys(facts)),
            **{name: not self.faults(mask) if mask else None for name, mask in masks.items()},
            "true": is_true(claims, truth) if truth else None,
        }

    def faults(self, shown: MaskFacts | None) -> list[str]:
        return contradictions(_claims(self.caption or ()), shown) if shown else []

    def if_unchanged(self, caption: Words) -> "Case":
        """The case of a system that answers with this no-change sentence and an empty mask."""
        return replace(
            self,
            caption=None if self.caption is None else caption,
            mask=self.mask.if_empty() if self.mask else None,
            own_facts=MaskFacts(noticeable=False, buildings=None) if self.own_facts else None,
            false_alarms=self.false_alarms and (0, self.false_alarms[1]),
        )


def _claims(words: Words) -> Claims:
    return read_claims(words, claims_change(words))
