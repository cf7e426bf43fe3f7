"""What a method supplies to the fitting loop, and what it gets back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..arrays import Floats
from .rows import Block, Rows


class Sums(NamedTuple):
    """All that leaves a block: its size does not grow with the rows."""

    mass: Floats  # (starts, k): the weight of the rows in each cluster
    moments: Floats  # (starts, k, any): weighted sums of the features, and whatever else is needed
    cost: Floats  # (starts,): the weighted sum of distances


class Steps(ABC):
    """A method's mathematics.

    Parameters are (starts, k, width) arrays, so that several starts advance at once. The first
    entries of the last axis are the cluster's centre; a method may keep more behind them.
    """

    m: float
    # What must fall for an accelerated step to be kept: the objective, where a plain step never
    # raises it, or else the step's size. None turns acceleration off.
    guard: Literal["objective", "step"] | None = "objective"

    def begin(self, centres: Floats) -> Floats:
        """The parameters that start from these centres."""
        return centres

    def prepare(self, rows: Rows, parameters: Floats) -> None:
        """Work on the whole table before a pass, for a method in which rows affect each other."""
        return

    @abstractmethod
    def distances(self, block: Block, parameters: Floats) -> Floats:
        """(starts, k, rows): the positive cost of each row in each cluster."""

    @abstractmethod
    def memberships(self, block: Block, parameters: Floats) -> Floats:
        """(starts, k, rows), summing to 1 over the clusters."""

    def pull(self, memberships: Floats) -> Floats:
        """How strongly each row draws each centre, from (k, rows) memberships."""
        return memberships**self.m

    @abstractmethod
    def partial_sums(self, block: Block, parameters: Floats) -> Sums:
        """The first step, taken where the rows are."""

    def update(self, sums: Sums, parameters: Floats) -> Floats:
        """The second step: new parameters from the sums of all blocks."""
        return sums.moments / sums.mass[..., None]

    def objective(self, sums: Sums, parameters: Floats) -> Floats:
        return sums.cost


@dataclass(frozen=True)
class Fit:
    """Where one start ended."""

    steps: Steps
    parameters: Floats  # (k, width)
    centres: Floats  # (k, features)
    objective: float
    mean_cost: float  # the typical cost of a row in its own cluster
    iterations: int
    converged: bool
    cycled: bool
    # The fit that this one went on from.
    earlier: "Fit | None" = None

    @property
    def k(self) -> int:
        return len(self.parameters)

    def stages(self) -> list[Floats]:
        return [*(self.earlier.stages() if self.earlier else ()), self.parameters]

    def memberships(self, block: Block) -> Floats:
        """(k, rows)"""
        return self.steps.memberships(block, self.parameters[None]).reshape(self.k, -1)
