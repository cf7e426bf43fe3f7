"""Small helpers for the dialog's panels."""

from collections.abc import Callable
from html import escape

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QFormLayout, QHBoxLayout, QLabel, QPushButton, QWidget


def with_help(widget: QWidget, text: str) -> QWidget:
    # As rich text, so that it wraps.
    widget.setToolTip(f"<p>{escape(text)}</p>")
    widget.setAccessibleDescription(text)
    return widget


def button(text: str, help_text: str, action: Callable[[], object]) -> QPushButton:
    made = with_help(QPushButton(text), help_text)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: action())
    return made


def paragraph() -> QLabel:
    """A wrapping label in which a field's name cannot pass for markup."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def side_by_side(*widgets: QWidget | None) -> QHBoxLayout:
    """None is stretchable space."""
    layout = QHBoxLayout()
    for widget in widgets:
        if widget is None:
            layout.addStretch()
        else:
            layout.addWidget(widget)
    return layout


def one_cell(*widgets: QWidget) -> QWidget:
    """For widgets that share a row of a form, or take turns in it."""
    cell, layout = QWidget(), side_by_side(*widgets)
    layout.setContentsMargins(0, 0, 0, 0)
    cell.setLayout(layout)
    cell.setFocusProxy(widgets[0])
    return cell


def set_row_shown(form: QFormLayout, row: int | None, label: QLabel, field: QWidget) -> None:
    """Put a row at `row`, or take it out. On Qt 5 a row that is merely hidden leaves a gap."""
    if form.getWidgetPosition(field)[0] not in (-1, row):
        form.takeRow(field)
    if row is not None and form.indexOf(field) < 0:
        form.insertRow(row, label, field)
        label.setBuddy(field)
    for widget in (label, field):
        widget.setVisible(row is not None)
