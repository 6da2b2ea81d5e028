"""Per-pair statistics kept apart from the scores made of them.

Every score here is a function of sums over pairs. Resampling the pairs is then one matrix product,
and no sentence or mask is looked at twice.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from terradiff.arrays import Doubles


@dataclass(frozen=True)
class Tally:
    rows: Doubles
    """(pairs, statistics)."""
    formula: Callable[[Doubles], Mapping[str, Doubles]]
    """From sums (..., statistics) to named scores (...). An undefined score is NaN."""

    def scores(self) -> dict[str, float]:
        return {name: float(score) for name, score in self.formula(self.rows.sum(axis=0)).items()}

    def pair_scores(self) -> Mapping[str, Doubles]:
        """Each score of each pair on its own."""
        return self.formula(self.rows)


def combine(tallies: Sequence[Tally]) -> Tally:
    """Several tallies of the same pairs as one."""
    ends = np.cumsum([tally.rows.shape[1] for tally in tallies])

    def formula(sums: Doubles) -> dict[str, Doubles]:
        parts = zip(tallies, np.split(sums, ends[:-1], axis=-1), strict=True)
        return {name: score for tally, part in parts for name, score in tally.formula(part).items()}

    return Tally(np.hstack([tally.rows for tally in tallies]), formula)


def percent(part: Doubles, whole: Doubles, empty: float = 0.0) -> Doubles:
    """100 · part / whole, and ``empty`` where the whole is zero."""
    return np.divide(100 * part, whole, out=np.full(np.shape(whole), empty), where=whole > 0)


def ratio_tally(name: str, rows: Doubles) -> Tally:
    """From (pairs, 2): the sum of the first column, as a percentage of that of the second."""
    return Tally(rows, lambda sums: {name: percent(sums[..., 0], sums[..., 1], empty=np.nan)})


def mean_tally(name: str, values: Doubles) -> Tally:
    """The mean of per-pair values, times 100. Pairs whose value is NaN are left out."""
    return ratio_tally(name, np.column_stack([np.nan_to_num(values), ~np.isnan(values)]))
