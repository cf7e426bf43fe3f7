"""The dialog's window: two pages, a message, and the buttons that start and stop a run."""

from html import escape

from qgis.core import QgsVectorLayer
from qgis.gui import QgisInterface, QgsGui, QgsMessageBarItem
from qgis.PyQt import sip
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QDialog, QFileDialog, QProgressBar, QTabWidget, QVBoxLayout

from ...core.errors import Cancelled, SpatialClustError
from ...core.results.report import write_report
from .. import ICON_PATH
from .announcement import announce, withdraw
from .background import Background, explain
from .results_page import ResultsPage
from .run import Outcome, Run
from .setup_page import SetupPage
from .widgets import button, paragraph, side_by_side

# Translucent, so that the theme's own text colour reads on it, light or dark.
_MESSAGE_STYLE = "QLabel {{ background: rgba({}, 50); border-radius: 3px; padding: 6px; }}"
_RED, _GREY = "220, 50, 47", "128, 128, 128"


class ClusterDialog(QDialog):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__(iface.mainWindow())
        self._iface = iface
        self._run: Run | None = None
        self._announcement: QgsMessageBarItem | None = None
        self._recalled = False
        self.setObjectName("spatialclust_dialog")
        self.setWindowTitle("SpatialClust")
        self.setWindowIcon(QIcon(ICON_PATH))

        self.setup, self.results = SetupPage(), ResultsPage()
        self.results.report_wanted.connect(self._choose_report_file)
        self.setup.fields.changed.connect(lambda: self._tell(""))
        self.pages = QTabWidget()
        self.pages.addTab(self.setup, "Set up")
        self.pages.addTab(self.results, "Results")
        self.pages.setTabEnabled(1, False)
        self.message = paragraph()
        self.progress = QProgressBar()
        self.run_button = button(
            "&Run", "Clusters the layer. QGIS stays usable meanwhile.", self._start
        )
        self.run_button.setDefault(True)
        self.cancel_button = button("Cancel", "Stops the run and changes nothing.", self._cancel)
        close_button = button("Close", "Closes this window. A run goes on.", self.close)

        layout = QVBoxLayout(self)
        layout.addWidget(self.pages)
        layout.addWidget(self.message)
        buttons = side_by_side(
            self.progress, None, self.cancel_button, self.run_button, close_button
        )
        buttons.setStretchFactor(self.progress, 1)
        layout.addLayout(buttons)
        self._tell("")
        self._set_running(None)
        self.resize(560, 560)
        QgsGui.enableAutoGeometryRestore(self)

    @property
    def is_running(self) -> bool:
        return self._run is not None

    def present(self) -> None:
        """Come to the front, on the active layer."""
        active = self._iface.activeLayer()
        if not self.isVisible() and not self.is_running and isinstance(active, QgsVectorLayer):
            self.setup.layers.setLayer(active)
            self.pages.setCurrentWidget(self.setup)
        if not self._recalled:
            self.setup.recall()
            self._recalled = True
        self.show()
        self.raise_()
        self.activateWindow()

    def shut_down(self) -> None:
        self._cancel()
        withdraw(self._announcement)
        self.close()
        self.deleteLater()

    def done(self, result: int) -> None:
        self.setup.remember()
        super().done(result)

    def save_report(self, path: str) -> None:
        result = self.results.result
        if result is None:
            return

        def on_end(_: None, error: Exception | None) -> None:
            if not sip.isdeleted(self):
                self._tell(explain(error) if error else f"The report is saved as {path}.", error)

        Background(lambda progress: write_report(result, path, progress), on_end).start()

    def _choose_report_file(self) -> None:
        chooser = QFileDialog(self, "Save Report", "report.txt", "Text files (*.txt)")
        chooser.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        chooser.setDefaultSuffix("txt")
        chooser.fileSelected.connect(self.save_report)
        chooser.finished.connect(chooser.deleteLater)
        chooser.open()

    def _start(self) -> None:
        # Takes the focus from a spin box, which then reads what was typed in it.
        self.run_button.setFocus()
        self._tell("")
        try:
            run = Run(self.setup.request(), self)
        except SpatialClustError as error:
            self.pages.setCurrentWidget(self.setup)
            self._tell(explain(error), error)
            return
        self.setup.remember()
        run.progressed.connect(lambda percent: self.progress.setValue(int(percent)))
        run.succeeded.connect(self._succeeded)
        run.failed.connect(self._failed)
        self._set_running(run)
        run.start()

    def _cancel(self) -> None:
        if self._run is not None:
            self._run.cancel()

    def _succeeded(self, outcome: Outcome) -> None:
        self._set_running(None)
        self.results.show_result(outcome.result, outcome.layer, outcome.notes)
        self.pages.setTabEnabled(1, True)
        self.pages.setCurrentWidget(self.results)
        withdraw(self._announcement)
        self._announcement = announce(self._iface.messageBar(), outcome)

    def _failed(self, error: Exception) -> None:
        self._set_running(None)
        self._tell(explain(error), error)
        if not self.isVisible():
            self._iface.messageBar().pushWarning("SpatialClust", escape(self.message.text()))

    def _set_running(self, run: Run | None) -> None:
        if self._run is not None:
            self._run.deleteLater()
        self._run = run
        self.progress.setValue(0)
        self.progress.setVisible(self.is_running)
        self.cancel_button.setVisible(self.is_running)
        self.run_button.setEnabled(not self.is_running)
        self.setup.setEnabled(not self.is_running)

    def _tell(self, text: str, error: Exception | None = None) -> None:
        alarming = error is not None and not isinstance(error, Cancelled)
        self.message.setStyleSheet(_MESSAGE_STYLE.format(_RED if alarming else _GREY))
        self.message.setText(text)
        self.message.setVisible(bool(text))
