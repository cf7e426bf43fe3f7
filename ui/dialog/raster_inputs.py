"""The controls that only a run on rasters has."""

from qgis.core import Qgis, QgsProject, QgsRasterLayer
from qgis.gui import QgsCheckableComboBox, QgsFileWidget
from qgis.PyQt.QtCore import QSignalBlocker, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QFormLayout, QWidget

from ..layers.source import Source
from .editors import OptionalLayerBox
from .widgets import with_help


class RasterInputs(QWidget):
    rasters_changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self._first_id = ""
        self.others = with_help(
            QgsCheckableComboBox(),
            "More rasters to take bands from. They are aligned to the first.",
        )
        self.others.setDefaultText("None")
        self.others.checkedItemsChanged.connect(self.rasters_changed)
        self.mask = with_help(
            OptionalLayerBox(Qgis.LayerFilter.PolygonLayer),
            "Only pixels within these polygons are clustered.",
        )
        self.output = with_help(
            QgsFileWidget(),
            "The raster of classes. Memberships and confusion are written beside it.",
        )
        self.output.setStorageMode(QgsFileWidget.StorageMode.SaveFile)
        self.output.setFilter("GeoTIFF (*.tif)")
        self.output.setConfirmOverwrite(False)
        self.output.lineEdit().setPlaceholderText("Temporary files")
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Together with", self.others)
        form.addRow("Mask", self.mask)
        QgsProject.instance().layersAdded.connect(self._list_others)
        QgsProject.instance().layersRemoved.connect(self._list_others)

    def show_raster(self, first: QgsRasterLayer | None) -> None:
        self._first_id = "" if first is None else first.id()
        self._list_others()

    def layers(self) -> list[QgsRasterLayer]:
        ids = (self._first_id, *self.others.checkedItemsData())
        return [layer for layer in map(QgsProject.instance().mapLayer, ids) if layer is not None]

    def mask_source(self) -> Source | None:
        layer = self.mask.currentLayer()
        return None if layer is None else Source.of_layer(layer)

    def _list_others(self) -> None:
        ticked = self.others.checkedItemsData()
        with QSignalBlocker(self.others):
            self.others.clear()
            for layer in QgsProject.instance().mapLayers().values():
                if (
                    isinstance(layer, QgsRasterLayer)
                    and layer.id() != self._first_id
                    and layer.providerType() == "gdal"
                ):
                    state = (
                        Qt.CheckState.Checked if layer.id() in ticked else Qt.CheckState.Unchecked
                    )
                    self.others.addItemWithCheckState(layer.name(), state, layer.id())
        if ticked != self.others.checkedItemsData():
            self.rasters_changed.emit()
