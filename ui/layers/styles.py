"""Our looks as named styles of a layer, beside the user's own."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count

from qgis.core import QgsCategorizedSymbolRenderer, QgsMapLayerStyle, QgsVectorLayer

from .legend import Legend
from .output import Output
from .ownership import RECORD_KEY, Record
from .renderers import LOOKS

# The renderer as we made it, to tell whether the user has since made the style their own.
_AS_MADE_KEY = "spatialclust/renderer"
_EARLIER_KEY = "spatialclust/earlier_style"


def decorate(layer: QgsVectorLayer, output: Output) -> None:
    """Record the output's fields as ours, add a style for each look, and show the clusters."""
    _set_record(layer, str(Record.of_output(output)))
    if not layer.isSpatial():
        return
    styles = layer.styleManager()
    if styles.currentStyle() not in _our_styles(layer):
        layer.setCustomProperty(_EARLIER_KEY, styles.currentStyle())
    elif not _is_as_made(layer):
        layer.setCustomProperty(_EARLIER_KEY, _hand_over(layer))
    # Each look starts from the style in use, and so keeps its labels and forms.
    base = styles.style(styles.currentStyle())
    for name in _our_styles(layer):
        styles.setCurrentStyle(name)
        if not _is_as_made(layer):
            _hand_over(layer)
    stale = _our_styles(layer)
    looks = [look for look in LOOKS if look.field in output.names]
    for look in reversed(looks):
        styles.addStyle(look.style_name, base)
        styles.setCurrentStyle(look.style_name)
        base.writeToLayer(layer)
        layer.setRenderer(look.renderer(Legend.of(output.result), layer.geometryType()))
        layer.setCustomProperty(_AS_MADE_KEY, layer.renderer().dump())
    for name in set(stale) - {look.style_name for look in looks}:
        styles.removeStyle(name)
    layer.triggerRepaint()


def rename_clusters(layer: QgsVectorLayer, output: Output) -> None:
    """Show the result's names in our legends, keeping whatever else the user has changed."""
    styles, labels = layer.styleManager(), Legend.of(output.result).labels
    current = styles.currentStyle()
    for name in _our_styles(layer):
        styles.setCurrentStyle(name)
        if isinstance(layer.renderer(), QgsCategorizedSymbolRenderer):
            renderer, as_made = layer.renderer().clone(), _is_as_made(layer)
            for number, label in enumerate(labels, start=1):
                renderer.updateCategoryLabel(renderer.categoryIndexForValue(number), label)
            layer.setRenderer(renderer)
            if as_made:
                layer.setCustomProperty(_AS_MADE_KEY, renderer.dump())
    styles.setCurrentStyle(current)
    _set_record(layer, str(Record.of_output(output)))


def earlier_style(layer: QgsVectorLayer) -> str:
    """The name of the user's own style that was last in use."""
    return str(layer.customProperty(_EARLIER_KEY, ""))


@dataclass(frozen=True)
class Decoration:
    """All that `decorate` changes, to put back on undo."""

    record: str
    ours: dict[str, QgsMapLayerStyle]
    current: str

    @classmethod
    def of(cls, layer: QgsVectorLayer) -> Decoration:
        styles = layer.styleManager()
        ours = {name: styles.style(name) for name in _our_styles(layer)}
        return cls(layer.customProperty(RECORD_KEY) or "", ours, styles.currentStyle())

    def restore(self, layer: QgsVectorLayer) -> None:
        styles = layer.styleManager()
        for name in _our_styles(layer):
            styles.removeStyle(name)
        for name, style in self.ours.items():
            styles.addStyle(name, style)
        styles.setCurrentStyle(self.current)
        _set_record(layer, self.record)
        layer.triggerRepaint()


def _our_styles(layer: QgsVectorLayer) -> list[str]:
    return [look.style_name for look in LOOKS if look.style_name in layer.styleManager().styles()]


def _is_as_made(layer: QgsVectorLayer) -> bool:
    return bool(layer.renderer().dump() == layer.customProperty(_AS_MADE_KEY))


def _hand_over(layer: QgsVectorLayer) -> str:
    """Rename the current style, so that it is no longer ours to replace."""
    styles = layer.styleManager()
    names = (f"Earlier style {number}" for number in count(1))
    name = next(each for each in names if each not in styles.styles())
    styles.renameStyle(styles.currentStyle(), name)
    return name


def _set_record(layer: QgsVectorLayer, record: str) -> None:
    """In every style, as QGIS keeps a layer's custom properties for each style apart."""
    styles = layer.styleManager()
    current = styles.currentStyle()
    for name in sorted(styles.styles(), key=lambda name: name == current):
        styles.setCurrentStyle(name)
        layer.setCustomProperty(RECORD_KEY, record)
