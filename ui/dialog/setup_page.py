"""The page on which a run is described."""

import json
from dataclasses import dataclass
from itertools import groupby

from qgis.core import Qgis, QgsSettings, QgsVectorLayer
from qgis.gui import QgsCollapsibleGroupBox, QgsMapLayerComboBox, QgsScrollArea
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QFrame,
    QLabel,
    QVBoxLayout,
    QWidget,
)

from ...core.errors import DataError
from ...core.job import Job
from ...core.methods import METHODS
from ...core.methods.base import Method
from ...core.methods.shared_options import GROUPS, OVERWRITE
from .field_list import FieldList
from .groups import GroupList
from .options_form import OptionsForm
from .widgets import button, paragraph, set_row_shown, side_by_side, with_help

_SETTINGS_KEY = "spatialclust/dialog"


@dataclass(frozen=True)
class Request:
    layer: QgsVectorLayer
    selected_only: bool
    job: Job
    to_new_layer: bool


class SetupPage(QgsScrollArea):
    suggestion_wanted = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self._layer: QgsVectorLayer | None = None
        self._build()
        self.layers.layerChanged.connect(self._layer_changed)
        self.methods.currentIndexChanged.connect(self._method_changed)
        self.fields.changed.connect(self._fields_changed)
        self.groups.stated_fields.connect(
            lambda new: self.fields.choose([*self.fields.chosen(), *new])
        )
        self.advanced.changed.connect(self._count_changes)
        self._method_changed()
        self._layer_changed()

    @property
    def method(self) -> type[Method]:
        return METHODS[self.methods.currentData()]

    def request(self) -> Request:
        layer = self.layers.currentLayer()
        if layer is None:
            raise DataError("Add a vector layer or a table to the project first.")
        if not layer.isValid():
            raise DataError(
                f"The data of '{layer.name()}' cannot be found. Repair its data source."
            )
        selected_only = self.selected_only.isChecked()
        if selected_only and not layer.selectedFeatureCount():
            raise DataError(
                "No features are selected. Select some, or untick 'Selected features only'."
            )
        options = self.basic.entries() | self.advanced.entries()
        if self.method.takes_uncertain_values():
            options[GROUPS.name] = self.groups.stated()
        job = Job.create(self.method.id, self.fields.chosen(), options, layer.fields().names())
        return Request(layer, selected_only, job, self.destination.currentData())

    def remember(self) -> None:
        state = {
            "method": self.method.id,
            "fields": self.fields.chosen(),
            "groups": GROUPS.write(self.groups.stated()),
            "options": self.basic.entries() | self.advanced.entries(),
            "new_layer": self.destination.currentData(),
        }
        # A second table belongs to one project, and is not remembered.
        QgsSettings().setValue(_SETTINGS_KEY, json.dumps(state, default=lambda _table: None))

    def recall(self) -> None:
        state = json.loads(QgsSettings().value(_SETTINGS_KEY, "{}"))
        self.methods.setCurrentIndex(max(self.methods.findData(state.get("method", "")), 1))
        self.destination.setCurrentIndex(self.destination.findData(state.get("new_layer", False)))
        self.groups.state(GROUPS.read(state.get("groups")) or ())
        self.fields.choose(state.get("fields", ()))
        for form in (self.basic, self.advanced):
            form.enter(state.get("options", {}))

    def _build(self) -> None:
        self.layers = with_help(
            QgsMapLayerComboBox(), "The layer or table whose features are clustered."
        )
        self.layers.setFilters(Qgis.LayerFilter.VectorLayer)
        self.selected_only = with_help(QCheckBox(), "Clusters the selected features and no others.")
        self.fields = FieldList()
        self.methods = with_help(QComboBox(), "How the clusters are found.")
        _list_methods(self.methods)
        self._when_to_use = paragraph()
        self.groups, self._groups_label = GroupList(), QLabel("Uncertain values")
        self.destination = with_help(
            QComboBox(),
            "In the layer, the results are one edit that you can undo or save. "
            "A layer that cannot be edited always gets a new one.",
        )
        self.destination.addItem("New fields in this layer", False)
        self.destination.addItem("A new temporary layer", True)

        self._form = form = QFormLayout()
        form.addRow("&Layer", self.layers)
        form.addRow("", self.selected_only)
        form.addRow("&Fields", self.fields)
        method_box = QWidget()
        method_box.setFocusProxy(self.methods)
        with_its_use = QVBoxLayout(method_box)
        with_its_use.setContentsMargins(0, 0, 0, 0)
        with_its_use.addWidget(self.methods)
        with_its_use.addWidget(self._when_to_use)
        form.addRow("&Method", method_box)
        self.suggest_button = button(
            "Suggest",
            "Tries 2 to 10 clusters and recommends a number, with the reason.",
            self.suggestion_wanted.emit,
        )
        self.basic = OptionsForm(form, beside={"k": self.suggest_button})
        form.addRow("&Write results to", self.destination)

        self.advanced_box = with_help(
            QgsCollapsibleGroupBox("Advanced"),
            "Scaling, fuzziness, weights and more. The defaults suit most data.",
        )
        self.advanced_box.setObjectName("spatialclust_advanced")
        self.advanced_box.setCollapsed(True)
        advanced_form = QFormLayout()
        self.advanced = OptionsForm(advanced_form)
        self.reset_button = button(
            "Reset", "Puts these options back to their defaults.", lambda: self.advanced.enter({})
        )
        # One child, as unfolding the box shows each of its children, hidden rows too.
        content = QWidget()
        QVBoxLayout(self.advanced_box).addWidget(content)
        inside = QVBoxLayout(content)
        inside.setContentsMargins(0, 0, 0, 0)
        inside.addLayout(advanced_form)
        inside.addLayout(side_by_side(None, self.reset_button))

        page = QWidget()
        layout = QVBoxLayout(page)
        layout.addLayout(form, stretch=1)
        layout.addWidget(self.advanced_box)
        self.setWidget(page)
        self.setWidgetResizable(True)
        self.setVerticalOnly(True)
        self.setFrameShape(QFrame.Shape.NoFrame)

    def _layer_changed(self) -> None:
        if self._layer is not None and not sip.isdeleted(self._layer):
            self._layer.updatedFields.disconnect(self._list_fields)
            self._layer.selectionChanged.disconnect(self._count_selection)
        self._layer = self.layers.currentLayer()
        if self._layer is not None:
            self._layer.updatedFields.connect(self._list_fields)
            self._layer.selectionChanged.connect(self._count_selection)
        self.selected_only.setChecked(False)
        self._count_selection()
        self._list_fields()

    def _list_fields(self) -> None:
        self.fields.show_layer(self._layer)

    def _count_selection(self) -> None:
        count = self._layer.selectedFeatureCount() if self._layer is not None else 0
        self.selected_only.setText(f"Selected features only ({count:,})")
        self.selected_only.setEnabled(bool(count) or self.selected_only.isChecked())

    def _method_changed(self) -> None:
        self._when_to_use.setText(self.method.when_to_use)
        # Groups have a panel of their own, and the dialog asks before it replaces a field.
        options = [each for each in self.method.options() if each not in (GROUPS, OVERWRITE)]
        set_row_shown(self._form, None, self._groups_label, self.groups)
        self.basic.show_options(each for each in options if each.basic)
        self.advanced.show_options(each for each in options if not each.basic)
        if self.method.takes_uncertain_values():
            set_row_shown(self._form, self._form.rowCount() - 1, self._groups_label, self.groups)
        self._fields_changed()

    def _fields_changed(self) -> None:
        names = self.fields.chosen()
        self.groups.show_fields(names, self.fields.listed())
        if self.method.takes_uncertain_values():
            names = [variable.name for variable in self.groups.variables()]
        for form in (self.basic, self.advanced):
            form.follow(self._layer, names)
        self._count_changes()

    def _count_changes(self) -> None:
        """Folded away, a remembered option would otherwise act unseen."""
        changed = len(self.advanced.entries())
        self.advanced_box.setTitle(f"Advanced ({changed} changed)" if changed else "Advanced")


def _list_methods(box: QComboBox) -> None:
    """Under a heading for each purpose."""
    for purpose, methods in groupby(METHODS.values(), lambda method: method.purpose):
        box.addItem(purpose)
        heading = box.model().item(box.count() - 1)
        heading.setFlags(Qt.ItemFlag.NoItemFlags)
        bold = heading.font()
        bold.setBold(True)
        heading.setFont(bold)
        for method in methods:
            box.addItem(method.title, method.id)
            box.setItemData(box.count() - 1, method.when_to_use, Qt.ItemDataRole.ToolTipRole)
    box.setMaxVisibleItems(box.count())
    box.setCurrentIndex(1)
