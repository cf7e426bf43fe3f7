"""How the raster outputs are coloured."""

from collections.abc import Sequence

from qgis.core import (
    QgsColorRampShader,
    QgsPalettedRasterRenderer,
    QgsRasterLayer,
    QgsRasterRenderer,
    QgsRasterShader,
    QgsSingleBandGrayRenderer,
    QgsSingleBandPseudoColorRenderer,
)
from qgis.PyQt.QtGui import QColor

from ...core.reports.colours import CONFUSION_COLOURS, cluster_colours
from ...core.results.clustering import Clustering
from ..layers.legend import Legend
from .writing import CLASSES, MEMBERSHIPS


def style_output(
    layer: QgsRasterLayer, output: str, result: Clustering, sizes: Sequence[int]
) -> None:
    colours = cluster_colours(result.k)
    if output == CLASSES:
        labels = Legend.of(result, sizes).labels
        classes = [
            QgsPalettedRasterRenderer.Class(j + 1, QColor(colour), labels[j])
            for j, colour in enumerate(colours)
        ]
        layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))
    else:
        _from_0_to_1(layer, ("#ffffff", colours[0]) if output == MEMBERSHIPS else CONFUSION_COLOURS)
    layer.triggerRepaint()


def style_like(layer: QgsRasterLayer, model: QgsRasterRenderer) -> None:
    """The first band as `model` shows one band. A colour composite of frames gives way to grey."""
    if len(model.usesBands()) == 1:
        renderer = model.clone()
        renderer.setInputBand(1)
        layer.setRenderer(renderer)
    else:
        layer.setRenderer(QgsSingleBandGrayRenderer(layer.dataProvider(), 1))
        layer.setDefaultContrastEnhancement()


def _from_0_to_1(layer: QgsRasterLayer, colours: Sequence[str]) -> None:
    places = (place / (len(colours) - 1) for place in range(len(colours)))
    ramp = QgsColorRampShader(0, 1)
    ramp.setColorRampItemList(
        [
            QgsColorRampShader.ColorRampItem(p, QColor(c), f"{p:g}")
            for p, c in zip(places, colours, strict=True)
        ]
    )
    ramp.setSourceColorRamp(ramp.createColorRamp())
    shader = QgsRasterShader(0, 1)
    shader.setRasterShaderFunction(ramp)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader)
    renderer.setClassificationMin(0)
    renderer.setClassificationMax(1)
    layer.setRenderer(renderer)
