"""The page that shows what a run found."""

from functools import partial

from qgis.core import QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QIcon, QPixmap
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QLabel,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ...core.results.colours import cluster_colours
from ...core.results.result import Result
from ...core.results.wording import TABLE_TITLES, described
from ..layers.renderers import LOOKS
from ..layers.styles import earlier_style
from .widgets import button, paragraph, side_by_side, with_help


class ResultsPage(QWidget):
    report_wanted = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.result: Result | None = None
        self._layer_id = self._earlier_style = ""
        self.summary = paragraph()
        self.table_choice = with_help(QComboBox(), "What the table shows for each cluster.")
        self.table_choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.table_choice.currentIndexChanged.connect(self._fill_table)
        self.table = with_help(
            QTableWidget(), "Each cluster's size, and its centre in the data's own units."
        )
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.table.setAlternatingRowColors(True)
        self.table.setTabKeyNavigation(False)
        self._map_label = QLabel("Map")
        self.look_buttons = {
            look.style_name: button(
                look.title, look.help, partial(self._use_style, look.style_name)
            )
            for look in LOOKS
        }
        self.earlier_button = button(
            "Earlier style",
            "The style that the layer had before.",
            lambda: self._use_style(self._earlier_style),
        )
        self.report_button = button(
            "Save report…",
            "A text file with the settings, centres, indices and every feature's memberships.",
            self.report_wanted.emit,
        )

        layout = QVBoxLayout(self)
        layout.addWidget(self.summary)
        layout.addLayout(side_by_side(self.table_choice, None, self.report_button))
        layout.addWidget(self.table)
        layout.addLayout(
            side_by_side(self._map_label, *self.look_buttons.values(), self.earlier_button, None)
        )

    def show_result(self, result: Result, layer: QgsVectorLayer, notes: list[str]) -> None:
        self.result, self._layer_id, self._earlier_style = result, layer.id(), earlier_style(layer)
        self.summary.setText("\n".join([result.summary, *result.notes, *notes]))
        self.table_choice.clear()
        for name in result.tables:
            self.table_choice.addItem(TABLE_TITLES[name], name)
        styles = layer.styleManager().styles()
        for name, look_button in self.look_buttons.items():
            look_button.setVisible(name in styles)
        self._map_label.setVisible(layer.isSpatial())
        self.earlier_button.setVisible(layer.isSpatial() and self._earlier_style in styles)

    def _fill_table(self) -> None:
        result, name = self.result, self.table_choice.currentData()
        if result is None or name is None:
            return
        rows = [
            ("Features", [f"{size:,}" for size in result.sizes]),
            *described(result, name).items(),
        ]
        self.table.clear()
        self.table.setRowCount(len(rows))
        self.table.setColumnCount(result.k)
        self.table.setVerticalHeaderLabels([title for title, _ in rows])
        for cluster, colour in enumerate(cluster_colours(result.k)):
            header = QTableWidgetItem(f"Cluster {cluster + 1}")
            header.setIcon(_swatch(colour))
            self.table.setHorizontalHeaderItem(cluster, header)
            for row, (_, cells) in enumerate(rows):
                item = QTableWidgetItem(cells[cluster])
                item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                self.table.setItem(row, cluster, item)
        self.table.resizeColumnsToContents()

    def _use_style(self, name: str) -> None:
        if (layer := QgsProject.instance().mapLayer(self._layer_id)) is not None:
            layer.styleManager().setCurrentStyle(name)


def _swatch(colour: str) -> QIcon:
    pixmap = QPixmap(16, 16)
    pixmap.fill(QColor(colour))
    return QIcon(pixmap)
