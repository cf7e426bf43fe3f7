"""Modified IPFGWC (Son et al. 2013), reconstructed without the paper."""

import math

from ..arrays import Floats
from ..options import Pairs
from .geographic_options import BOUNDARY_POWER, power_option
from .ipfgwc import IPFGWC

MIGRATION = Pairs(
    name="migration",
    label="Table of migration",
    help="Optional. A table of origin, destination and count: neighbours between which more "
    "people move have more influence.",
)
MIGRATION_POWER = power_option(
    name="migration_power",
    label="Migration power",
    help="How fast a neighbour's influence grows with migration.",
)
_SMOOTHING_ERROR = 1e-8


class MIPFGWC(IPFGWC):
    id = "mipfgwc"
    title = "Modified IPFGWC (MIPFGWC)"
    when_to_use = (
        "IPFGWC in which shared boundaries and migration count too, and influence travels on."
    )
    own_options = (*IPFGWC.own_options, BOUNDARY_POWER, MIGRATION, MIGRATION_POWER)

    def smooth(self, memberships: Floats) -> Floats:
        """Solves u' = (1 - b) u + (2b / 3) W u' + (b / 3) W u by repetition."""
        if not (influence := self.influence):
            return memberships
        onward = 2 * influence / 3
        fixed = (1 - influence) * memberships + influence / 3 * self.neighbours.lag(memberships)
        smoothed = memberships
        for _ in range(math.ceil(math.log(_SMOOTHING_ERROR, onward))):
            smoothed = self.neighbours.lag(smoothed)
            smoothed *= onward
            smoothed += fixed
        return smoothed
