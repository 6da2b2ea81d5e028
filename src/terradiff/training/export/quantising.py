"""Giving a saved model an encoder whose costliest convolutions run in 8 bits on a CPU."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import (
    CalibrationDataReader,
    QuantType,
    quant_pre_process,
    quantize_static,
)

from terradiff.arrays import Rgb
from terradiff.inference.model_files import GRAPHS, ModelFiles, read_model
from terradiff.storage.files import atomic_folder, sha256_of
from terradiff.training.data.examples import Crop
from terradiff.training.export.model import write_card


class _Feeds(CalibrationDataReader):
    def __init__(self, crops: Iterable[Crop]) -> None:
        self._feeds = ({"images": image[None]} for crop in crops for image in crop.layers[:2])

    def get_next(self) -> dict[str, Rgb] | None:
        return next(self._feeds, None)


def quantise(folder: Path, crops: Iterable[Crop]) -> None:
    """``crops`` show the range of each activation. The new graph holds its own weights, and the
    weights file stays as it is, for torch and for further training.
    """
    files, name = read_model(folder), GRAPHS["encode"]
    if not files.card.graph_weights["encode"]:
        return  # A run that was stopped just after this step comes here again.
    with atomic_folder(folder) as scratch:
        shutil.copytree(folder, scratch, dirs_exist_ok=True)
        path = scratch / name
        onnx.save(_with_weights(files), path)
        quant_pre_process(path, path, skip_symbolic_shape=True)
        quantize_static(
            path,
            path,
            _Feeds(crops),
            nodes_to_quantize=_past_the_stem(onnx.load(path).graph),
            per_channel=True,
            reduce_range=True,  # Without VNNI, sums of full 8-bit products can saturate.
            activation_type=QuantType.QUInt8,
        )
        changes = {
            "graph_weights": files.card.graph_weights | {"encode": ()},
            "sha256": files.card.sha256 | {name: sha256_of(path)},
        }
        write_card(files.card.model_copy(update=changes), scratch)


def _past_the_stem(graph: onnx.GraphProto) -> list[str]:
    """The backbone's nodes from its second convolution on. The first would gain too little."""
    nodes = [node for node in graph.node if "/backbone/" in node.name]
    convolutions = [place for place, node in enumerate(nodes) if node.op_type == "Conv"]
    return [node.name for node in nodes[convolutions[1] :]] if convolutions[1:] else []


def _with_weights(files: ModelFiles) -> onnx.ModelProto:
    model = onnx.load_from_string(files.graphs["encode"])
    for tensor in model.graph.initializer:
        if tensor.name in files.card.graph_weights["encode"]:
            weight = files.weights[tensor.name].astype(np.float32)
            tensor.CopyFrom(onnx.numpy_helper.from_array(weight, tensor.name))
    return model
