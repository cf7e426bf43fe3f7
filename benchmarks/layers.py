"""A whole run in QGIS, GeoPackage to GeoPackage, beside simply copying the layer."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
from measure import Line, blobs, timed
from session import processing_session

POINTS = 500_000


def lines() -> Iterator[Line]:
    processing = processing_session()
    values = blobs(POINTS)
    columns = {f"x{index}": column for index, column in enumerate(values.T)}
    with TemporaryDirectory() as folder:
        files = {name: str(Path(folder, f"{name}.gpkg")) for name in ("INPUT", "OUTPUT")}
        points = gpd.points_from_xy(*values.T[:2] * 1000)
        gpd.GeoDataFrame(columns, geometry=points, crs=3857).to_file(files["INPUT"])
        request = {**files, "FIELDS": list(columns), "CLUSTERS": 8}
        copy, _ = timed(lambda: processing.run("native:savefeatures", files), 3)
        ours, _ = timed(lambda: processing.run("spatialclust:fcm", request), 3)
        page = Path(folder, "report.html")
        reported, _ = timed(
            lambda: processing.run("spatialclust:fcm", {**request, "REPORT": str(page)}), 3
        )
        size = page.stat().st_size / 1e6
    yield Line("Processing, 500,000 points, k 8", ours, "native:savefeatures", copy, 3)
    yield Line(
        "Web report, 500,000 points: the time it adds",
        reported - ours,
        "native:savefeatures",
        copy,
        1,
    )
    yield Line("Web report, 500,000 points: size", size, "5 MB", 5, 1, "MB")
