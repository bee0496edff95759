"""What the network knows of a block of rows: the meter's past, and what its experts say."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from onlinefc.arrays import Floats, Ints, Singles, State
from onlinefc.engine.network import tracking as t
from onlinefc.forecasting.models.anchors import Anchors
from onlinefc.forecasting.models.ensemble import Mixture
from onlinefc.transforms import Columns, Days, Kind, with_past

_SPARE_ROWS = 32  # the features look a little past the days that are kept
_LEAST_DAY_LEAD = 4


class Briefing(NamedTuple):
    tracks: Singles
    """(tracks, columns), from the oldest row that is kept to the last target."""
    columns: Ints
    """That of each issue row's newest reading."""
    leads: Ints
    """(rows, lanes)."""
    notes: Singles
    """(rows, lanes, notes)."""

    def part(self, rows: slice) -> "Briefing":
        return Briefing(self.tracks, self.columns[rows], self.leads[rows], self.notes[rows])

    def digests(self, edition: bytes) -> list[int]:
        """For each row, of all that the network may read. They do not depend on the block."""
        tracks, columns, leads, notes = self
        past = np.ascontiguousarray(tracks[: t.KEPT_TRACKS].T)
        kept, reach = int(columns[0]), int(leads[0, -1])
        own = np.ascontiguousarray(tracks[:, kept:].T)
        calendar = own.take((t.OFF, t.HOUR, t.WEEKDAY, t.SEASON), axis=1)
        seed, digests = xxh3_64_intdigest(edition + leads[0].tobytes()), []
        for place, column in enumerate(columns.tolist()):
            digest = xxh3_64_intdigest(past[place:column].data, seed)
            for part in (own[place], calendar[place : place + reach + 1], notes[place]):
                digest = xxh3_64_intdigest(part.data, digest)
            digests.append(digest)
        return digests


def brief(
    mixture: Mixture, driver: Floats, days: Days, anchors: Anchors, state: State
) -> tuple[Briefing, State]:
    """`driver` (rows, lanes) is the first driver at each target."""
    context, leads, day = days.context, days.leads, 24 / days.hours
    rows, kept = context.rows, int(t.DAYS_KEPT * day) + _SPARE_ROWS
    own = slice(kept, kept + rows)
    day_anchor = int(np.abs(leads[anchors.lanes] - max(day, _LEAST_DAY_LEAD)).argmin())
    nearest = Columns.of(driver[:, 0], Kind.OBSERVED)
    at_readings, waiting = with_past(nearest, state.get("driver", {}), int(leads[0]))

    tracks = np.zeros((t.TRACKS, kept + rows + leads[-1]), np.float32)
    tracks[: t.KEPT_TRACKS, :kept] = state.get("tracks", np.nan)
    tracks[t.READING, own], tracks[t.DROPOUT, own] = context.readings, mixture.dropouts
    tracks[t.DRIVER, own] = at_readings[0, :rows, 0]
    tracks[t.OFF, kept:], tracks[t.WEEKDAY, kept:] = days.off(), days.weekday
    tracks[t.HOUR, kept:], tracks[t.SEASON, kept:] = days.hour(), days.year_end()
    tracks[t.DAY, own], tracks[t.SHORT_LEAD, own] = day, leads[0]
    tracks[t.DAY_LEAD, own] = leads[anchors.lanes[day_anchor]]

    notes = np.full((rows, len(leads), t.NOTES), np.nan, np.float32)
    notes[..., t.MIXTURE], notes[..., t.TARGET_DRIVER] = mixture.issued.mean, driver
    near = max(1, int(day / 24))
    for note, values, rows_on in (
        (t.EARLIER_MIXTURE, mixture.issued.mean, -near),
        (t.LATER_MIXTURE, mixture.issued.mean, near),
        (t.EARLIER_DRIVER, driver, -near * t.DRIVER_NEIGHBOUR),
        (t.LATER_DRIVER, driver, near * t.DRIVER_NEIGHBOUR),
    ):
        lanes, neighbours = _neighbours(leads.tobytes(), rows_on)
        notes[:, lanes, note] = values.take(neighbours, axis=1)
    for first, values in ((t.EXPERTS, mixture.forecasts), (t.WEIGHTS, mixture.weights)):
        seen = values[: t.SLOTS].transpose(1, 2, 0)
        notes[..., first : first + seen.shape[2]] = seen

    if state:
        learnt = {name: state[name].copy() for name in t.STATE}
    else:
        learnt = t.new_state(len(anchors.lanes), int(leads[-1]))
    t.follow(
        *(tracks, kept, context.start, leads, *anchors, day_anchor),
        *(learnt["numbers"], learnt["learnt"], learnt["products"], learnt["waiting"]),
        *(notes, np.empty(t.CLUES, np.float32)),
    )
    past = tracks[: t.KEPT_TRACKS, rows : rows + kept].copy()
    briefing = Briefing(tracks, np.arange(kept, kept + rows), leads[None].repeat(rows, 0), notes)
    return briefing, learnt | {"tracks": past, "driver": waiting}


@lru_cache(maxsize=64)
def _neighbours(lead_bytes: bytes, rows_on: int) -> tuple[Ints, Ints]:
    """The lanes that have another so many rows on, and those others."""
    leads = np.frombuffer(lead_bytes, np.int64)
    _, lanes, neighbours = np.intersect1d(leads + rows_on, leads, return_indices=True)
    return lanes, neighbours
