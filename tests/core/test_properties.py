import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import spatialclust as sc
from spatialclust.core.methods import METHODS
from support import blobs, needs

pytestmark = pytest.mark.filterwarnings(
    "ignore:The fit did not|The grouping is weak|No row has its"
)
every_method = pytest.mark.parametrize("method", METHODS)
cells = st.floats(-1e6, 1e6) | st.integers(0, 3).map(float) | st.just(np.nan)
tables = arrays(
    float, st.tuples(st.integers(2, 25), st.integers(1, 4)), elements=cells, fill=st.nothing()
)


def cluster(rows, method, **options):
    """The rows lie along a line, for the methods that ask."""
    if METHODS[method].geographic:
        options["distances"] = np.abs(np.subtract.outer(range(len(rows)), range(len(rows))))
    return sc.cluster(rows, range(rows.shape[1]), method, **needs(method, 0), **options)


@every_method
@given(rows=tables, k=st.integers(2, 5), m=st.sampled_from([None, 1.001, 1.37, 3]))
def test_any_table_gives_a_valid_partition_or_a_clear_error(method, rows, k, m):
    before = rows.copy()
    try:
        result = cluster(rows, method, k=k, m=None if method == "iifc" else m)
    except (sc.DataError, sc.FitError):
        assume(False)
    assert_array_equal(rows, before)
    complete = np.isfinite(rows).all(axis=1)
    assert_array_equal(result.labels > 0, complete)
    memberships = result.memberships[complete]
    assert memberships.min() >= 0
    assert_allclose(memberships.sum(axis=1), 1)
    assert_array_equal(
        memberships[range(len(memberships)), result.labels[complete] - 1], memberships.max(axis=1)
    )
    assert np.isfinite([result.objective, *result.centres.ravel()]).all()
    assert not np.isnan(list(result.indices.values())).any()


@every_method
@given(seed=st.integers(0, 99), factor=st.floats(1e-6, 1e6), shift=st.floats(-1e3, 1e3))
def test_a_fields_unit_and_zero_do_not_matter(method, seed, factor, shift):
    rows, _ = blobs(60, spread=3, seed=seed)
    moved = rows.copy()
    moved[:, 1] = (moved[:, 1] + shift) * factor
    one, other = (cluster(each, method, k=3) for each in (rows, moved))
    assert_allclose(one.memberships, other.memberships, atol=1e-4)
