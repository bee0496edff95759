"""A progress bar on a terminal or in a notebook, and silence anywhere else."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    title: str, unit: str, shown: bool | None, total: int | None = None, delay: float = 0
) -> Iterator[Callable[[int, float | None], None]]:
    """Gives a function that is told how many more units are done, and any best score so far.

    The bar appears after `delay` seconds.
    """
    if shown is None:
        shown = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not shown:
        yield lambda count, score: None
        return
    with warnings.catch_warnings(action="ignore"):  # a notebook with no widgets gets a text bar
        from tqdm.auto import tqdm

    with tqdm(desc=title, unit=f" {unit}", total=total, leave=False, delay=delay) as bar:

        def advance(count: int, score: float | None) -> None:
            if score is not None:
                bar.set_postfix_str(f"score {score:.6g}", refresh=False)
            bar.update(count)

        yield advance
