import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

import spatialclust as sc
from support import IRIS, LYON_FIELDS, WHEAT_FIELDS, blobs, centre_rule, real, squared, zscores


def test_iris():
    expected = [
        (5.0046, 3.4102, 1.4843, 0.2521),
        (5.9219, 2.7889, 4.3969, 1.4072),
        (6.6237, 3.0148, 5.4625, 1.9919),
    ]
    result = sc.cluster(IRIS, method="possibilistic", k=3, m=2, scale="none")
    assert_allclose(result.centres, expected, atol=6e-5)


def test_it_ends_where_its_formulas_stand_still():
    shared = {"k": 3, "m": 1.5, "scale": "none", "tol": 1e-10}
    fcm = sc.cluster(IRIS, **shared)
    radii = np.average(squared(IRIS, fcm.centres), axis=0, weights=fcm.memberships**1.5)
    result = sc.cluster(
        IRIS, method="possibilistic", typicality_weight=0.7, typicality_exponent=1.8, **shared
    )
    distances = squared(IRIS, result.centres)
    typicality = 1 / (1 + (0.7 * distances / radii) ** (1 / 0.8))
    pull = result.memberships**1.5 + 0.7 * typicality**1.8
    assert_allclose(result.centres, centre_rule(IRIS, pull), atol=1e-8)
    assert_allclose(
        result.to_frame().TYPICALITY, typicality[range(150), result.labels - 1], atol=1e-8
    )
    assert result.objective == pytest.approx(
        (pull * distances + radii * (1 - typicality) ** 1.8).sum()
    )


def test_an_outlier_has_a_high_membership_but_the_lowest_typicality():
    rows, _ = blobs(300)
    rows[0] = -9
    out = sc.cluster(rows, method="possibilistic", k=3).to_frame()
    assert out.MEMBERSHIP[0] > 0.7
    assert out.TYPICALITY[0] < out.TYPICALITY[1:].min() / 5


@pytest.mark.parametrize(
    ("name", "fields", "k"),
    [
        ("wheat.gpkg", WHEAT_FIELDS, 5),
        ("lyon.gpkg", LYON_FIELDS, 5),
        ("indonesia_districts.csv", None, 4),
    ],
)
def test_defaults_keep_the_centres_apart_and_say_how(name, fields, k):
    frame = real(name)
    rows = zscores(frame[fields] if fields else frame.loc[:, "CHILDREN":"TAPWATER"])
    result = sc.cluster(rows, method="possibilistic", k=k)
    assert pdist(result.centres).min() > 0.8
    weight = float(re.search(r"membership was (.*)\.", result.notes[-1])[1])
    again = sc.cluster(rows, method="possibilistic", k=k, m=result.m, membership_weight=weight)
    assert_allclose(again.memberships, result.memberships)
