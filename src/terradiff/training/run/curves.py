"""A run's losses and scores, as ``curves.png`` and for TensorBoard."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from terradiff.storage.files import atomic_path

Line = Mapping[str, Any]
"""One validation, as ``metrics.jsonl`` holds it."""

COLUMNS, WIDTH, HEIGHT, DPI = 3, 340, 210, 100
_COLOURS = {"loss": "#0072B2", "val": "#D55E00"}


def write_curves(history: Sequence[Line], path: Path) -> None:
    """One small chart for each loss and each score of each stage, against the step."""
    curves = defaultdict(list)
    for line in history:
        for name, value in _values(line):
            curves[name].append((line["step"], value))
    rows = -(-len(curves) // COLUMNS)
    figure = Figure((COLUMNS * WIDTH / DPI, rows * HEIGHT / DPI), DPI, layout="constrained")
    for number, (name, points) in enumerate(curves.items(), start=1):
        chart = figure.add_subplot(rows, COLUMNS, number, xlabel="step")
        chart.set_title(name, fontsize="medium")
        chart.plot(*np.transpose(points), "o-", color=_COLOURS[name.split("/")[1]])
    with atomic_path(path) as scratch:
        figure.savefig(scratch)


def log_to_tensorboard(line: Line, folder: Path) -> None:
    """Does nothing unless TensorBoard is installed."""
    if find_spec("tensorboard"):
        from torch.utils.tensorboard import SummaryWriter

        with SummaryWriter(str(folder)) as writer:
            for name, value in _values(line):
                writer.add_scalar(name, value, line["step"])


def _values(line: Line) -> Iterator[tuple[str, float]]:
    for kind, values in (("val", line["val"]), ("loss", line["losses"])):
        for name, value in values.items():
            if np.isfinite(value):
                yield f"{line['stage']}/{kind}/{name}", value
