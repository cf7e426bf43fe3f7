"""The user's numbers for pairs of rows: a square matrix, or origin, destination and value."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array, issparse

from ..arrays import Cells, Floats, Integers
from ..data.cells import as_label, is_empty, to_numbers
from ..data.frames import as_source
from ..data.table import Table, TableSource
from ..errors import DataError
from ..options import Settings
from .links import Links, check_count

_LIST_COLUMNS = 3


def read_pairs(
    given: Any, what: str, ids: Sequence[Any] | Cells, rows: Integers, settings: Settings
) -> Links:
    """The links among `rows`, numbered in that order. `ids` are how a table names all the rows."""
    # libpysal's weights hold their matrix as `sparse`.
    matrix = given if hasattr(given, "iloc") else getattr(given, "sparse", given)
    if issparse(matrix):
        _require_square(matrix.shape, len(ids), what)
        entries = coo_array(matrix)
        targets, sources, values = entries.row, entries.col, entries.data.astype(float)
    else:
        targets, sources, values = _entries(_as_table(given), what, ids, settings)
    if (values < 0).any():
        at = (values < 0).argmax()
        raise DataError(
            f"{what}: the value from {ids[targets[at]]} to {ids[sources[at]]} is negative."
        )
    numbers = np.full(len(ids) + 1, -1)
    numbers[rows] = np.arange(len(rows))
    links = Links(len(rows), numbers[targets], numbers[sources], values)
    known = (links.targets >= 0) & (links.sources >= 0) & np.isfinite(values)
    return links.where(known & (links.targets != links.sources))


def _as_table(given: Any) -> Table:
    if isinstance(given, TableSource):
        return given.read()
    source = as_source(given)
    return source.table(source.names)


def _entries(
    table: Table, what: str, ids: Sequence[Any] | Cells, settings: Settings
) -> tuple[Integers, Integers, Floats]:
    names, height = list(table.columns), len(table.rows)

    def numbers(name: str) -> Floats:
        return to_numbers(table.columns[name], name, table.rows, settings["decimal"])

    if len(names) == _LIST_COLUMNS and not height == len(ids) == _LIST_COLUMNS:
        origins, destinations = (_positions(table.columns[name], ids, what) for name in names[:2])
        if not ((origins >= 0) & (destinations >= 0)).any() and settings["by"] is None:
            raise DataError(
                f"{what}: no pair of '{names[0]}' and '{names[1]}' matches the rows. "
                "Name the field that holds these ids (id_field)."
            )
        return origins, destinations, numbers(names[2])

    check_count(height**2, f"Give {what.lower()} as a list of origin, destination and value.")
    labelled = len(names) == height + 1
    labels = table.columns[names.pop(0)] if labelled else np.asarray(table.rows.ids)
    places = (
        _positions(labels, ids, what) if labelled or table.rows.noun == "row" else np.empty(0, int)
    )
    if len(set(places.tolist()) - {-1}) < len(ids) or len(names) != height:
        _require_square((height, len(names) + (labelled and height != len(ids))), len(ids), what)
        places = np.arange(height)
    values = np.array([numbers(name) for name in names]).T
    return places.repeat(height), np.tile(places, height), values.ravel()


def _positions(labels: Cells, ids: Sequence[Any] | Cells, what: str) -> Integers:
    """The row that each label names, or -1."""
    positions: dict[str, int] = {}
    for position, each in enumerate(ids):
        if not is_empty(each) and positions.setdefault(as_label(each), position) != position:
            raise DataError(
                f"{what}: the id {each} belongs to several rows. Name a unique id_field."
            )
    return np.array(
        [positions.get(as_label(label), -1) for label in labels.tolist()], dtype=np.int64
    )


def _require_square(shape: tuple[int, ...], count: int, what: str) -> None:
    if shape != (count, count):
        raise DataError(
            f"{what} has {shape[0]:,} rows and {shape[1]:,} columns. It must have {count:,} "
            "of each, or three columns: origin, destination and value."
        )
