"""What a state file holds. docs/formats.md describes it."""

import operator
from functools import lru_cache

from onlinefc.data import Journal
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting.models.definition import shared_definition
from onlinefc.forecasting.pipeline.pipeline import Pipeline
from onlinefc.forecasting.state import container, migration
from onlinefc.forecasting.state.encoding import (
    decode_layout,
    decode_records,
    decode_snapshot,
    encode_layout,
    encode_records,
    encode_snapshot,
)
from onlinefc.forecasting.state.live_state import MOST_OPEN_ROWS, LiveState
from onlinefc.forecasting.state.shapes import check_records, check_snapshots
from onlinefc.transforms import TRANSFORMS

_SIGNS_OF_DAMAGE = (
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)


def encode(live: LiveState, rewound: bool = False) -> bytes:
    pipeline = live.pipeline
    ends = [live.snapshots[0]]
    if not live.is_short:
        ends.append(live.after(live.first_open - 1) if rewound else live.snapshots[-1])
    return container.pack(
        {
            "model": pipeline.model.to_dict(),
            "layout": encode_layout(pipeline.layout),
            **encode_records(live.records),
            "snapshots": [encode_snapshot(snapshot) for snapshot in ends],
            "window": live.window,
            "clock": live.clock,
            "seen": live.seen,
            **({"short": True} if live.is_short else {}),
        }
    )


def decode(contents: bytes, catches_up: bool = True, journal: Journal | None = None) -> LiveState:
    """One that does not catch up may end before its clock, and is fit only to be advanced."""
    try:
        version, document = container.unpack(contents)
        if version == 1:
            migration.from_format_1(document, shared_definition(document["model"]))
        records = decode_records(document, journal)
        check_records(records)
        ends = [decode_snapshot(stored) for stored in document["snapshots"]]
        if not (checked := _checked(container.outline(contents), *TRANSFORMS.values())):
            model, layout = shared_definition(document["model"]), decode_layout(document["layout"])
            pipeline = Pipeline.of(model, layout, records)
            check_snapshots(pipeline, records, *ends)
            checked.append(pipeline)
        pipeline = checked[0]
        is_short = len(ends) == 1 and document["short"] is True
        checkpoint, head = ends * 2 if is_short else ends
        window, clock = operator.index(document["window"]), operator.index(document["clock"])
        if not 0 <= clock + 1 - head.row <= MOST_OPEN_ROWS:
            raise ValueError("the clock is not near the last snapshot")
        if version == 1:  # its verdicts had no hindsight
            head = pipeline.run(records, checkpoint, head.row)[0]
        seen = {name: operator.index(row) for name, row in document["seen"].items()}
        is_behind = catches_up and head.row <= clock
        later = [pipeline.run(records, head, clock + 1)[0]] if is_behind else []
        snapshots = (checkpoint, head, *later)
        return LiveState(pipeline, records, snapshots, window, clock, seen, is_short)
    except OnlinefcError:
        raise
    except _SIGNS_OF_DAMAGE as error:
        raise OnlinefcError(f"The state file is damaged: it cannot be read ({error}).") from None


@lru_cache(maxsize=32)
def _checked(outline: bytes, *transforms: type) -> list[Pipeline]:
    """A place for the pipeline of files that differ only in their numbers, once one has passed."""
    return []
