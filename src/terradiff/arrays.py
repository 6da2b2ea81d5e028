"""Names for the NumPy array types that cross module borders."""

import numpy as np
from numpy.typing import NDArray

Rgb = NDArray[np.uint8]
"""An 8-bit colour image, (H, W, 3)."""

Labels = NDArray[np.uint8]
"""A mask, (H, W): 0 is unchanged, and k is the k-th change class, counted from 1."""

Flags = NDArray[np.bool_]
Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
