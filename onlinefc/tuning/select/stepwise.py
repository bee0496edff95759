"""`step_optim`: stepwise selection of inputs and integer arguments."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.data import ForecastData, as_data
from onlinefc.errors import OnlinefcError, listing
from onlinefc.forecasting import ForecastModel, HorizonsLike
from onlinefc.parallel import checked_jobs
from onlinefc.progress import progress_bar
from onlinefc.timebase import Period
from onlinefc.tuning.backtests import Backtests, Setting
from onlinefc.tuning.cache import Cache, Folder
from onlinefc.tuning.criterion import Loss
from onlinefc.tuning.fingerprint import digest, job_key
from onlinefc.tuning.preparation import TimeOfDay, Weights, check_model, prepare
from onlinefc.tuning.select.candidates import Contest
from onlinefc.tuning.select.common_rows import on_common_rows
from onlinefc.tuning.select.moves import Choice, Moves
from onlinefc.tuning.select.selection import Candidate, Selection, SelectionStep

logger = logging.getLogger("onlinefc")

_TIE = 1e-10
"""A gain of less than this share of the score is rounding error."""

Route = list[tuple[str, Choice, list[tuple[str, Choice]]]]
"""For each step: its move, where that led, and the moves tried from there."""


def step_optim(
    model: ForecastModel,
    data: ForecastData | pd.DataFrame,
    integers: Mapping[str, Sequence[int]] | None = None,
    *,
    direction: str = "both",
    start: Iterable[str] | None = None,
    keep: Iterable[str] = (),
    score_period: "Period | None" = None,
    per_horizon: bool = True,
    cache: Folder | None = None,
    n_jobs: int | None = None,
    loss: Loss = "rmse",
    weights: Weights | None = None,
    horizons: HorizonsLike | None = None,
    issued_at: TimeOfDay | None = None,
    progress: bool | None = None,
) -> Selection:
    """Drop or add an input, or move an integer by one, for as long as the tuned score falls.

    Args:
        model: The model with every input that may be used.
        data: The history.
        integers: (lowest, highest) for each integer to step, such as "mu_tday__nharmonics".
        direction: "both" or "backward" from all inputs; "forward" or "forwardboth" from none.
        start: The inputs to start from instead, with the integers as they are written.
        keep: Inputs that are never dropped.

    The other arguments are those of `optimize`.
    """
    check_model(model)
    n_jobs = checked_jobs(n_jobs)
    moves = Moves(model, integers, direction, start, keep)
    data, per_horizon = as_data(data, model.output), bool(per_horizon)
    backtests = prepare(model, data, score_period, loss, weights, horizons, issued_at)
    with Cache(cache) as store:
        job = job_key(backtests, model, data) if store else ""
        job = digest(job, model.to_dict(), per_horizon)
        key = digest("step_optim", job, moves.identity)
        record = stored = store.get(key)
        if not stored:
            common, unusable = on_common_rows(backtests, moves)
            job = digest(job, common.criterion.issued)
            contest = Contest(common, moves, per_horizon, n_jobs, store, job)
            path = _walk(contest, moves, unusable, progress)
            record = _record(path, contest, moves, backtests, common)
            store.put(key, record)
    selection = _selection(record, model, bool(stored), backtests.criterion.subset)
    _report(selection)
    return selection


def _walk(contest: Contest, moves: Moves, unusable: list[str], progress: bool | None) -> Route:
    outcomes, path = contest.outcomes, Route()
    move, here = "start", moves.first
    if here.inputs:
        with progress_bar("Start", "models", progress, 1) as advance:
            contest.tune([here], None, advance)
    while True:
        leader = outcomes.get(here)
        score = leader.score if leader else math.inf
        tried = list(moves.around(here))
        spoilt = [name for name in here.inputs if name in unusable and name not in moves.keep]
        if 1 < len(spoilt) < len(here.inputs) and moves.direction != "forward":
            # No single drop would give a model that can be fitted.
            rest = moves.choice(set(here.inputs) - set(spoilt), dict(here.integers))
            tried.append((f"drop {listing(spoilt)}", rest))
        with progress_bar(f"Step {len(path) + 1}", "models", progress, len(tried)) as advance:
            contest.tune([choice for _, choice in tried], leader, advance)
        path.append((move, here, tried))
        best = min(tried, key=lambda item: outcomes[item[1]].score, default=None)
        new = outcomes[best[1]].score if best else math.inf
        if best is None or not new + _TIE * abs(new) < score:
            break
        move, here = best
    if math.isinf(score):
        first = next(outcome.error for outcome in [leader, *outcomes.values()] if outcome)
        raise OnlinefcError(f"No candidate can be fitted. {first}")
    return path


def _record(
    path: Route, contest: Contest, moves: Moves, backtests: Backtests, common: Backtests
) -> dict[str, Any]:
    """The result in plain values, as the cache keeps it."""
    numbers = {choice: number for number, choice in enumerate(contest.outcomes)}
    models = [
        (moves.texts(choice, o.values), o.score, o.converged, o.error, contest.forgetting(o))
        for choice, o in contest.outcomes.items()
    ]
    last, criterion = path[-1][1], backtests.criterion
    best = contest.outcomes[last]
    score = best.score
    if common is not backtests or criterion.subset:
        model = moves.model.replace(inputs=moves.texts(last, best.values))
        trial = Setting(model.trees, np.array(best.factors))
        score = float(backtests.one(model, trial, criterion.weighted)[0].sum())
    return {
        "models": models,
        "path": [
            (move, numbers.get(here), [(words, numbers[choice]) for words, choice in tried])
            for move, here, tried in path
        ],
        "score": score,
        "shared": float(common.criterion.scorable().sum() / criterion.scorable().sum()),
    }


def _selection(
    record: Mapping[str, Any], full: ForecastModel, cached: bool, subset: list[int]
) -> Selection:
    def candidate(move: str, number: int) -> Candidate:
        inputs, score, converged, error, forgetting = record["models"][number]
        return Candidate(move, inputs, score, converged, error, forgetting, full)

    steps = [
        (move, number, [candidate(*item) for item in tried])
        for move, number, tried in record["path"]
    ]
    opening = steps.pop(0)[2] if steps[0][1] is None else []
    path = [SelectionStep(candidate(move, number), tried) for move, number, tried in steps]
    path[0].candidates[:0] = opening
    return Selection(path, record["score"], cached, record["shared"], len(opening), subset)


def _report(selection: Selection) -> None:
    for move, error in selection.failures.items():
        logger.warning("The candidate '%s' cannot be fitted, and loses. %s", move, error)
    if selection.shared < 0.9:
        logger.warning(
            "The candidates are compared on only %.0f%% of the score period, as the largest of "
            "them starts to forecast late. Leave out an input that starts late to use the rest.",
            100 * selection.shared,
        )
