"""Names for the kinds of array that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
# One column as its source holds it: numbers, or objects with None for an empty cell.
Cells = NDArray[Any]

EPSILON = float(np.finfo(np.float64).eps)
# Stands in for a zero divisor: far below any real distance, yet its products stay normal floats.
TINY = 1e-250
