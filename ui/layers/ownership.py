"""The record, kept with a layer, of the fields that SpatialClust wrote to it."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass

import numpy as np
from qgis.core import Qgis, QgsVectorLayer

from ...core.progress import SILENT
from ...core.results.columns import CLUSTER, MEMBERSHIP, RUNNER_UP, member_field
from .output import Output
from .source import Source

RECORD_KEY = "spatialclust/fields"
_FEATURES_CHECKED = 200


@dataclass(frozen=True)
class Record:
    fields: tuple[str, ...] = ()
    # How many features were given a cluster.
    clustered: int = 0
    # For zones made from the layer later: the clusters' names, and the field of a run in groups.
    names: tuple[str, ...] = ()
    by: str | None = None

    @classmethod
    def of_output(cls, output: Output) -> Record:
        result = output.result
        return cls(
            tuple(output.names),
            int(result.sizes.sum()),
            tuple(result.names),
            result.job.settings["by"],
        )

    @classmethod
    def of_layer(cls, layer: QgsVectorLayer, source: Source) -> Record:
        """What is still ours. A record can outlive its fields, or arrive with a pasted style."""
        stored = json.loads(layer.customProperty(RECORD_KEY) or "{}")
        stored_here = (Qgis.FieldOrigin.Provider, Qgis.FieldOrigin.Edit)
        fields = tuple(
            field.name()
            for index, field in enumerate(source.fields)
            if field.name() in stored.get("fields", ())
            and source.fields.fieldOrigin(index) in stored_here
        )
        return (
            cls(fields, stored["clustered"], tuple(stored["names"]), stored["by"])
            if _look_like_results(source, fields)
            else cls()
        )

    def __str__(self) -> str:
        return json.dumps(asdict(self))


def _look_like_results(source: Source, fields: tuple[str, ...]) -> bool:
    if not {CLUSTER, RUNNER_UP, MEMBERSHIP} <= set(fields):
        return False
    columns = source.table(fields, SILENT, limit=_FEATURES_CHECKED).columns
    if any(cells.dtype != float for cells in columns.values()):
        return False
    cluster, membership = columns[CLUSTER], columns[MEMBERSHIP]
    if (np.isnan(cluster) != np.isnan(membership)).any() or (cluster == columns[RUNNER_UP]).any():
        return False
    return all(
        np.allclose(columns.get(member_field(int(number)), membership)[own], membership[own])
        for number in np.unique(cluster[np.isfinite(cluster)])
        for own in [cluster == number]
    )
