"""The outputs of the algorithms that put features into clusters."""

from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsProcessingOutputBoolean,
    QgsProcessingOutputNumber,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFileDestination,
)

from ...core.arrays import Cells
from ...core.reports import write_report
from ...core.reports.sketch import Sketch
from ...core.results.clustering import Clustering
from ...core.results.columns import CLUSTER, carried_names
from ...core.results.result import Result
from ..layers.output import Copy, Output
from ..layers.sketching import sketch_of
from ..layers.source import Source
from ..layers.styles import decorate
from .algorithm import Algorithm
from .call import Call
from .destinations import longest_field_name
from .parameters import ON_REQUEST, OUTPUT, REPORT, REPORT_FILES

CENTRES = "CENTRES"
# Where the run has got to when `deliver` takes over.
FITTED = 0.35


class LabellingAlgorithm(Algorithm):
    def add_outputs(self) -> None:
        any_table = Qgis.ProcessingSourceType.Vector
        self.addParameter(QgsProcessingParameterFeatureSink(OUTPUT, "Clusters"))
        self.addParameter(
            QgsProcessingParameterFeatureSink(CENTRES, "Centres", any_table, **ON_REQUEST)
        )
        self.addParameter(
            QgsProcessingParameterFileDestination(REPORT, "Report", REPORT_FILES, **ON_REQUEST)
        )
        self.addOutput(QgsProcessingOutputNumber("FUZZINESS_USED", "Fuzziness used"))
        self.addOutput(QgsProcessingOutputNumber("OBJECTIVE", "Objective"))
        self.addOutput(QgsProcessingOutputNumber("LEFT_OUT", "Features left out"))
        self.addOutput(QgsProcessingOutputBoolean("CONVERGED", "Converged"))

    def deliver(self, call: Call, result: Clustering) -> dict[str, Any]:
        source, output = self.source, Output(result)
        copy = Copy(
            source, output, self.record.fields, longest_field_name(call.destination(OUTPUT))
        )
        call.feedback.pushInfo(result.summary)
        for note in (*result.notes, *copy.notes):
            (call.feedback.pushWarning if note in result.warnings else call.feedback.pushInfo)(note)

        outputs: dict[str, Any] = {
            "FUZZINESS_USED": result.m if isinstance(result, Result) else None,
            "OBJECTIVE": result.objective,
            "LEFT_OUT": result.left_out,
            "CONVERGED": result.converged,
        }
        if call.destination(CENTRES):
            outputs[CENTRES] = call.write_table(CENTRES, _centres_table(result))
        copying = call.progress.part(FITTED, 0.9)
        outputs[OUTPUT] = call.write_layer(
            OUTPUT, copy.fields, lambda sink: copy.write(sink, copying), source.wkb_type, source.crs
        )
        layer = call.style(outputs[OUTPUT], lambda layer: decorate(layer, output))

        def sketch() -> Sketch | None:
            return (
                None
                if layer is None
                else sketch_of(Source.of_layer(layer), result.k, call.progress.part(0.9, 0.95))
            )

        if path := call.file(REPORT):
            write_report(result, path, sketch, call.progress.part(0.95, 1))
            outputs[REPORT] = path
        return outputs


def _centres_table(clustering: Clustering) -> dict[str, Cells]:
    """A line for each cluster of each group. A field that a group dropped has no weight there."""
    parts = []
    for group, result in clustering.groups.items():
        ours: dict[str, Cells] = (
            {"IN_GROUP": np.full(result.k, group, dtype=object)} if group else {}
        )
        ours |= {
            CLUSTER: np.arange(result.k) + 1,
            "NAME": np.array(result.names, dtype=object),
            "N_FEATURES": result.sizes,
        }
        ours |= (
            {"JACCARD": result.tables["stability"]["Jaccard"]}
            if "stability" in result.tables
            else {}
        )
        weights = {f"w_{name}": line for name, line in result.tables.get("weights", {}).items()}
        theirs = result.tables["centres"] | weights
        # A GeoPackage would take a field called fid for its key.
        names = carried_names(list(theirs), (*ours, "FID")).values()
        parts.append(ours | dict(zip(names, theirs.values(), strict=True)))
    absent = np.full(clustering.k, np.nan)
    every_name = dict.fromkeys(name for part in parts for name in part)
    return {name: np.concatenate([part.get(name, absent) for part in parts]) for name in every_name}
