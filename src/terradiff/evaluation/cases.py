"""What is kept of each pair once its pixels are gone."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from terradiff.arrays import Integers
from terradiff.datasets.words import claims_change
from terradiff.metrics.claims import Claims, Words, read_claims
from terradiff.metrics.facts import Evidence, Verdicts, check_facts, contradictions
from terradiff.metrics.tally import Doubles


@dataclass(frozen=True)
class MaskCounts:
    confusion: Integers
    objects: tuple[int, int, int]
    """Matched, predicted and true."""
    calibration: Doubles

    def if_empty(self) -> "MaskCounts":
        """The counts that an empty prediction would have had."""
        missed = np.zeros_like(self.confusion)
        missed[:, 0] = self.confusion.sum(axis=1)
        return MaskCounts(missed, (0, 0, self.objects[2]), np.zeros_like(self.calibration))


@dataclass(frozen=True)
class Case:
    """One system's answer for one pair, beside the truth. What either side lacks is None."""

    name: str
    caption: Words | None
    references: tuple[Words, ...] = ()
    changed: bool | None = None
    mask: MaskCounts | None = None
    own_evidence: Evidence | None = None
    true_evidence: Evidence | None = None

    @property
    def has_captions(self) -> bool:
        return self.caption is not None and bool(self.references)

    def verdicts(self) -> Verdicts:
        """What the caption has right. Those of the references need ``has_captions``."""
        references = [_claims(reference) for reference in self.references]
        facts = check_facts(_claims(self.caption or ()), references, bool(self.changed))
        masks = {"own_mask": self.own_evidence, "true_mask": self.true_evidence}
        return {
            **(facts if self.has_captions else dict.fromkeys(facts)),
            **{name: not self.faults(mask) if mask else None for name, mask in masks.items()},
        }

    def faults(self, evidence: Evidence | None) -> list[str]:
        return contradictions(_claims(self.caption or ()), evidence) if evidence else []

    def if_unchanged(self, caption: Words) -> "Case":
        """The case of a system that answers with this no-change sentence and an empty mask."""
        return replace(
            self,
            caption=None if self.caption is None else caption,
            mask=self.mask.if_empty() if self.mask else None,
            own_evidence=Evidence(noticeable=False, buildings=None) if self.own_evidence else None,
        )


@lru_cache(maxsize=2**14)
def _claims(words: Words) -> Claims:
    return read_claims(words, claims_change(words))
