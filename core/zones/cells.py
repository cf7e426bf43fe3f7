"""The ground that zones are made of: polygons as they are, or the land nearest each point."""

from collections.abc import Mapping

import numpy as np
import shapely

from ..arrays import Cells, Floats, Integers
from ..data.table import Shapes
from ..errors import DataError

# The outline of a survey bridges gaps of up to this many times its usual spacing.
_BRIDGED_SPACINGS = 4
_POLYGON = shapely.GeometryType.POLYGON


def polygon_cells(polygons: Cells, boundary: shapely.Geometry | None) -> tuple[Cells, Integers]:
    """Valid single polygons within the boundary, and the position of the one each came from."""
    polygons = shapely.force_2d(polygons)
    broken = ~shapely.is_valid(polygons)
    polygons[broken] = shapely.make_valid(polygons[broken])
    if boundary is not None:
        shapely.prepare(boundary)
        crossing = ~shapely.contains_properly(boundary, polygons)
        polygons[crossing] = shapely.intersection(polygons[crossing], boundary)
    return single_polygons(polygons)


def point_cells(
    shapes: Shapes, groups: Mapping[str, Integers], boundary: shapely.Geometry | None
) -> tuple[Cells, Integers]:
    """Voronoi cells, out to the boundary or else to the outline of each group of points."""
    positions = shapely.get_coordinates(shapely.centroid(shapes.geometries))
    # Near 0 for precision, and with degrees of longitude at their true length.
    origin = np.median(positions, axis=0)
    stretch = np.array([np.cos(np.radians(origin[1])) if shapes.in_degrees else 1, 1])
    positions = (positions - origin) * stretch
    distinct, firsts = np.unique(positions, axis=0, return_index=True)
    if len(distinct) < 2:
        raise DataError("Zones need points at two places at least.")
    if boundary is None:
        extent = shapely.union_all([_outline(positions[rows]) for rows in groups.values()])
    else:
        extent = shapely.transform(boundary, lambda xy: (xy - origin) * stretch)
    points = shapely.points(distinct)
    cells = shapely.get_parts(
        shapely.voronoi_polygons(shapely.multipoints(points), extend_to=extent)
    )
    point, cell = shapely.STRtree(cells).query_nearest(points, all_matches=False)
    owners = np.empty(len(cells), dtype=np.int64)
    owners[cell] = firsts[point]
    pieces, sources = polygon_cells(cells, extent)
    return shapely.transform(pieces, lambda xy: xy / stretch + origin), owners[sources]


def single_polygons(geometries: Cells) -> tuple[Cells, Integers]:
    """Repair and clipping leave collections, which may hold multi-polygons, lines and points."""
    parts, owners = shapely.get_parts(geometries, return_index=True)
    parts, inner = shapely.get_parts(parts, return_index=True)
    solid = (shapely.get_type_id(parts) == _POLYGON) & (shapely.area(parts) > 0)
    return parts[solid], owners[inner][solid]


def _outline(positions: Floats) -> shapely.Geometry:
    """Half a spacing beyond the outermost points, following the bays between them."""
    points = shapely.multipoints(positions)
    edges = shapely.length(shapely.get_parts(shapely.delaunay_triangles(points, only_edges=True)))
    if not len(edges):
        return shapely.Polygon()
    longest = _BRIDGED_SPACINGS * np.quantile(edges, 0.75)
    hull = shapely.concave_hull(
        points, min((longest - edges.min()) / (np.ptp(edges) or longest / 9), 1)
    )
    return shapely.buffer(
        hull, np.median(edges) / 2, join_style="mitre", cap_style="square", mitre_limit=2
    )
