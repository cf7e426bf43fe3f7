"""One Processing algorithm for each method."""

from html import escape
from typing import Any

from qgis.core import (
    Qgis,
    QgsFeature,
    QgsField,
    QgsFields,
    QgsProcessingOutputBoolean,
    QgsProcessingOutputNumber,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFileDestination,
)
from qgis.PyQt.QtCore import QMetaType

from ...core.job import Job
from ...core.methods.base import Method
from ...core.results.columns import CLUSTER, carried_names
from ...core.results.report import write_report
from ...core.results.result import Result
from ...core.run import run
from ..layers.output import Copy, Output, add_features
from ..layers.styles import decorate
from .algorithm import Algorithm, Call
from .destinations import longest_field_name
from .parameters import INPUT, parameter_for

FIELDS = "FIELDS"
OUTPUT = "OUTPUT"
REPORT = "REPORT"
CENTRES = "CENTRES"
_SIZE = "N_FEATURES"


class ClusterAlgorithm(Algorithm):
    def __init__(self, method: type[Method]) -> None:
        super().__init__()
        self._method = method

    def createInstance(self) -> "ClusterAlgorithm":
        return ClusterAlgorithm(self._method)

    def name(self) -> str:
        return self._method.id

    def displayName(self) -> str:
        return self._method.title

    def group(self) -> str:
        return self._method.purpose

    def groupId(self) -> str:
        return self._method.purpose.split()[0].lower()

    def tags(self) -> list[str]:
        return ["cluster", "fuzzy", "c-means", "k-means", "classify", "zones", self._method.id]

    def shortDescription(self) -> str:
        return self._method.when_to_use

    def shortHelpString(self) -> str:
        return (
            f"{escape(self._method.when_to_use)}\n"
            "The output is a copy of the layer with each feature's CLUSTER and memberships. "
            "A feature with a missing value keeps its place and gets NULL.\n"
            "It loads coloured by cluster. More looks are under Styles in the layer's menu."
        )

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        any_table = [Qgis.ProcessingSourceType.Vector]
        self.addParameter(QgsProcessingParameterFeatureSource(INPUT, "Input layer", any_table))
        fields = QgsProcessingParameterField(
            FIELDS,
            "Fields",
            parentLayerParameterName=INPUT,
            allowMultiple=True,
            optional=self._method.takes_uncertain_values(),
        )
        fields.setHelp("The numbers to cluster by. Numbers stored as text are read too.")
        self.addParameter(fields)
        for option in self._method.options():
            if not option.is_fixed:
                self.addParameter(parameter_for(option))
        self.addParameter(QgsProcessingParameterFeatureSink(OUTPUT, "Clusters"))
        extra = {"optional": True, "createByDefault": False}
        self.addParameter(
            QgsProcessingParameterFeatureSink(CENTRES, "Centres", any_table[0], **extra)
        )
        self.addParameter(
            QgsProcessingParameterFileDestination(REPORT, "Report", "Text files (*.txt)", **extra)
        )
        self.addOutput(QgsProcessingOutputNumber("FUZZINESS_USED", "Fuzziness used"))
        self.addOutput(QgsProcessingOutputNumber("OBJECTIVE", "Objective"))
        self.addOutput(QgsProcessingOutputNumber("LEFT_OUT", "Features left out"))
        self.addOutput(QgsProcessingOutputBoolean("CONVERGED", "Converged"))

    def execute(self, call: Call) -> dict[str, Any]:
        source, progress = self.source, call.progress
        options = call.options(self._method.options()) | self.second_tables
        job = Job.create(self._method.id, call.strings(FIELDS), options, source.fields.names())
        result = run(job, source.table_for(job, progress.part(0, 0.2)), progress.part(0.2, 0.35))

        output = Output(result)
        copy = Copy(
            source, output, self.record.fields, longest_field_name(call.destination(OUTPUT))
        )
        call.feedback.pushInfo(result.summary)
        for note in (*result.notes, *copy.notes):
            (call.feedback.pushWarning if note in result.warnings else call.feedback.pushInfo)(note)

        outputs: dict[str, Any] = {
            "FUZZINESS_USED": result.m,
            "OBJECTIVE": result.objective,
            "LEFT_OUT": result.left_out,
            "CONVERGED": result.converged,
        }
        if path := call.file(REPORT):
            write_report(result, path, progress.part(0.35, 0.45))
            outputs[REPORT] = path
        if call.destination(CENTRES):
            fields, features = _centres_table(result)
            outputs[CENTRES] = call.write_layer(
                CENTRES, fields, lambda sink: add_features(sink, features)
            )
        outputs[OUTPUT] = call.write_layer(
            OUTPUT,
            copy.fields,
            lambda sink: copy.write(sink, progress.part(0.45, 1)),
            source.wkb_type,
            source.crs,
        )
        call.style(outputs[OUTPUT], lambda layer: decorate(layer, output))
        return outputs


def _centres_table(result: Result) -> tuple[QgsFields, list[QgsFeature]]:
    columns = {
        **result.tables["centres"],
        **{f"w_{name}": line for name, line in result.tables.get("weights", {}).items()},
    }
    fields = QgsFields()
    for name in (CLUSTER, _SIZE):
        fields.append(QgsField(name, QMetaType.Type.Int))
    # A GeoPackage would take a field called fid for its key.
    for name in carried_names(list(columns), (CLUSTER, _SIZE, "FID")).values():
        fields.append(QgsField(name, QMetaType.Type.Double))
    features = [QgsFeature(fields) for _ in range(result.k)]
    for index, feature in enumerate(features):
        values = [float(line[index]) for line in columns.values()]
        feature.setAttributes([index + 1, int(result.sizes[index]), *values])
    return fields, features
