"""What sets each cluster apart, and a name drafted from that."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import TINY, Floats, Integers
from ..data.observations import Observations
from ..data.variables import Exact

# In standard deviations from the mean of all rows.
_NOTABLE = 0.35
_EXTREME = 1.5
_USUAL_TRAITS = 2
_MOST_TRAITS = 4


class Trait(NamedTuple):
    """A variable's middle value, or its width."""

    title: str
    variable: str
    words: tuple[str, str]
    values: Floats

    def in_words(self, score: float) -> str:
        degree = "very " if abs(score) >= _EXTREME else ""
        return f"{degree}{self.words[int(score > 0)]} {self.variable}"


def traits_of(data: Observations) -> Iterator[Trait]:
    for variable, values in data:
        name = variable.name
        if isinstance(variable, Exact):
            yield Trait(name, name, ("low", "high"), values[0])
            continue
        lowest, _, _, highest = variable.corners(values)
        middles, widths = variable.middle(values), highest - lowest
        # Beside the values themselves, or rounding would pass for variation.
        noise = 1e-12 * np.abs(values).max()
        if np.ptp(middles) > noise:
            yield Trait(name, name, ("low", "high"), middles)
        if np.ptp(widths) > noise:
            yield Trait(f"{name} (width)", name, ("narrow", "wide"), widths)


@dataclass(frozen=True)
class Profile:
    """Each array has a line for each of `titles`.

    Attributes:
        scores: (traits, k), how many standard deviations each cluster's mean is from that of all.
        separation: the share of a trait's variance that lies between the clusters.
        names: a draft for each cluster.
    """

    titles: list[str]
    scores: Floats
    separation: Floats
    names: list[str]

    @classmethod
    def of(cls, data: Observations, labels: Integers, k: int) -> Profile:
        traits, sizes = list(traits_of(data)), np.bincount(labels, minlength=k)
        scores = np.zeros((len(traits), k))
        for trait, line in zip(traits, scores, strict=True):
            centred = trait.values - trait.values.mean()
            line[:] = (
                np.bincount(labels, centred, k) / np.maximum(sizes, 1) / (centred.std() + TINY)
            )
        separation = scores**2 @ sizes / len(labels)
        return cls([trait.title for trait in traits], scores, separation, _names(traits, scores))


def _names(traits: list[Trait], scores: Floats) -> list[str]:
    """The most striking traits: two, or as many as it takes to tell a cluster from the others."""

    def name(cluster: int, count: int) -> str:
        own = scores[:, cluster]
        striking = [
            i for i in np.argsort(-np.abs(own), kind="stable")[:count] if abs(own[i]) >= _NOTABLE
        ]
        phrases = (traits[i].in_words(own[i]) for i in sorted(striking))
        return ", ".join(phrases) or "near average"

    names = [name(cluster, _USUAL_TRAITS) for cluster in range(scores.shape[1])]
    for count in range(_USUAL_TRAITS + 1, _MOST_TRAITS + 1):
        uses = Counter(names)
        names = [
            name(cluster, count) if uses[old] > 1 else old for cluster, old in enumerate(names)
        ]
    return names
