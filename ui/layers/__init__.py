"""Reading, writing and styling QGIS layers, for the dialog and Processing alike."""
