"""What all our algorithms share: their description, their inputs, and their errors."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterVectorLayer,
)
from qgis.PyQt.QtGui import QIcon

from ...core.data.table import TableSource
from ...core.errors import OUT_OF_MEMORY, Cancelled, SpatialClustError
from ...core.options import Option
from .. import ICON_PATH
from ..layers.ownership import Record
from ..layers.source import Source, second_table
from .call import Call
from .destinations import location_of, refuse_collisions
from .parameters import FIELDS, INPUT, parameter_for, parameter_name


class Algorithm(QgsProcessingAlgorithm):
    """Subclasses declare their parameters and write `execute`."""

    key: str
    title: str
    heading = "Before and after clustering"
    # Paragraphs, of which the first can stand alone.
    manual: Sequence[str]

    source: Source
    record: Record

    def execute(self, call: Call) -> dict[str, Any]:
        raise NotImplementedError

    def createInstance(self) -> "Algorithm":
        return type(self)()

    def name(self) -> str:
        return self.key

    def displayName(self) -> str:
        return self.title

    def group(self) -> str:
        return self.heading

    def groupId(self) -> str:
        return self.heading.split()[0].lower()

    def tags(self) -> list[str]:
        return ["cluster", "fuzzy", "c-means", "k-means", "classify", "zones", self.key]

    def shortDescription(self) -> str:
        return self.manual[0]

    def shortHelpString(self) -> str:
        return "\n".join(map(escape, self.manual))

    def icon(self) -> QIcon:
        return QIcon(ICON_PATH)

    def add_input(
        self, label: str = "Input layer", kinds: Sequence[Any] = (Qgis.ProcessingSourceType.Vector,)
    ) -> None:
        self.addParameter(QgsProcessingParameterFeatureSource(INPUT, label, kinds))

    def add_fields(self, label: str = "Fields", *, optional: bool = False) -> None:
        fields = QgsProcessingParameterField(
            FIELDS, label, None, INPUT, allowMultiple=True, optional=optional
        )
        fields.setHelp("Fields of numbers. Numbers stored as text are read too.")
        self.addParameter(fields)

    def add_options(self, options: Iterable[Option]) -> None:
        for option in options:
            if not option.is_fixed:
                self.addParameter(parameter_for(option))

    def given(self, call: Call, options: Iterable[Option]) -> dict[str, Any]:
        """What the user gave for those of `options` that are parameters here."""
        definitions = {o.name: self.parameterDefinition(parameter_name(o)) for o in options}
        return {
            name: self._second_tables.get(definition.name()) or call.value(definition)
            for name, definition in definitions.items()
            if definition is not None
        }

    def source_for(
        self, name: str, parameters: dict[str, Any], context: QgsProcessingContext
    ) -> Source:
        features = self.parameterAsSource(parameters, name, context)
        if features is None:
            raise QgsProcessingException(self.invalidSourceError(parameters, name))
        return Source.of_processing(features)

    def prepareAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> bool:
        """All that touches the input layer, as only this runs on its thread."""
        self.source, self.record = self.source_for(INPUT, parameters, context), Record()
        self._second_tables: dict[str, TableSource] = {}
        self._locations = []
        for definition in self.parameterDefinitions():
            if isinstance(definition, QgsProcessingParameterVectorLayer) and parameters.get(
                name := definition.name()
            ):
                if (table := self.parameterAsVectorLayer(parameters, name, context)) is None:
                    raise QgsProcessingException(self.invalidSourceError(parameters, name))
                self._second_tables[name] = second_table(table)
                self._locations.append(location_of(table))
            elif isinstance(definition, QgsProcessingParameterFile):
                self._locations.append(
                    {"path": self.parameterAsFile(parameters, definition.name(), context)}
                )
            elif isinstance(definition, QgsProcessingParameterFeatureSource):
                self._note_source(definition.name(), parameters, context)
        return True

    def _note_source(
        self, name: str, parameters: dict[str, Any], context: QgsProcessingContext
    ) -> None:
        given = parameters.get(name)
        if isinstance(given, QgsProcessingFeatureSourceDefinition):
            given = given.source
        if (layer := self.parameterAsVectorLayer({name: given}, name, context)) is None:
            return
        self._locations.append(location := location_of(layer))
        if name == INPUT:
            if context.temporaryLayerStore().mapLayer(layer.id()) and "path" in location:
                # The record is kept in the style, which Processing does not load with a file.
                layer.loadDefaultStyle()
            self.record = Record.of_layer(layer, self.source)

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        try:
            with Call(self, parameters, context, feedback) as call:
                outputs = self.destinationParameterDefinitions()
                refuse_collisions(self._locations, [call.destination(o.name()) for o in outputs])
                return self.execute(call)
        except Cancelled:
            return {}
        except MemoryError:
            raise QgsProcessingException(OUT_OF_MEMORY) from None
        except SpatialClustError as error:
            raise QgsProcessingException(str(error)) from None
