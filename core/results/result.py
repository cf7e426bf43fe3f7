"""What a run gives back."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..data.frames import with_columns
from ..data.table import RowNames
from ..data.variables import Variable
from ..engine.partition import Partition
from ..progress import SILENT
from .columns import output_columns
from .indices import Indices
from .report import write_report

if TYPE_CHECKING:
    from ..job import Job
    from ..methods.base import ClusterTable


class Result:
    """A clustering of n rows into k clusters, numbered from 1.

    Attributes:
        fields: the p variables, in the order of the centres' columns.
        centres: (k, p), in the data's own units; the middle value of an uncertain variable.
        tables: "centres" with every column of the uncertain variables, and where the method has
            them "weights", "sites" and "geography". Each maps a name to k values.
        dropped: the fields that were the same in every row, and so played no part.
        notes: sentences on whatever the user should know about this fit.
    """

    # Gives the input as a data frame, where it came from Python.
    source_frame: Callable[[], Any]

    def __init__(
        self,
        job: Job,
        rows: RowNames,
        kept: Mask,
        partition: Partition,
        *,
        whole_centres: Mapping[Variable, Floats],
        extra_tables: Mapping[str, ClusterTable],
        extra_indices: Mapping[str, float],
        dropped: Sequence[str],
        notes: Sequence[str],
        weak: bool,
    ) -> None:
        self.job, self.rows = job, rows
        self._kept, self._partition = kept, partition
        fit = partition.fit
        self.k, self.m, self.objective = fit.k, fit.steps.m, fit.objective
        self.iterations, self.converged = fit.iterations, fit.converged
        self.whole_centres = whole_centres
        self.fields = [variable.name for variable in whole_centres]
        self.centres = np.array([each.middle(values) for each, values in whole_centres.items()]).T
        by_column = {
            column: line
            for variable, values in whole_centres.items()
            for column, line in zip(variable.columns, values, strict=True)
        }
        self.tables = {"centres": by_column, **extra_tables}
        self.indices = Indices(partition, extra_indices)
        self.sizes: Integers = np.bincount(partition.labels, minlength=self.k)
        self.left_out = len(kept) - len(partition.labels)
        self.dropped = list(dropped)
        self.warnings = self._warnings(weak=weak)
        gaps = "values or geometry" if job.method.geographic else "values"
        left_out = [f"{rows.count(self.left_out)} left out for missing {gaps}."]
        self.notes = [*self.warnings, *(left_out if self.left_out else ()), *notes]

    def __repr__(self) -> str:
        return "\n".join([self.summary, *self.notes])

    @property
    def summary(self) -> str:
        """One line on what was found."""
        chosen = " (automatic)" if self.job.settings.get("m", self.m) is None else ""
        fuzziness = f", m = {self.m:.4g}{chosen}" if "m" in self.job.settings else ""
        return (
            f"{self.job.method.short_name()}: {self.k} clusters of "
            f"{self.rows.count(int(self.sizes.sum()))}{fuzziness}, {self.left_out:,} left out."
        )

    @cached_property
    def labels(self) -> Integers:
        """(n,) cluster numbers; 0 where a row was not clustered."""
        labels = np.zeros(len(self._kept), dtype=np.int64)
        labels[self._kept] = self._partition.labels + 1
        return labels

    @cached_property
    def memberships(self) -> Floats:
        """(n, k); NaN where a row was not clustered."""
        return self._on_all_rows(self._partition.memberships).T

    def columns(self) -> dict[str, Floats]:
        """The output fields for all n rows; NaN where a row was not clustered."""
        member_fields = self.job.settings["member_fields"]
        columns = output_columns(self._partition, member_fields=member_fields)
        return {name: self._on_all_rows(values) for name, values in columns.items()}

    def to_frame(self) -> Any:
        """The input frame with the output fields; its index and geometry are kept."""
        overwrite = self.job.settings["overwrite"]
        return with_columns(self.source_frame(), self.columns(), overwrite=overwrite)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write the text report: settings, centres, indices and every row's memberships."""
        write_report(self, path, SILENT)

    def _on_all_rows(self, values: Floats) -> Floats:
        if not self.left_out:
            return values
        spread = np.full((*values.shape[:-1], len(self._kept)), np.nan)
        spread[..., self._kept] = values
        return spread

    def _warnings(self, *, weak: bool) -> list[str]:
        warnings = []
        if self._partition.fit.cycled and not self.converged:
            warnings.append(
                "The fit did not converge: some rows go back and forth between clusters. "
                "The best of those partitions is kept."
            )
        elif not self.converged:
            warnings.append(
                f"The fit did not converge in {self.job.settings['max_iter']:,} iterations. "
                "Raise the most iterations (max_iter)."
            )
        if weak:
            warnings.append(
                "The grouping is weak: some centres lie close together at every fuzziness. "
                "Fewer clusters or fewer fields may show more."
            )
        if empty := [str(cluster + 1) for cluster in np.flatnonzero(self.sizes == 0)]:
            warnings.append(
                f"No {self.rows.noun} has its largest membership in cluster {', '.join(empty)}."
            )
        return warnings
