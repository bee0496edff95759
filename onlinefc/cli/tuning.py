"""What `optimize` and `select` share."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onlinefc.cli.console import announcing_compilation, print_table, tell
from onlinefc.cli.options import job_of, together
from onlinefc.errors import OnlinefcError

if TYPE_CHECKING:
    import pandas as pd

    from onlinefc.data import ForecastData
    from onlinefc.forecasting import Model, ModelDefinition

_USUAL_FILE = Path("model.toml")
_OF_A_SEARCH = (
    "--integer",
    "--direction",
    "--start",
    "--keep",
    "--loss",
    "--issued-at",
    "--one-forgetting",
)

tuning_options = together(
    click.option("--out", type=Path, metavar="FILE", help="The model file to write. [model.toml]"),
    click.option("--score-from", metavar="TIME", help="Score after this time. [the last 80%]"),
    click.option(
        "--holdout",
        metavar="DURATION",
        help="Keep the newest rows, such as 14d, out of the search, and compare with auto on them.",
    ),
    click.option("--loss", type=click.Choice(["rmse", "mae"]), help="What to minimise. [rmse]"),
    click.option("--issued-at", metavar="HH:MM", help="Score only the forecasts issued then."),
    click.option("--one-forgetting", is_flag=True, help="One factor for all the horizons."),
    click.option("--cache", metavar="FOLDER", help="Where to keep results for another time."),
    click.option("--only", metavar="NAME", help="Which series of a fleet to use."),
)


def tune(options: Mapping[str, Any], search: Callable[..., tuple[Any, "pd.DataFrame"]]) -> None:
    """Run a search that gives a result and its table, and write the model."""
    from onlinefc.evaluation import holdout_start
    from onlinefc.forecasting import from_dict
    from onlinefc.operations import cluster
    from onlinefc.timebase import seconds

    out = _checked_out(options["out"])
    with announcing_compilation():
        job = job_of(options)
        data, recipe = job.data(options["only"]), job.settings.recipe_of(options["only"])
        earlier = data
        if options["holdout"] is not None:
            split = holdout_start(data, recipe.output, seconds(options["holdout"]))
            earlier = data.between(None, split)
        if recipe.is_auto:
            _refuse_search_options()
            tell("The model has no inputs, so auto chooses.")
            rivals = {"auto": recipe.model_for(earlier)}
            fit = rivals["auto"].fit(earlier, options["score_from"])
            model, table = fit.model, fit.scores
        else:
            written = from_dict(recipe.keys)
            with cluster(options.get("scheduler")):
                result, table = search(
                    written,
                    earlier,
                    score_period=options["score_from"],
                    per_horizon=not options["one_forgetting"],
                    loss=options["loss"] or "rmse",
                    issued_at=options["issued_at"],
                    cache=options["cache"],
                    n_jobs=options["n_jobs"],
                )
            tell(repr(result))
            model = result.model
            rivals = {"as written": written, "tuned": model}
        _write(model, out)
        if options["holdout"] is not None:
            _judge(rivals, earlier, data)
    print_table(table.reset_index())


def _judge(models: dict[str, "Model"], earlier: "ForecastData", data: "ForecastData") -> None:
    """Compare the models and `auto` on the rows that follow `earlier`."""
    from onlinefc.automatic import auto
    from onlinefc.evaluation import compare

    if "auto" not in models:
        first = next(iter(models.values()))
        models = models | {"auto": auto(earlier, first.output, first.horizons)}
    fits = {name: model.freeze(earlier).fit(data) for name, model in models.items()}
    split = earlier.index[-1]
    tell(f"\nOn the rows held out, after {split}:\n{compare(fits, score_period=split)}")


def _checked_out(given: Path | None) -> Path:
    from onlinefc.data import read_toml

    out = given or _USUAL_FILE
    if out.is_dir() or not out.parent.is_dir():
        raise OnlinefcError(f"Cannot write {out}. Name a file in a folder that exists.")
    if not out.exists() or not out.stat().st_size:
        return out
    if given is None:
        raise OnlinefcError(f"{out} exists. Name a file with --out, or this one to replace it.")
    with suppress(OnlinefcError):
        if "output" in read_toml(out):
            return out
    raise OnlinefcError(f"{out} is not a model file, so it is kept. Name another with --out.")


def _refuse_search_options() -> None:
    context = click.get_current_context()
    for option in context.command.params:
        if option.opts[0] in _OF_A_SEARCH and context.params[str(option.name)]:
            raise OnlinefcError(f"{option.opts[0]} needs a model with inputs. Give --model.")


def _write(model: "ModelDefinition", path: Path) -> None:
    from onlinefc.forecasting import write_atomically

    try:
        write_atomically(path, model.to_toml().encode())
    except OSError as error:
        raise OnlinefcError(f"Cannot write {path}: {error.strerror}.") from None
    tell(f"Wrote {path}.")
