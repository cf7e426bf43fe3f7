"""The report of a nowcast."""

import os
from collections.abc import Iterator

from ..files import written_whole
from ..nowcast.forecasting import FEWEST_FRAMES, NOWCAST_OPTIONS, Backtest
from ..options import Settings
from .markup import is_web_page, table, tag, web_page
from .text import section

_METHOD = (
    "The last known frames were forecast from those before them. Persistence is the error of "
    "repeating the last frame; a share below 1 means that the forecast did better."
)


def verdict(test: Backtest) -> str:
    if not len(test.rmse):
        return f"The forecast is untested: a back-test needs {FEWEST_FRAMES + 1} frames at least."
    wins, steps = int((test.rmse < test.persistence).sum()), len(test.rmse)
    advice = "" if wins == steps else " Do not rely on the others."
    return f"In the back-test the forecast beat persistence at {wins} of {steps} steps.{advice}"


def write_backtest(test: Backtest, settings: Settings, path: str | os.PathLike[str]) -> None:
    header, lines = ("Step", "RMSE", "Persistence", "Share"), list(_lines(test))
    used = [(option.label, str(settings[option.name])) for option in NOWCAST_OPTIONS]
    if is_web_page(path):
        pieces = [
            tag("h1", "Nowcast report"),
            tag("p", verdict(test)),
            table(header, lines),
            tag("p", _METHOD, class_="aside"),
        ]
        text = "".join(
            web_page("Nowcast report", [*pieces, tag("h2", "Settings"), table((), used, "words")])
        )
    else:
        parts = [*section("Back-test", [header, *lines], numbers=True), *section("Settings", used)]
        text = "\n".join(["Nowcast report", "", verdict(test), _METHOD, *parts, ""])
    with written_whole(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _lines(test: Backtest) -> Iterator[tuple[str, ...]]:
    for step, (rmse, persistence) in enumerate(zip(*test, strict=True), start=1):
        share = f"{rmse / persistence:.2f}" if persistence else "-"
        yield str(step), f"{rmse:.4g}", f"{persistence:.4g}", share
