"""Finding the decoder's sentences, one token at a time."""

import numpy as np

from terradiff.arrays import Floats
from terradiff.inference.backends.backend import Backend
from terradiff.inference.vocabulary import CHANGED, END, MAX_WORDS, SAME, START

LENGTH_POWER = 0.3
"""A sentence's log-probability is divided by this power of its length: 0 is curt, and 1 rambles."""


def search_captions(
    backend: Backend, features: Floats, beams: int, changed: bool | None = None
) -> tuple[bool, list[list[int]]]:
    """One tile's features → whether it changed, and each beam's tokens, the best first.

    The verdict is settled first, unless ``changed`` gives it.
    Unchanged ground has five sentences and changed ground thousands, so one search over both
    would favour "no change" whatever the odds.
    """
    memory = backend.remember(features)
    verdicts, past = backend.next_token(np.array([START]), memory, memory[..., :0, :])
    if changed is None:
        changed = bool(verdicts[0, CHANGED] > verdicts[0, SAME])
    return changed, beam_search(backend, memory, past, CHANGED if changed else SAME, beams)


def beam_search(
    backend: Backend, memory: Floats, past: Floats, first: int, beams: int
) -> list[list[int]]:
    """Sentences after ``first``, the likeliest for its length first. One beam is greedy search.

    A beam that ends keeps its place, so the search narrows until every beam has ended.
    """
    sentences = np.array([[first]])
    scores = np.zeros(1, dtype=np.float32)
    ended: list[tuple[float, list[int]]] = []
    for length in range(1, MAX_WORDS + 2):
        log_probabilities, past = backend.next_token(sentences[:, -1], memory, past)
        totals = scores[:, None] + log_probabilities
        totals[:, : END + (length == 1)] = -np.inf  # No special token, and no empty sentence.
        if length > MAX_WORDS:
            totals[:, END + 1 :] = -np.inf

        room = min(beams - len(ended), totals.size)
        best = np.argpartition(totals, -room, axis=None)[-room:]
        parents, tokens = np.unravel_index(best[np.isfinite(totals.flat[best])], totals.shape)
        ends = tokens == END
        ended += [
            (totals[at, END] / length**LENGTH_POWER, sentences[at, 1:].tolist())
            for at in parents[ends]
        ]
        parents, tokens = parents[~ends], tokens[~ends]
        if not len(parents):
            break
        sentences = np.column_stack([sentences[parents], tokens])
        scores, past = totals[parents, tokens], past[:, :, parents]
    return [tokens for _, tokens in sorted(ended, reverse=True)]
