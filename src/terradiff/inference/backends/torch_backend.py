"""The torch back end: the reference for the ONNX graphs, and what runs on a GPU."""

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
    if (device.index or 0) >= torch.cuda.device_count():
        raise SettingsError(
            f"--device {name}",
            f"torch sees {torch.cuda.device_count()} CUDA devices",
            "use --device cpu, or install a CUDA build of torch and its driver",
        )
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
    """Batches, in half precision. A second thread reads the next batch meanwhile."""

    batch = 8
    concurrency = 2

    def run(self, call: Call, *inputs: NDArray[Any]) -> dict[str, Floats]:
        # The caption decoder is too small to gain, and rounding would reorder its beams.
        if call in ("encode", "compare", "denoise"):
            with torch.autocast(self._device.type, torch.float16):
                outputs = super().run(call, *inputs)
            # An overflow would read as "no change", so that pass is repeated in single precision.
            if all(np.isfinite(output).all() for output in outputs.values()):
                return outputs
        return super().run(call, *inputs)
