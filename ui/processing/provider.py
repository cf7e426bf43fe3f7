from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ...core.methods import METHODS
from .. import ICON_PATH
from .applying import ApplyModel
from .choosing import ChooseK
from .clustering import ClusterAlgorithm
from .nowcasting import Nowcast
from .raster_clustering import ApplyModelToRasters, ChooseKForRasters, ClusterRasters
from .raster_zoning import MakeZonesFromRaster
from .zoning import MakeZones

_TOOLS = (
    ChooseK,
    ApplyModel,
    MakeZones,
    ClusterRasters,
    ChooseKForRasters,
    ApplyModelToRasters,
    MakeZonesFromRaster,
    Nowcast,
)


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "spatialclust"

    def name(self) -> str:
        return "SpatialClust"

    def icon(self) -> QIcon:
        return QIcon(ICON_PATH)

    def svgIconPath(self) -> str:
        return ICON_PATH

    def loadAlgorithms(self) -> None:
        for method in METHODS.values():
            self.addAlgorithm(ClusterAlgorithm(method))
        for tool in _TOOLS:
            self.addAlgorithm(tool())
