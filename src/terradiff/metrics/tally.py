"""Per-pair statistics kept apart from the scores made of them.

Every score here is a function of sums over pairs. Resampling the pairs is then one matrix product,
and no sentence or mask is looked at twice.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Tally:
    rows: Doubles
    """(pairs, statistics)."""
    formula: Callable[[Doubles], Mapping[str, Doubles]]
    """From sums (..., statistics) to named scores (...). An undefined score is NaN."""

    def scores(self) -> dict[str, float]:
        return {name: float(score) for name, score in self.formula(self.rows.sum(axis=0)).items()}


def percent(part: Doubles, whole: Doubles, empty: float = 0.0) -> Doubles:
    """100 · part / whole, and ``empty`` where the whole is zero."""
    return np.divide(100 * part, whole, out=np.full(np.shape(whole), empty), where=whole > 0)


def mean_tally(name: str, values: Doubles) -> Tally:
    """The mean of per-pair values, times 100. Pairs whose value is NaN are left out."""
    rows = np.column_stack([np.nan_to_num(values), ~np.isnan(values)])
    return Tally(rows, lambda sums: {name: percent(sums[..., 0], sums[..., 1], empty=np.nan)})
