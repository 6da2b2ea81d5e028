import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from terradiff.cli.app import main
from terradiff.survey import windows

REAL_DATA = Path(os.environ.get("TERRADIFF_DATA", Path(__file__).parents[2] / "shared" / "data"))

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not REAL_DATA.is_dir():
        pytest.skip(f"no real data in {REAL_DATA}")


@pytest.fixture(scope="session")
def real_data():
    return REAL_DATA


@pytest.fixture(scope="session")
def levir_pairs(real_data, tmp_path_factory):
    """The captioned 128 px pairs, in the LEVIR-MCI layout."""
    folder = tmp_path_factory.mktemp("levir_pairs")
    subprocess.run([sys.executable, real_data / "levir" / "cut_pairs.py", folder], check=True)
    return folder


@dataclass
class Finished:
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def cli(capsys):
    """Run the program in this process: ``cli("score", path, "--json")``."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Finished(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def small_windows(monkeypatch):
    """With tiles of 32 pixels, the seams then lie at 80, 144, 208 and so on."""
    monkeypatch.setattr(windows, "WINDOW_SIDE", 96)
