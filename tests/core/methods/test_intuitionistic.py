import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import quad

import spatialclust as sc
from support import soil

degree = st.floats(0, 1)
attitudes = st.floats(0.01, 100)
generators = st.just({}) | st.builds(dict, f=st.just("power"), f_power=st.floats(0.01, 5))
SLACK = 1e-9


@st.composite
def interval_values(draw):
    a, b, c, d = sorted(draw(st.tuples(degree, degree, degree, degree)))
    return a, b, 1 - d, 1 - c


points = interval_values().map(lambda value: (value[1], value[2]))


@pytest.mark.parametrize(
    ("attitude", "expected"),
    [(0.5, (0.52253, 0.23401)), (1, (0.42965, 0.25083)), (2, (0.33119, 0.26749))],
)
def test_worked_example(attitude, expected):
    assert sc.c_oowifq(0.1, 0.7, 0.2, 0.3, attitude=attitude) == pytest.approx(expected, abs=6e-6)


def test_soil_aggregates_to_the_papers_table():
    raw, published = soil(), soil("soil_aggregated")
    for name in ("TN", "TP", "OM", "AN", "AP", "AK"):
        u, v = sc.c_oowifq(*(raw[f"{name}_{end}"] for end in ("ulo", "uhi", "vlo", "vhi")))
        assert_allclose(np.c_[u, v], published[[f"{name}_u", f"{name}_v"]], atol=0.005)


@pytest.mark.parametrize("attitude", [0.01, 0.3, 1, 7, 100])
@pytest.mark.parametrize("power", [0.01, 2, 5])
def test_the_integrals_agree_with_scipy(attitude, power):
    def mean(function):
        weighted = {"weight": "alg", "wvar": (attitude - 1, 0), "epsabs": 1e-13}
        return (
            attitude * quad(lambda t: function(2**power - (2**power - 1) * t), 0, 1, **weighted)[0]
        )

    expected = np.sqrt(mean(lambda g: g) / mean(lambda g: 1 / g)) ** (1 / power) - 1
    u, _ = sc.c_oowifq(0, 1, 0, 0, attitude=attitude, f="power", f_power=power)
    assert u == pytest.approx(expected, abs=1e-9)


@given(interval_values(), attitudes, generators)
def test_the_result_is_valid_and_strictly_within_its_bounds(value, attitude, generator):
    u, v = sc.c_oowifq(*value, attitude=attitude, **generator)
    assert u + v <= 1 + SLACK
    for result, (low, high) in ((u, value[:2]), (v, value[2:])):
        assert low < result < high if high - low > 1e-6 else low <= result <= high


@given(points, attitudes, generators)
def test_identity(point, attitude, generator):
    u, v = point
    assert sc.c_oowifq(u, u, v, v, attitude=attitude, **generator) == (u, v)
    assert sc.oowifq([u] * 3, [v] * 3, attitude=attitude, **generator) == (u, v)


@given(interval_values(), interval_values(), attitudes)
def test_monotonic_in_the_value(one, other, attitude):
    worse = (*np.minimum(one, other)[:2], *np.maximum(one, other)[2:])
    u, v = sc.c_oowifq(*one, attitude=attitude)
    worse_u, worse_v = sc.c_oowifq(*worse, attitude=attitude)
    assert worse_u <= u + SLACK
    assert worse_v >= v - SLACK


@given(interval_values(), attitudes, attitudes, generators)
def test_monotonic_in_the_attitude(value, first, second, generator):
    (hopeful_u, hopeful_v), (wary_u, wary_v) = (
        sc.c_oowifq(*value, attitude=attitude, **generator) for attitude in sorted((first, second))
    )
    assert hopeful_u >= wary_u - SLACK
    assert hopeful_v <= wary_v + SLACK


@given(st.lists(points, min_size=1, max_size=6), attitudes)
def test_the_discrete_operator_is_valid_and_ignores_order(values, attitude):
    merged = sc.oowifq(*zip(*values, strict=True), attitude=attitude)
    assert sum(merged) <= 1 + SLACK
    assert sc.oowifq(*zip(*reversed(values), strict=True), attitude=attitude) == merged


def test_the_discrete_operator_tends_to_the_continuous_one():
    def samples(low, high):
        return np.log(np.linspace(np.exp(low), np.exp(high), 20_000))

    merged = sc.oowifq(samples(0.1, 0.7), samples(0.2, 0.3), attitude=2)
    assert merged == pytest.approx((0.33119, 0.26749), abs=1e-4)


@given(points, points)
def test_the_distance_is_symmetric_bounded_and_zero_only_for_equals(one, other):
    distance = sc.entropy_distance(*one, *other)
    assert distance == pytest.approx(sc.entropy_distance(*other, *one), abs=1e-15)
    assert 0 <= distance <= 1 + SLACK
    assert sc.entropy_distance(*one, *one) == 0
    assert distance > 0 or np.allclose(one, other, atol=1e-7)


def test_known_distances():
    assert sc.entropy_distance(1, 0, 0, 1) == pytest.approx(1)
    assert sc.entropy_distance(0.9, 0, 0.1, 0) == pytest.approx((0.99 - 0.19) / 8)
    assert sc.entropy_distance(0.7, 0.3, 0.2, 0.8) == pytest.approx(0.5)


def test_invalid_degrees_are_refused():
    with pytest.raises(sc.DataError, match="must not sum to more than 1"):
        sc.c_oowifq(0.1, 0.8, 0.1, 0.3)
    with pytest.raises(sc.DataError, match="'u2' must be between 0 and 1"):
        sc.entropy_distance(0.1, 0.1, -0.1, 0.1)
