"""What the looks need to know of a clustering."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...core.results.clustering import Clustering


@dataclass(frozen=True)
class Legend:
    labels: Sequence[str]
    # How many features are drawn.
    count: int

    @classmethod
    def of(cls, result: Clustering, sizes: Sequence[int] | None = None) -> Legend:
        labels = [
            f"{result.title_of(j)} ({size:,})" for j, size in enumerate(sizes or result.sizes)
        ]
        return cls(labels, len(result.rows))

    @property
    def k(self) -> int:
        return len(self.labels)
