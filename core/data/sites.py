"""Splitting rows among the sites that hold them."""

import numpy as np

from ..arrays import Integers, Mask
from ..errors import DataError
from .cells import as_label
from .table import Table

MOST_SITES = 5_000


def split_by_site(table: Table, field: str, kept: Mask) -> dict[str, Integers]:
    """Each site's positions among the rows kept. Rows without a value form a site of their own."""
    positions: dict[str, list[int]] = {}
    for position, cell in enumerate(table.columns[field][kept].tolist()):
        positions.setdefault(_site_name(cell), []).append(position)
        if len(positions) > MOST_SITES:
            raise DataError(
                f"Field '{field}' has over {MOST_SITES:,} values, too many for sites. "
                "Choose a field that groups the rows."
            )
    return {site: np.array(positions[site]) for site in sorted(positions)}


def _site_name(cell: object) -> str:
    return "(none)" if cell is None or cell != cell else as_label(cell)
