import json

import pytest
import torch

from tests.tiny import SIZES

QUICK = {"epochs": 2, "batch": 4, "validations": 1}


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def config_file(tmp_path):
    """Write settings for a tiny network and a short run, amended by the arguments."""

    def write(network=None, masks=None, captions=None, **settings):
        tables = {
            "network": SIZES | (network or {}),
            "masks": QUICK | {"frozen": []} | (masks or {}),
            "captions": QUICK | {"views": 3, "min_word_count": 1} | (captions or {}),
        }
        settings = {"backbone_weights": "random"} | settings
        settings |= {
            f"{name}.{key}": v for name, table in tables.items() for key, v in table.items()
        }
        path = tmp_path / f"config-{len(list(tmp_path.glob('*.toml')))}.toml"
        path.write_text("".join(f"{key} = {json.dumps(v)}\n" for key, v in settings.items()))
        return path

    return write
