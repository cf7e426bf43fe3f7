"""The rows and variables of a table that can be clustered, as checked numbers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import EPSILON, Floats, Mask
from ..errors import DataError, TooLittleData
from ..learned import Learned
from ..options import Settings
from .cells import to_numbers
from .table import PIXEL, RowNames, Table, quoted
from .variables import Exact, Variable

# Beyond these, squares overflow or vanish.
_LARGEST_VALUE = 1e100
_SMALLEST_RANGE = 1e-100
# A range within this many roundings of the values is noise, which scaling would blow up.
_ROUNDINGS = 8
_FEWEST_ROWS_WITH_TOTALS = 5
_COPY_ROWS = 8_192


@dataclass(frozen=True)
class Observations:
    variables: Sequence[Variable]  # those that vary
    values: Sequence[Floats]  # for each of them (its fields, rows kept)
    constants: dict[Variable, Floats]  # the others, with their one value for each field
    kept: Mask  # over the table's rows
    table: Table
    learned: Learned
    filled: int  # rows in which a gap was filled with the mean

    def __len__(self) -> int:
        return int(self.values[0].shape[1])

    def __iter__(self) -> Iterator[tuple[Variable, Floats]]:
        return zip(self.variables, self.values, strict=True)


def observe(
    table: Table,
    variables: Sequence[Variable],
    settings: Settings,
    learned: Learned,
    usable: Mask | bool,
) -> Observations:
    missing, decimal = settings["missing"], settings["decimal"]
    rows = table.rows
    if not len(rows):
        raise TooLittleData(f"There are no {rows.noun}s to cluster.")
    values = _read(table, variables, decimal)
    present = [np.isfinite(each).all(axis=0) for each in values]
    for variable, each, there in zip(variables, values, present, strict=True):
        if not there.all():
            _check_gaps(variable, each, rows, missing, learned)
            each[:, ~there] = np.nan
        _check_rules(variable, each, rows)

    kept = complete = np.logical_and.reduce(present)
    if missing == "mean":
        kept = np.logical_or.reduce(present)
        for variable, each, there in zip(variables, values, present, strict=True):
            means = learned(f"means of {variable.name}", partial(np.nanmean, each, axis=1))
            each[:, ~there] = means[:, None]
    kept, complete = kept & usable, complete & usable
    if not kept.any():
        raise TooLittleData(
            f"No {rows.noun} has a value in every chosen field. Choose fewer fields, "
            "or have missing values filled with the mean."
        )

    varying, constants = {}, {}
    for variable, whole in zip(variables, values, strict=True):
        each = whole if kept.all() else whole.compress(kept, axis=1)
        varies = _varies(variable, each, kept, rows)
        if learned(f"{variable.name} varies", partial(bool, varies)):
            varying[variable] = each
        else:
            constants[variable] = each[:, 0].copy()
    if not varying:
        raise TooLittleData(
            f"Nothing to cluster: there is only one value in "
            f"{quoted([each.name for each in variables])}. Choose fields that vary."
        )
    if rows.noun != PIXEL and table.whole is None and not learned.is_saved:
        _refuse_totals(list(varying.values()), kept, rows)
    filled = int(kept.sum() - complete.sum())
    return Observations(
        list(varying), list(varying.values()), constants, kept, table, learned, filled
    )


def _read(table: Table, variables: Sequence[Variable], decimal: str) -> list[Floats]:
    names = [column for variable in variables for column in variable.columns]
    columns = [to_numbers(table.columns[name], name, table.rows, decimal) for name in names]
    values = np.empty((len(columns), len(table.rows)))
    # In stretches, as the columns of a row-major array would otherwise each pull in all of it.
    for start in range(0, len(table.rows), _COPY_ROWS):
        span = slice(start, start + _COPY_ROWS)
        for line, column in zip(values, columns, strict=True):
            line[span] = column[span]
    return np.split(values, np.cumsum([len(variable.columns) for variable in variables[:-1]]))


def _check_gaps(
    variable: Variable, values: Floats, rows: RowNames, missing: str, learned: Learned
) -> None:
    gaps = ~np.isfinite(values)
    if gaps.any(axis=0).all() and not learned.is_saved:
        empty = variable.columns[gaps.sum(axis=1).argmax()]
        raise TooLittleData(f"Field '{empty}' has no values. Leave it out.")
    if missing == "error":
        position, column = np.argwhere(gaps.T)[0]
        raise DataError(
            f"Field '{variable.columns[column]}' of {rows[position]} has no value. "
            "Fill it in, or have missing values skipped."
        )


def _check_rules(variable: Variable, values: Floats, rows: RowNames) -> None:
    for offending, rule in () if isinstance(variable, Exact) else variable.faults(values):
        if offending.any():
            position = int(offending.argmax())
            cells = zip(variable.columns, values[:, position], strict=True)
            raise DataError(
                f"In the {variable.kind()} '{variable.name}', {rule}, but {rows[position]} has "
                f"{', '.join(f'{column} = {value:.10g}' for column, value in cells)}. "
                "Correct it, or group the fields another way."
            )


def _refuse_totals(values: Sequence[Floats], kept: Mask, rows: RowNames) -> None:
    """A spreadsheet's row of totals would take a cluster for itself and squeeze the others."""
    lines = [line for each in values for line in each]
    if len(lines) < 2 or len(lines[0]) < _FEWEST_ROWS_WITH_TOTALS:
        return
    for end in (0, -1):
        if all(
            line[end]
            and math.isclose(2 * line[end], line.sum(), rel_tol=1e-6)
            and np.count_nonzero(line) >= _FEWEST_ROWS_WITH_TOTALS
            for line in lines
        ):
            raise DataError(
                f"In every chosen field, {rows[np.flatnonzero(kept)[end]]} is the sum of all the "
                "others. Remove that row of totals, or filter it out."
            )


def _varies(variable: Variable, values: Floats, kept: Mask, rows: RowNames) -> bool:
    low, high = values.min(axis=1), values.max(axis=1)
    size = np.maximum(-low, high)
    if size.max() > _LARGEST_VALUE:
        column, position = np.argwhere(np.abs(values) > _LARGEST_VALUE)[0]
        raise DataError(
            f"Field '{variable.columns[column]}' of {rows[np.flatnonzero(kept)[position]]} holds "
            f"{values[column, position]:g}, which is too large. If it means 'no data', empty it."
        )
    return bool((high - low > np.maximum(_ROUNDINGS * EPSILON * size, _SMALLEST_RANGE)).any())
