import numpy as np
import pytest
from scipy.spatial.distance import pdist

from spatialclust.core.reports.colours import NOT_CLUSTERED, cluster_colours

# Machado, Oliveira and Fernandes 2009, at full severity, on linear RGB.
VISION = {
    "normal": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])


@pytest.mark.parametrize("vision", VISION)
def test_nine_clusters_and_grey_stay_ten_lab_units_apart(vision):
    rgb = np.array([list(bytes.fromhex(c[1:])) for c in [*cluster_colours(9), NOT_CLUSTERED]]) / 255
    seen = np.clip(rgb**2.2 @ np.transpose(VISION[vision]), 0, 1)
    x, y, z = np.cbrt(seen @ TO_XYZ.T).T
    assert pdist(np.c_[116 * y, 500 * (x - y), 200 * (y - z)]).min() > 10


def test_every_cluster_has_its_own_colour():
    assert len(set(cluster_colours(100))) == 100
