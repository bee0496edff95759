"""Reads and checks a job file."""

import importlib
import os
import sys
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from onlinefc.data import DataOptions, read_toml
from onlinefc.data.files import listed, naming
from onlinefc.errors import OnlinefcError, spelled
from onlinefc.levels import quantile_columns
from onlinefc.operations.config.declarations import declarations_of, for_output
from onlinefc.operations.config.model_choice import Recipe, digest_of
from onlinefc.operations.config.schema import (
    JOB_KEYS,
    SECRET_KEYS,
    JobKeys,
    OwnKeys,
    check_keys,
    worded_for_a_job,
)
from onlinefc.operations.config.series_settings import Settings, retention
from onlinefc.operations.config.source_keys import (
    entry_of,
    source_of,
    tables_of,
    weather_of,
    with_weather,
)
from onlinefc.operations.groups.definition import checked_groups, read_groups
from onlinefc.operations.job import Job
from onlinefc.operations.job_result import JobResult
from onlinefc.operations.messages import describe_error
from onlinefc.operations.running.order import NOW
from onlinefc.operations.secrets import Secret, expand
from onlinefc.operations.store.opening import address_of
from onlinefc.timebase import HORIZONS_TO_COVER, Time, seconds

LEVEL = (80, 95)


def read_job(path: str | os.PathLike[str]) -> Job:
    if "://" in str(path):
        raise OnlinefcError(f"Expected the path of a job file, not {Secret(str(path))}.")
    path = Path(path)
    keys = read_toml(path)
    with naming(path):
        return job_of(keys, path)


def job_of(keys: Mapping[str, Any], path: Path | None = None) -> Job:
    """From the keys of the job file at `path`. With no file, the job has no store."""
    with worded_for_a_job():
        check_keys(keys, JobKeys, "key")
        return _job(_expanded(keys), path)


def _expanded(value: Any, key: str = "") -> Any:
    """With each `${NAME}` read from the environment. A secret is read only when it is used."""
    if isinstance(value, Mapping) and key != "model":
        return {name: _expanded(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [_expanded(inner, key) for inner in value]
    if not isinstance(value, str):
        return value
    if "\0" in value:
        raise OnlinefcError(f"{key} holds a NUL character. Remove it.", option=key)
    if key in (*SECRET_KEYS, "sql"):
        return value
    if "://" in expand(value):
        raise OnlinefcError(f"{key} cannot be a URL, as {Secret(value)} is.", option=key)
    return expand(value)


def _job(keys: Mapping[str, Any], path: Path | None) -> Job:
    folder = path.parent if path else Path()
    for key in ("data", "model"):
        if not keys.get(key):
            example = 'data = "readings.csv"' if key == "data" else '[model] with output = "load"'
            raise OnlinefcError(f"The job needs the key {key!r}, as in {example}.")
    if keys.get("store") in ("", ":memory:"):
        raise OnlinefcError('store is the path of a file, such as "forecasts.sqlite".')
    plugins = [_import_plugin(name, folder) for name in listed(keys.get("plugins"))]
    files, run_files = tables_of(keys["data"]), tables_of(keys.get("runs", []))
    entries = (
        *(entry_of(table, keys, is_runs=False) for table in files),
        *(entry_of(table, keys, is_runs=True) for table in run_files),
    )
    plain = {field.name for field in fields(DataOptions)} - {"exclude", "rescale", "closed"}
    given = {key: keys[key] for key in plain.intersection(keys)}
    for key in ("sums", "counters"):
        given[key] = [name for entry in (keys, *files) for name in listed(entry.get(key))]
    rules, tune = DataOptions.of(**given), keys.get("tune", False)
    tomorrow = keys.get("tomorrow", False)
    defaults = {"horizons": HORIZONS_TO_COVER} if tomorrow else {}
    recipe = _recipe(keys["model"], folder, tune, defaults)
    own_rules, own_recipes = {}, {}
    for name, own in keys.get("own", {}).items():
        check_keys(own, OwnKeys, f"key of [own.{name}]:")
        changes = {k: v for k, v in own.items() if k not in ("model", "latitude", "longitude")}
        own_rules[name] = rules.changed(**changes)
        if "model" in own:
            own_recipes[name] = _recipe(own["model"], folder, tune, defaults)
    is_fleet = any(entry.names_series for entry in entries)
    lists: set[Path] = set()

    def locate(written: str) -> Path:
        lists.add(path := _path(written, folder))
        return path

    declared, groups = declarations_of(keys, locate, is_fleet), keys.get("groups")
    for name in {*own_rules, *declared} - {None}:
        own, output = own_rules.get(name, rules), own_recipes.get(name, recipe).output
        for whose in (None, name):
            own = own.with_declared(**for_output(declared[whose], output))
        own_rules[name] = own
    settings = Settings(
        recipe,
        rules.with_declared(**for_output(declared[None], recipe.output)),
        is_fleet=is_fleet,
        own_rules=own_rules,
        own_recipes=own_recipes,
        skip=frozenset(listed(keys.get("skip"))),
        max_age=seconds(keys["max_age"]) if "max_age" in keys else Settings.max_age,
        keep=retention(keys.get("keep")),
        groups=read_groups(locate(groups)) if isinstance(groups, str) else checked_groups(groups),
        zoned_sources=frozenset(entry.name for entry in entries if "tz" in entry.reading),
        edition=digest_of([plugins, sorted({digest_of(entry.options) for entry in entries})]),
    )
    weather = weather_of(keys)
    settings = with_weather(settings, weather)
    sources = tuple(
        source_of(table, entry, settings, folder, frozenset(lists))
        for table, entry in zip([*files, *run_files], entries, strict=True)
    )
    if settings.groups and not settings.is_fleet:
        raise OnlinefcError(
            f"Groups need several series. Name their column with {spelled('series')}.",
            option="groups",
        )
    quantiles = quantile_columns(keys.get("level", LEVEL), keys.get("quantiles"))
    store = path and (
        address_of(keys["store"], folder) if "store" in keys else path.with_suffix(".sqlite")
    )
    out, metrics = (_path(keys[k], folder) if k in keys else None for k in ("out", "metrics"))
    return Job(
        sources, settings, quantiles, store, out, tomorrow, weather, metrics, frozenset(lists)
    )


def _path(written: str, folder: Path) -> Path:
    # Path.expanduser raises for a user who does not exist.
    return folder / os.path.expanduser(written)  # noqa: PTH111


def model_keys(model: str | Mapping[str, Any], folder: Path) -> Mapping[str, Any]:
    """A `[model]` table, or the keys of the model file at a path."""
    return read_toml(_path(model, folder)) if isinstance(model, str) else model


def _recipe(
    model: str | Mapping[str, Any], folder: Path, tune: bool, defaults: dict[str, str]
) -> Recipe:
    if isinstance(model, str):
        keys = model_keys(model, folder)
        with naming(model):
            return Recipe.of({**defaults, **keys}, tune)
    if misplaced := sorted(model.keys() & JOB_KEYS):
        raise OnlinefcError(f"{misplaced[0]!r} is a key of the job: move it above [model].")
    return Recipe.of({**defaults, **model}, tune)


def _import_plugin(name: str, folder: Path) -> str:
    """Gives a digest of its text, as a changed transform does not fit the old state."""
    if str(folder.resolve()) not in sys.path:
        sys.path.append(str(folder.resolve()))
    try:
        module = importlib.import_module(name.removesuffix(".py"))
    except Exception as error:
        raise OnlinefcError(
            f"Cannot import the plugin {name!r}: {describe_error(error)}. "
            "A plugin is a module beside the job file, or an installed one."
        ) from None
    file = getattr(module, "__file__", None)
    return digest_of(Path(file).read_bytes() if file else name)


def run_job(
    path: str | os.PathLike[str],
    at: Time = NOW,
    *,
    refit: bool = False,
    n_jobs: int | None = None,
) -> JobResult:
    """Run a job file once, as `onlinefc run` does.

    Args:
        path: The job file.
        at: The issue time: "now", "latest" for the end of each series' data, or a time.
        refit: Choose and fit every model again, from the stored history.
        n_jobs: How many processes to use. By default, all cores when that pays.
    """
    return read_job(path).run(at, refit=refit, n_jobs=n_jobs)
