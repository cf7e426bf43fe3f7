"""A sweep of k beside that loop with the fastest peer, and how the indices grow."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from measure import Line, blobs, peak_megabytes, timed
from tribbleclustering import FuzzyCMeans

import spatialclust as sc
from spatialclust.core.results.indices import Indices


def all_indices(result: sc.Result) -> list[float]:
    return list(Indices(result._partition, {}).values())


def lines() -> Iterator[Line]:
    rows = blobs(100_000)
    ours, found = timed(lambda: sc.choose_k(rows))

    def loop(m: float) -> Any:
        return [FuzzyCMeans(k, m=m, random_state=0).fit(rows) for k in range(2, 11)]

    for m in (2, found.m):
        peer = f"tribble-clustering at m = {m:.3g}, fits only"
        remark = f"finds {found.best} of 8 groups"
        yield Line(
            "Choosing k from 2 to 10, 100,000 rows",
            ours,
            peer,
            timed(partial(loop, m), 1)[0],
            1 / 20,
            remark=remark,
        )

    few, many = (partial(all_indices, sc.cluster(blobs(n), k=8)) for n in (100_000, 1_000_000))
    job = "All indices, 1,000,000 rows"
    yield Line(job, timed(many)[0], "100,000 rows", timed(few)[0])
    yield Line(
        f"{job}: memory", peak_megabytes(many), "100,000 rows", peak_megabytes(few), unit="MB"
    )
