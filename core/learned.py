"""The numbers that a run takes from its data, which a saved model supplies instead."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats


class Learned:
    """The keys are part of the model file's format."""

    def __init__(self, saved: Mapping[str, ArrayLike] | None = None) -> None:
        self.is_saved = saved is not None
        self.values = {key: np.asarray(value, dtype=float) for key, value in (saved or {}).items()}

    def __call__(self, key: str, measure: Callable[[], ArrayLike]) -> Floats:
        if not self.is_saved:
            self.values[key] = np.asarray(measure(), dtype=float)
        return self.values[key]

    def number(self, key: str, measure: Callable[[], float]) -> float:
        return float(self(key, measure))
