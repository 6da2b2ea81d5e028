"""How captions are turned into the tokens that are scored."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import StrictInt, TypeAdapter

from terradiff.datasets.json_files import reading_json
from terradiff.errors import SettingsError
from terradiff.language.words import Words
from terradiff.storage.files import sha256_of

UNKNOWN_ID = 1
HASH_DIGITS = 8


@dataclass(frozen=True)
class Protocol:
    """Words as they are, or each replaced by its number as in most published figures."""

    name: str = "words"
    ids: Mapping[str, int] | None = None
    meteor: bool = True

    def encode(self, words: Words) -> Words:
        if self.ids is None:
            return words
        return tuple(str(self.ids.get(word, UNKNOWN_ID)) for word in words)


WORDS = Protocol()


def choose_protocol(name: str, vocabulary: Path | None, meteor: bool) -> Protocol:
    """The protocol that the options ask for."""
    if name == "words" and vocabulary is None:
        return Protocol(meteor=meteor)
    if name != "token_ids":
        raise SettingsError("--vocabulary", f"is not used by {name}", "add --protocol token_ids")
    if vocabulary is None:
        raise SettingsError("--protocol", "token_ids needs word numbers", "add --vocabulary FILE")
    remedy = 'give a JSON object such as {"<UNK>": 1, "road": 4}'
    with reading_json(vocabulary, "a vocabulary", remedy) as document:
        ids = TypeAdapter(dict[str, StrictInt]).validate_python(document)
    return Protocol(f"token_ids@{sha256_of(vocabulary)[:HASH_DIGITS]}", ids, meteor)
