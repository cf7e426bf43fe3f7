import numpy as np
import pytest
from scipy.spatial.distance import pdist

import spatialclust as sc
from spatialclust.core.methods import METHODS
from support import IRIS, WHEAT_FIELDS, needs, patchwork, real


def separated(count, fields):
    """Groups of 15 to 400 rows, the closest two 9 standard deviations apart."""
    rng = np.random.default_rng([count, fields])
    centres = rng.normal(size=(count, fields))
    while pdist(centres).min() < 0.15 * pdist(centres).max():
        centres = rng.normal(size=(count, fields))
    centres *= 9 / pdist(centres).min()
    return np.concatenate(
        [rng.normal(c, 1, (rng.choice([15, 40, 150, 400]), fields)) for c in centres]
    )


@pytest.mark.parametrize("count", range(2, 11))
@pytest.mark.parametrize("fields", [2, 6, 20])
def test_separate_groups_of_unequal_size_are_counted(count, fields):
    found = sc.choose_k(separated(count, fields))
    assert (found.best, found.clear) == (count, True)
    assert f"falls into {count} groups" in found.reason


@pytest.mark.parametrize("shape", [(2000, 1), (500, 2), (3000, 5), (200, 30)])
@pytest.mark.parametrize("kind", ["normal", "uniform", "lognormal"])
def test_structureless_data_has_no_clear_grouping(shape, kind):
    found = sc.choose_k(getattr(np.random.default_rng(0), kind)(size=shape))
    assert not found.clear
    assert "no clear grouping" in found.reason
    assert f"{found.best} clusters" in found.reason


@pytest.mark.parametrize(
    "draw", [lambda rng: rng.poisson(2, (1000, 2)), lambda rng: rng.integers(1, 6, (1000, 3))]
)
def test_the_steps_between_whole_numbers_are_no_gaps(draw):
    assert not sc.choose_k(draw(np.random.default_rng(0))).clear


def test_following_the_advice_finds_the_groups():
    rows = np.random.default_rng(0).normal(
        np.repeat([[0, 0], [15, 0], [15, 12]], [5000, 100, 100], axis=0)
    )
    found = sc.choose_k(rows)
    assert sc.cluster(rows, k=found.best, m=found.fuzziness).sizes.tolist() == [5000, 100, 100]
    assert f"fuzziness to {found.fuzziness:g}" in found.reason


def test_fits_that_are_noise_recommend_nothing():
    with pytest.raises(sc.FitError, match="merge for every k"):
        sc.choose_k(np.random.default_rng(0).normal(size=(400, 12)), m=3)


def test_a_few_outliers_are_no_group():
    rows = np.r_[np.random.default_rng(0).normal(size=(500, 3)), [[40, 0, 0], [0, 60, 0]]]
    assert not sc.choose_k(rows, scale="none").clear


def test_more_groups_than_were_tried_are_reported():
    assert "Try more than 4" in sc.choose_k(separated(7, 6), ks=[2, 3, 4]).reason


def test_the_table_holds_each_fits_indices_at_one_m():
    found = sc.choose_k(IRIS, ks=[4, 2, 6])
    assert found.table.k.tolist() == [2, 4, 6]
    assert found.m == sc.cluster(IRIS, k=6).m
    indices = dict(sc.cluster(IRIS, k=4, m=found.m).indices)
    assert found.table.loc[4, list(indices)].to_dict() == pytest.approx(indices, rel=0.01)


def test_wheat_gives_the_known_curve():
    table = sc.choose_k(real("wheat.gpkg"), WHEAT_FIELDS, range(2, 6), m=1.3).table
    assert table.fpi.tolist() == pytest.approx([0.174, 0.256, 0.277, 0.282], abs=0.002)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_can_be_swept(method):
    frame = patchwork()
    frame["a"] += 15 * (3 * frame.index // 100)
    assert sc.choose_k(frame, ["a", "b"], range(2, 6), method, **needs(method)).best == 3


def test_numbers_beyond_the_distinct_rows_are_left_out():
    assert sc.choose_k([[1], [2], [5], [9]]).table.k.tolist() == [2, 3, 4]


@pytest.mark.parametrize("arguments", [{"ks": [3]}, {"ks": 8}, {"ks": [1, 2]}, {"k": 3}, {"by": 0}])
def test_bad_requests_are_refused(arguments):
    with pytest.raises(sc.OptionError):
        sc.choose_k(IRIS, **arguments)
