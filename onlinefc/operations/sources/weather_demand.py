"""Works out from the store which weather a job's series need, and collects it."""

import time
from collections import defaultdict

from onlinefc.forecasting import checked_horizons
from onlinefc.operations.config.series_settings import Settings
from onlinefc.operations.messages import Messages
from onlinefc.operations.sources.collect import receive
from onlinefc.operations.sources.open_meteo import VARIABLES
from onlinefc.operations.sources.protocol import Progress
from onlinefc.operations.sources.weather import WEATHER, Demand, WeatherSettings, WeatherSource
from onlinefc.operations.store.database import Database
from onlinefc.operations.store.readings import NUMBERS, RUNS, SHARED, History, Variable
from onlinefc.operations.store.series import Entry, Ledger
from onlinefc.timebase import DAY, HOUR, commonest_step, seconds


def collect_weather(
    weather: WeatherSettings,
    at: int | None,
    database: Database,
    settings: Settings,
    messages: Messages,
) -> None:
    """Call it once the readings are stored. `at` is the issue time, or None for their end."""
    with database.transaction(write=False):
        cursor = database.note("weather") or {}
        demands = _demands(database, settings, at)
    is_live = at is not None and at // HOUR >= time.time() // HOUR
    items, following = WeatherSource(weather, demands, is_live).fetch(cursor)

    def finish() -> None:
        _forget_runs_of_old_sites(database, cursor.get("parts", {}), following["parts"])
        database.set_note("weather", following)

    receive(((WEATHER, item) for item in items), database, settings, messages, finish=finish)


def _demands(database: Database, settings: Settings, at: int | None) -> dict[str, Demand]:
    history, demands = History(database), {}
    variables: dict[int, list[Variable]] = defaultdict(list)
    for variable in history.variables():
        variables[variable.series].append(variable)
    reaches: dict[tuple[str, int], int] = {}
    for entry in Ledger(database).entries():
        recipe, own = settings.recipe_of(entry.name), variables[entry.id]
        output = next((v for v in own if (v.name, v.kind) == (recipe.output, NUMBERS)), None)
        if output is None or not settings.covers(entry.name):
            continue
        step = _step(entry, output, history, settings)
        if (recipe.digest, step) not in reaches:
            longest = checked_horizons(recipe.keys["horizons"], step)[-1]
            reaches[recipe.digest, step] = int(longest) * step
        measured = frozenset(
            v.name
            for v in (*own, *variables[SHARED])
            if v.name in VARIABLES and v.kind != RUNS and v.source != WEATHER.name
        )
        delay = settings.rules_of(entry.name).delay.get(recipe.output, 0)
        due = output.last + (delay * step if isinstance(delay, int) else seconds(delay))
        last = due if at is None else at
        demands[entry.name] = Demand(output.first, last, reaches[recipe.digest, step], measured)
    return demands


def _step(entry: Entry, output: Variable, history: History, settings: Settings) -> int:
    if step := settings.rules_of(entry.name).step:
        return seconds(step)
    if plan := entry.plan:
        return plan.grid.step
    return commonest_step(history.load(output, output.last - 14 * DAY).issued) or HOUR


def _forget_runs_of_old_sites(
    database: Database, before: dict[str, Progress], after: dict[str, Progress]
) -> None:
    """The past of a corrected site is fetched anew, but its old runs would still be learnt from."""
    history = History(database)
    for name, old in before.items():
        if after[name]["site"] != old["site"]:
            entry = Ledger(database).entry(name)
            for variable in history.variables(entry.id if entry else SHARED):
                if (variable.kind, variable.source) == (RUNS, WEATHER.name):
                    history.forget(variable)
