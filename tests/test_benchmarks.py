"""Each script in benchmarks/ runs to its last figure, on drawn images. No figure is judged."""

import os
import re
import runpy
import sys
from concurrent import futures
from pathlib import Path

import pytest

from terradiff.inference.schedule import Schedule
from terradiff.metrics import significance
from terradiff.training.export.model import export_model
from tests.drawn_data import draw_data
from tests.review.web.browser import CHROMIUM
from tests.tiny import random_network

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
NUMBER = r" *[-+]?\d[\d,.]*"

RUNS = {
    "ablation": (
        "levir/pairs --model narrow --seeds 2 --figure fgcf.png",
        "| FGCF adds | # [#, #] | # [#, #] | # [#, #] |",
    ),
    "alignment": (".", "| LEVIR-CD `val`, 512 m | 2 | # | 2 | # (#) | # (#) | # |"),
    "assessment": ("--tiny", "| 40 | # | #% ±# # |"),
    "buildings": (
        ". --model 1m",
        "| Leaning roofs |",
        "Palm Springs, unchanged: # of 1 pairs flagged, with # objects per km²",
    ),
    "captions": (". --model narrow --sheet captions.png", "| New Zealand | # | #% | #% |"),
    "corrections": ("levir/scenes --samples 1 --model 1m", "| After corrections | # | # |"),
    "disagreement": ("levir/pairs --gsd 1 --model 1m", "| Agreement less confidence | # [#, #] |"),
    "experiments": (
        "levir/pairs --gsd 1 --model narrow --out experiments",
        "| 1000 steps (DDPM) | # [#, #] |",
        "| 50 steps (DDIM) | # [#, #] |",
    ),
    "facts": ("levir/pairs", "change # #", "true_mask # #"),
    "footprints": (
        "footprints/pardubice --model 1m --tiles 1",
        "| Buildings of 40 m² or more that are found | # of # |",
        "| Untouched features reported as changed or gone | # of # |",
    ),
    "noise_prediction": (
        "levir/pairs --steps 1 --every 1",
        "| noise | 1000 (DDPM) | 1 | # [#, #] | # [#, #] |",
    ),
    "parcels": ("--tiny", "| With 32 permits | 64 | # | # |"),
    "review_page": ("--tiny", "| 18 | # (# to #) |"),
    "roads": (
        "footprints/boston-roads levir/pairs levir/scenes --unchanged-gsd 1 --model narrow",
        "| Pairs whose captions report a road | #% | #% |",
        "Unchanged ground: # roads and # m per km²",
    ),
    "scene_size": (
        "--tiny --workers 2",
        "| 0.1 | # | # | # | # | #% | # |",
        "The caller's share: #%",
    ),
    "scoring": (
        "scores/test_captions.json levir/pairs/LevirCCcaptions.json --repeats 1 --no-meteor",
        "without METEOR: # s on the clock, # s of the processor",
    ),
    "speed": ("--tiny --model 1m", "| `--help`, whole process | # | # | # |"),
    "training_step": (
        "levir/scenes --gsd 1 --steps 1 --set masks.batch=2",
        "| The model `1m` | # | # | # | # |",
    ),
}
"""Each script's arguments, in the drawn data's folder, and what it prints. ``#`` is a number."""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """With ``narrow``, a model that is quick to load and to train."""
    folder = draw_data(tmp_path_factory.mktemp("data"))
    export_model(*random_network(tile=128, caption_layers=1), folder / "narrow")
    return folder


@pytest.fixture
def shortcuts(monkeypatch):
    """Two denoising steps at most, few resamples, and threads for processes, which import anew."""
    levels = Schedule.sampling_levels
    monkeypatch.setattr(Schedule, "sampling_levels", lambda self, n: levels(self, min(n, 2)))
    monkeypatch.setattr(significance, "RESAMPLES", 20)
    monkeypatch.setattr(futures, "ProcessPoolExecutor", lambda *_: futures.ThreadPoolExecutor(1))


@pytest.mark.skipif(os.name != "posix", reason="some benchmarks are for POSIX only")
@pytest.mark.parametrize("name", sorted(script.stem for script in BENCHMARKS.glob("*.py")))
def test_a_benchmark_prints_its_figures(name, data, shortcuts, monkeypatch, capsys):
    assert name in RUNS, f"give benchmarks/{name}.py a tiny run in RUNS"
    if name == "review_page" and not (CHROMIUM or os.environ.get("CI")):
        pytest.skip("needs Chromium")
    arguments, *expected = RUNS[name]
    monkeypatch.chdir(data)
    monkeypatch.syspath_prepend(BENCHMARKS)
    monkeypatch.setattr(sys, "argv", [name, *arguments.split()])

    runpy.run_path(str(BENCHMARKS / f"{name}.py"), run_name="__main__")

    printed = capsys.readouterr().out
    for line in expected:
        pattern = NUMBER.join(map(re.escape, line.split("#")))
        assert re.search(pattern, printed), printed
