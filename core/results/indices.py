"""Validity indices, each O(rows x clusters).

All measure plain squared distances between scaled rows, whatever the method, so that methods can
be compared.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..arrays import TINY, Floats
from ..engine.fuzzy import squared_distances
from ..engine.partition import Partition
from ..engine.products import weighted_sums
from ..engine.rows import Block

# Memberships below this would let a single row on a centre decide IFV's logarithm.
_IFV_FLOOR = 1e-12


def _mean(partition: Partition, term: Callable[[Block, Floats], Floats]) -> Floats:
    """(k,): the mean over rows of a (k, rows) term of a block and its memberships."""

    def total(block: Block) -> tuple[Floats]:
        return (term(block, partition.memberships[:, block.span]).sum(axis=1),)

    mean: Floats = partition.rows.total(total, partition.fit.k)[0] / len(partition.rows)
    return mean


def _mean_distance(partition: Partition, power: float) -> float:
    centres = partition.fit.centres
    return float(
        _mean(partition, lambda block, u: u**power * squared_distances(block, centres)).sum()
    )


def _between_centres(partition: Partition) -> Floats:
    centres = partition.fit.centres
    first, second = np.triu_indices(len(centres), 1)
    squares: Floats = ((centres[first] - centres[second]) ** 2).sum(axis=1)
    return squares


def _partition_coefficient(partition: Partition) -> float:
    return float(_mean(partition, lambda _, u: u * u).sum())


def _partition_entropy(partition: Partition) -> float:
    return float(_mean(partition, lambda _, u: -u * np.log(u + TINY)).sum())


def _fpi(partition: Partition) -> float:
    k = partition.fit.k
    return 1 - (k * _partition_coefficient(partition) - 1) / (k - 1)


def _nce(partition: Partition) -> float:
    return _partition_entropy(partition) / float(np.log(partition.fit.k))


def _xie_beni(partition: Partition) -> float:
    closest = max(float(_between_centres(partition).min()), TINY)
    return _mean_distance(partition, partition.fit.steps.m) / closest


def _explained(partition: Partition) -> float:
    variance = sum(line.var() for line in partition.rows.matrix[:-2])
    return 1 - _mean_distance(partition, 1) / float(variance)


def _ifv(partition: Partition) -> float:
    k = partition.fit.k
    squares = _mean(partition, lambda _, u: u * u)
    logs = _mean(partition, lambda _, u: np.log2(np.maximum(u, _IFV_FLOOR)))
    spread = _between_centres(partition).max() / (_mean_distance(partition, 0) / k)
    return float((squares * (np.log2(k) - logs) ** 2).mean() * spread)


def _silhouette(partition: Partition) -> float:
    """A row's mean squared distance to a cluster is that to its mean, plus its variance."""
    k, rows = partition.fit.k, partition.rows

    def own(block: Block) -> Floats:
        return np.eye(k)[:, partition.labels[block.span]]

    (sums,) = rows.total(lambda block: (weighted_sums(own(block), block.values[:-1]),), k)
    sizes = sums[:, -1:]
    means = sums[:, :-1] / np.maximum(sizes, 1)
    scatter = _mean(partition, lambda block, _: own(block) * squared_distances(block, means))
    variances = np.where(sizes > 0, scatter[:, None] * len(rows) / np.maximum(sizes, 1), np.inf)

    def weighted(block: Block) -> tuple[float, float]:
        distances = squared_distances(block, means) + variances
        labels = partition.labels[block.span]
        at_own, size = (labels, np.arange(len(labels))), sizes[labels, 0]
        within = distances[at_own] * size / np.maximum(size - 1, 1)
        distances[at_own] = np.inf
        between = distances.min(axis=0)
        widths = np.where(size > 1, 1 - within / between, 0)
        widths /= np.maximum(within / between, 1)
        second, largest = np.partition(partition.memberships[:, block.span], -2, axis=0)[-2:]
        return (widths * (largest - second)).sum(), (largest - second).sum()

    total, weight = rows.total(weighted, k)
    return float(total / max(weight, TINY))


class Index(NamedTuple):
    title: str
    better: str
    # None for an index that a method supplies itself.
    compute: Callable[[Partition], float] | None = None


INDICES = {
    "partition_coefficient": Index("Partition coefficient (PC)", "high", _partition_coefficient),
    "partition_entropy": Index("Partition entropy (PE)", "low", _partition_entropy),
    "fpi": Index("Fuzziness performance index", "low", _fpi),
    "nce": Index("Normalised entropy, PE / ln k", "low", _nce),
    "xie_beni": Index("Xie-Beni", "low", _xie_beni),
    "silhouette": Index("Fuzzy silhouette", "high", _silhouette),
    "explained": Index("Explained share of variance", "high", _explained),
    "ifv": Index("IFV", "high", _ifv),
    "spatial_inconsistency": Index("Spatial inconsistency", "low"),
}


class Indices(Mapping[str, float]):
    """Computes each index when it is first asked for."""

    def __init__(self, partition: Partition, supplied: Mapping[str, float]) -> None:
        self._partition = partition
        self._known = dict(supplied)
        self._computers = {key: index.compute for key, index in INDICES.items() if index.compute}
        self._keys = [*self._computers, *supplied]

    def __getitem__(self, key: str) -> float:
        if key not in self._known:
            self._known[key] = self._computers[key](self._partition)
        return self._known[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __repr__(self) -> str:
        return repr(dict(self))
