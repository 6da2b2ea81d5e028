"""The torch back end: the reference for the ONNX graphs, and what runs on a GPU."""

from contextlib import suppress
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from terradiff.arrays import Floats
from terradiff.errors import SettingsError
from terradiff.inference.backends.backend import Backend
from terradiff.inference.card import Call, ModelCard
from terradiff.inference.model_files import ModelFiles
from terradiff.inference.vocabulary import Vocabulary
from terradiff.network.config import NetworkConfig
from terradiff.network.encoder.own_backbone import require_consent
from terradiff.network.net import MaskApproxNet


def stored_config(card: ModelCard, backbone: str | None = None) -> NetworkConfig:
    """``backbone`` is the import path that the user has named, if any."""
    config = NetworkConfig.model_validate(card.network)
    require_consent(config, card.name, backbone)
    return config


def network_of(files: ModelFiles, backbone: str | None = None) -> MaskApproxNet:
    """A stored model as a single-precision network on the CPU, ready to run."""
    card = files.card
    network = MaskApproxNet(
        stored_config(card, backbone), len(card.classes), len(Vocabulary(card.words))
    )
    network.load_state_dict({name: torch.tensor(array) for name, array in files.weights.items()})
    return network.eval()


def cuda_device(name: str) -> torch.device:
    """``cuda`` or ``cuda:N``, if there is such a GPU."""
    device = torch.device(name)
    remedy = "use --device cpu, or install a CUDA build of torch that suits the card and its driver"
    if (device.index or 0) >= (count := torch.cuda.device_count()):
        raise SettingsError(f"--device {name}", f"torch sees {count} CUDA devices", remedy)
    try:
        torch.ones(1, device=device).item()  # Counting does not start CUDA, which may yet fail.
    except RuntimeError as error:
        cause = f"cannot be used ({str(error).splitlines()[0]})"
        raise SettingsError(f"--device {name}", cause, remedy) from error
    return device


class TorchBackend(Backend):
    def __init__(self, network: MaskApproxNet) -> None:
        self._network = network
        self._device = next(network.parameters()).device

    @torch.inference_mode()
    def run(self, call: Call, *inputs: NDArray[Any]) -> dict[str, Floats]:
        tensors = (torch.tensor(array, device=self._device) for array in inputs)
        outputs = getattr(self._network, call)(*tensors)
        return {name: output.float().cpu().numpy() for name, output in outputs.items()}


class GpuBackend(TorchBackend):
    """Batches in half precision, halved until they fit. A second thread reads the next one."""

    batch = 8
    concurrency = 2

    def run(self, call: Call, *inputs: NDArray[Any]) -> dict[str, Floats]:
        # The caption decoder is too small to gain, and rounding would reorder its beams.
        if call in ("remember", "next_token"):
            return super().run(call, *inputs)
        with suppress(torch.OutOfMemoryError):
            return self._in_half_precision(call, *inputs)
        if (middle := len(inputs[0]) // 2) == 0:
            remedy = "stop other programs on it, give fewer --workers, or use --device cpu"
            raise SettingsError(f"--device {self._device}", "has too little free memory", remedy)
        first, second = (
            self.run(call, *(each[half] for each in inputs))
            for half in (np.s_[:middle], np.s_[middle:])
        )
        return {name: np.concatenate([first[name], second[name]]) for name in first}

    def _in_half_precision(self, call: Call, *inputs: NDArray[Any]) -> dict[str, Floats]:
        with torch.autocast(self._device.type, torch.float16):
            outputs = super().run(call, *inputs)
        # An overflow would read as "no change", so that pass is repeated in single precision.
        is_finite = all(np.isfinite(output).all() for output in outputs.values())
        return outputs if is_finite else super().run(call, *inputs)
