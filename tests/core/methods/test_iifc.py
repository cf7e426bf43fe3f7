import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import spatialclust as sc
from support import IRIS, centre_rule, fcm_rule, groups_of, soil


def test_the_papers_soil_example():
    result = sc.cluster(soil(), method="iifc", init_rows=[0, 3, 10, 2])
    samples = [{1, 7, 8, 9, 15}, {4, 6, 13}, {2, 11, 12, 14}, {3, 5, 10}]
    assert groups_of(result.labels) == {frozenset(s - 1 for s in group) for group in samples}
    assert (result.iterations, result.converged) == (3, True)
    assert result.fields == ["TN", "TP", "OM", "AN", "AP", "AK"]
    in_papers_order = pd.DataFrame(result.tables["centres"]).iloc[result.labels[[0, 3, 10, 2]] - 1]
    published = soil("soil_centres").drop(columns="cluster")
    assert_allclose(in_papers_order[published.columns], published, atol=0.005)


@pytest.mark.parametrize("options", [{}, {"attitude": 0.3}, {"f": "power", "f_power": 3}])
def test_the_result_follows_from_the_public_operator_and_distance(options):
    frame = soil()
    result = sc.cluster(frame, method="iifc", k=3, field_weights={"TP": 2}, **options)
    distances = 0
    for name in result.fields:
        u, v = sc.c_oowifq(*frame.filter(like=name).to_numpy().T, **options)
        centre_u, centre_v = (result.tables["centres"][f"{name}_{part}"] for part in "uv")
        assert_allclose(
            np.c_[centre_u, centre_v], centre_rule(np.c_[u, v], np.eye(3)[result.labels - 1])
        )
        distances += (2 if name == "TP" else 1) * sc.entropy_distance(
            u[:, None], v[:, None], centre_u, centre_v
        )
    assert_array_equal(result.labels, distances.argmin(axis=1) + 1)
    assert_allclose(result.memberships, fcm_rule(distances**2, 2), atol=1e-9)
    assert result.objective == pytest.approx(distances.min(axis=1).sum())


def test_ordinary_fields_are_the_intuitionistic_values_x_and_one_minus_x():
    scaled = (IRIS - IRIS.min(axis=0)) / np.ptp(IRIS, axis=0)
    pairs = pd.DataFrame(
        {
            f"x{i}_{part}": x if part == "u" else 1 - x
            for i, x in enumerate(scaled.T)
            for part in "uv"
        }
    )
    plain, spelled_out = (
        sc.cluster(data, method="iifc", init_rows=[0, 50, 100]) for data in (IRIS, pairs)
    )
    assert_allclose(plain.memberships, spelled_out.memberships, atol=1e-9)
    assert_allclose(plain.centres, centre_rule(IRIS, np.eye(3)[plain.labels - 1]))


def test_more_starts_do_no_worse_than_the_papers():
    papers = sc.cluster(soil(), method="iifc", init_rows=[0, 3, 10, 2])
    assert sc.cluster(soil(), method="iifc", k=4, starts=100).objective <= papers.objective


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("TP_uhi", 1.2, "'TP_uhi' must be between 0 and 1, but row 4 has"),
        ("TP_vlo", -0.1, "'TP_vlo' must be between 0 and 1"),
        ("TP_ulo", 0.6, "'TP_ulo' must not be above 'TP_uhi'"),
        ("TP_vhi", 0.6, "'TP_uhi' and 'TP_vhi' must not sum to more than 1"),
    ],
)
def test_invalid_values_are_named(column, value, message):
    frame = soil()
    frame.loc[4, column] = value
    with pytest.raises(sc.DataError, match=message):
        sc.cluster(frame, method="iifc")


@pytest.mark.parametrize("option", [{"scale": "zscore"}, {"metric": "mahalanobis"}, {"m": 1.5}])
def test_options_that_do_not_apply_are_refused(option):
    with pytest.raises(sc.OptionError, match=next(iter(option))):
        sc.cluster(IRIS, method="iifc", **option)
