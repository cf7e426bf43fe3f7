"""The road that every interface takes: table -> scaled matrix -> fit -> Result."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from .arrays import Floats, Integers, Mask
from .data.cells import to_numbers
from .data.observations import observe
from .data.sites import split_by_site
from .data.table import RowNames, Table, quoted
from .data.variables import Variable
from .engine.fuzziness import Choice, choose_fit
from .engine.loop import Loop
from .engine.partition import Partition
from .engine.rows import Rows
from .engine.search import Plan, Search, Tuning
from .errors import DataError, OptionError
from .job import Job
from .methods.base import Method
from .options import Settings
from .progress import Progress
from .results.result import Result

# Rows x (fields + clusters): about 16 GB of numbers.
MOST_CELLS = 2_000_000_000
_MOST_AUTOMATIC_THREADS = 8
_DISTINCT_ROWS_AT_ONCE = 256
_TIE = 1e-5


def run(job: Job, table: Table, progress: Progress) -> Result:
    settings = job.settings
    if len(table.rows) * (len(job.columns) + settings["k"]) > MOST_CELLS:
        raise DataError(
            f"{table.rows.count(len(table.rows))} are too many for {len(job.columns)} fields and "
            f"{settings['k']} clusters: rows x (fields + clusters) may be {MOST_CELLS:,} at most."
        )
    method, kept, constants, notes = _set_up(job, table)
    sites = split_by_site(table, settings["sites"], kept) if settings.get("sites") else {}
    progress.report(0.1)

    threads = settings["threads"] or min(os.cpu_count() or 1, _MOST_AUTOMATIC_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        rows = Rows(method.matrix, pool if threads > 1 else None, sites=list(sites.values()))
        _require_distinct_rows(rows, settings["k"], table.rows)
        choice = _fit(
            method, rows, _plan(settings, rows, kept, table.rows), progress.part(0.1, 0.8)
        )
        last_stage = Loop(rows, settings["tol"], settings["max_iter"], progress.part(0.8, 1))
        partition = method.partition(choice.fit, last_stage)
        centres = _all_centres(job, method.centres(partition), constants)
        tables, own_indices = method.tables(partition), method.indices(partition)
        order = _cluster_order(job, table, centres, partition, kept)
        partition.renumber(order)

    tables = {name: {key: line[order] for key, line in t.items()} for name, t in tables.items()}
    if sites:
        k = settings["k"]
        tables["sites"] = {
            site: np.bincount(partition.labels[at], minlength=k) for site, at in sites.items()
        }
    fit = replace(partition.fit, centres=partition.fit.centres[order])
    return Result(
        job,
        table.rows,
        kept,
        replace(partition, fit=fit, rows=Rows(method.matrix)),
        whole_centres={variable: values[:, order] for variable, values in centres.items()},
        extra_tables=tables,
        extra_indices=own_indices,
        dropped=[variable.name for variable in constants],
        notes=[*notes, *method.notes],
        weak=choice.weak,
    )


def _set_up(job: Job, table: Table) -> tuple[Method, Mask, dict[Variable, Floats], list[str]]:
    """Apart from `run`, so that the unscaled copy of the data is freed before the fit."""
    usable = job.method.usable_rows(table, job.settings)
    data = observe(table, job.variables, job.settings["missing"], job.settings["decimal"], usable)
    notes = []
    if data.filled:
        notes.append(
            f"Missing values were filled with the mean in {table.rows.count(data.filled)}."
        )
    if data.constants:
        names = quoted([variable.name for variable in data.constants])
        notes.append(f"Dropped as the same in every {table.rows.noun}: {names}.")
    return job.method(data, job.settings), data.kept, data.constants, notes


def _require_distinct_rows(rows: Rows, k: int, names: RowNames) -> None:
    distinct: set[tuple[float, ...]] = set()
    for start in range(0, len(rows), _DISTINCT_ROWS_AT_ONCE):
        for row in rows.matrix[:-2, start : start + _DISTINCT_ROWS_AT_ONCE].T.tolist():
            distinct.add(tuple(row))
            if len(distinct) == k:
                return
    raise DataError(
        f"{k} clusters are too many: there are only {names.count(len(distinct))} with distinct "
        "values. Ask for fewer clusters, or choose more fields."
    )


def _plan(settings: Settings, rows: Rows, kept: Mask, names: RowNames) -> Plan:
    plan = Plan(*(settings[name] for name in ("k", "starts", "seed", "tol", "max_iter")))
    if (positions := settings["init_rows"]) is None:
        return plan
    for position in positions:
        if position >= len(kept) or not kept[position]:
            problem = (
                "is past the end" if position >= len(kept) else f"({names[position]}) is left out"
            )
            raise OptionError(f"First centres (init_rows): position {position} {problem}.")
    centres = rows.points(np.cumsum(kept)[list(positions)] - 1)
    if len(np.unique(centres, axis=0)) < len(centres):
        raise OptionError("First centres (init_rows) must be rows with distinct values.")
    return replace(plan, first_centres=centres)


def _fit(method: Method, rows: Rows, plan: Plan, progress: Progress) -> Choice:
    search = Search(method, rows, plan)
    if "m" not in method.settings:
        return Choice(search.finish(Tuning(2.0), progress))
    return choose_fit(search, method.settings["m"], progress)


def _all_centres(
    job: Job, fitted: dict[Variable, Floats], constants: dict[Variable, Floats]
) -> dict[Variable, Floats]:
    """With the dropped variables back in their places, so that centres line up with the fields."""
    repeated = {
        each: np.tile(value[:, None], job.settings["k"]) for each, value in constants.items()
    }
    names = [variable.name for variable in job.variables]
    return dict(sorted((fitted | repeated).items(), key=lambda item: names.index(item[0].name)))


def _cluster_order(
    job: Job, table: Table, centres: dict[Variable, Floats], partition: Partition, kept: Mask
) -> Integers:
    middles = {variable.name: variable.middle(values) for variable, values in centres.items()}
    # Uncertain variables with the same middles are told apart by their other fields.
    keys = [*middles.values(), *(line for values in centres.values() for line in values[::-1])]
    if (field := job.settings["order_by"]) in middles:
        keys.insert(0, middles[field])
    elif field is not None:
        values = to_numbers(table.columns[field], field, table.rows, job.settings["decimal"])[kept]
        if not np.isfinite(values).any():
            raise DataError(f"Field '{field}' has no values to number the clusters by.")
        keys.insert(0, partition.means(values[None])[0])
    return np.lexsort([_ranks(key) for key in reversed(keys)])


def _ranks(values: Floats) -> Integers:
    """Values that differ by no more than the fit's own error share a rank."""
    order = values.argsort()
    ordered = values[order]
    apart = np.diff(ordered) > _TIE * np.minimum(np.ptp(values), np.abs(ordered[1:]))
    ranks: Integers = np.r_[0, apart.cumsum()][order.argsort()]
    return ranks
