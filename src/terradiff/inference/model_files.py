"""Finding a model, and reading its folder whole or not at all."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import safetensors.numpy
from numpy.typing import NDArray

from terradiff.errors import ModelError
from terradiff.inference.card import FORMAT_VERSION, Call, ModelCard
from terradiff.inference.hub import download
from terradiff.options import PathName
from terradiff.storage.documents import refuse_newer_format

BUNDLED = Path(__file__).parents[1] / "bundled"
BUNDLED_NAMES = ("50cm", "open", "1m")
"""The folders in `BUNDLED`. The first is the default, which is also called "bundled"."""
COARSEST_GSD = 1.25
"""Metres per pixel. The DINOv2 models were trained on nothing much coarser."""
CARD = "model.json"
WEIGHTS = "weights.safetensors"
GRAPHS: dict[Call, str] = {call: f"{call}.onnx" for call in get_args(Call)}
MODEL_IN_RUN = "model"

_FIRST_OUTPUTS = {
    "encode": ("diffimage", "condition", "probabilities", "built", "tile_change", "context"),
    "denoise": ("probabilities", "features"),
    "remember": ("memory",),
    "next_token": ("log_probabilities", "longer_past"),
}
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_REPLACE = "copy or download the model again; for the bundled one, reinstall terradiff"


@dataclass(frozen=True)
class ModelFiles:
    card: ModelCard
    weights: dict[str, NDArray[Any]]
    graphs: dict[Call, bytes]


def read_model(name: PathName | None) -> ModelFiles:
    """``name`` is a model folder, one of its files, a run folder, a Hugging Face id, or a bundled
    model's name. None is the default model.
    """
    folder = _locate(name)
    card = _read_card(folder / CARD)
    return ModelFiles(
        card,
        weights=safetensors.numpy.load(_verified(folder / WEIGHTS, card)),
        graphs={call: _verified(folder / file, card) for call, file in _graph_files(card).items()},
    )


def best_for(gsd: float, images: int) -> Path:
    """The bundled model that is most often right on so many images of ``gsd`` metres per pixel."""
    return BUNDLED / ("1m" if gsd > COARSEST_GSD else "open" if images == 1 else "50cm")


def own_folder(name: PathName) -> Path | None:
    """The model's folder, absolute, if ``name`` is the path of a model on this machine."""
    path = Path(name).expanduser().absolute()
    is_part = path.name in (CARD, WEIGHTS) and path.is_file()
    folders = path.parent if is_part else path, path / MODEL_IN_RUN
    return next((folder for folder in folders if (folder / CARD).is_file()), None)


def _locate(name: PathName | None) -> Path:
    if name is None:
        return BUNDLED / BUNDLED_NAMES[0]
    if folder := own_folder(name):
        return folder
    name, path = os.fspath(name), Path(name).expanduser()
    if name == "bundled":
        return _locate(None)
    if name in BUNDLED_NAMES:
        return BUNDLED / name
    # "runs/typo" looks like a hub id too, but its parent folder gives it away.
    if _HUB_ID.fullmatch(name) and not path.parent.exists():
        return download(name, [CARD, WEIGHTS, *GRAPHS.values()], "give a model's folder")
    raise ModelError(
        path,
        _absence(path),
        "give 50cm, open, 1m, a model folder, a run folder that has reached its first "
        "validation, or a Hugging Face id",
    )


def _absence(path: Path) -> str:
    if path.is_file():
        return f"has no {CARD} beside it" if path.name == WEIGHTS else "is not a model's own file"
    return f"holds no {CARD}" if path.exists() else "does not exist"


def _read_card(path: Path) -> ModelCard:
    try:
        document = json.loads(_read(path))
        refuse_newer_format(path, document["format_version"], FORMAT_VERSION, ModelError)
        card = ModelCard.model_validate(_migrated(document))
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(path, "is damaged, or is not a terradiff model", _REPLACE) from error
    if not card.graph_weights.keys() == card.outputs.keys() == _graph_files(card).keys():
        raise ModelError(path, "does not list the model's graphs", _REPLACE)
    return card


def _migrated(document: dict[str, Any]) -> dict[str, Any]:
    """Before version 4, the graph "encode" did all the work on both dates' pixels.

    That is today's "compare", with nothing left to encode. Before 3, outputs were not listed.
    """
    if document["format_version"] >= 4:
        return document
    lists = {"outputs": document.get("outputs", _FIRST_OUTPUTS)}
    lists["graph_weights"] = document["graph_weights"]
    return document | {
        key: {"compare" if call == "encode" else call: names for call, names in own.items()}
        for key, own in lists.items()
    }


def _graph_files(card: ModelCard) -> dict[Call, str]:
    if card.format_version >= 4:
        return GRAPHS
    files = dict(GRAPHS)
    files["compare"] = files.pop("encode")
    return files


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
