"""The options that commands share. They are the keys of a job file, under the same names."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from onlinefc.cli.console import tell
from onlinefc.errors import listing

if TYPE_CHECKING:
    from onlinefc.forecasting import Fit
    from onlinefc.operations import Job

Command = TypeVar("Command", bound=Callable[..., Any])

_SQLITE = b"SQLite format 3"
_ANY_MODEL = {"model": {"output": "(any)"}}


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _columns(flag: str, text: str) -> Callable[[Any], Any]:
    return click.option(flag, metavar="COLUMN", multiple=True, help=f"{text} May be repeated.")


def pairs(context: click.Context, option: click.Parameter, given: list[str]) -> dict[str, str]:
    if not all("=" in text for text in given):
        raise click.BadParameter(f"write it as {option.metavar}.")
    return {name.strip(): value for name, _, value in (text.rpartition("=") for text in given)}


def _stretches(context: click.Context, option: click.Parameter, given: list[str]) -> Any:
    """As the tables of a job file."""
    keys, tables = ("start", "end", "factor")[: 3 if option.name == "rescale" else 2], []
    for text in given:
        column, _, stretch = text.rpartition("=")
        try:
            table: dict[str, Any] = dict(zip(keys, map(str.strip, stretch.split(",")), strict=True))
            table |= {"factor": float(table["factor"])} if "factor" in table else {}
        except ValueError:
            raise click.BadParameter(f"write it as {option.metavar}.") from None
        tables.append({k: v for k, v in (table | {"column": column.strip()}).items() if v != ""})
    return tuple(tables)


def _closures(context: click.Context, option: click.Parameter, given: list[str]) -> Any:
    """Days, pairs of days, and paths that do not depend on where a job file is."""
    return tuple(
        (text.split(",") if "," in text else text)
        if re.fullmatch(r"[-\d, ./]*", text)
        else str(Path(text).absolute())
        for text in given
    )


def _totals(context: click.Context, option: click.Parameter, given: list[str]) -> Any:
    return {
        name: [part.strip() for part in parts.split("+" if "+" in parts else ",")]
        for name, parts in pairs(context, option, given).items()
    }


def _horizons(context: click.Context, option: click.Parameter, given: str | None) -> Any:
    """As a model file has them: a count, a duration, or a list of either."""
    if not given:
        return None
    parts = filter(None, map(str.strip, given.split(",")))
    horizons = [int(part) if re.fullmatch(r"-?\d{1,9}", part) else part for part in parts]
    return horizons[0] if horizons and "," not in given else horizons


data_options = together(
    click.argument("files", nargs=-1, required=True),
    click.option("--tz", metavar="ZONE", help="The local zone, such as Europe/Copenhagen."),
    click.option("--country", metavar="CODE", help="Whose holidays to use, such as DK or US-CA."),
    click.option("--series", metavar="COLUMN", help="The column that tells several series apart."),
    click.option("--runs", metavar="FILE", multiple=True, help="Weather runs: issued, valid, ..."),
    click.option(
        "--latitude", type=float, metavar="DEGREES", help="Fetch weather from Open-Meteo."
    ),
    click.option("--longitude", type=float, metavar="DEGREES", help="East is positive."),
    click.option("--weather-url", metavar="URL", help="An Open-Meteo server of your own."),
    _columns("--known-ahead", "A column whose future is known."),
    click.option(
        "--delay",
        metavar="COLUMN=DURATION",
        multiple=True,
        callback=pairs,
        help="How late a column arrives, such as load=48h.",
    ),
    click.option("--step", metavar="DURATION", help="Resample to this step, such as 1h."),
    _columns("--sums", "A column that resampling adds up."),
    _columns("--counters", "A cumulative column."),
    _columns("--ignore", "A column to leave out."),
    click.option(
        "--exclude",
        metavar="[COLUMN=]START,END",
        multiple=True,
        callback=_stretches,
        help="A stretch to treat as missing. Either end may be empty.",
    ),
    click.option(
        "--rescale",
        metavar="[COLUMN=]START,END,FACTOR",
        multiple=True,
        callback=_stretches,
        help="A stretch to multiply.",
    ),
    click.option(
        "--closed",
        metavar="FIRST[,LAST]|FILE",
        multiple=True,
        callback=_closures,
        help="Days that count as holidays.",
    ),
    click.option(
        "--combine",
        metavar="NEW=COLUMN+COLUMN",
        multiple=True,
        callback=_totals,
        help="A new column that adds up others.",
    ),
    click.option("--stamped", type=click.Choice(["end", "start"]), help="Of its interval."),
    _columns("--time", "The column of stamps."),
    click.option("--dayfirst/--monthfirst", default=None, help="How to read 01/02/2026."),
    click.option("--decimal", metavar="MARK", help="The decimal mark."),
    click.option("--separator", metavar="CHARACTER", help="What stands between cells."),
    click.option("--encoding", metavar="NAME", help="Such as cp1250."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--stacked", metavar="NAMES VALUES", nargs=2, help="Two columns to spread out."),
)

model_options = together(
    click.option("--output", metavar="COLUMN", help="The column to forecast."),
    click.option(
        "--horizons",
        metavar="N",
        callback=_horizons,
        help="How far ahead: 36 rows, 36h, or 3,18. [24]",
    ),
    click.option("--model", metavar="FILE", help="A model file. Without inputs, auto chooses."),
    click.option("--plugin", "plugins", metavar="MODULE", multiple=True, help="Own transforms."),
)

out_option = click.option(
    "--out", type=Path, metavar="FILE", help="Write the table here, whole or not at all."
)

tomorrow_option = click.option(
    "--tomorrow", is_flag=True, default=None, help="Only the local day after the issue time's."
)

parallel_options = together(
    click.option("--jobs", "n_jobs", type=int, metavar="N", help="Processes. [all, if it pays]"),
    click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler to send the work to."),
)


def is_job_file(files: Sequence[str]) -> bool:
    return len(files) == 1 and files[0].lower().endswith(".toml")


def job_of(options: Mapping[str, Any]) -> "Job":
    """The job that data and model options describe. A job file may stand for the data files."""
    from onlinefc.data import read_toml
    from onlinefc.operations import JOB_KEYS
    from onlinefc.operations.config import job_file

    files = options["files"]
    given: dict[str, Any] = {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in options.items()
        if key in JOB_KEYS - {"out"} and value not in (None, (), {})
    }
    keys: dict[str, Any] = {"data": list(files)}
    path, folder = None, Path()
    if is_job_file(files):
        path = Path(files[0])
        keys, folder = read_toml(path), path.parent
        for key in {"exclude", "rescale", "closed"} & given.keys() & keys.keys():
            given[key] = [*(keys[key] if isinstance(keys[key], list) else [keys[key]]), *given[key]]
        if "runs" in given:
            given["runs"] = [str(Path(path).absolute()) for path in given["runs"]]
        if "groups" in given:
            given["groups"] = str(Path(str(given["groups"])).absolute())
    flags = {"latitude": "latitude", "longitude": "longitude", "url": "weather_url"}
    weather = {key: options[flag] for key, flag in flags.items() if options.get(flag) is not None}
    if weather and isinstance(written := keys.get("weather", {}), dict):
        given["weather"] = written | weather
    model = given.get("model") or keys.get("model", {})
    model = job_file.model_keys(model, Path() if "model" in given else folder)
    if isinstance(model, dict):
        model |= {k: options[k] for k in ("output", "horizons") if options.get(k) is not None}
        if "output" not in model:
            model["output"] = only_column(
                job_file.job_of(keys | given | _ANY_MODEL, path).columns()
            )
    return job_file.job_of(keys | given | {"model": model}, path)


def only_column(names: list[str]) -> str:
    """The output where none is named."""
    if len(names) != 1:
        found = f" Found: {listing(names)}." if names else ""
        raise click.UsageError(f"Name the column of readings with --output.{found}")
    tell(f"Taking {names[0]!r} as the output, since it is the only column of numbers.")
    return names[0]


def fit_of(options: Mapping[str, Any]) -> "Fit":
    """The backtest that data and model options describe."""
    job = job_of(options)
    data = job.data(options.get("only"))
    return job.settings.recipe_of(options.get("only")).model_for(data).fit(data)


def store_of(options: dict[str, Any]) -> Path | str | None:
    """The store to answer from, unless the files are to be read and fitted afresh."""
    from onlinefc.operations import has_store, read_job

    first = Path(options["files"][0])
    changed = [key for key, value in options.items() if value not in (None, (), {})]
    as_it_is = len(options["files"]) == 1 and set(changed) <= {"files", "only"}
    if as_it_is and "://" in str(options["files"][0]):
        return str(options["files"][0])
    if first.suffix.lower() == ".toml":
        store = read_job(first).store if as_it_is else None
        return first if store and has_store(store) else None
    try:
        with first.open("rb") as file:
            is_store = file.read(len(_SQLITE)) == _SQLITE
    except OSError:
        return None
    if is_store and not as_it_is:
        raise click.UsageError("A store has its own data and model, so give it alone.")
    return first if is_store else None
