"""HTML pieces. Any text that is not already `Html` is escaped on its way in."""

from __future__ import annotations

import base64
import io
import re
import warnings
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from onlinefc.plots import style

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_INCHES_WIDE = 5.8  # so that a figure's text can be read on a phone
_PIXELS_PER_INCH = 120
_DOTS_PER_INCH = 180


class Html(str):
    """Text that is safe to put in the page as it is."""


class NumberCell(Html):
    """A cell to align on the right."""


def _safe(text: object) -> str:
    return text if isinstance(text, Html) else escape(_UNPRINTABLE.sub("\ufffd", str(text)))


def join(parts: Iterable[object]) -> Html:
    return Html("".join(map(_safe, parts)))


def tag(name: str, *children: object, **attributes: object) -> Html:
    """An element. `class_` stands for `class`.

    >>> tag("p", "a < b", class_="note")
    '<p class="note">a &lt; b</p>'
    """
    written = "".join(f' {key.rstrip("_")}="{_safe(str(v))}"' for key, v in attributes.items())
    end = "" if name in ("img", "meta") else f"{join(children)}</{name}>"
    return Html(f"<{name}{written}>{end}")


def number(value: float) -> NumberCell:
    """Three significant digits, or all those before the point.

    >>> number(12345.6), number(0.012345), number(float("nan"))
    ('12,346', '0.0123', '–')
    """
    if not np.isfinite(value):
        return NumberCell("–")
    return NumberCell(
        f"{value:,.0f}" if 99.95 <= abs(value) < 1e12 else f"{value:#.3g}" if value else "0"
    )


def count(value: float) -> NumberCell:
    return NumberCell(f"{value:,.0f}" if np.isfinite(value) else "–")


def percent(share: float) -> NumberCell:
    return NumberCell(f"{share:z,.1%}" if np.isfinite(share) else "–")


def when(time: pd.Timestamp) -> str:
    return "–" if pd.isna(time) else f"{time:%Y-%m-%d %H:%M}"


def table(heads: Sequence[object], rows: Iterable[Sequence[object]]) -> Html:
    body = list(rows)
    numeric = [any(isinstance(row[i], NumberCell) for row in body) for i in range(len(heads))]

    def line(cell: str, cells: Sequence[object]) -> Html:
        pairs = zip(cells, numeric, strict=True)
        return tag("tr", *(tag(cell, c, class_="n") if n else tag(cell, c) for c, n in pairs))

    whole = tag(
        "table", tag("thead", line("th", heads)), tag("tbody", *(line("td", r) for r in body))
    )
    return tag("div", whole, class_="scroll")


def folded(summary: str, *children: object) -> Html:
    return tag("details", tag("summary", summary), *children)


def picture(figure: Figure, caption: str) -> Html:
    """A figure, embedded. The caption also serves those who cannot see it."""
    style.set_width(figure, _INCHES_WIDE)
    image = io.BytesIO()
    with warnings.catch_warnings():
        # A name in a script that the font lacks is still readable in the text around the figure.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(image, format="png", dpi=_DOTS_PER_INCH, metadata={"Software": None})
    source = "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
    width, height = (round(_PIXELS_PER_INCH * inches) for inches in figure.get_size_inches())
    shown = tag("img", src=source, alt=caption, width=width, height=height)
    return tag("figure", shown, tag("figcaption", caption))


def document(title: str, *body: object) -> str:
    """A whole page, which runs no script and fetches nothing."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name_="viewport", content="width=device-width, initial-scale=1"),
        Html(f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'),
        tag("title", title),
        tag("style", Html((files("onlinefc.report") / "page.css").read_text(encoding="utf-8"))),
    )
    return (
        "<!doctype html>\n" + tag("html", head, tag("body", tag("main", *body)), lang="en") + "\n"
    )
