"""One thread at a time in rasterio."""

import threading

RASTERIO_LOCK = threading.RLock()
"""An open file cannot be shared, and rasterio swaps the process's warning filters as it works."""
