import numpy as np

from terradiff.inference.caption_search import search_captions
from terradiff.inference.vocabulary import (
    CHANGED,
    END,
    FIRST_WORD,
    MAX_WORDS,
    SAME,
    START,
    UNKNOWN,
    Vocabulary,
)

A, B, C = range(FIRST_WORD, FIRST_WORD + 3)


class Bigrams:
    """A decoder whose next token depends on the last one alone."""

    def __init__(self, table):
        self.odds = np.full((C + 1, C + 1), 1e-9)
        for last, following in table.items():
            self.odds[last, list(following)] = list(following.values())

    def remember(self, features):
        return np.zeros((1, 2, 1, 1, 1, 1))

    def next_token(self, last, memory, past):
        return np.log(self.odds[last]), past


def test_beams_find_the_sentence_that_greedy_search_misses():
    decoder = Bigrams(
        {
            START: {CHANGED: 1},
            CHANGED: {A: 0.6, B: 0.4},
            A: {END: 0.3, A: 0.1, UNKNOWN: 0.6},
            B: {C: 1},
            C: {END: 1},
        }
    )
    assert search_captions(decoder, None, beams=1) == (True, [[A]])
    assert search_captions(decoder, None, beams=2) == (True, [[B, C], [A]])


def test_one_likely_no_change_sentence_does_not_outvote_many_sentences_of_change():
    ends = {word: {END: 1} for word in (A, B, C)}
    decoder = Bigrams(
        {START: {SAME: 0.4, CHANGED: 0.6}, SAME: {A: 1}, CHANGED: {B: 0.55, C: 0.45}} | ends
    )
    assert search_captions(decoder, None, beams=2) == (True, [[B], [C]])
    assert search_captions(decoder, None, beams=1, changed=False) == (False, [[A]])


def test_a_sentence_is_never_empty_and_never_endless():
    mute = Bigrams({START: {SAME: 1}, SAME: {END: 0.9, A: 0.1}, A: {END: 1}})
    assert search_captions(mute, None, beams=1) == (False, [[A]])
    endless = Bigrams({START: {SAME: 1}, SAME: {A: 1}, A: {A: 1}})
    assert search_captions(endless, None, beams=1) == (False, [[A] * MAX_WORDS])


def test_a_vocabulary_round_trips_its_own_words():
    vocabulary = Vocabulary(["a", "road"])
    tokens = vocabulary.encode(["a", "new", "road"], changed=True)
    assert tokens == [START, CHANGED, A, UNKNOWN, B, END]
    assert vocabulary.decode(tokens) == "a road"
