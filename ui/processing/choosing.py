"""`spatialclust:choosek`"""

from dataclasses import replace
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingOutputBoolean,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFileDestination,
)

from ...core.choosing import DEFAULT_KS, NOT_FOR_SWEEPS, sweep
from ...core.files import written_whole
from ...core.job import Job
from ...core.methods import METHODS, options_of_any_method
from ...core.methods.shared_options import CLUSTERS
from ...core.options import Choice, read_options
from ...core.reports.page import sweep_page
from .algorithm import Algorithm
from .call import Call
from .parameters import FIELDS, ON_REQUEST, OUTPUT, REPORT

_OWN_OPTIONS = (
    Choice(
        name="method",
        label="Method",
        help="The method that you mean to use. Options that it does not take are ignored.",
        default="fcm",
        choices={method.id: method.title for method in METHODS.values()},
        basic=True,
    ),
    replace(CLUSTERS, name="min_clusters", label="Fewest clusters", default=DEFAULT_KS[0]),
    replace(CLUSTERS, name="max_clusters", label="Most clusters", default=DEFAULT_KS[-1]),
)


class ChooseK(Algorithm):
    key, title = "choosek", "Choose the number of clusters"
    manual = (
        "Fits each number of clusters in a range and recommends one, with the reason.",
        "It counts the groups that real gaps in the data keep apart. Where there are none it says "
        "so, and names the number that does best on the indices.",
    )

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        self.add_input()
        self.add_fields()
        self.add_options(_OWN_OPTIONS)
        self.add_options(
            replace(o, basic=False) for o in options_of_any_method() if o.name not in NOT_FOR_SWEEPS
        )
        any_table = Qgis.ProcessingSourceType.Vector
        self.addParameter(
            QgsProcessingParameterFeatureSink(OUTPUT, "Indices", any_table, **ON_REQUEST)
        )
        self.addParameter(
            QgsProcessingParameterFileDestination(
                REPORT, "Chart", "Web pages (*.html)", optional=True
            )
        )
        self.addOutput(QgsProcessingOutputNumber("BEST", "Recommended number of clusters"))
        self.addOutput(QgsProcessingOutputBoolean("CLEAR", "Whether the grouping is clear"))
        self.addOutput(QgsProcessingOutputString("REASON", "Reason"))

    def execute(self, call: Call) -> dict[str, Any]:
        method, fewest, most = read_options(
            _OWN_OPTIONS, self.given(call, _OWN_OPTIONS), self.title
        ).values()
        options = self.given(call, METHODS[method].options())
        job = Job.create(method, call.strings(FIELDS), options, self.source.fields.names())
        table = self.source.table_for(job, call.progress.part(0, 0.2))
        found = sweep(job, range(fewest, most + 1), table, call.progress.part(0.2, 1))
        call.feedback.pushInfo(found.reason)
        outputs = {"BEST": found.best, "CLEAR": found.clear, "REASON": found.reason}
        if call.destination(OUTPUT):
            outputs[OUTPUT] = call.write_table(OUTPUT, found.columns)
        if path := call.file(REPORT):
            with written_whole(path) as draft:
                draft.write_text(sweep_page(found), encoding="utf-8")
            outputs[REPORT] = path
        return outputs
