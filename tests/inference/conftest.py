import pytest

from terradiff.training.export.model import export_model
from tests.tiny import random_network


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run") / "model"
    export_model(*random_network(), folder)
    return folder
