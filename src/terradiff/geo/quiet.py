"""Calls that swap the process's warning filters, as some of rasterio's and shapely's do."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

SWAPPING = threading.RLock()


@contextmanager
def ignoring_warnings(category: type[Warning] = Warning, message: str = "") -> Iterator[None]:
    """Two threads that swapped the filters at once could leave every warning off for good."""
    with SWAPPING, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message, category)
        yield
