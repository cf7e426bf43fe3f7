"""Data and plain reference formulas for the tests."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

ROOT = Path(__file__).parents[1]
REAL_DATA = Path(os.environ.get("SPATIALCLUST_DATA", ROOT.parent / "shared" / "data"))
LYON_FIELDS = [
    *("Lden", "NO2", "PM25", "VegHautPrt", "Pct0_14"),
    *("Pct_65", "Pct_Img", "TxChom1564", "Pct_brevet", "NivVieMed"),
]
WHEAT_FIELDS = ["CE30", "CE90", "Elev", "Pe", "Tg"]
IRIS, IRIS_CLASSES = load_iris(return_X_y=True)


def real_path(name):
    if not (REAL_DATA / name).exists():
        pytest.skip(f"{name} is not in the folder that SPATIALCLUST_DATA names")
    return REAL_DATA / name


def real(name):
    if name.endswith(".csv"):
        return pd.read_csv(real_path(name))
    return pytest.importorskip("geopandas").read_file(real_path(name))


def soil(name="soil"):
    return pd.read_csv(ROOT / "tests" / "data" / f"{name}.csv")


def blobs(rows, fields=3, k=3, spread=1.0, seed=0):
    """Groups along a diagonal, so that group j should come out as cluster j + 1."""
    rng = np.random.default_rng(seed)
    groups = np.arange(rows) % k
    return rng.normal(10.0 * groups[:, None], spread, (rows, fields)), groups + 1


def zscores(values):
    values = np.asarray(values, dtype=float)
    return (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)


def squared(rows, centres):
    return ((rows[:, None] - centres) ** 2).sum(axis=-1)


def fcm_rule(distances, m):
    shares = np.maximum(distances, 1e-100) ** (-1 / (m - 1))
    return shares / shares.sum(axis=1, keepdims=True)


def centre_rule(rows, weights):
    return weights.T @ rows / weights.sum(axis=0)[:, None]


def plain_fcm(rows, centres, m, rounds=500):
    for _ in range(rounds):
        centres = centre_rule(rows, fcm_rule(squared(rows, centres), m) ** m)
    return fcm_rule(squared(rows, centres), m), centres


def groups_of(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels.tolist())}
