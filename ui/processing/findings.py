"""The outputs that describe a clustering, whether of features or of pixels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsProcessingOutputBoolean,
    QgsProcessingOutputNumber,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
)

from ...core.arrays import Cells
from ...core.reports import write_report
from ...core.reports.sketch import Image, Sketch
from ...core.results.clustering import Clustering
from ...core.results.columns import CLUSTER, carried_names
from ...core.results.result import Result
from .algorithm import Algorithm
from .call import Call
from .parameters import MODEL, MODEL_FILES, ON_REQUEST, REPORT, REPORT_FILES

CENTRES = "CENTRES"


class Findings(Algorithm):
    def add_findings(self) -> None:
        any_table = Qgis.ProcessingSourceType.Vector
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

    def add_model_input(self) -> None:
        self.addParameter(QgsProcessingParameterFile(MODEL, "Model", fileFilter=MODEL_FILES))

    def add_model_output(self) -> None:
        self.addParameter(
            QgsProcessingParameterFileDestination(MODEL, "Model", MODEL_FILES, **ON_REQUEST)
        )

    def report_findings(
        self, call: Call, result: Clustering, sketch: Callable[[], Sketch | Image | None]
    ) -> dict[str, Any]:
        call.feedback.pushInfo(result.summary)
        for note in result.notes:
            (call.feedback.pushWarning if note in result.warnings else call.feedback.pushInfo)(note)
        outputs: dict[str, Any] = {
            "FUZZINESS_USED": result.m if isinstance(result, Result) else None,
            "OBJECTIVE": result.objective,
            "LEFT_OUT": result.left_out,
            "CONVERGED": result.converged,
        }
        if call.destination(CENTRES):
            outputs[CENTRES] = call.write_table(CENTRES, _centres_table(result))
        if path := call.file(REPORT):
            write_report(result, path, sketch, call.progress.part(0.95, 1))
            outputs[REPORT] = path
        if self.parameterDefinition(MODEL).isDestination() and (path := call.file(MODEL)):
            result.model.save(path)
            outputs[MODEL] = path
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
