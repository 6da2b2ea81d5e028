import pytest

from terradiff.survey import windows


@pytest.fixture
def small_windows(monkeypatch):
    """With tiles of 32 pixels, the seams then lie at 80, 144, 208 and so on."""
    monkeypatch.setattr(windows, "WINDOW_SIDE", 96)
