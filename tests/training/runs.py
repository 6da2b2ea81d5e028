"""Starting, stopping and reading training runs."""

import json
from contextlib import suppress

from safetensors.torch import load_file

from terradiff.training.run.plan import Request
from terradiff.training.run.train import train


class PowerCutError(Exception):
    pass


def run(dataset, out, config, **options):
    return train(Request([dataset], out, config=config, gsd=1, **options))


def run_until(task, step, request):
    """Train, and die without warning once ``task`` has done ``step`` units.

    Returns each (task, units done) that was reported.
    """
    reported = []

    def cut(name, done, total):
        reported.append((name, done))
        if name == task and done >= step:
            raise PowerCutError

    with suppress(PowerCutError):
        train(request, cut)
        raise AssertionError(f"the run never reached {task}")
    return reported


def weights(out):
    tensors = load_file(out / "last.safetensors")
    return {name: tensor for name, tensor in tensors.items() if name.startswith("network/")}


def metrics(out):
    return [json.loads(line) for line in (out / "metrics.jsonl").read_text().splitlines()]
