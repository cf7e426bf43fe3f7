"""QGIS geometries as the Shapely geometries that the core's neighbour search takes."""

from collections.abc import Sequence

import numpy as np
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
    QgsFeature,
    QgsLineString,
    QgsWkbTypes,
)

from ...core.arrays import Cells, Floats
from ...core.data.table import LONGITUDE_LATITUDE, Shapes
from ...core.engine.rows import even_slices
from ...core.errors import DataError
from ...core.optional import require

_POINTS_AT_ONCE = 50_000
_WKB_HEADER = 9


def wkb_of(features: Sequence[QgsFeature]) -> list[bytes]:
    """With curves as straight segments; empty where a feature has no geometry."""
    geometries = list(map(QgsFeature.geometry, features))
    for geometry in geometries:
        if QgsWkbTypes.isCurvedType(geometry.wkbType()):
            geometry.convertToStraightSegment()
    return [bytes(geometry.asWkb()) for geometry in geometries]


def from_wkb(blobs: Sequence[bytes]) -> Cells:
    """None where there is no geometry, or one that cannot be read."""
    cells = np.fromiter((blob or None for blob in blobs), dtype=object, count=len(blobs))
    return np.asarray(require("shapely", "Geography").from_wkb(cells, on_invalid="ignore"))


def geometries_of(features: Sequence[QgsFeature]) -> Cells:
    return from_wkb(wkb_of(features))


def shapes_in(crs: QgsCoordinateReferenceSystem, geometries: Cells) -> Shapes:
    if not crs.isValid() or crs.celestialBodyName() != "Earth":
        return Shapes(geometries)
    degrees = QgsCoordinateReferenceSystem.fromProj(LONGITUDE_LATITUDE)
    transform = QgsCoordinateTransform(crs, degrees, QgsCoordinateTransformContext())

    def to_degrees(coordinates: Floats) -> Floats:
        angles = np.empty_like(coordinates)
        for span in even_slices(len(coordinates), _POINTS_AT_ONCE):
            # A line string is QGIS's way to transform many points in one call.
            line = QgsLineString(*coordinates[span].T.tolist())
            try:
                line.transform(transform)
            except QgsCsException:
                raise DataError(
                    "The features lie outside the layer's CRS. Set the right one."
                ) from None
            angles[span] = np.frombuffer(bytes(line.asWkb()), offset=_WKB_HEADER).reshape(-1, 2)
        return angles

    return Shapes(geometries, to_degrees, crs.isGeographic())
