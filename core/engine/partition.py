"""The last assignment: every row's memberships under the centres that are returned."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..arrays import TINY, Floats, Integers
from .fuzzy import first_match
from .products import weighted_sums
from .rows import Block, Rows
from .steps import Fit


@dataclass(frozen=True)
class Partition:
    fit: Fit
    rows: Rows
    memberships: Floats  # (k, rows)
    labels: Integers  # from 0
    # The method's own output fields.
    extras: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def blank(cls, fit: Fit, rows: Rows, extras: Sequence[str] = ()) -> Partition:
        """To be filled, block by block, with `record`."""
        memberships, labels = np.empty((fit.k, len(rows))), np.empty(len(rows), dtype=np.int64)
        return cls(fit, rows, memberships, labels, {name: np.empty(len(rows)) for name in extras})

    def record(self, block: Block, memberships: Floats) -> Integers:
        """Store a block's (k, rows) memberships, and return its labels."""
        self.memberships[:, block.span] = memberships
        self.labels[block.span] = labels = first_match(memberships, memberships.max(axis=0))
        return labels

    def means(self, values: Floats) -> Floats:
        """(lines, k) means of (lines, rows) values, weighted as the centres are; NaN is skipped."""

        def sums(block: Block) -> tuple[Floats, Floats]:
            weights = self.fit.steps.pull(self.memberships[:, block.span])
            own = values[:, block.span]
            known = np.isfinite(own)
            return weighted_sums(weights, np.where(known, own, 0)), weighted_sums(
                weights, known * 1.0
            )

        totals, mass = self.rows.total(sums, self.fit.k)
        means: Floats = (totals / np.maximum(mass, TINY)).T
        return means

    def renumber(self, order: Integers) -> None:
        """Make cluster `order[j]` the j-th, in place: a copy would double the memory."""
        rank = np.argsort(order)

        def permute(block: Block) -> None:
            self.memberships[:, block.span] = self.memberships[:, block.span][order]
            self.labels[block.span] = rank[self.labels[block.span]]

        self.rows.visit(permute, self.fit.k)
