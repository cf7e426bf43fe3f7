from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ...core.methods import METHODS
from .. import ICON_PATH
from .applying import ApplyModel
from .choosing import ChooseK
from .clustering import ClusterAlgorithm
from .zoning import MakeZones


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
        for tool in (ChooseK, ApplyModel, MakeZones):
            self.addAlgorithm(tool())
