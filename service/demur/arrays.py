"""Names for the array types in signatures, and for a label that is missing from an array."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Vectors = NDArray[np.float32]

NO_LABEL = -1  # It is stored.
