import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import spatialclust as sc
from support import IRIS, blobs, centre_rule, fcm_rule, groups_of, plain_fcm, real, squared

both_methods = pytest.mark.parametrize("method", ["cpfcm", "iifc"])
# Each kind's fields, from a middle and a half-width.
KINDS = {
    sc.Interval: lambda x, w: (x - w, x + w),
    sc.Triangle: lambda x, w: (x - w, x, x + w),
    sc.Trapezoid: lambda x, w: (x - w, x - w / 2, x + w / 2, x + w),
    sc.Margin: lambda x, w: (x, w),
    sc.Normal: lambda x, w: (x, w / 2),
}


def uncertain(kind, middles, widths):
    columns, fields = {}, []
    for index, (middle, width) in enumerate(zip(middles.T, widths.T, strict=True)):
        own = {f"v{index}_{part}": values for part, values in enumerate(KINDS[kind](middle, width))}
        columns |= own
        fields.append(kind(*own))
    return pd.DataFrame(columns), fields


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scale", ["zscore", "range", "robust", "none"])
def test_zero_widths_give_the_result_of_fcm(kind, scale):
    result = sc.cluster(*uncertain(kind, IRIS, 0 * IRIS), "cpfcm", 3, scale=scale)
    plain = sc.cluster(IRIS, k=3, scale=scale)
    assert result.m == plain.m
    assert_allclose(result.memberships, plain.memberships, atol=1e-9)
    assert_allclose(result.centres, plain.centres, atol=1e-5)
    assert result.objective == pytest.approx(plain.objective)
    assert (result.to_frame().STABILITY == 1).all()


@both_methods
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("jitter", [0, 0.3])
def test_equal_middles_are_told_apart_by_their_widths(method, kind, jitter):
    rng = np.random.default_rng(0)
    wide = np.arange(200) >= 100
    widths = np.where(wide, 10, 0.5)[:, None] * rng.uniform(0.9, 1.1, (200, 2))
    frame, fields = uncertain(kind, 20 + jitter * rng.normal(size=(200, 2)), widths)
    assert groups_of(sc.cluster(frame, fields, method, 2).labels) == groups_of(wide)


@pytest.mark.parametrize("cuts", range(5, 41, 5))
def test_the_papers_first_experiment(cuts):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {"x_mean": rng.normal(np.repeat([0.25, 0.75], 50), 0.1), "x_sd": rng.uniform(0, 0.02, 100)}
    )
    result = sc.cluster(frame, method="cpfcm", k=2, cuts=cuts, m=2)
    assert_allclose(result.centres[:, 0], [0.25, 0.75], atol=3 * 0.1 / np.sqrt(50))
    assert_allclose(result.tables["centres"]["x_sd"], 0.01, atol=0.003)
    assert (result.labels == np.repeat([1, 2], 50)).sum() >= 97


def test_mixed_kinds_agree_with_fcm_run_level_by_level():
    rng = np.random.default_rng(2)
    x, _ = blobs(120, fields=5, spread=6)
    gaps = rng.uniform(0, 9, (8, 120))
    a, b, c, d = x[:, 0] + gaps[:4].cumsum(axis=0)
    low, high, sd = x[:, 1] - gaps[4], x[:, 1] + gaps[5], gaps[6]
    frame = pd.DataFrame(
        {"a": a, "b": b, "c": c, "d": d, "t_l": low, "t_r": x[:, 1], "t_h": high}
        | {
            "n_mean": x[:, 2],
            "n_sd": sd,
            "i_min": x[:, 3],
            "i_max": x[:, 3] + gaps[7],
            "e": x[:, 4],
        }
    )
    fields = [sc.Trapezoid(*"abcd"), *frame.columns[4:]]
    result = sc.cluster(frame, fields, "cpfcm", 3, m=2, cuts=7, alpha=0.8, scale="none", tol=1e-10)

    levels = np.arange(1, 8) / 7
    by_level, objectives = [], []
    for level in levels:
        start, end = a + level * (b - a), d - level * (d - c)
        widths = [
            end - start,
            (1 - level) * (high - low),
            2 * sd * np.sqrt(-np.log(level)),
            gaps[7],
        ]
        middles = [(start + end) / 2, x[:, 1], x[:, 2], x[:, 3] + gaps[7] / 2, x[:, 4]]
        rows = np.c_[np.transpose(middles), 0.8 * np.transpose(widths)]
        memberships, centres = plain_fcm(rows, centre_rule(rows, result.memberships**2), 2)
        by_level.append(memberships)
        objectives.append((memberships**2 * squared(rows, centres)).sum())
    assert_allclose(result.memberships, np.average(by_level, axis=0, weights=levels), atol=1e-8)
    assert result.objective == pytest.approx(np.average(objectives, weights=levels))
    agree = np.argmax(by_level, axis=2) + 1 == result.labels
    stability = result.to_frame().STABILITY
    assert_allclose(stability, np.average(agree, axis=0, weights=levels))
    assert stability.min() < 1
    centres = pd.DataFrame(result.tables["centres"])
    assert_allclose(centres, centre_rule(frame.to_numpy(), result.memberships**2))


def test_a_level_whose_clusters_stray_keeps_the_common_centres():
    rng = np.random.default_rng(3)
    groups = np.arange(300) % 3
    middles = rng.normal(size=(300, 1))
    frame, fields = uncertain(sc.Triangle, middles, np.array([1.0, 60, 120])[groups, None])
    result = sc.cluster(frame, fields, "cpfcm", 3, m=2, cuts=2, scale="none")
    assert "At 1 of 2 cut levels" in result.notes[0]
    # At the top level only the middles are left, and the common centres hardly differ in those.
    at_top = fcm_rule(squared(middles, centre_rule(middles, np.eye(3)[groups])), 2)
    expected = np.eye(3)[groups] / 3 + 2 * at_top / 3
    order = centre_rule(middles, np.eye(3)[groups])[:, 0].argsort()
    assert_allclose(result.memberships, expected[:, order], atol=0.05)


def test_alpha_zero_clusters_the_middles_alone():
    widths = np.random.default_rng(0).uniform(0, 5, IRIS.shape)
    frame, fields = uncertain(sc.Triangle, IRIS, widths)
    result = sc.cluster(frame, fields, "cpfcm", 3, alpha=0, scale="none")
    assert_allclose(result.memberships, sc.cluster(IRIS, k=3, scale="none").memberships, atol=1e-9)


def test_the_papers_formula_for_alpha():
    frame = pd.DataFrame({"x_lo": [1, 2, -1, 0], "x_hi": [3, 2, 1, 0]})
    by_formula = sc.cluster(frame, method="cpfcm", k=2, alpha_rule="formula")
    assert by_formula.notes == ["The paper's formula gave alpha = 0.375."]
    assert_allclose(
        by_formula.memberships, sc.cluster(frame, method="cpfcm", k=2, alpha=0.375).memberships
    )


@both_methods
def test_a_change_of_units_changes_nothing(method):
    frame = real("china_temperature.csv").drop(columns="region")
    celsius, fahrenheit = (sc.cluster(f, method=method) for f in (frame, frame * 1.8 + 32))
    assert_array_equal(celsius.labels, fahrenheit.labels)
    assert_allclose(celsius.centres * 1.8 + 32, fahrenheit.centres, atol=1e-4)
    assert celsius.tables["centres"]["Q1_min"][0] < -20


@both_methods
def test_intuitionistic_and_other_kinds_mix(method):
    x, groups = blobs(90, fields=2)
    u = (groups - 1) / 4
    frame = pd.DataFrame({"e": x[:, 0], "r_est": x[:, 1], "r_moe": 2, "j_u": u, "j_v": 0.8 - u})
    result = sc.cluster(frame, method=method, k=3)
    assert result.fields == ["e", "r", "j"]
    assert_array_equal(result.labels, groups)
    assert_allclose(result.tables["centres"]["j_v"], [0.8, 0.55, 0.3], atol=1e-3)
    assert_allclose(result.tables["centres"]["r_moe"], 2)


@both_methods
@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"t_min": [1, 9, 2], "t_max": [2, 3, 4]}, "'t_min' must not be above 't_max', but row 1"),
        ({"t_mean": [1, 9, 2], "t_sd": [2, 3, -1]}, "'t_sd' must not be negative, but row 2"),
    ],
)
def test_impossible_values_name_the_row_and_the_columns(method, columns, message):
    with pytest.raises(sc.DataError, match=message):
        sc.cluster(pd.DataFrame(columns), method=method, k=2)


@both_methods
def test_a_row_with_one_end_missing_is_left_out(method):
    frame = pd.DataFrame({"t_min": [1, 2, None, 8, 9], "t_max": [2, 3, 4, 9, 11]})
    result = sc.cluster(frame, method=method, k=2)
    assert (result.labels.tolist(), result.left_out) == ([1, 1, 0, 2, 2], 1)
