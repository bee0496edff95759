"""The network, from features to a mean and quantiles. `training/network.py` is its twin.

One part reads the issue row, and another each target. The target then looks at its precedents, by
attention. Its median and its mean are gated sums of changes that it may copy, so that they can be
large, and the other quantiles are positive steps from the median.
"""

from collections.abc import Mapping

import numpy as np

from onlinefc.arrays import Singles
from onlinefc.engine.jit import summing
from onlinefc.engine.network.features import DAY_OPTIONS, OPTIONS, Features, squash
from onlinefc.engine.network.precedents import PRECEDENTS
from onlinefc.engine.network.products import COLUMNS, multiply

HEADS, KEY = 4, COLUMNS
LEVELS = (0.005, 0.025, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.975, 0.995)
MIDDLE = LEVELS.index(0.5)
GATES = OPTIONS + HEADS * DAY_OPTIONS + 1
GATE_SIZE, SCATTER_SIZE = 0.1, 3.0
LEAST_SQUARE = 1e-3
LOG_STEPS = (-12.0, 6.0)

_STEPS = len(LEVELS) - 1
_LEAST_SCORE = np.float32(-30)
_NOTHING = np.zeros((1, KEY), np.float32)


class Layers:
    """Takes arrays by the names, and in the shapes, that PyTorch gives them."""

    def __init__(self, arrays: Mapping[str, Singles]) -> None:
        self._layers: dict[str, tuple[Singles, Singles]] = {}
        for name in (key.removesuffix(".weight") for key in arrays if key.endswith(".weight")):
            outputs, inputs = arrays[f"{name}.weight"].shape
            table = _aligned(inputs + 1, -(-outputs // COLUMNS) * COLUMNS)
            table[:-1, :outputs] = arrays[f"{name}.weight"].T
            table[-1, :outputs] = arrays.get(f"{name}.bias", 0)
            self._layers[name] = table[None, :-1], table[-1:]
        self._blocks = sum(name.startswith("up.") for name in self._layers)

    def __call__(self, features: Features) -> Singles:
        """(rows, lanes, 1 + levels): the mean and the quantiles, less the mixture, in scales."""
        rows, lanes, _ = features.target.shape
        count, layer = rows * lanes, self._layer
        row = layer("row_out", layer("row_inner", layer("row", features.row, 0.0), 0.0))
        hidden = self._block(0, layer("target", features.target, start=row))
        keys = layer("day", features.days, 0.0).reshape(count, PRECEDENTS, KEY)
        queries = layer("query", _normed(hidden, 0.0)).reshape(count, HEADS, KEY)

        shares = np.empty((count, HEADS, PRECEDENTS), np.float32)
        _score(queries, keys, shares)
        np.exp(shares, out=shares)
        options = np.empty((count, GATES), np.float32)
        options[:, :OPTIONS], options[:, -1] = features.options.reshape(count, -1), 1
        found = np.empty((count, 2 * HEADS * DAY_OPTIONS), np.float32)
        _share_out(shares, features.day_options.reshape(count, DAY_OPTIONS, -1), options, found)
        squash(found.reshape(-1))
        multiply(shares, keys, _NOTHING, HEADS, -np.inf, pooled := queries)

        hidden = layer("pooled", pooled.reshape(count, -1), start=hidden)
        hidden = layer("found", found, start=hidden)
        for block in range(1, self._blocks):
            hidden = self._block(block, hidden)
        head, out = layer("head", _normed(hidden)), np.empty((count, 1 + len(LEVELS)), np.float32)
        steps = head[:, 2 * GATES : 2 * GATES + _STEPS]
        steps = np.minimum(np.maximum(steps, LOG_STEPS[0]), LOG_STEPS[1])
        _read_out(head, options, np.exp(steps), out)
        return out.reshape(rows, lanes, -1)

    def _block(self, number: int, hidden: Singles) -> Singles:
        inner = self._layer(f"up.{number}", _normed(hidden), 0.0)
        return self._layer(f"down.{number}", inner, start=hidden)

    def _layer(
        self, name: str, x: Singles, lowest: float = -np.inf, start: Singles | None = None
    ) -> Singles:
        """`start` takes the place of the bias. Its rows are repeated to match those of `x`."""
        weights, bias = self._layers[name]
        assert x.shape[-1] == weights.shape[1]  # the loops check no index
        x, start = x.reshape(1, -1, x.shape[-1]), bias if start is None else start
        out = np.empty((x.shape[1], weights.shape[2]), np.float32)
        multiply(x, weights, start, len(out) // len(start), lowest, out[None])
        return out


def _aligned(rows: int, columns: int) -> Singles:
    """Zeros that begin at a line of the processor's cache, so that no load straddles two."""
    room = np.zeros(rows * columns + 16, np.float32)
    return room[-room.ctypes.data // 4 % 16 :][: rows * columns].reshape(rows, columns)


def _normed(x: Singles, lowest: float = -1e30) -> Singles:
    """Each row over its root mean square."""
    _norm(x, lowest, out := np.empty_like(x))
    return out


@summing
def _norm(x: Singles, lowest: float, out: Singles) -> None:
    for i in range(len(x)):
        total = np.float32(0)
        for j in range(x.shape[1]):
            total += x[i, j] * x[i, j]
        factor = np.float32(1 / np.sqrt(total / x.shape[1] + LEAST_SQUARE))
        for j in range(x.shape[1]):
            out[i, j] = max(x[i, j] * factor, np.float32(lowest))


@summing
def _score(queries: Singles, keys: Singles, out: Singles) -> None:
    """How well each precedent suits each head, less the best one's score."""
    for i in range(len(out)):
        for past in range(keys.shape[1]):
            a = b = c = d = np.float32(0)  # the four heads share each load of a key
            for j in range(KEY):
                key = keys[i, past, j]
                a, b = a + queries[i, 0, j] * key, b + queries[i, 1, j] * key
                c, d = c + queries[i, 2, j] * key, d + queries[i, 3, j] * key
            out[i, 0, past], out[i, 1, past], out[i, 2, past], out[i, 3, past] = a, b, c, d
        for head in range(out.shape[1]):
            best = out[i, head, 0]
            for past in range(PRECEDENTS):
                best = max(best, out[i, head, past])
            for past in range(PRECEDENTS):
                out[i, head, past] = max(out[i, head, past] - best, _LEAST_SCORE)


@summing
def _share_out(shares: Singles, day_options: Singles, options: Singles, found: Singles) -> None:
    """Scale each head's shares to a sum of 1, and add its means of the precedents' options.

    `found` gets those means, and then the mean distances from them.
    """
    for i in range(len(shares)):
        for head in range(HEADS):
            total = np.float32(0)
            for past in range(PRECEDENTS):
                total += shares[i, head, past]
            each = np.float32(1) / total
            for past in range(PRECEDENTS):
                shares[i, head, past] *= each
            for j in range(DAY_OPTIONS):
                mean = scatter = np.float32(0)
                for past in range(PRECEDENTS):
                    mean += shares[i, head, past] * day_options[i, j, past]
                for past in range(PRECEDENTS):
                    scatter += shares[i, head, past] * abs(day_options[i, j, past] - mean)
                place = head * DAY_OPTIONS + j
                options[i, OPTIONS + place] = found[i, place] = mean
                found[i, HEADS * DAY_OPTIONS + place] = SCATTER_SIZE * scatter


@summing
def _read_out(head: Singles, options: Singles, steps: Singles, out: Singles) -> None:
    for i in range(len(out)):
        median = skew = np.float32(0)
        for j in range(GATES):
            median += head[i, j] * options[i, j]
            skew += head[i, GATES + j] * options[i, j]
        out[i, 0], out[i, 1 + MIDDLE] = GATE_SIZE * (median + skew), GATE_SIZE * median
        for j in range(MIDDLE):
            out[i, MIDDLE - j] = out[i, MIDDLE - j + 1] - steps[i, MIDDLE - j - 1]
            out[i, MIDDLE + j + 2] = out[i, MIDDLE + j + 1] + steps[i, MIDDLE + j]
