import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import pdist

import spatialclust as sc
from spatialclust.core.engine.fuzziness import LADDER
from support import IRIS, LYON_FIELDS, blobs, real, zscores


def districts():
    return zscores(real("indonesia_districts.csv").loc[:, "CHILDREN":"TAPWATER"])


def lyon():
    return zscores(real("lyon.gpkg")[LYON_FIELDS])


def is_clear(rows, k, m):
    try:
        result = sc.cluster(rows, k=k, m=m)
    except sc.FitError:
        return False
    radius = np.sqrt(result.objective / (result.memberships**m).sum())
    return pdist(result.centres).min() >= 0.5 * radius and 1 - result.indices["fpi"] >= 0.4


def test_clear_groups_keep_the_textbook_value():
    assert sc.cluster(blobs(300)[0], k=3).m == 2


@pytest.mark.parametrize(("data", "k"), [(districts, 4), (lyon, 8), (lambda: zscores(IRIS), 9)])
def test_the_first_m_that_passes_both_tests_is_taken(data, k):
    rows = data()
    result = sc.cluster(rows, k=k)
    assert result.m == next(m for m in LADDER if is_clear(rows, k, m))
    assert_array_equal(result.memberships, sc.cluster(rows, k=k, m=result.m).memberships)


def test_an_m_that_merges_centres_is_refused_with_one_that_works():
    rows = np.random.default_rng(0).normal(size=(400, 12))
    with pytest.raises(sc.FitError, match="centres merge") as error:
        sc.cluster(rows, k=4, m=2)
    suggested = float(re.search(r"m = ([\d.]+) works", str(error.value))[1])
    assert sc.cluster(rows, k=4, m=suggested).indices["fpi"] < 0.61


def test_noise_in_many_fields_is_called_weak():
    with pytest.warns(RuntimeWarning, match="grouping is weak"):
        result = sc.cluster(np.random.default_rng(0).normal(size=(1500, 40)), k=3)
    assert result.m < 1.1


def test_noise_in_very_many_fields_is_not_mapped():
    with pytest.raises(sc.FitError, match="no clear grouping"):
        sc.cluster(np.random.default_rng(0).normal(size=(1500, 400)), k=3)
