"""The output fields: their names, their values, and what becomes of input fields in their way."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from ..arrays import Floats
from ..engine.fuzzy import first_match
from ..engine.partition import Partition

CLUSTER = "CLUSTER"
RUNNER_UP = "CLUSTER2"
MEMBERSHIP = "MEMBERSHIP"
CONFUSION = "CONFUSION"
STABILITY = "STABILITY"
TYPICALITY = "TYPICALITY"
FOCUS = "FOCUS"
MOVED = "MOVED"
WHOLE_FIELDS = (CLUSTER, RUNNER_UP, MOVED)

_MEMBER = re.compile(r"MEMBER_\d+", re.IGNORECASE)
_OUTPUT = re.compile(
    rf"(old\d*_)?({_MEMBER.pattern}|{CLUSTER}|{RUNNER_UP}|{MEMBERSHIP}|{CONFUSION}"
    rf"|(?-i:NEUTRAL|REFUSAL|{STABILITY}|{TYPICALITY}|{FOCUS}|{MOVED}))",
    re.IGNORECASE,
)


def member_field(cluster: int) -> str:
    return f"MEMBER_{cluster}"


def output_columns(partition: Partition, *, member_fields: bool) -> dict[str, Floats]:
    """Every output field for the rows that were clustered, in the order they are written."""
    memberships, labels = partition.memberships, partition.labels
    others = memberships.copy()
    others[labels, np.arange(len(labels))] = -1
    largest, second = memberships.max(axis=0), others.max(axis=0)
    members = enumerate(memberships if member_fields else (), start=1)
    return {
        **{member_field(cluster): line for cluster, line in members},
        MEMBERSHIP: largest,
        RUNNER_UP: first_match(others, second) + 1.0,
        CONFUSION: 1 - (largest - second),
        **partition.extras,
        CLUSTER: labels + 1.0,
    }


def is_output_name(name: str) -> bool:
    return bool(_OUTPUT.fullmatch(name))


def is_in_the_way(name: str, outputs: Collection[str]) -> bool:
    """A MEMBER_n always is: beside new results it would pass for one of them."""
    return name.upper() in outputs or bool(_MEMBER.fullmatch(name))


def carried_names(
    names: Sequence[str],
    outputs: Collection[str],
    *,
    drop: Collection[str] = (),
    longest: int | None = None,
) -> dict[int, str]:
    """The position and name of each input field that a copy keeps.

    A field in the way is left behind if it is in `drop`, and otherwise renamed. `longest` is
    where the copy's format cuts names off.
    """
    taken = {name.upper() for name in names}
    carried = {}
    for position, name in enumerate(names):
        if not is_in_the_way(name[:longest], outputs):
            carried[position] = name
        elif name not in drop or not is_in_the_way(name, outputs):
            attempts = (
                f"old{number if number > 1 else ''}_{name}" for number in range(1, len(names) + 2)
            )
            carried[position] = next(each for each in attempts if each.upper() not in taken)
            taken.add(carried[position].upper())
    return carried
