"""The network in PyTorch. `onlinefc.engine.network.layers` computes the same."""

import torch
from torch import nn
from torch.nn.functional import relu, rms_norm

from onlinefc.engine.network import features as f
from onlinefc.engine.network.layers import (
    GATE_SIZE,
    GATES,
    HEADS,
    KEY,
    LEAST_SQUARE,
    LEVELS,
    LOG_STEPS,
    MIDDLE,
    SCATTER_SIZE,
)


class Network(nn.Module):
    def __init__(self, width=128, inner=224, row_width=256, blocks=3):
        super().__init__()
        self.row = nn.Linear(f.ROW_FEATURES, row_width)
        self.row_inner = nn.Linear(row_width, row_width)
        self.row_out = nn.Linear(row_width, width)
        self.target = nn.Linear(f.TARGET_FEATURES, width, bias=False)
        self.day = nn.Linear(f.DAY_FEATURES, KEY)
        self.query = nn.Linear(width, HEADS * KEY)
        self.pooled = nn.Linear(HEADS * KEY, width, bias=False)
        self.found = nn.Linear(2 * HEADS * f.DAY_OPTIONS, width, bias=False)
        self.up = nn.ModuleList(nn.Linear(width, inner) for _ in range(blocks))
        self.down = nn.ModuleList(nn.Linear(inner, width, bias=False) for _ in range(blocks))
        self.head = nn.Linear(width, 2 * GATES + len(LEVELS) - 1)
        with torch.no_grad():
            self.head.weight.zero_()
            self.head.bias.zero_()
            scores = torch.distributions.Normal(0, 1.2).icdf(torch.tensor(LEVELS))
            self.head.bias[2 * GATES :] = scores.diff().log()

    def forward(self, row, target, days, options, day_options):
        """The mean and the quantiles, less the experts' mixture, in scales."""
        row = self.row_out(relu(self.row_inner(relu(self.row(row)))))
        hidden = self._block(0, (self.target(target) + row[:, None]).flatten(0, 1))
        # Sums of products compile to faster code than so many small matrix products do.
        keys = relu(self.day(days.flatten(0, 1))).float()[:, None]
        queries = self.query(relu(_normed(hidden))).float().view(-1, HEADS, 1, KEY)
        shares = torch.softmax((queries * keys).sum(dim=3), dim=2)
        hidden = hidden + self.pooled((shares[..., None] * keys).sum(dim=2).flatten(1))
        shares, day_options = shares[:, :, None], day_options.flatten(0, 1)[:, None]
        copied = (shares * day_options).sum(dim=3)
        scatter = SCATTER_SIZE * (shares * (day_options - copied[..., None]).abs()).sum(dim=3)
        copied = copied.flatten(1)
        hidden = hidden + self.found(_squashed(torch.cat([copied, scatter.flatten(1)], dim=1)))
        for block in range(1, len(self.up)):
            hidden = self._block(block, hidden)
        out = self.head(_normed(hidden)).float()

        options = torch.cat([options.flatten(0, 1), copied, torch.ones(len(out), 1)], dim=1)
        gates = out[:, : 2 * GATES].view(-1, 2, GATES)
        median, skew = (GATE_SIZE * (gates * options[:, None]).sum(dim=2)).unbind(1)
        steps = out[:, 2 * GATES :].clamp(*LOG_STEPS).exp()
        rising = nn.functional.pad(steps.cumsum(dim=1), (1, 0))
        return median + skew, median[:, None] + rising - rising[:, MIDDLE, None]

    def _block(self, number, hidden):
        return hidden + self.down[number](relu(self.up[number](_normed(hidden))))

    def arrays(self):
        return {name: values.numpy() for name, values in self.state_dict().items()}


def _squashed(x):
    return x.sign() * 4 * ((1 + x.abs().clamp(max=1000)).sqrt().sqrt() - 1)


def _normed(x):
    return rms_norm(x, x.shape[-1:], eps=LEAST_SQUARE)
