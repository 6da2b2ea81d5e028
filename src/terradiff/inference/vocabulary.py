"""Words as numbers. A sentence is START, a verdict (SAME or CHANGED), its words, and END."""

from collections.abc import Iterable, Sequence

PAD, UNKNOWN, START, SAME, CHANGED, END = range(6)
FIRST_WORD = END + 1

MAX_TOKENS = 48
MAX_WORDS = MAX_TOKENS - 3


class Vocabulary:
    def __init__(self, words: Iterable[str]) -> None:
        self.words = tuple(words)
        self._tokens = {word: FIRST_WORD + index for index, word in enumerate(self.words)}

    def __len__(self) -> int:
        """The number of tokens, the special ones included."""
        return FIRST_WORD + len(self.words)

    def encode(self, words: Sequence[str], changed: bool) -> list[int]:
        tokens = (self._tokens.get(word, UNKNOWN) for word in words[:MAX_WORDS])
        return [START, CHANGED if changed else SAME, *tokens, END]

    def decode(self, tokens: Iterable[int]) -> str:
        return " ".join(self.words[token - FIRST_WORD] for token in tokens if token >= FIRST_WORD)
