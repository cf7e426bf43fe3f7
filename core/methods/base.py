"""What every method declares and supplies."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from ..arrays import Floats, Integers
from ..data.observations import Observations
from ..data.variables import Variable
from ..engine.loop import Loop
from ..engine.partition import Partition
from ..engine.rows import Block
from ..engine.steps import Fit, Steps
from ..options import Option, Settings
from .shared_options import (
    CLUSTERS,
    FIELD_WEIGHTS,
    GROUPS,
    INPUT_OPTIONS,
    OUTPUT_OPTIONS,
    SEARCH_OPTIONS,
)

# Named columns with one value for each cluster.
ClusterTable = dict[str, Floats]


class Method(ABC):
    """The class declares a method; an instance is that method set up on some data."""

    id: ClassVar[str]
    title: ClassVar[str]
    when_to_use: ClassVar[str]
    own_options: ClassVar[tuple[Option, ...]]
    extra_fields: ClassVar[tuple[str, ...]] = ()

    # The data as the steps see it, in a block's layout.
    matrix: Floats

    def __init__(self, data: Observations, settings: Settings) -> None:
        self.settings = settings
        self.variables = data.variables
        # What the user should know about this fit.
        self.notes: list[str] = []
        weights = settings["field_weights"] or {}
        self.weights = np.array([weights.get(variable.name, 1.0) for variable in data.variables])

    @classmethod
    def options(cls) -> tuple[Option, ...]:
        shared = (FIELD_WEIGHTS, *INPUT_OPTIONS, *OUTPUT_OPTIONS, *SEARCH_OPTIONS)
        return (CLUSTERS, *cls.own_options, *shared)

    @classmethod
    def takes_uncertain_values(cls) -> bool:
        return GROUPS in cls.own_options

    @abstractmethod
    def steps(self, m: float) -> Steps:
        """The steps with which the starts compete."""

    def refine(self, fit: Fit, loop: Loop) -> Fit:
        """A second stage that begins where the best start ended."""
        return fit

    def partition(self, fit: Fit, loop: Loop) -> Partition:
        """Every row's memberships and extra fields, once m is settled."""
        partition = Partition.blank(fit, loop.rows, self.extra_fields)

        def assign(block: Block) -> None:
            memberships = fit.memberships(block)
            labels = partition.record(block, memberships)
            extras = self.extras(fit, block, memberships, labels)
            for name, values in zip(self.extra_fields, extras, strict=True):
                partition.extras[name][block.span] = values

        loop.rows.visit(assign, fit.k * (1 + len(self.extra_fields)), loop.progress)
        return partition

    def extras(
        self, fit: Fit, block: Block, memberships: Floats, labels: Integers
    ) -> Sequence[Floats]:
        """A block's values for each of `extra_fields`."""
        return ()

    @abstractmethod
    def centres(self, partition: Partition) -> dict[Variable, Floats]:
        """Each variable's (its fields, k) centres, in the data's own units."""

    def tables(self, partition: Partition) -> dict[str, ClusterTable]:
        """What else the method learned about each cluster."""
        return {}
