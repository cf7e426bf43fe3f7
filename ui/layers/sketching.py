"""A report's map, read from the layer that holds the results."""

import numpy as np
from qgis.core import Qgis, QgsFeature, QgsFeatureRequest

from ...core.arrays import Cells
from ...core.progress import Progress
from ...core.reports.sketch import Sketch, drawing_step
from ...core.results.columns import CLUSTER
from .shapes import geometries_of, shapes_in
from .source import Source


def sketch_of(source: Source, k: int, progress: Progress) -> Sketch | None:
    index = source.fields.indexOf(CLUSTER)
    if index < 0 or source.wkb_type == Qgis.WkbType.NoGeometry:
        return None
    step = drawing_step(source.count)
    geometries: list[Cells] = [np.empty(0, dtype=object)]
    labels: list[int] = []

    def take(batch: list[QgsFeature]) -> None:
        geometries.append(geometries_of(batch[::step]))
        clusters = (feature[index] for feature in batch[::step])
        labels.extend(each if isinstance(each, int) and 0 < each <= k else 0 for each in clusters)

    source.in_batches(QgsFeatureRequest().setSubsetOfAttributes([index]), take, progress)
    return Sketch(
        shapes_in(source.crs, np.concatenate(geometries)), np.array(labels, dtype=int), step
    )
