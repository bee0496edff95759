"""What a state file holds. docs/formats.md describes it."""

import json
from functools import lru_cache

from onlinefc.data.screening import Rejected
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting.models.definition import ModelDefinition, definition_of
from onlinefc.forecasting.pipeline.pipeline import Pipeline
from onlinefc.forecasting.pipeline.stream import Snapshot
from onlinefc.forecasting.state import container, migration
from onlinefc.forecasting.state.encoding import (
    decode_layout,
    decode_records,
    encode_layout,
    encode_records,
)
from onlinefc.forecasting.state.live_state import LiveState
from onlinefc.transforms import TRANSFORMS


def encode(live: LiveState) -> bytes:
    pipeline, ends = live.pipeline, (live.snapshots[0], live.snapshots[-1])
    return container.pack(
        {
            "model": pipeline.model.to_dict(),
            "layout": encode_layout(pipeline.layout),
            **encode_records(live.records),
            "snapshots": [{"row": snapshot.row, "state": snapshot.state} for snapshot in ends],
            "window": live.window,
            "clock": live.clock,
            "seen": live.seen,
            "rejected": [[item.row, item.column, item.value] for item in live.rejected],
        }
    )


def decode(contents: bytes) -> LiveState:
    try:
        version, document = container.unpack(contents)
        model = _model(json.dumps(document["model"]), tuple(TRANSFORMS.values()))
        if version == 1:
            migration.from_format_1(document, model)
        records = decode_records(document)
        return LiveState(
            Pipeline(model, decode_layout(document["layout"]), records),
            records,
            tuple(Snapshot(item["row"], item["state"]) for item in document["snapshots"]),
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
def _model(text: str, transforms: tuple[type, ...]) -> ModelDefinition:
    """The series of a fleet often share a model. It is read anew if a transform is redefined."""
    return definition_of(json.loads(text))
