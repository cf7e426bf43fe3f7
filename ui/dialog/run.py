"""One run from the dialog: fit in the background, then write to the layer or to a copy."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from qgis.core import QgsApplication, QgsMemoryProviderUtils, QgsProject, QgsVectorLayer
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QProgressDialog, QWidget

from ...core.choosing import DEFAULT_KS, Sweep, sweep
from ...core.data.table import Table
from ...core.errors import Cancelled, DataError
from ...core.progress import Progress
from ...core.results.columns import CLUSTER
from ...core.run import run
from ..layers.output import Copy, Output
from ..layers.ownership import Record
from ..layers.source import Source
from ..layers.styles import decorate
from ..layers.write_back import WriteBack
from .background import Background
from .question import Answer, ask_to_replace
from .setup_page import Request

_QUIET_MILLISECONDS = 200


@dataclass(frozen=True)
class Outcome:
    output: Output
    layer: QgsVectorLayer
    in_place: bool
    notes: list[str] = field(default_factory=list)
    was_editing: bool = False


class Run(QObject):
    """Ends with exactly one of its three last signals."""

    progressed = pyqtSignal(float)
    succeeded = pyqtSignal(Outcome)
    suggested = pyqtSignal(Sweep)
    failed = pyqtSignal(Exception)

    def __init__(self, request: Request, window: QWidget) -> None:
        super().__init__(window)
        self._request, self._window = request, window
        self._layer = layer = request.layer
        self._name = f"{layer.name()} ({request.job.method.short_name()})"
        self._source = Source.of_layer(layer, selected_only=request.selected_only)
        self._record = Record.of_layer(layer, self._source)
        self._task: Background | None = None
        self._stopped: Exception | None = None
        layer.willBeDeleted.connect(self._layer_removed)
        # Results are matched to features by id, and saving can renumber those.
        self._edit_signals = (
            layer.layerModified,
            layer.afterCommitChanges,
            layer.subsetStringChanged,
            layer.dataSourceChanged,
        )
        for signal in self._edit_signals:
            signal.connect(self._layer_edited)

    def start(self) -> None:
        job, source = self._request.job, self._source
        earlier = [CLUSTER] if self._record.fields else []

        def fit(progress: Progress) -> tuple[Table, Output]:
            table = source.table_for(job, progress.part(0, 0.5), also=earlier)
            return table, Output(run(job, table, progress.part(0.5, 1)))

        self._in_background(fit, lambda fitted: self._deliver(*fitted))

    def suggest(self) -> None:
        """In place of `start`: sweep the number of clusters."""
        job, source = self._request.job, self._source

        def work(progress: Progress) -> Sweep:
            table = source.table_for(job, progress.part(0, 0.3))
            return sweep(job, DEFAULT_KS, table, progress.part(0.3, 1))

        self._in_background(work, self.suggested.emit)

    def cancel(self, reason: Exception | None = None) -> None:
        self._stopped = self._stopped or reason or Cancelled()
        if self._task is not None:
            self._task.cancel()

    def _layer_removed(self) -> None:
        self.cancel(DataError("The layer was removed during the run. Nothing was changed."))

    def _layer_edited(self) -> None:
        self.cancel(
            DataError("The layer was edited during the run, so nothing was written. Run it again.")
        )

    def _in_background(self, work: Callable[[Progress], Any], then: Callable[[Any], None]) -> None:
        def on_end(value: Any, error: Exception | None) -> None:
            self._task = None
            if sip.isdeleted(self):
                return
            try:
                if problem := self._stopped or error:
                    raise problem
                then(value)
            except Exception as failure:
                self.failed.emit(self._stopped or failure)

        self._task = Background(work, on_end)
        self._task.progressChanged.connect(self.progressed)
        self._task.start()

    def _deliver(self, table: Table, output: Output) -> None:
        if self._request.to_new_layer:
            return self._copy(output, [])
        edit = WriteBack(self._layer, output, self._record)
        if obstacle := edit.obstacle():
            return self._copy(output, [f"The results are in a new layer, as {obstacle}."])
        partial = self._request.selected_only or bool(self._layer.subsetString())
        elsewhere = edit.results_elsewhere(table) if partial else 0
        answer = Answer.REPLACE
        if edit.foreign or elsewhere:
            answer = ask_to_replace(self._window, edit.foreign, elsewhere)
        if self._stopped or answer is Answer.CANCEL:
            raise Cancelled
        return self._write_back(edit) if answer is Answer.REPLACE else self._copy(output, [])

    def _write_back(self, edit: WriteBack) -> None:
        layer = self._layer
        for signal in self._edit_signals:
            signal.disconnect(self._layer_edited)
        was_editing = layer.isEditable()
        # Edits belong on the main thread. This keeps it alive, and the user out of the open edit.
        waiting = QProgressDialog("Writing the results…", "Cancel", 0, 100, self._window)
        waiting.setWindowModality(Qt.WindowModality.ApplicationModal)
        waiting.setMinimumDuration(_QUIET_MILLISECONDS)
        waiting.canceled.connect(self.cancel)

        def show(percent: float) -> None:
            waiting.setValue(int(percent))
            if waiting.isVisible():
                QgsApplication.processEvents()
            if self._stopped:
                raise Cancelled

        try:
            edit.apply(Progress(show))
        finally:
            waiting.reset()
            waiting.deleteLater()
        self.succeeded.emit(Outcome(edit.output, layer, True, [], was_editing))

    def _copy(self, output: Output, notes: list[str]) -> None:
        source, name = self._source, self._name
        copy = Copy(source, output, self._record.fields)

        def build(progress: Progress) -> QgsVectorLayer:
            layer = QgsMemoryProviderUtils.createMemoryLayer(
                name, copy.fields, source.wkb_type, source.crs
            )
            copy.write(layer.dataProvider(), progress)
            layer.moveToThread(QgsApplication.instance().thread())
            return layer

        def add(layer: QgsVectorLayer) -> None:
            layer.updateExtents()
            decorate(layer, output)
            QgsProject.instance().addMapLayer(layer)
            self.succeeded.emit(Outcome(output, layer, False, [*notes, *copy.notes]))

        self._in_background(build, add)
