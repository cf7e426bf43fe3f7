"""Named columns of raw cells: what layers, frames and arrays all become first."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Cells, Floats, Integers
from ..errors import DataError

PIXEL = "pixel"
_NAMES_LISTED = 12
# What QGIS and pandas call a column that has no header.
_MADE_UP_NAME = re.compile(r"field_\d+|Unnamed: \d+")
# On no particular datum: a shift changes no distance, and may need a grid from the network.
LONGITUDE_LATITUDE = "+proj=longlat +ellps=WGS84 +no_defs"


@dataclass(frozen=True)
class RowNames:
    """How the user knows each row: a feature id, or a frame's index."""

    ids: Sequence[Any] | Cells
    noun: str = "row"

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, position: int) -> str:
        return f"{self.noun} {self.ids[position]}"

    @cached_property
    def as_array(self) -> Cells:
        return np.asarray(self.ids)

    def count(self, number: int) -> str:
        return f"{number:,} {self.noun}{'' if number == 1 else 's'}"


@dataclass(frozen=True)
class Shapes:
    """A Shapely geometry, or None, for each row."""

    geometries: Cells
    # From (n, 2) coordinates to longitudes and latitudes; None without a coordinate system.
    to_degrees: Callable[[Floats], Floats] | None = None
    in_degrees: bool = False

    def subset(self, positions: Integers | slice) -> Shapes:
        return replace(self, geometries=self.geometries[positions])


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, Cells]
    rows: RowNames
    shapes: Shapes | None = None
    # Of pixels: each column's mean over the moving window.
    neighbour_means: Mapping[str, Floats] | None = None

    # Of a subset: the table that it was taken from, and its rows' positions there.
    whole: tuple[Table, Integers] | None = None
    # What has been read against this table's rows, for its subsets to share.
    cache: dict[str, Any] = field(default_factory=dict)

    def subset(self, positions: Integers) -> Table:
        return Table(
            {name: cells[positions] for name, cells in self.columns.items()},
            replace(self.rows, ids=self.rows.as_array[positions]),
            self.shapes and self.shapes.subset(positions),
            whole=(self, positions),
        )


@dataclass(frozen=True)
class TableSource:
    """A second table that an option names, to be read once the run is under way."""

    name: str
    read: Callable[[], Table]


def find_field(wanted: object, available: Sequence[str]) -> str:
    """The field that the user means, whatever its letter case or stray spaces."""
    name = str(wanted)
    found = [each for each in available if each == name] or [
        each for each in available if folded(each) == folded(name)
    ]
    if len(found) == 1:
        return found[0]
    if found:
        raise DataError(f"{len(found)} fields are called '{name}'. Rename all but one.")
    if close := difflib.get_close_matches(folded(name), map(folded, available), n=1):
        meant = next(each for each in available if folded(each) == close[0])
        raise DataError(f"There is no field '{name}'. Did you mean '{meant}'?")
    message = f"There is no field '{name}'. The fields are {quoted(available)}."
    if len(available) < 2 or any(map(_MADE_UP_NAME.fullmatch, available)):
        message += " If the file has lines above its header, load it again without them."
    raise DataError(message)


def folded(name: str) -> str:
    return name.strip().casefold()


def quoted(names: Sequence[str]) -> str:
    listed = ", ".join(f"'{name}'" for name in names[:_NAMES_LISTED])
    hidden = len(names) - _NAMES_LISTED
    return f"{listed} and {hidden} more" if hidden > 0 else listed
