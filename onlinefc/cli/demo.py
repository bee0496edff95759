"""`onlinefc demo`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from onlinefc.cli.console import announcing_compilation, print_bytes, tell
from onlinefc.errors import OnlinefcError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_PICTURE = "onlinefc-demo.png"
_DAYS, _HORIZONS, _LEVEL = 90, 36, (80, 95)
_SHOWN = [1, 6, 12, 18, 24, 30, 36]
_SCORES = {
    "horizon": ("hours ahead", "{:.0f}"),
    "mae": ("mean error, kW", "{:.1f}"),
    "skill": ("skill", "{:.0%}"),
    "coverage_80": ("inside 80%", "{:.0%}"),
    "coverage_95": ("inside 95%", "{:.0%}"),
}


@click.command()
@click.option("--picture", type=Path, metavar="FILE", help=f"Where to draw. [{_PICTURE}]")
@click.option("--seed", type=int, default=0, metavar="N", help="Another building's weather. [0]")
def demo(picture: Path | None, seed: int) -> None:
    """Forecast the heat load of a simulated building for 36 hours.

    \b
    Example:
      onlinefc demo
    """
    from onlinefc import plots
    from onlinefc.automatic import auto
    from onlinefc.data import simulate_building

    with announcing_compilation():
        tell(f"Simulating {_DAYS} days of an apartment block in Copenhagen, hour by hour.")
        data = simulate_building(days=_DAYS, seed=seed)
        # The model is chosen on the first weeks alone, so that the scores are fair.
        split = data.index[len(data) // 3]
        fit = auto(data.between(None, split), "heatload", _HORIZONS).fit(data, split)
        forecast, scores = fit.forecaster.predict(_LEVEL), fit.scores.loc[[1, 12, 36]]
        figure = plots.fan_chart(fit, _LEVEL, beneath="Ta")
    tell(f"\nThe heat load in the next {_HORIZONS} hours, in kW:\n")
    print_bytes(f"{_readable(forecast)}\n".encode())
    tell(f"\nScores after {split:%Y-%m-%d}. Skill is the gain over the same hour a day before.\n")
    tell("   ".join(heading for heading, _ in _SCORES.values()))
    for _, row in scores.reset_index().iterrows():
        tell(
            "   ".join(
                form.format(row[name]).rjust(len(heading))
                for name, (heading, form) in _SCORES.items()
            )
        )
    tell(f"\nSaved a picture as {_save(figure, picture)}.")
    tell("For a meter of your own: onlinefc forecast export.csv --output COLUMN --tz ZONE")


def _readable(forecast: "pd.DataFrame") -> str:
    lines = [f"{'hour ending':<17}{'forecast':>9}{'80% interval':>16}{'95% interval':>16}"]
    for time, row in forecast[forecast["horizon"].isin(_SHOWN)].iterrows():
        spans = (f"{row[f'lo-{level}']:.1f} to {row[f'hi-{level}']:.1f}" for level in _LEVEL)
        lines.append(
            f"{time:%a %d %b %H:%M} {row['mean']:9.1f}" + "".join(f"{s:>16}" for s in spans)
        )
    return "\n".join(lines)


def _save(figure: "Figure", wanted: Path | None) -> Path:
    path = wanted or Path(_PICTURE)
    try:
        figure.savefig(path, dpi=150, format=path.suffix[1:] or "png")
    except (OSError, ValueError) as error:
        if wanted is not None:
            raise OnlinefcError(f"Cannot save the picture: {error}. Check --picture.") from None
        try:
            return _save(figure, Path(tempfile.mkdtemp()) / _PICTURE)
        except OSError:
            raise OnlinefcError("No folder is writable. Name a file with --picture.") from None
    return path
