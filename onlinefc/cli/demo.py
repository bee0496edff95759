"""`onlinefc demo`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from onlinefc.cli.console import announcing_compilation, print_table, tell
from onlinefc.errors import OnlinefcError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PICTURE = "onlinefc-demo.png"
_DAYS, _HORIZONS, _LEVEL = 90, 36, (80, 95)
_SHOWN = [1, 6, 12, 24, 36]
_FORMATS = {
    **dict.fromkeys(["rmse", "mae"], "{:.2f}".format),
    **dict.fromkeys(["cv_rmse", "skill", "coverage_80", "coverage_95"], "{:.1%}".format),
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
    from onlinefc.automatic.auto import auto
    from onlinefc.data.simulate import simulate_building

    with announcing_compilation():
        tell(f"Simulating {_DAYS} days of an apartment block in Copenhagen, hour by hour.")
        data = simulate_building(days=_DAYS, seed=seed)
        # The model is chosen on the first weeks alone, so that the scores are fair.
        split = data.index[len(data) // 3]
        fit = auto(data.between(None, split), "heatload", _HORIZONS).fit(data, split)
        forecast, scores = fit.forecaster.predict(_LEVEL), fit.scores.loc[_SHOWN, list(_FORMATS)]
        figure = plots.fan_chart(fit, _LEVEL)
    tell(f"\nThe heat load in the next {_HORIZONS} hours, in kW, with its intervals:\n")
    print_table(forecast.reset_index())
    tell(f"\nScores after {split:%Y-%m-%d}. Skill is the gain over the same hour a day before.\n")
    tell(scores.reset_index().to_string(index=False, formatters=dict(_FORMATS)))
    tell(f"\nSaved a picture as {_save(figure, picture)}.")
    tell("For a meter of your own: onlinefc forecast export.csv --output COLUMN --tz ZONE")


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
