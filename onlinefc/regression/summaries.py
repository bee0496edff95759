"""Fits as text."""

import pandas as pd

from onlinefc.summary_text import Summary

_STARS = {0.001: "***", 0.01: "**", 0.05: "*", 0.1: "."}


def summary_of(*paragraphs: str | list[str]) -> Summary:
    texts = (part if isinstance(part, str) else "\n".join(part) for part in paragraphs)
    return Summary("\n\n".join(filter(None, texts)))


def p_text(p: float) -> str:
    return "<1e-300" if p < 1e-300 else f"{p:.3g}"


def table_text(heading: str, table: pd.DataFrame) -> str:
    """A table under a heading, with R's stars beside a column `p`."""
    if table.empty:
        return ""
    cells = table.map(lambda cell: cell if isinstance(cell, str) else f"{cell:.5g}")
    if "p" in table:
        cells["p"] = list(map(p_text, table["p"]))
        cells[""] = [
            next((stars for limit, stars in _STARS.items() if p < limit), "").ljust(3)
            for p in table["p"]
        ]
    with pd.option_context("display.max_colwidth", None):
        lines = cells.rename_axis(None).to_string().splitlines()
    return "\n".join([f"{heading}:", *(line.rstrip() for line in lines)])
