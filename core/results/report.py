"""The text report."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ..engine.rows import even_slices
from ..files import written_whole
from ..progress import Progress
from .columns import CLUSTER, member_field
from .indices import INDICES
from .wording import TABLE_TITLES, described

if TYPE_CHECKING:
    from .result import Result

_ROWS_AT_ONCE = 20_000


def write_report(result: Result, path: str | os.PathLike[str], progress: Progress) -> None:
    with written_whole(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in _overview(result))
        file.writelines(_memberships(result, progress))


def _overview(result: Result) -> Iterator[str]:
    job = result.job
    yield from ("SpatialClust report", "", result.summary, *result.notes)
    settings = [
        (f"{option.label} ({option.name})", option.write(job.settings[option.name]) or "-")
        for option in job.method.options()
    ]
    yield from _section(
        "Settings", [("Method", job.method.title), ("Fields", ", ".join(result.fields)), *settings]
    )
    yield from _section(
        "Fit",
        [
            ("Fuzziness used", f"{result.m:.12g}"),
            ("Objective", f"{result.objective:.10g}"),
            ("Iterations", str(result.iterations)),
            ("Converged", "yes" if result.converged else "no"),
        ],
    )
    header = ("", *(f"Cluster {cluster + 1}" for cluster in range(result.k)))
    yield from _section("Sizes", [header, ("Size", *map(str, result.sizes))], numbers=True)
    for name in result.tables:
        lines = [(key, *line) for key, line in described(result, name).items()]
        yield from _section(TABLE_TITLES[name], [header, *lines], numbers=True)
    indices = [
        (INDICES[key].title, f"{value:.5g}", f"{INDICES[key].better} is better")
        for key, value in result.indices.items()
    ]
    yield from _section("Indices", indices)
    yield from _section("Memberships", [])


def _section(title: str, lines: Sequence[Sequence[str]], *, numbers: bool = False) -> Iterator[str]:
    yield from ("", title, "-" * len(title))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    justify = str.rjust if numbers else str.ljust
    for name, *cells in lines:
        padded = (justify(cell, width) for cell, width in zip(cells, widths[1:], strict=True))
        yield _one_line("  ".join([name.ljust(widths[0]), *padded]).rstrip())


def _memberships(result: Result, progress: Progress) -> Iterator[str]:
    ids = [_one_line(str(each)) for each in result.rows.ids]
    width = max(len(result.rows.noun), *map(len, ids))
    members = "".join(f"{member_field(cluster + 1):>11}" for cluster in range(result.k))
    yield f"{result.rows.noun.capitalize():<{width}}{CLUSTER:>10}{members}\n"
    template = f"%-{width}s%10d{'%11.6f' * result.k}\n"
    for span in even_slices(len(ids), _ROWS_AT_ONCE):
        progress.report(span.start / len(ids))
        rows = zip(
            ids[span], result.labels[span].tolist(), result.memberships[span].tolist(), strict=True
        )
        for name, label, shares in rows:
            yield template % (name, label, *shares) if label else f"{name:<{width}}  left out\n"


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())
