"""The form for a method's options."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from qgis.core import QgsVectorLayer
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, pyqtSignal
from qgis.PyQt.QtWidgets import QFormLayout, QLabel

from ...core.errors import OptionError
from ...core.options import Option
from .editors import editor_for
from .widgets import set_row_shown, with_help


class OptionsForm(QObject):
    """Keeps rows at the end of `form` for the options that it is shown."""

    changed = pyqtSignal()

    def __init__(self, form: QFormLayout) -> None:
        super().__init__(form)
        self._form, self._first_row = form, form.rowCount()
        self._options: Sequence[Option] = ()
        self._context: tuple[QgsVectorLayer | None, Sequence[str]] = (None, ())
        # Editors outlive their rows, so that a value survives a look at another method.
        self._editors: dict[str, Any] = {}
        self._declared: dict[str, Option] = {}
        self._labels: dict[str, QLabel] = {}

    def show_options(self, options: Iterable[Option]) -> None:
        self._options = [option for option in options if not option.is_fixed]
        for option in self._options:
            # Methods may share an option's name and differ in its default or range.
            if self._declared.setdefault(option.name, option) != option:
                set_row_shown(
                    self._form, None, self._labels[option.name], self._editors[option.name]
                )
                for widgets in (self._editors, self._labels):
                    sip.delete(widgets.pop(option.name))
                self._declared[option.name] = option
            if option.name not in self._editors:
                self._editors[option.name] = editor = with_help(editor_for(option), option.help)
                self._labels[option.name] = with_help(QLabel(option.label), option.help)
                editor.follow(*self._context)
                editor.edited.connect(self._edited)
        self._lay_out()

    def follow(self, layer: QgsVectorLayer | None, variables: Sequence[str]) -> None:
        self._context = layer, variables
        for editor in self._editors.values():
            editor.follow(layer, variables)

    def entries(self) -> dict[str, Any]:
        """The values of the options that apply and are not at their defaults."""
        entries = ((option, self._editors[option.name].entry()) for option in self._applicable())
        return {option.name: value for option, value in entries if value != option.default}

    def enter(self, entries: Mapping[str, Any]) -> None:
        """Options that are not given, or not valid, go back to their defaults."""
        for option in self._options:
            value = option.default
            with suppress(OptionError):
                value = option.read(entries.get(option.name))
            self._editors[option.name].enter(value)

    def _applicable(self) -> list[Option]:
        return [
            option
            for option in self._options
            if not option.only_if or self._editors[option.only_if[0]].entry() in option.only_if[1:]
        ]

    def _edited(self) -> None:
        if any(option.only_if for option in self._options):
            self._lay_out()
        self.changed.emit()

    def _lay_out(self) -> None:
        wanted = [option.name for option in self._applicable()]
        for name, editor in self._editors.items():
            if name not in wanted:
                set_row_shown(self._form, None, self._labels[name], editor)
        for row, name in enumerate(wanted, start=self._first_row):
            set_row_shown(self._form, row, self._labels[name], self._editors[name])
