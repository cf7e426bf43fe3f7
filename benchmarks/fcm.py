"""A whole default fit with ten starts, beside one start of each peer."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import skfuzzy
from measure import Line, blobs, peak_megabytes, timed, versus
from scipy.spatial.distance import cdist
from tribbleclustering import FuzzyCMeans

import spatialclust as sc

K = 8
TARGETS = {
    (500, "scikit-fuzzy"): 1,
    (10_000, "scikit-fuzzy"): 1,
    (1_000_000, "scikit-fuzzy"): 1 / 15,
    (1_000_000, "tribble-clustering"): 1 / 15,
}


def ours(rows: Any) -> Any:
    result = sc.cluster(rows, k=K, m=2)
    return result.centres, result.memberships, result.labels


def scikit_fuzzy(rows: Any) -> Any:
    """It has no default tolerance; this is the one in its own tutorial."""
    return skfuzzy.cmeans(rows.T, K, 2, error=0.005, maxiter=1000, seed=0)[0]


def tribble(rows: Any) -> Any:
    return FuzzyCMeans(K, m=2, random_state=0).fit(rows).cluster_centers_


def objective(rows: Any, centres: Any) -> float:
    """J at m = 2 under the best memberships for these centres, the same way for everyone."""
    return float(np.sum(1 / (1 / cdist(rows, centres, "sqeuclidean")).sum(axis=1)))


def lines() -> Iterator[Line]:
    for count, repeats in ((500, 51), (10_000, 11), (1_000_000, 1)):
        rows = blobs(count)
        seconds, (centres, *_) = timed(partial(ours, rows), max(repeats, 5))
        for name, peer in (("scikit-fuzzy", scikit_fuzzy), ("tribble-clustering", tribble)):
            theirs, their_centres = timed(partial(peer, rows), repeats)
            remark = versus(objective(rows, centres), objective(rows, their_centres))
            target = TARGETS.get((count, name))
            yield Line(f"FCM, {count:,} rows", seconds, name, theirs, target, remark=remark)
    allowed = (2 * rows.nbytes + len(rows) * (K + 1) * 8) / 1e6
    peak = peak_megabytes(partial(ours, rows))
    yield Line(
        "FCM, 1,000,000 rows: memory", peak, "twice the input, plus the output", allowed, 1, "MB"
    )
    plain, _ = timed(partial(sc.cluster, rows, k=K))
    for method in ("pfcm", "dpfcm", "iifc"):
        seconds, _ = timed(partial(sc.cluster, rows, method=method, k=K), 3)
        yield Line(f"{method.upper()}, 1,000,000 rows", seconds, "our FCM", plain)
