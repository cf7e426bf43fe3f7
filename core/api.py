"""The names that `import spatialclust` offers."""

import warnings
from collections.abc import Iterable
from typing import Any

from .data.frames import as_source
from .data.table import folded
from .data.variables import (
    Exact,
    Interval,
    Intuitionistic,
    Margin,
    Normal,
    Trapezoid,
    Triangle,
    Variable,
)
from .errors import DataError, FitError, OptionError, SpatialClustError
from .job import Job
from .methods.intuitionistic import c_oowifq, entropy_distance, oowifq
from .methods.pfcm import picture_degrees
from .progress import SILENT
from .results.result import Result
from .run import run

__all__ = [
    "DataError",
    "Exact",
    "FitError",
    "Interval",
    "Intuitionistic",
    "Margin",
    "Normal",
    "OptionError",
    "Result",
    "SpatialClustError",
    "Trapezoid",
    "Triangle",
    "c_oowifq",
    "cluster",
    "entropy_distance",
    "oowifq",
    "picture_degrees",
]

# A field named by one of these options is not clustered by default.
_FIELD_ROLES = ("sites", "population", "context", "id_field")


def cluster(
    data: Any,
    fields: Iterable[str | int | Variable] | str | Variable | None = None,
    method: str = "fcm",
    k: int | None = None,
    **options: Any,
) -> Result:
    """Cluster the rows of a 2-D array, a DataFrame or a GeoDataFrame.

    Args:
        data: the rows. It is not changed.
        fields: column names, or positions in an array. By default the columns of numbers, except
            ids, codes and earlier results; `Result.fields` says which were taken.
        method: an id from docs/methods.md, such as "fcm", "iifc" or "fgwc".
        k: the number of clusters; 4 by default.
        **options: the method's options, such as `m`, `scale` and `seed`; see docs/options.md.

    Raises:
        SpatialClustError: with a message that names the field, row or option at fault.
    """
    source = as_source(data)
    if fields is None:
        roles = {
            folded(str(options[name])) for name in _FIELD_ROLES if options.get(name) is not None
        }
        suggested = () if options.get("groups") else source.default_fields()
        fields = [name for name in suggested if folded(name) not in roles]
    elif isinstance(fields, str | int | Variable):
        fields = [fields]
    if not isinstance(options.get("neighbours"), str | None):
        options["neighbour_table"] = options.pop("neighbours")
    job = Job.create(method, fields, {"k": k, **options}, source.names)
    result = run(job, source.table(job.columns, shapes=job.method.geographic), SILENT)
    result.source_frame = source.frame
    for warning in result.warnings:
        warnings.warn(warning, RuntimeWarning, stacklevel=2)
    return result
