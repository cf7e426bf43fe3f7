"""What can be done with a result: a report, a model, zones."""

from collections.abc import Callable
from typing import Any

from qgis.core import QgsVectorLayer
from qgis.PyQt import sip
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QFileDialog, QWidget

from ...core.errors import DataError
from ...core.progress import Progress
from ...core.reports import write_report
from ...core.results.clustering import Clustering
from ..layers.sketching import sketch_of
from ..layers.source import Source
from ..processing.parameters import MODEL_FILES, REPORT_FILES
from .background import Background
from .widgets import button, side_by_side


class NextSteps(QWidget):
    saved = pyqtSignal(str)
    failed = pyqtSignal(Exception)

    def __init__(self, latest: Callable[[], tuple[Clustering, QgsVectorLayer | None]]) -> None:
        super().__init__()
        self._latest = latest
        self.report_button = button(
            "Save report…",
            "A web page to send to others, or a text file with every feature's memberships.",
            lambda: self._choose_file("Save Report", "report.html", REPORT_FILES, self.save_report),
        )
        self.model_button = button(
            "Save model…",
            "A small file with which another layer can be put into these same clusters.",
            lambda: self._choose_file("Save Model", "model.json", MODEL_FILES, self.save_model),
        )
        self.zones_button = button(
            "Make zones…",
            "Dissolves the clusters into zones, with sampling points if you like.",
            self._make_zones,
        )
        layout = side_by_side(self.report_button, self.model_button, self.zones_button, None)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

    def save_report(self, path: str) -> None:
        result, layer = self._latest()
        source = None if layer is None else Source.of_layer(layer)

        def write(progress: Progress) -> None:
            mapping = progress.part(0, 0.5)
            write_report(
                result,
                path,
                lambda: sketch_of(source, result.k, mapping) if source else None,
                progress.part(0.5, 1),
            )

        self._save(write, path)

    def save_model(self, path: str) -> None:
        model = self._latest()[0].model
        self._save(lambda _: model.save(path), path)

    def _save(self, write: Callable[[Progress], None], path: str) -> None:
        def on_end(_: None, error: Exception | None) -> None:
            if sip.isdeleted(self):
                return
            if error:
                self.failed.emit(error)
            else:
                self.saved.emit(path)

        Background(write, on_end).start()

    def _choose_file(
        self, title: str, name: str, formats: str, save: Callable[[str], None]
    ) -> None:
        chooser = QFileDialog(self, title, name, formats)
        chooser.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)

        def use_format(chosen: str) -> None:
            chooser.setDefaultSuffix(chosen.rpartition(".")[2].removesuffix(")"))

        use_format(chooser.selectedNameFilter())
        chooser.filterSelected.connect(use_format)
        chooser.fileSelected.connect(save)
        chooser.finished.connect(chooser.deleteLater)
        chooser.open()

    def _make_zones(self) -> None:
        result, layer = self._latest()
        if layer is None:
            self.failed.emit(DataError("The layer no longer holds these results. Run it again."))
            return
        fields = [column for variable in result.job.variables for column in variable.columns]
        open_tool("zones", {"INPUT": layer, "FIELDS": fields, "SAMPLES": "TEMPORARY_OUTPUT"})


def open_tool(name: str, parameters: dict[str, Any]) -> None:
    """Show one of our Processing algorithms in its own window."""
    from qgis import processing

    window = processing.createAlgorithmDialog(f"spatialclust:{name}", parameters)
    sip.transferto(window, window)
    window.show()
