"""What a report's map is drawn from."""

import math
from dataclasses import dataclass

from ..arrays import Integers
from ..data.table import Shapes

# A page has no room to show more.
_MOST_DRAWN = 60_000
# With more features than this, outlines would hide the colours.
MOST_OUTLINED = 3_000


def stretch_at(latitude: float) -> float:
    """A degree's height over its width, as degrees of longitude shrink towards the poles."""
    return 1 / max(math.cos(math.radians(latitude)), 0.1)


def drawing_step(count: int) -> int:
    """Every how-manieth feature is drawn."""
    return max(-(-count // _MOST_DRAWN), 1)


@dataclass(frozen=True)
class Sketch:
    shapes: Shapes
    labels: Integers
    step: int


@dataclass(frozen=True)
class Image:
    """A raster of classes, small enough to draw; 0 is no data."""

    labels: Integers
    # A pixel's height over its width, on the ground.
    aspect: float
