"""A job set up on one table: checked, scaled, and ready to be fitted at any k."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from .data.observations import Observations, observe
from .data.splitting import split_by
from .data.table import Table, quoted
from .engine.fuzziness import Choice, choose_fit
from .engine.loop import Loop
from .engine.rows import Rows
from .engine.search import Plan, Search, Tuning
from .errors import DataError, OptionError, TooLittleData
from .job import Job
from .learned import Learned
from .progress import Progress

# Rows x (fields + clusters): about 16 GB of numbers.
MOST_CELLS = 2_000_000_000
_MOST_AUTOMATIC_THREADS = 8
_DISTINCT_ROWS_AT_ONCE = 256


@contextmanager
def threads_for(job: Job) -> Iterator[Executor | None]:
    threads = job.settings["threads"] or min(os.cpu_count() or 1, _MOST_AUTOMATIC_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        yield pool if threads > 1 else None


def observations_of(job: Job, table: Table, learned: Learned) -> Observations:
    usable = job.method.usable_rows(table, job.settings)
    return observe(table, job.variables, job.settings, learned, usable)


class Study:
    def __init__(self, job: Job, table: Table, pool: Executor | None, learned: Learned) -> None:
        self.job, self.table, self.learned = job, table, learned
        settings, names = job.settings, table.rows
        if len(names) * (len(job.columns) + settings["k"]) > MOST_CELLS:
            raise DataError(
                f"{names.count(len(names))} are too many for {len(job.columns)} fields and "
                f"{settings['k']} clusters: rows x (fields + clusters) may be {MOST_CELLS:,}."
            )
        # Not kept, so that the unscaled copy of the data is freed before the fit.
        data = observations_of(job, table, learned)
        self.kept, self.constants = data.kept, data.constants
        self.notes = []
        if data.filled:
            self.notes.append(
                f"Missing values were filled with the mean in {names.count(data.filled)}."
            )
        if data.constants:
            dropped = quoted([variable.name for variable in data.constants])
            self.notes.append(f"Dropped as the same in every {names.noun}: {dropped}.")
        self.method = job.method(data, settings)
        field = settings.get("sites")
        self.sites = {} if field is None else split_by(table.columns[field][data.kept], field)
        self.rows = Rows(
            self.method.matrix, pool, self.method.row_weights, sites=list(self.sites.values())
        )

    def loop(self, progress: Progress) -> Loop:
        return Loop(self.rows, self.job.settings["tol"], self.job.settings["max_iter"], progress)

    def plan(self, k: int) -> Plan:
        if (distinct := self.count_distinct_rows(k)) < k:
            raise TooLittleData(
                f"{k} clusters are too many: there are only {self.table.rows.count(distinct)} with "
                "distinct values. Ask for fewer clusters, or choose more fields."
            )
        settings = self.job.settings
        plan = Plan(k, *(settings[name] for name in ("starts", "seed", "tol", "max_iter")))
        if (positions := settings["init_rows"]) is None:
            return plan
        for position in positions:
            if position >= len(self.kept) or not self.kept[position]:
                problem = "is past the end" if position >= len(self.kept) else "is left out"
                raise OptionError(f"First centres (init_rows): position {position} {problem}.")
        centres = self.rows.points(np.cumsum(self.kept)[list(positions)] - 1)
        if len(np.unique(centres, axis=0)) < len(centres):
            raise OptionError("First centres (init_rows) must be rows with distinct values.")
        return replace(plan, first_centres=centres)

    def fit(self, k: int, progress: Progress) -> Choice:
        search = Search(self.method, self.rows, self.plan(k))
        if "m" in self.job.settings:
            return choose_fit(search, self.job.settings["m"], progress)
        return Choice(search.finish(Tuning(2.0), progress), Tuning(2.0))

    def count_distinct_rows(self, enough: int) -> int:
        distinct: set[tuple[float, ...]] = set()
        for start in range(0, len(self.rows), _DISTINCT_ROWS_AT_ONCE):
            for row in self.rows.matrix[:-2, start : start + _DISTINCT_ROWS_AT_ONCE].T.tolist():
                distinct.add(tuple(row))
                if len(distinct) == enough:
                    return enough
        return len(distinct)
