"""`spatialclust:zones`"""

from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsFeatureRequest,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
)

from ...core.arrays import Cells
from ...core.results.clustering import cluster_title
from ...core.results.columns import CLUSTER
from ...core.zones.options import ZONE_OPTIONS
from ...core.zones.request import ZoneRequest
from ..layers.legend import Legend
from ..layers.renderers import CLUSTERS_LOOK, sampling_points_renderer
from ..layers.shapes import geometries_of
from ..layers.source import Source
from .algorithm import Algorithm
from .call import Call
from .parameters import FIELDS, ON_REQUEST, OUTPUT

BOUNDARY = "BOUNDARY"
SAMPLES = "SAMPLES"
_KINDS = Qgis.ProcessingSourceType


class MakeZones(Algorithm):
    key, title = "zones", "Make zones"
    manual = (
        "Dissolves clustered polygons or points into gap-free zones, each with its hectares and "
        "every field's mean and range.",
        "Points get the land nearest to them, out to the boundary if one is given. "
        "Sampling points can be placed at each zone's most typical features.",
    )

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        self.add_input("Clustered layer", (_KINDS.VectorPolygon, _KINDS.VectorPoint))
        self.add_fields("Fields to summarise (blank is all numbers)", optional=True)
        self.addParameter(
            QgsProcessingParameterFeatureSource(
                BOUNDARY, "Boundary", [_KINDS.VectorPolygon], optional=True
            )
        )
        self.add_options(ZONE_OPTIONS)
        self.addParameter(QgsProcessingParameterFeatureSink(OUTPUT, "Zones", _KINDS.VectorPolygon))
        self.addParameter(
            QgsProcessingParameterFeatureSink(
                SAMPLES, "Sampling points", _KINDS.VectorPoint, **ON_REQUEST
            )
        )

    def prepareAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> bool:
        self._transform_context = context.transformContext()
        self._boundary = (
            self.source_for(BOUNDARY, parameters, context) if parameters.get(BOUNDARY) else None
        )
        return super().prepareAlgorithm(parameters, context, feedback)

    def execute(self, call: Call) -> dict[str, Any]:
        source, options = self.source, self.given(call, ZONE_OPTIONS)
        if not options["by"] and self.record.by in source.fields.names():
            options["by"] = self.record.by
        fields = call.strings(FIELDS) or [
            name for name in source.suggested_fields() if name != options["by"]
        ]
        request = ZoneRequest.create(fields, options, source.fields.names())
        table = source.table(request.columns, call.progress.part(0, 0.2), shapes=True)
        boundary = self._polygons_of(self._boundary, call) if self._boundary else None
        zoning = request.make(table, boundary, call.progress.part(0.2, 0.9))

        zones = zoning.zones(request.fields)
        names = self.record.names or [""] * zones.columns[CLUSTER].max()
        legend = Legend([cluster_title(*each) for each in enumerate(names)], len(zones.geometries))
        colours = CLUSTERS_LOOK.renderer(legend, Qgis.GeometryType.Polygon)
        outputs = {OUTPUT: call.write_table(OUTPUT, *zones, Qgis.WkbType.MultiPolygon, source.crs)}
        call.style(outputs[OUTPUT], lambda layer: layer.setRenderer(colours))
        if call.destination(SAMPLES):
            samples = zoning.samples(request.settings["samples_per_zone"])
            outputs[SAMPLES] = call.write_table(SAMPLES, *samples, Qgis.WkbType.Point, source.crs)
            call.style(
                outputs[SAMPLES], lambda layer: layer.setRenderer(sampling_points_renderer())
            )
        return outputs

    def _polygons_of(self, boundary: Source, call: Call) -> Cells:
        request = QgsFeatureRequest().setDestinationCrs(self.source.crs, self._transform_context)
        parts: list[Cells] = [np.empty(0, dtype=object)]
        boundary.in_batches(
            request, lambda batch: parts.append(geometries_of(batch)), call.progress.part(0.2, 0.2)
        )
        return np.concatenate(parts)
