"""Where to take samples in a zone."""

from collections.abc import Iterator

import numpy as np
import shapely

from ..arrays import Cells, Floats


def typical_places(
    zone: shapely.Geometry, features: Cells, typicality: Floats, count: int
) -> Iterator[tuple[int, shapely.Geometry]]:
    """The most typical of the zone's features, each with a spot in the zone.

    They keep apart from each other and, where the zone has room, from its edge.
    """
    spots, spacing = shapely.point_on_surface(features), np.sqrt(zone.area / count) / 2
    inland = shapely.intersects(shapely.buffer(zone, -spacing / 4, quad_segs=2), spots)
    waiting = np.lexsort((-typicality, ~inland))
    for _ in range(count):
        if not len(waiting):
            return
        best = int(waiting[0])
        if zone.intersects(spots[best]):
            yield best, shapely.force_2d(spots[best])
        else:
            yield best, shapely.make_valid(features[best]).intersection(zone).point_on_surface()
        waiting = waiting[shapely.distance(spots[waiting], spots[best]) > spacing]
