from contextlib import closing

import pytest

from terradiff.review.session import Session
from tests.review.results import copy_of, make_result


@pytest.fixture
def folder(tmp_path):
    return copy_of(make_result, tmp_path)


@pytest.fixture
def session(folder):
    with closing(Session(folder)) as opened:
        yield opened
