import pytest

from terradiff.api import Comparer
from terradiff.review.web.app import start_app
from tests.review.web.clients import client_of
from tests.survey.fakes import FakeBackend


@pytest.fixture
def backend():
    return FakeBackend()


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def client(backend, work):
    with client_of(start_app(Comparer(backend.model()), work)) as opened:
        yield opened
