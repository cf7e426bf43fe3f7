"""A chart, drawn in the background and shown at the width that there is room for."""

from collections.abc import Callable
from typing import Any

from qgis.PyQt import sip
from qgis.PyQt.QtCore import QBuffer, QSize, Qt
from qgis.PyQt.QtGui import QImageReader, QPixmap, QResizeEvent
from qgis.PyQt.QtWidgets import QFrame, QScrollArea

from ...core.reports.charts import as_image
from .background import Background, explain
from .widgets import paragraph

_INCHES_WIDE = 6.0


class ChartView(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.image = b""
        self._latest = object()
        self.label = paragraph()
        self.label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.label.setMinimumWidth(1)
        self.setWidget(self.label)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        # Always there, or its coming and going would resize the chart without end.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def say(self, text: str) -> None:
        self.image, self._latest = b"", object()
        self.label.setText(text)

    def draw(self, chart: Callable[[float], Any]) -> None:
        """`chart` makes a figure of a given width."""
        self.say("Drawing…")
        this_request = self._latest

        def on_end(image: bytes, error: Exception | None) -> None:
            if not sip.isdeleted(self) and self._latest is this_request:
                self.image = b"" if error else image
                self.label.setText(explain(error) if error else "")
                self._fit()

        Background(lambda _: as_image(chart(_INCHES_WIDE), "svg"), on_end, hidden=True).start()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        if not self.image:
            return
        buffer = QBuffer()
        buffer.setData(self.image)
        reader, density = QImageReader(buffer, b"svg"), self.devicePixelRatioF()
        width = int(self.viewport().width() * density)
        reader.setScaledSize(
            reader.size().scaled(QSize(width, 10 * width), Qt.AspectRatioMode.KeepAspectRatio)
        )
        pixmap = QPixmap.fromImage(reader.read())
        pixmap.setDevicePixelRatio(density)
        self.label.setPixmap(pixmap)
