"""What a state file holds. docs/formats.md describes it."""

import json
from dataclasses import asdict
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from onlinefc.data.layout import Layout
from onlinefc.data.records import Records
from onlinefc.data.rows import Rows
from onlinefc.data.runs import Runs
from onlinefc.data.screening import Rejected
from onlinefc.data.table import Table
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting.models.model_file import from_dict
from onlinefc.forecasting.pipeline.stream import Snapshot
from onlinefc.forecasting.state import container
from onlinefc.forecasting.state.live import Live
from onlinefc.forecasting.state.replay import Replay
from onlinefc.timebase.grid import Grid
from onlinefc.transforms import TRANSFORMS

if TYPE_CHECKING:
    from onlinefc.forecasting.models.base import Model


def encode(live: Live) -> bytes:
    replay, records = live.replay, live.replay.records
    source = records.source
    return container.pack(
        {
            "model": replay.model.to_dict(),
            "layout": asdict(replay.layout),
            "table": vars(records.table),
            "runs": vars(records.runs),
            "source": source
            and {"times": source.times, "names": source.names, "values": source.values},
            "snapshots": [vars(live.snapshots[0]), vars(live.snapshots[-1])],
            "window": live.window,
            "clock": live.clock,
            "seen": live.seen,
            "rejected": live.rejected,
        }
    )


def decode(contents: bytes) -> Live:
    try:
        document = container.unpack(contents)
        layout = _with_tuples(document["layout"])
        source = document["source"]
        records = Records(
            Table(**_with_tuples(document["table"])),
            Runs(**_with_tuples(document["runs"])),
            source and Rows(**_with_tuples(source)),
        )
        layout |= {key: layout[key] and Grid(**layout[key]) for key in ("grid", "source")}
        model = _model(json.dumps(document["model"]), tuple(TRANSFORMS.values()))
        return Live(
            Replay(model, Layout(**layout), records),
            tuple(Snapshot(**snapshot) for snapshot in document["snapshots"]),
            document["window"],
            document["clock"],
            document["seen"],
            tuple(Rejected(*item) for item in document["rejected"]),
        )
    except OnlinefcError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise OnlinefcError(f"The state file is damaged: it cannot be read ({error}).") from None


@lru_cache(maxsize=64)
def _model(text: str, transforms: tuple[type, ...]) -> "Model":
    """The series of a fleet often share a model. It is read anew if a transform is redefined."""
    return from_dict(json.loads(text))


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()
    }
