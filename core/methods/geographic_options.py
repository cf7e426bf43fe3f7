"""The options that say who the neighbours are and how much each counts."""

from functools import partial

from ..options import Choice, Count, Field, Number, Pairs

GEO_WEIGHT = Number(
    name="geo_weight",
    label="Neighbours' influence",
    help="How much the neighbours count beside a feature's own values. 0 is no geography.",
    default=0.3,
    low=0,
    from_low=True,
    high=1,
    basic=True,
)
POPULATION = Field(
    name="population",
    label="Population field",
    help="Optional. A neighbour with more people has more influence.",
    basic=True,
)
NEIGHBOUR_OPTIONS = (
    Choice(
        name="neighbours",
        label="Neighbours",
        help="Automatic takes the polygons that touch, and otherwise the nearest features.",
        default="auto",
        choices={
            "auto": "Automatic",
            "queen": "Touching anywhere (queen)",
            "rook": "Sharing an edge (rook)",
            "knn": "The nearest",
            "distance": "Within a distance",
            "all": "All pairs",
        },
    ),
    Number(
        name="tolerance",
        label="Snapping tolerance",
        help="Polygons this close count as touching. In metres; in map units without a CRS.",
        default=0.0,
        low=0,
        from_low=True,
        high=1e6,
        only_if=("neighbours", "auto", "queen", "rook"),
    ),
    Count(
        name="neighbour_count",
        label="Number of nearest",
        help="How many of the nearest features are neighbours. Any tied with the last count too.",
        default=8,
        low=1,
        high=1_000,
        only_if=("neighbours", "auto", "knn"),
    ),
    Number(
        name="radius",
        label="Distance band",
        help="In metres; in map units without a CRS. Automatic gives every feature a neighbour.",
        low=0,
        high=1e12,
        step=10,
        only_if=("neighbours", "distance"),
    ),
    Pairs(
        name="neighbour_table",
        label="Table of neighbours",
        help="Your own neighbours in place of any rule: a square matrix, or a table of feature, "
        "neighbour and weight.",
    ),
    Pairs(
        name="distances",
        label="Table of distances",
        help="Your own distances, such as travel times: a square matrix, or a table of origin, "
        "destination and distance.",
    ),
    Field(
        name="id_field",
        label="Id field",
        help="The field by which such tables name the features. By default it is the feature id.",
    ),
)

power_option = partial(Number, default=1.0, low=0, from_low=True, high=10, step=0.5)
DISTANCE_POWER = power_option(
    name="distance_power",
    label="Distance power",
    help="How fast a neighbour's influence falls with distance. At 0 it does not.",
)
POPULATION_POWER = power_option(
    name="population_power",
    label="Population power",
    help="How fast a neighbour's influence grows with its population.",
)
BOUNDARY_POWER = power_option(
    name="boundary_power",
    label="Boundary power",
    help="How fast a touching polygon's influence grows with the length of the shared boundary.",
)
