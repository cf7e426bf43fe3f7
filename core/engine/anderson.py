"""Anderson acceleration: guess where a fixed-point iteration is heading from its last steps."""

import numpy as np

from ..arrays import TINY, Floats, Mask

_MEMORY = 6
_RIDGE = 1e-7 * np.eye(_MEMORY)


class Anderson:
    """Accelerates several independent iterations, one for each line of its arrays."""

    def __init__(self, starts: int, size: int) -> None:
        # How the step and its target changed, for each remembered iteration.
        self._changes = np.zeros((2, starts, _MEMORY, size))
        self._previous: Floats | None = None
        self._slot = 0

    def guess(self, point: Floats, target: Floats) -> Floats:
        """A better next point than `target`, where the plain step from `point` leads."""
        step = target - point
        current = np.array([step, target])
        previous, self._previous = self._previous, current
        if previous is None:
            return target
        change = current - previous
        # Unit lengths keep the least squares well conditioned as the steps shrink.
        change /= np.sqrt(_dot(change[0], change[0]) + TINY)
        self._changes[:, :, self._slot] = change
        self._slot = (self._slot + 1) % _MEMORY

        steps, targets = self._changes
        mix = np.linalg.solve(steps @ steps.swapaxes(1, 2) + _RIDGE, steps @ step[..., None])
        leap = step - (mix.swapaxes(1, 2) @ targets)[:, 0]
        # Near a saddle the fixed point lies uphill, behind us: go as far the other way.
        guess: Floats = point + np.where(_dot(leap, step) < 0, step - leap, leap)
        return guess

    def forget(self, starts: Mask) -> None:
        self._changes[:, starts] = 0.0

    def keep(self, starts: Mask) -> None:
        self._changes = self._changes[:, starts]
        if self._previous is not None:
            self._previous = self._previous[:, starts]


def _dot(left: Floats, right: Floats) -> Floats:
    products: Floats = np.einsum("sn,sn->s", left, right)[:, None]
    return products
