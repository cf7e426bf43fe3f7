"""What all our algorithms share: errors, progress, and reading and writing layers."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeatureSink,
    QgsFields,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingParameters,
    QgsProcessingParameterVectorLayer,
    QgsProcessingUtils,
    QgsVectorLayer,
)
from qgis.PyQt import sip
from qgis.PyQt.QtGui import QIcon

from ...core.data.table import TableSource
from ...core.errors import OUT_OF_MEMORY, Cancelled, SpatialClustError
from ...core.options import Option
from ...core.progress import Progress
from .. import ICON_PATH
from ..layers.ownership import Record
from ..layers.source import Source, second_table
from .destinations import location_of, refuse_collisions, restored_on_failure, save_style
from .parameters import INPUT, given_value, parameter_name


class Algorithm(QgsProcessingAlgorithm):
    """Subclasses declare their parameters and write `execute`."""

    source: Source
    record: Record
    # By option name.
    second_tables: dict[str, TableSource]

    def execute(self, call: "Call") -> dict[str, Any]:
        raise NotImplementedError

    def icon(self) -> QIcon:
        return QIcon(ICON_PATH)

    def prepareAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> bool:
        """All that touches the input layer, as only this runs on its thread."""
        features = self.parameterAsSource(parameters, INPUT, context)
        if features is None:
            raise QgsProcessingException(self.invalidSourceError(parameters, INPUT))
        self.source, self.record = Source.of_processing(features), Record()
        self.second_tables = {}
        for definition in self.parameterDefinitions():
            if isinstance(definition, QgsProcessingParameterVectorLayer) and parameters.get(
                name := definition.name()
            ):
                if (table := self.parameterAsVectorLayer(parameters, name, context)) is None:
                    raise QgsProcessingException(self.invalidSourceError(parameters, name))
                self.second_tables[name.lower()] = second_table(table)
        given = parameters[INPUT]
        if isinstance(given, QgsProcessingFeatureSourceDefinition):
            given = given.source
        layer = self.parameterAsVectorLayer({INPUT: given}, INPUT, context)
        self._location = {} if layer is None else location_of(layer)
        if layer is not None:
            if context.temporaryLayerStore().mapLayer(layer.id()) and "path" in self._location:
                # The record is kept in the style, which Processing does not load with a file.
                layer.loadDefaultStyle()
            self.record = Record.of_layer(layer, self.source)
        return True

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        try:
            with Call(self, parameters, context, feedback) as call:
                outputs = self.destinationParameterDefinitions()
                refuse_collisions(self._location, [call.destination(o.name()) for o in outputs])
                return self.execute(call)
        except Cancelled:
            return {}
        except MemoryError:
            raise QgsProcessingException(OUT_OF_MEMORY) from None
        except SpatialClustError as error:
            raise QgsProcessingException(str(error)) from None


class Call(ExitStack):
    """One run of an algorithm. If it fails or is cancelled, every output file is as it was."""

    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> None:
        super().__init__()
        self._algorithm, self._parameters, self._context = algorithm, parameters, context
        self.feedback = feedback
        self.progress = Progress(feedback.setProgress, feedback.isCanceled)

    def options(self, declared: Sequence[Option]) -> dict[str, Any]:
        definitions = {
            o.name: self._algorithm.parameterDefinition(parameter_name(o)) for o in declared
        }
        return {
            name: given_value(definition, self._parameters, self._context)
            for name, definition in definitions.items()
            if definition is not None
        }

    def strings(self, name: str) -> list[str]:
        return list(
            filter(None, self._algorithm.parameterAsStrings(self._parameters, name, self._context))
        )

    def destination(self, name: str) -> str:
        """Where an output goes, or "" if it is not wanted."""
        definition, value = self._algorithm.parameterDefinition(name), self._parameters.get(name)
        if not value:
            return ""
        return str(
            QgsProcessingParameters.parameterAsOutputLayer(definition, value, self._context, True)
        )

    def file(self, name: str) -> str:
        """The path for a file output, or "" if it is not wanted."""
        if not self._parameters.get(name):
            return ""
        path = str(self._algorithm.parameterAsFileOutput(self._parameters, name, self._context))
        self.enter_context(restored_on_failure(path))
        return path

    def write_layer(
        self,
        name: str,
        fields: QgsFields,
        write: Callable[[QgsFeatureSink], None],
        wkb_type: Qgis.WkbType = Qgis.WkbType.NoGeometry,
        crs: QgsCoordinateReferenceSystem | None = None,
    ) -> str:
        self.enter_context(restored_on_failure(self.destination(name)))
        sink, layer_id = self._algorithm.parameterAsSink(
            self._parameters,
            name,
            self._context,
            fields,
            wkb_type,
            crs or QgsCoordinateReferenceSystem(),
        )
        if sink is None:
            raise QgsProcessingException(self._algorithm.invalidSinkError(self._parameters, name))
        try:
            write(sink)
            if hasattr(sink, "finalize"):  # QGIS 3.42
                sink.finalize()
        finally:
            # Only this closes the file, and a traceback would keep the sink alive.
            sip.delete(sink)
        return str(layer_id)

    def style(self, layer_id: str, apply: Callable[[QgsVectorLayer], None]) -> None:
        """Style an output, both the layer that QGIS will load and the file for later."""
        layer = QgsProcessingUtils.mapLayerFromString(layer_id, self._context)
        if layer is not None:
            apply(layer)
            if problem := save_style(layer):
                self.feedback.pushWarning(f"The style could not be saved with the layer: {problem}")
