"""The Figure that every function returns."""

import io
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from matplotlib import font_manager
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator


class Chart(Figure):
    """Shows in a notebook with no pyplot, and writes a name in any script that has a font here."""

    def draw(self, renderer: RendererBase) -> None:
        for text in self._texts():
            if not text.get_text().isascii():
                own = font_manager.findfont(text.get_fontproperties())
                families = [*text.get_fontfamily(), *_families_for(text.get_text(), str(own))]
                text.set_fontfamily(list(dict.fromkeys(families)))
        super().draw(renderer)

    def _texts(self) -> Iterator[Text]:
        """`findobj` would lay out every tick, which slows a figure by a fifth."""
        yield from self.texts
        for panel in self.axes:
            yield from (child for child in panel.get_children() if isinstance(child, Text))
            yield from legend.texts if (legend := panel.get_legend()) else ()
            for axis in (panel.xaxis, panel.yaxis):
                yield axis.label
                if isinstance(axis.get_major_locator(), FixedLocator):  # these may be names
                    yield from axis.get_majorticklabels()

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


@lru_cache(maxsize=1024)
def _families_for(text: str, own: str) -> tuple[str, ...]:
    """Installed fonts that have the characters which the font file `own` lacks."""
    missing, families = _lacking(own, set(text) - {"\n"}), []
    # Last Resort has a box for every character.
    fonts = [font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name]
    for font in sorted(fonts, key=lambda font: ("Sans" not in font.name, font.name)):
        with suppress(OSError):  # matplotlib's list may hold a font that has since been removed
            if missing and (rest := _lacking(font.fname, missing)) != missing:
                missing = rest
                families.append(font.name)
    return tuple(families)


def _lacking(path: str, characters: set[str]) -> set[str]:
    font = font_manager.get_font(path)
    return {character for character in characters if not font.get_char_index(ord(character))}
