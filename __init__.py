"""SpatialClust: fuzzy clustering of map data, as a QGIS plugin and a Python package."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .core.api import *  # noqa: F403


def classFactory(iface: Any) -> Any:
    """QGIS's way into the plugin."""
    from .plugin import SpatialClustPlugin

    return SpatialClustPlugin(iface)


def __getattr__(name: str) -> Any:
    # The public names load on first use, so that importing the plugin costs QGIS nothing.
    if name == "__all__" or not name.startswith("_"):
        api = import_module(".core.api", __name__)
        if name in (*api.__all__, "__all__"):
            return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
