"""Pieces of HTML. Every plain string is escaped; only `Markup` goes in as it is."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from .charts import as_image


class Markup(str):
    __slots__ = ()


def tag(name: str, *children: object, **attributes: str) -> Markup:
    """An attribute may end in an underscore, as `class_` must."""
    opening = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    inside = "".join(
        child if isinstance(child, Markup) else escape(str(child)) for child in children
    )
    return Markup(f"<{name}{opening}>" if name == "img" else f"<{name}{opening}>{inside}</{name}>")


def table(
    header: Sequence[object], lines: Iterable[Sequence[object]], kind: str = "numbers"
) -> Markup:
    """The first cell of each line is its heading."""
    head = [tag("thead", tag("tr", *(tag("th", cell) for cell in header)))] if header else []
    body = (
        tag("tr", tag("th", first, scope="row"), *(tag("td", cell) for cell in rest))
        for first, *rest in lines
    )
    return tag("div", tag("table", *head, tag("tbody", *body), class_=kind), class_="scrolling")


def picture(figure: Any, kind: str, caption: str) -> Markup:
    media = "svg+xml" if kind == "svg" else kind
    source = f"data:image/{media};base64,{b64encode(as_image(figure, kind)).decode()}"
    return tag("figure", tag("img", src=source, alt=caption), tag("figcaption", caption))
