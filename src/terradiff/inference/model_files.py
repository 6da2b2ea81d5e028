"""Finding a model, and reading its folder whole or not at all."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import safetensors.numpy
from numpy.typing import NDArray

from terradiff.errors import ModelError
from terradiff.inference.backend import Call
from terradiff.inference.card import FORMAT_VERSION, ModelCard

BUNDLED = Path(__file__).parents[1] / "bundled"
CARD = "model.json"
WEIGHTS = "weights.safetensors"
GRAPHS: dict[Call, str] = {call: f"{call}.onnx" for call in get_args(Call)}
MODEL_IN_RUN = "model"

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_REPLACE = "copy or download the model again; for the bundled one, reinstall terradiff"


@dataclass(frozen=True)
class ModelFiles:
    card: ModelCard
    weights: dict[str, NDArray[Any]]
    graphs: dict[Call, bytes]


def read_model(name: str | Path | None) -> ModelFiles:
    """``name`` is a model folder, a run folder, a Hugging Face id, or None or "bundled"."""
    folder = _locate(name)
    card = _read_card(folder / CARD)
    return ModelFiles(
        card,
        weights=safetensors.numpy.load(_verified(folder / WEIGHTS, card)),
        graphs={call: _verified(folder / file, card) for call, file in GRAPHS.items()},
    )


def refuse_newer_format(path: Path, found: int, newest_known: int) -> None:
    """For a model, and for the run and checkpoints that it comes from."""
    if found > newest_known:
        raise ModelError(path, "was written by a newer release", "upgrade terradiff")


def _locate(name: str | Path | None) -> Path:
    if name is None:
        return BUNDLED
    path = Path(name).expanduser()
    for folder in (path, path / MODEL_IN_RUN):
        if (folder / CARD).is_file():
            return folder
    if str(name) == "bundled":
        return BUNDLED
    # "runs/typo" looks like a hub id too, but its parent folder gives it away.
    if _HUB_ID.fullmatch(str(name)) and not path.parent.exists():
        return _download(str(name))
    raise ModelError(
        path,
        f"holds no {CARD}" if path.exists() else "does not exist",
        "give a model folder, a run folder that has reached its first validation, "
        "or a Hugging Face id",
    )


def _download(repository: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(repository, allow_patterns=[CARD, WEIGHTS, *GRAPHS.values()]))
    except (OSError, ValueError) as error:
        raise ModelError(
            repository,
            f"is not a folder, and the Hugging Face hub did not give it ({type(error).__name__})",
            "check the name and the connection",
        ) from error


def _read_card(path: Path) -> ModelCard:
    try:
        document = json.loads(_read(path))
        refuse_newer_format(path, document["format_version"], FORMAT_VERSION)
        card = ModelCard.model_validate(document)
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(path, "is damaged, or is not a terradiff model", _REPLACE) from error
    if card.graph_weights.keys() != GRAPHS.keys():
        raise ModelError(path, "does not list the model's graphs", _REPLACE)
    return card


def _verified(path: Path, card: ModelCard) -> bytes:
    content = _read(path)
    if hashlib.sha256(content).hexdigest() != card.sha256.get(path.name):
        raise ModelError(path, f"is damaged: its hash is not the one in {CARD}", _REPLACE)
    return content


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ModelError(path, f"cannot be read ({error.strerror})", _REPLACE) from error
