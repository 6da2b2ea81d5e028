"""Writing a model folder: the weights once, and ONNX graphs that refer to them by name."""

import copy
import hashlib
import io
import warnings
from pathlib import Path
from typing import NamedTuple

import onnx
import torch
from safetensors.torch import save
from torch import Tensor, nn

from terradiff.inference.backends.torch_backend import TorchBackend
from terradiff.inference.card import FORMAT_VERSION, Call, ModelCard
from terradiff.inference.model import Model
from terradiff.inference.model_files import CARD, GRAPHS, WEIGHTS
from terradiff.network.net import MaskApproxNet
from terradiff.storage.files import atomic_folder, write_bytes, write_json
from terradiff.training.export.eight_bit_products import round_products
from terradiff.training.export.readme import write_readme

OPSET = 17


class _Input(NamedTuple):
    example: Tensor
    free_axes: dict[int, str]


class _OneCall(nn.Module):
    """One method of the network as a module whose tensors keep the network's names."""

    def __init__(self, network: MaskApproxNet, call: Call) -> None:
        super().__init__()
        for name, part in network.named_children():
            self.add_module(name, part)
        self._method = getattr(network, call)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self._method(*inputs).values())


def export_model(
    network: MaskApproxNet, card: ModelCard, folder: Path, eight_bit: bool = False
) -> None:
    """Replace ``folder`` with the network as a model that a plain install can run.

    ``eight_bit`` concerns a transformer. Convolutions are rounded later, by `quantise`.
    """
    network = copy.deepcopy(network).cpu().eval()
    weights = {name: _stored(name, tensor) for name, tensor in network.state_dict().items()}
    network.load_state_dict(weights)

    contents, graph_weights, outputs = {WEIGHTS: save(weights)}, {}, {}
    for call, inputs in _example_inputs(network).items():
        with torch.no_grad():
            outputs[call] = tuple(getattr(network, call)(*(i.example for i in inputs.values())))
        graph = _traced(network, call, inputs, outputs[call])
        if eight_bit:
            round_products(graph.graph)
        graph_weights[call] = _detach_weights(graph, set(weights))
        contents[GRAPHS[call]] = graph.SerializeToString()
    card = card.model_copy(
        update={
            "format_version": FORMAT_VERSION,
            "no_change_caption": Model(card, TorchBackend(network)).no_change_caption(),
            "outputs": outputs,
            "graph_weights": graph_weights,
            "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()},
        }
    )
    with atomic_folder(folder) as scratch:
        for name, content in contents.items():
            write_bytes(scratch / name, content)
        write_card(card, scratch)
        write_readme(card, scratch)


def write_card(card: ModelCard, folder: Path) -> None:
    write_json(folder / CARD, card.model_dump(mode="json"))


def _stored(name: str, tensor: Tensor) -> Tensor:
    # Batch norm's variances can lie outside half precision's range.
    keep = not tensor.is_floating_point() or name.endswith(("running_mean", "running_var"))
    return (tensor if keep else tensor.half()).contiguous()


@torch.no_grad()
def _example_inputs(network: MaskApproxNet) -> dict[Call, dict[str, _Input]]:
    image = torch.zeros(1, network.config.tile, network.config.tile, 3, dtype=torch.uint8)
    parts = network.encode(image)
    encoded = network.compare_images(image, image)
    diffimage, condition = encoded["diffimage"], encoded["condition"]
    alpha_bar, noisy = torch.tensor([0.5]), torch.zeros_like(diffimage)
    sampled = network.denoise(noisy, alpha_bar, condition, diffimage)["features"]
    features = torch.cat([encoded["context"], sampled], dim=1)
    memory = network.remember(features)["memory"]
    past = memory[..., :3, :].repeat(1, 1, 2, 1, 1, 1)

    window, planes = {0: "pairs", 1: "height", 2: "width"}, {0: "pairs", 2: "height", 3: "width"}
    one_date = {"images": _Input(image, window)} | {
        name: _Input(part, {0: "pairs", 2: f"{name}_height", 3: f"{name}_width"})
        for name, part in parts.items()
    }
    return {
        "encode": {"images": _Input(image, window)},
        "compare": {
            f"{date}_{name}": _Input(each.example.clone(), each.free_axes)
            for date in ("before", "after")
            for name, each in one_date.items()
        },
        "denoise": {
            "noisy": _Input(noisy, planes),
            "alpha_bar": _Input(alpha_bar, {0: "pairs"}),
            "condition": _Input(condition, {0: "pairs", 2: "half_height", 3: "half_width"}),
            "diffimage": _Input(diffimage, planes),
        },
        "remember": {"features": _Input(features, {})},
        "next_token": {
            "last": _Input(torch.tensor([0, 1]), {0: "beams"}),
            "memory": _Input(memory, {}),
            "past": _Input(past, {2: "beams", 4: "length"}),
        },
    }


def _traced(
    network: MaskApproxNet, call: Call, inputs: dict[str, _Input], outputs: tuple[str, ...]
) -> onnx.ModelProto:
    exported = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # The tracer's notes and its own deprecation.
        # The tracer takes seconds where the newer exporter takes a minute, and without constant
        # folding it leaves each weight as it is stored. ONNX Runtime folds them when it loads.
        torch.onnx.export(
            _OneCall(network, call).eval(),
            tuple(each.example for each in inputs.values()),
            exported,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: each.free_axes for name, each in inputs.items()},
            opset_version=OPSET,
            do_constant_folding=False,
            dynamo=False,
        )
    return onnx.load_from_string(exported.getvalue())


def _detach_weights(model: onnx.ModelProto, stored: set[str]) -> tuple[str, ...]:
    """Empty the graph of the tensors that the weights file holds, and list them."""
    detached = [tensor for tensor in model.graph.initializer if tensor.name in stored]
    for tensor in detached:
        tensor.ClearField("raw_data")
        tensor.data_location = onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=WEIGHTS)
    for node in model.graph.node:
        node.ClearField("doc_string")  # Stack traces, with the paths of this machine.
    return tuple(tensor.name for tensor in detached)
