"""Colours that stay apart for people with any common colour blindness."""

import numpy as np

NOT_CLUSTERED = "#c8c8c8"
# Okabe and Ito's seven colours, then two of Paul Tol's.
_DISTINCT = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#f0e442",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#332288",
    "#882255",
)
# Stops along viridis, whose lightness rises steadily.
_ORDERED = ("#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725")
CONFUSION_COLOURS = ("#fcfdbf", "#fc8961", "#b73779", "#51127c", "#140e36")


def cluster_colours(k: int) -> list[str]:
    """No set of more than nine is safe by hue, so those follow the clusters' order instead."""
    if k <= len(_DISTINCT):
        return list(_DISTINCT[:k])
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in _ORDERED])
    places = np.linspace(0, len(stops) - 1, k)
    channels = [np.interp(places, range(len(stops)), channel).round() for channel in stops.T]
    return [f"#{bytes(map(int, colour)).hex()}" for colour in zip(*channels, strict=True)]
