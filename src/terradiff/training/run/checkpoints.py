"""Checkpoints in safetensors: numbers and JSON, and nothing that runs when loaded."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from terradiff.errors import ModelError
from terradiff.storage.documents import refuse_newer_format
from terradiff.storage.files import write_bytes

FORMAT_VERSION = 1

OptimizerState = dict[int, dict[str, Tensor]]


@dataclass
class Position:
    """How far a run has come."""

    stage: str = "masks"
    step: int = 0
    best_merit: float | None = None
    loss_sums: dict[str, float] = field(default_factory=dict)
    """Since the last validation."""
    history: list[dict[str, Any]] = field(default_factory=list)
    """The lines of the metrics log."""
    scaler: dict[str, Any] | None = None
    """The state of fp16's gradient scaler."""


@dataclass(frozen=True)
class Checkpoint:
    position: Position
    weights: dict[str, Tensor]
    optimizer: OptimizerState


def save_checkpoint(
    path: Path, network: nn.Module, position: Position, optimizer: OptimizerState
) -> None:
    tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    for index, state in optimizer.items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    metadata = {"format_version": str(FORMAT_VERSION), "position": json.dumps(asdict(position))}
    write_bytes(path, save({name: t.cpu().contiguous() for name, t in tensors.items()}, metadata))


def load_checkpoint(path: Path) -> Checkpoint:
    weights: dict[str, Tensor] = {}
    optimizer: OptimizerState = {}
    try:
        with safe_open(path, framework="pt") as file:
            metadata = file.metadata()
            refuse_newer_format(path, int(metadata["format_version"]), FORMAT_VERSION, ModelError)
            for key in file.keys():  # noqa: SIM118 (it is not a dict)
                owner, *middle, name = key.split("/")
                into = weights if owner == "network" else optimizer.setdefault(int(middle[0]), {})
                into[name] = file.get_tensor(key).clone()
        return Checkpoint(Position(**json.loads(metadata["position"])), weights, optimizer)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ModelError(
            path,
            f"is missing or damaged ({error})",
            "restore it, or start a new run with --from this one",
        ) from error
