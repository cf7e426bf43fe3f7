"""Plain columns, with or without Shapely geometries, as QGIS fields and features."""

from collections.abc import Mapping

from qgis.core import QgsFeature, QgsField, QgsFields, QgsGeometry
from qgis.PyQt.QtCore import QMetaType

from ...core.arrays import Cells

_TYPES = {"i": QMetaType.Type.Int, "f": QMetaType.Type.Double}


def as_features(
    columns: Mapping[str, Cells], geometries: Cells | None = None
) -> tuple[QgsFields, list[QgsFeature]]:
    fields = QgsFields()
    for name, cells in columns.items():
        fields.append(QgsField(name, _TYPES.get(cells.dtype.kind, QMetaType.Type.QString)))
    features = []
    for position, row in enumerate(
        zip(*(cells.tolist() for cells in columns.values()), strict=True)
    ):
        features.append(feature := QgsFeature(fields))
        feature.setAttributes([None if value != value else value for value in row])
        if geometries is not None:
            geometry = QgsGeometry()
            geometry.fromWkb(geometries[position].wkb)
            feature.setGeometry(geometry)
    return fields, features
