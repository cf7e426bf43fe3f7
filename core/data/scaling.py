"""Putting fields on one footing, and taking centres back to the data's own units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..engine.products import combine, weighted_sums
from ..learned import Learned

# Enough rows to find a value in the thick of the data.
_ORIGIN_ROWS = 1_000
# The interquartile range of a normal distribution, in standard deviations.
_NORMAL_IQR = 1.349
# Directions with less than this share of the largest variance hold only rounding.
_FLAT = 1e-10


def origin_of(values: Floats) -> float:
    """A typical value. Measuring from it keeps large offsets and wild values from cancelling."""
    some = values[:: len(values) // _ORIGIN_ROWS + 1]
    return float(np.partition(some, len(some) // 2)[len(some) // 2])


def unit_of(ends: Floats, scale: str) -> float:
    """What counts as 1 under this scaling, from (1 or 2, rows) values: exact, or both ends.

    Two equal ends give just what one does.
    """
    if scale == "none":
        return 1.0
    if scale == "range":
        return float(np.ptp(ends))
    if scale == "robust":
        low, high = np.quantile(ends, (0.25, 0.75), method="averaged_inverted_cdf")
        # A field that is mostly one value has no interquartile range.
        return float(high - low) or _NORMAL_IQR * unit_of(ends, "zscore")
    deviations = (ends - ends.mean()).ravel()
    squares = np.einsum("r,r->", deviations, deviations)
    return float(np.sqrt(squares / len(ends) / (ends.shape[1] - 1)))


@dataclass(frozen=True)
class Scaling:
    """features = mixing @ ((values - origins) * factors), where there is a mixing."""

    origins: Floats
    factors: Floats
    mixing: Floats | None = None

    @classmethod
    def learn(
        cls, fields: Sequence[Floats], scale: str, metric: str, weights: Floats, learned: Learned
    ) -> Scaling:
        """`weights` multiply each field's share of the squared distance."""
        euclidean = metric == "euclidean"
        units = learned(
            "units", lambda: [unit_of(f[None], scale if euclidean else "zscore") for f in fields]
        )
        # Unlike the medians, the means obey any linear rule that ties the fields together.
        origins = learned(
            "origins", lambda: [origin_of(f) if euclidean else f.mean() for f in fields]
        )
        if euclidean:
            return cls(origins, np.sqrt(weights) / units)

        def whitening() -> Floats:
            standard = np.empty((len(fields), len(fields[0])))
            cls(origins, 1 / units).apply(fields, out=standard)
            return _whitening(standard)

        return cls(origins, 1 / units, np.sqrt(weights)[:, None] * learned("whitening", whitening))

    def apply(self, fields: Sequence[Floats], out: Floats) -> None:
        for field, origin, factor, line in zip(
            fields, self.origins, self.factors, out, strict=True
        ):
            np.subtract(field, origin, out=line)
            line *= factor
        if self.mixing is not None:
            out[:] = combine(self.mixing, out)

    def restore(self, centres: Floats) -> Floats:
        """(k, features) centres in the data's own units."""
        if self.mixing is not None:
            centres = centres @ np.linalg.pinv(self.mixing, 1e-12).T
        return centres / self.factors + self.origins


def _whitening(standard: Floats) -> Floats:
    """The symmetric whitening: of all, it leaves each feature most like its own field."""
    variances, directions = np.linalg.eigh(
        weighted_sums(standard, standard) / (standard.shape[1] - 1)
    )
    varied = variances > _FLAT * variances[-1]
    whitening: Floats = directions[:, varied] / np.sqrt(variances[varied]) @ directions[:, varied].T
    return whitening
