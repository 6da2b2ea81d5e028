"""The range of the fact scores: true captions on their own pair, and on another one.

Usage: python benchmarks/facts.py DATASET --split val
"""

import argparse
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from terradiff.datasets.layouts import open_dataset
from terradiff.evaluation.reporting.cases import Case
from terradiff.language.contradictions import read_mask_facts
from terradiff.metrics.facts import fact_tally


def held_out(truths: Sequence[Case], authors: Sequence[Case]) -> dict[str, float]:
    """Each reference of an author, checked against all but that one of a truth, and its mask."""
    cases = [
        replace(truth, caption=words, references=truth.references[:n] + truth.references[n + 1 :])
        for truth, author in zip(truths, authors, strict=True)
        for n, words in enumerate(author.references)
    ]
    return fact_tally([case.verdicts() for case in cases]).scores()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--split", default="val")
    arguments = parser.parse_args()
    dataset = open_dataset(arguments.dataset)
    truths = []
    for pair in dataset.pairs(arguments.split):
        facts = read_mask_facts(dataset.read_mask(pair), dataset.classes)
        truths.append(Case(pair.name, None, pair.captions, pair.changed, true_facts=facts))
    own = held_out(truths, truths)
    other = held_out(truths, random.Random(0).sample(truths, len(truths)))
    print(f"{'':10} {'own':>6} {'other':>6}")
    for fact in ("change", "objects", "direction", "count", "place", "true_mask"):
        print(f"{fact:10} {own[fact]:6.1f} {other[fact]:6.1f}")


if __name__ == "__main__":
    main()
