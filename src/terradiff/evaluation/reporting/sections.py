"""From the cases of several systems to their tallies, section by section."""

from collections.abc import Sequence

import numpy as np

from terradiff.arrays import Doubles
from terradiff.evaluation.reporting.cases import Case
from terradiff.evaluation.reporting.protocol import Protocol
from terradiff.metrics import meteor
from terradiff.metrics.captions import Corpus
from terradiff.metrics.facts import fact_tally
from terradiff.metrics.masks import calibration_tally, pixel_tally
from terradiff.metrics.objects import false_alarm_tally, object_tally
from terradiff.metrics.tally import Tally, combine, mean_tally

SECTIONS = ("all", "changed", "facts", "masks", "unchanged", "stress")

Sections = dict[str, Tally]
"""Those of `SECTIONS` that the cases hold anything for."""


class Tallier:
    """Tallies systems that answered the same pairs, sharing the slow work between them."""

    def __init__(
        self, systems: Sequence[Sequence[Case]], classes: Sequence[str], protocol: Protocol
    ) -> None:
        self._classes, self._protocol = classes, protocol
        self._corpora = {
            name: Corpus([self._question(case)[1] for case in cases])
            for name, cases in _caption_subsets(systems[0]).items()
        }
        self._alignments: dict[meteor.Question, Doubles] = {}
        self.meteor_unavailable = "" if protocol.meteor else "it was turned off"
        """Why there is no METEOR, as a clause; empty if there is."""
        if protocol.meteor and self._corpora:
            captioned = (case for cases in systems for case in cases if case.has_captions)
            try:
                self._alignments = meteor.align(map(self._question, captioned))
            except meteor.MeteorUnavailableError as error:
                self.meteor_unavailable = str(error)

    def sections(self, cases: Sequence[Case]) -> Sections:
        sections = {
            name: self._captions(subset, self._corpora[name])
            for name, subset in _caption_subsets(cases).items()
        }
        if any(case.has_captions or case.own_facts for case in cases):
            sections["facts"] = fact_tally([case.verdicts() for case in cases])
        if masks := [case.mask for case in cases if case.mask]:
            pixels = pixel_tally(np.array([mask.confusion for mask in masks]), self._classes)
            objects = object_tally([mask.objects for mask in masks])
            calibration = calibration_tally(np.array([mask.calibration for mask in masks]))
            sections["masks"] = combine([pixels, objects, calibration])
        if alarms := [case.false_alarms for case in cases if case.false_alarms]:
            sections["unchanged"] = false_alarm_tally(np.array(alarms, float))
        return sections

    def _captions(self, cases: Sequence[Case], corpus: Corpus) -> Tally:
        questions = [self._question(case) for case in cases]
        if self._alignments:
            aligned = meteor.meteor_tally([self._alignments[each] for each in questions])
        else:
            aligned = mean_tally("meteor", np.full(len(cases), np.nan))
        return combine([corpus.tally([candidate for candidate, _ in questions]), aligned])

    def _question(self, case: Case) -> meteor.Question:
        encode = self._protocol.encode
        return encode(case.caption or ()), tuple(map(encode, case.references))


def _caption_subsets(cases: Sequence[Case]) -> dict[str, list[Case]]:
    captioned = [case for case in cases if case.has_captions]
    subsets = {"all": captioned, "changed": [case for case in captioned if case.changed]}
    return {name: subset for name, subset in subsets.items() if subset}
