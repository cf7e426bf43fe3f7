"""The options that several methods take."""

from ..options import Choice, Count, Field, Flag, Groups, Number, Positions, Weights

CLUSTERS = Count(
    name="k",
    label="Number of clusters",
    help="How many groups to find.",
    default=4,
    low=2,
    high=100,
    basic=True,
)
FUZZINESS = Number(
    name="m",
    label="Fuzziness",
    help="Near 1 the clusters are crisp; at 2 they overlap widely. "
    "Automatic takes the highest value up to 2 that keeps the centres apart.",
    low=1,
    high=10,
)
SCALE = Choice(
    name="scale",
    label="Scaling",
    help="Puts fields with different units on one footing.",
    default="zscore",
    choices={
        "zscore": "Z-scores",
        "range": "Range (0 to 1)",
        "robust": "Robust (interquartile range)",
        "none": "None",
    },
)
METRIC = Choice(
    name="metric",
    label="Distance",
    help="Mahalanobis keeps correlated fields from counting twice; it needs no scaling.",
    default="euclidean",
    choices={"euclidean": "Euclidean", "mahalanobis": "Mahalanobis"},
)
FIELD_WEIGHTS = Weights(
    name="field_weights",
    label="Field weights",
    help="How much each field counts, such as income=2; age=0.5. Fields not named count 1.",
)
GROUPS = Groups(
    name="groups",
    label="Groups of fields",
    help="Fields that make one uncertain value, such as clay = triangle(low, mid, high). "
    "Other fields are grouped by their suffixes.",
    basic=True,
)
DECIMAL = Choice(
    name="decimal",
    label="Decimal mark",
    help="For numbers stored as text. Needed only where a value such as 1,234 is ambiguous.",
    default="auto",
    choices={"auto": "Automatic", "point": "Point", "comma": "Comma"},
)
INPUT_OPTIONS = (
    Choice(
        name="missing",
        label="Missing values",
        help="What to do with a row that has NULL, NaN or infinity in a chosen field.",
        default="skip",
        choices={"skip": "Leave the row out", "mean": "Use the field's mean", "error": "Stop"},
    ),
    DECIMAL,
)
BY = Field(
    name="by",
    label="Run for each value of",
    help="One independent clustering for each value of this field, such as each field of a farm.",
)
OVERWRITE = Flag(
    name="overwrite",
    label="Replace fields named like the results",
    help="Otherwise a copy keeps such fields, with old_ before their names.",
    default=False,
)
OUTPUT_OPTIONS = (
    BY,
    Count(
        name="bootstrap",
        label="Bootstrap refits",
        help="Refits on this many resamples to see how stable each cluster is; 50 is usual.",
        default=0,
        low=0,
        high=1_000,
    ),
    Field(
        name="order_by",
        label="Number clusters by",
        help="Cluster 1 is lowest in this field. By default it is the first chosen field.",
    ),
    Flag(
        name="member_fields",
        label="Write every membership",
        help="Adds the fields MEMBER_1 to MEMBER_k, one for each cluster.",
        default=True,
    ),
    OVERWRITE,
)
SEARCH_OPTIONS = (
    Count(
        name="starts",
        label="Starts",
        help="How many random starts to try. The best is kept.",
        default=10,
        low=1,
        high=1_000,
    ),
    Count(
        name="seed",
        label="Random seed",
        help="The same seed gives the same result.",
        default=0,
        low=0,
        high=2**31 - 1,
    ),
    Positions(
        name="init_rows",
        label="First centres",
        help="Positions of the rows to start from, counted from 0: one for each cluster.",
    ),
    Number(
        name="tol",
        label="Tolerance",
        help="The fit ends when no centre moves further than this share of the data's spread.",
        default=1e-6,
        low=1e-12,
        from_low=True,
        high=0.1,
        step=1e-6,
    ),
    Count(
        name="max_iter",
        label="Most iterations",
        help="The fit stops here, and says so, if it has not converged.",
        default=1_000,
        low=1,
        high=100_000,
    ),
    Count(
        name="threads",
        label="Threads",
        help="Automatic uses the processor's cores, up to 8. The result does not depend on it.",
        low=1,
        high=256,
    ),
)
