"""QGIS without a window, with the plugin's provider and QGIS's own."""

import atexit
from functools import cache
from typing import Any

from qgis.analysis import QgsNativeAlgorithms
from qgis.core import QgsApplication

import spatialclust


@cache
def processing_session() -> Any:
    application = QgsApplication([], False)
    application.initQgis()
    import processing  # It needs a running QGIS.

    application.processingRegistry().addProvider(QgsNativeAlgorithms())
    plugin = spatialclust.classFactory(None)
    plugin.initProcessing()

    @atexit.register
    def close() -> None:
        plugin.unload()
        application.exitQgis()

    return processing
