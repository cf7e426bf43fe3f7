"""Choosing m, and refusing an m at which the centres merge and the map shows rounding noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import TINY
from ..errors import FitError
from ..progress import Progress
from .rows import Block, Rows
from .search import Search
from .steps import Fit

# At each of these 1 / (m - 1) is a whole number, which makes a pass cheaper.
LADDER = (2.0, 1.5, 4 / 3, 1.25, 1.2, 1.1, 1.05, 1.02)

# The distance between the closest two centres, in cluster radii.
_DISTINCT = 0.5
_MERGED = 0.05
# The partition coefficient, rescaled to run from 0 (all memberships equal) to 1 (hard).
_CRISP = 0.4
# A rough fit on a sample only has to come near the limits to earn a full fit.
_PREVIEW_LENIENCY = 0.9

_NO_GROUPING = (
    "The data shows no clear grouping into {k} clusters: the centres merge at every fuzziness. "
    "Ask for fewer clusters, or choose fewer or other fields."
)


@dataclass(frozen=True)
class Choice:
    fit: Fit
    weak: bool = False


def fit_automatically(
    search: Search, progress: Progress, ladder: Sequence[float] = LADDER
) -> Choice:
    """The fit at the largest m that gives distinct centres and telling memberships."""
    previews = {}
    for rung, m in enumerate(ladder):
        stretch = progress.part(0.4 * rung / len(ladder), 0.4 * (rung + 1) / len(ladder))
        preview = search.preview(m, stretch)
        previews[m] = _separation(preview), _crispness(preview, search.sample)
        if fit := _fit_if_clear(search, m, previews[m], _DISTINCT, progress):
            return Choice(fit)
    for m in ladder:
        if fit := _fit_if_clear(search, m, previews[m], _MERGED, progress):
            return Choice(fit, weak=True)
    raise FitError(_NO_GROUPING.format(k=search.k))


def fit_at(search: Search, m: float, progress: Progress) -> Choice:
    """The fit at the user's own m."""
    fit = search.finish(m, progress)
    if _separation(fit) >= _MERGED:
        return Choice(fit)
    lower = [rung for rung in LADDER if rung < m]
    working = fit_automatically(search, progress.part(1, 1), lower).fit.steps.m
    raise FitError(
        f"At fuzziness m = {m:g} some centres merge, so the map would show only noise. "
        f"m = {working:.4g} works; or leave the fuzziness automatic."
    )


def _fit_if_clear(
    search: Search, m: float, preview: tuple[float, float], least: float, progress: Progress
) -> Fit | None:
    separation, crispness = preview
    if min(separation / least, crispness / _CRISP) < _PREVIEW_LENIENCY:
        return None
    fit = search.finish(m, progress.part(0.4, 1))
    return fit if _separation(fit) >= least and _crispness(fit, search.rows) >= _CRISP else None


def _separation(fit: Fit) -> float:
    between = fit.steps.distances(Block.of_points(fit.centres), fit.parameters[None])[0]
    np.fill_diagonal(between, np.inf)
    closest = float(between.min())
    return 0.0 if closest <= TINY else (closest / max(fit.mean_cost, TINY)) ** 0.5


def _crispness(fit: Fit, rows: Rows) -> float:
    def squares(block: Block) -> tuple[float]:
        memberships = fit.memberships(block)
        return ((np.einsum("jr,jr->r", memberships, memberships) * block.weights).sum(),)

    coefficient = rows.total(squares, fit.k)[0] / rows.total_weight
    return float((fit.k * coefficient - 1) / (fit.k - 1))
