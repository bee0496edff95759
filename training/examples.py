"""Runs meters through the product's own experts, and keeps some forecasts to learn from."""

import logging
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from onlinefc.engine.network import tracking as t
from onlinefc.forecasting.models.briefing import Briefing
from onlinefc.forecasting.pipeline.design import lay_out
from onlinefc.forecasting.pipeline.stream import whole_columns
from training import faults, loads
from training.corpus import Corpus
from training.uses import USES, set_up
from training.world import World

LANES = 6
"""The targets that are kept of an issue row."""
SET = 600
"""The series in a set. Only the newest few sets are in memory."""
_SETS_KEPT, _FIRST_SETS, _LAST_SET_AT = 8, 2, 0.96
_MEASURED_SHARE = 0.36
# Neighbouring rows share their surprises, so more series teach more than more rows of each.
_ROWS_KEPT, _LEAST_KEPT, _EARLY_DAYS = 0.17, 350, 21


class Examples(NamedTuple):
    briefing: Briefing
    readings: np.ndarray
    """(rows, lanes), at the targets."""
    sizes: np.ndarray
    """(rows, 2): the mean absolute and the root mean square error of the series' mixture."""
    series: np.ndarray
    """(rows, 3): its number, whether it is measured, and its use."""


def batches(make_set, sets, steps, size, rng):
    """For each step, a set and some of its rows. Sets keep coming, so none is learnt by heart."""
    kept, made = deque(maxlen=_SETS_KEPT), 0
    with ProcessPoolExecutor(1) as pool:
        coming = deque(pool.submit(make_set, number) for number in range(min(_FIRST_SETS, sets)))
        for step in range(steps):
            due = _FIRST_SETS + (sets - _FIRST_SETS) * step / (_LAST_SET_AT * steps)
            while made < min(due, sets):
                kept.append(coming.popleft().result())
                made += 1
                if made + len(coming) < sets:
                    coming.append(pool.submit(make_set, made + len(coming)))
            examples = kept[rng.integers(len(kept))]
            yield examples, np.sort(rng.integers(len(examples.series), size=size))


def make(corpus: Corpus, seed, held_out_share, number):
    """The set of that number. Of its measured meters, that share is of the held-out buildings."""
    numbers = range(number * SET, (number + 1) * SET)
    return _joined(_by_series(corpus, seed, held_out_share, numbers))


def _by_series(corpus, seed, held_out_share, numbers):
    logging.getLogger("onlinefc").setLevel(logging.ERROR)
    for number in numbers:
        rng = np.random.default_rng([seed, number])
        shares = np.array([use.share for use in USES])
        kind = rng.choice(len(USES), p=shares / shares.sum())
        use, held_out = USES[kind], rng.random() < held_out_share
        days, per_hour = rng.integers(*use.days), max(1, 60 // use.minutes)
        if measured := rng.random() < _MEASURED_SHARE / per_hour:
            world, load = corpus.draw(rng, days, per_hour, held_out)
        else:
            world = World(rng, np.datetime64("2015-01-01") + rng.integers(2500), days, per_hour)
            load = faults.as_metered(world, loads.any_load(world))
        if np.isnan(load).mean() < 0.5 and np.nanstd(load) > 0:
            data, model = set_up(world, (load / np.nanstd(load)).round(5), use, measured)
            if examples := _sample(rng, data, model, (number, measured, kind)):
                yield examples


def _joined(parts):
    """One set, with the tracks end to end. Each part is let go once it is copied."""
    parts, start = [[x.briefing.tracks.T, *x.briefing[1:], *x[1:]] for x in parts], 0
    for tracks, columns, *_ in parts:
        columns += start
        start += len(tracks)
    ends = np.sum([[len(values) for values in part] for part in parts], axis=0)
    whole = [np.empty_like(x, shape=(n, *x.shape[1:])) for x, n in zip(parts[0], ends, strict=True)]
    while parts:
        for i, values in enumerate(parts.pop()):
            whole[i][ends[i] - len(values) : ends[i]] = values
            ends[i] -= len(values)
    return Examples(Briefing(np.ascontiguousarray(whole[0].T), *whole[1:4]), *whole[4:])


def _sample(rng, data, model, series):
    model = model.freeze(data)
    context = model.context(data)
    design, _ = lay_out(whole_columns(model, data), context)
    mixture, (tracks, columns, leads, notes), _ = model.briefed(design, context, {})
    due = np.append(context.readings, np.full(leads.max(), np.nan))
    readings = due[np.arange(context.rows)[:, None] + leads]
    errors = np.abs(readings - mixture.issued.mean)
    usable = ~np.isnan(errors).all(axis=1) & (tracks[t.SCALE, columns] > 0)
    if usable.sum() < 50 or not 1e-4 < np.nanmean(errors) < 10:
        return None
    early = np.arange(context.rows) < _EARLY_DAYS * tracks[t.DAY, columns]
    share = max(_ROWS_KEPT, _LEAST_KEPT / context.rows) * (1 + 0.7 * early)
    rows = np.flatnonzero(usable & (rng.random(context.rows) < share))
    # One lane from each sixth of the horizons.
    places = (np.arange(LANES) + rng.random((len(rows), LANES))) / LANES
    kept = rows[:, None], (places * leads.shape[1]).astype(int)
    sizes = np.nanmean(errors), np.sqrt(np.nanmean(errors**2))
    return Examples(
        Briefing(tracks, columns[rows], leads[kept], notes[kept]),
        readings[kept].astype(np.float32),
        np.tile(np.float32(sizes), (len(rows), 1)),
        np.tile(np.int32(series), (len(rows), 1)),
    )
