import numpy as np
import onnx
import pytest

from terradiff.inference.model import load_model
from terradiff.inference.model_files import read_model
from terradiff.inference.sampling import Sampling
from terradiff.training.run import train
from terradiff.training.run.plan import Request
from tests.datasets import builders
from tests.training.runs import run


@pytest.fixture
def dataset(tmp_path):
    return builders.write_levir_mci(tmp_path / "data")


def operations(folder):
    graph = onnx.load_from_string(read_model(folder).graphs["encode"]).graph
    return {node.op_type for node in graph.node}


def test_eight_bits_keep_the_weights_and_nearly_the_same_map(dataset, tmp_path, config_file):
    exact, rounded = tmp_path / "exact", tmp_path / "rounded"
    run(dataset, exact, config_file(masks={"epochs": 20}))
    run(dataset, rounded, config_file(masks={"epochs": 20}, eight_bit=True))

    assert "QuantizeLinear" in operations(rounded) - operations(exact)
    names = [{path.name for path in (each / "model").iterdir()} for each in (exact, rounded)]
    assert names[0] == names[1]
    assert str(tmp_path).encode() not in read_model(rounded).graphs["encode"]
    models = load_model(exact), load_model(rounded)
    assert models[0].sha256 == models[1].sha256
    example = builders.draw_examples(roads=True)[0]
    window = [np.tile(image, (2, 3, 1)) for image in (example.before, example.after)]
    maps = [model.detect(*window, Sampling()).probability for model in models]
    apart = np.abs(np.subtract(*maps))
    # Rounding moves the map by under 0.005, a slip of one pixel by over 0.01. How far the worst
    # pixel moves depends on the weights, which differ from one processor to another.
    assert apart.mean() < 0.008
    assert apart.max() < 0.25


def test_a_run_stopped_just_after_rounding_goes_on(dataset, tmp_path, config_file, monkeypatch):
    quantise, out = train.quantise, tmp_path / "run"
    request = Request([dataset], out, config=config_file(eight_bit=True), gsd=1, resume=True)

    def stop_after(*arguments):
        quantise(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(train, "quantise", stop_after)
    with pytest.raises(KeyboardInterrupt):
        train.train(request)
    monkeypatch.undo()
    graph = read_model(out).graphs["encode"]

    train.train(request)

    assert read_model(out).graphs["encode"] == graph
