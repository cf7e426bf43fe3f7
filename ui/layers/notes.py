"""What we keep with a layer, as one of its custom properties."""

import json
from typing import Any

from qgis.core import QgsObjectCustomProperties, QgsVectorLayer
from qgis.PyQt.QtXml import QDomDocument

_KEY = "spatialclust"


def read_notes(layer: QgsVectorLayer) -> dict[str, Any]:
    """The newest in any style: QGIS keeps custom properties for each style apart."""
    found = [layer.customProperty(_KEY)]
    for name in layer.styleManager().styles():
        properties = QgsObjectCustomProperties()
        document = style_document(layer, name)
        properties.readXml(document.documentElement())
        found.append(properties.value(_KEY))
    every: list[dict[str, Any]] = [json.loads(text) for text in found if text]
    return max(every, key=lambda notes: notes["serial"], default={"serial": 0})


def update_notes(layer: QgsVectorLayer, **changes: Any) -> None:
    notes = read_notes(layer)
    layer.setCustomProperty(_KEY, json.dumps({**notes, **changes, "serial": notes["serial"] + 1}))


def style_document(layer: QgsVectorLayer, name: str) -> QDomDocument:
    document = QDomDocument()
    document.setContent(layer.styleManager().style(name).xmlData())
    return document
