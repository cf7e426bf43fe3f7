"""Every way in: the dialog, Processing, and what they share for QGIS layers."""

from pathlib import Path

ICON_PATH = str(Path(__file__).with_name("icon.svg"))
