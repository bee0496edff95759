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
)


class Network(nn.Module):
    def __init__(self, width=128, inner=192, row_width=256, blocks=2):
        super().__init__()
        self.row = nn.Linear(f.ROW_FEATURES, row_width)
        self.row_inner = nn.Linear(row_width, row_width)
        self.row_out = nn.Linear(row_width, width)
        self.target = nn.Linear(f.TARGET_FEATURES, width, bias=False)
        self.day = nn.Linear(f.DAY_FEATURES, KEY)
        self.query = nn.Linear(width, HEADS * KEY)
        self.pooled = nn.Linear(HEADS * KEY, width, bias=False)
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
        hidden = (self.target(target) + row[:, None]).flatten(0, 1)
        keys = relu(self.day(days.flatten(0, 1)))
        queries = self.query(relu(_normed(hidden))).view(-1, HEADS, KEY)
        shares = torch.softmax(queries @ keys.mT, dim=2)
        hidden = hidden + self.pooled((shares @ keys).flatten(1))
        for up, down in zip(self.up, self.down, strict=True):
            hidden = hidden + down(relu(up(_normed(hidden))))
        copied = (shares @ day_options.flatten(0, 1).mT).flatten(1)
        out = self.head(_normed(hidden)).float()

        options = torch.cat([options.flatten(0, 1), copied, torch.ones(len(out), 1)], dim=1)
        gates = out[:, : 2 * GATES].view(-1, 2, GATES)
        median, skew = (GATE_SIZE * (gates * options[:, None]).sum(dim=2)).unbind(1)
        steps = out[:, 2 * GATES :].clamp(*LOG_STEPS).exp()
        rising = nn.functional.pad(steps.cumsum(dim=1), (1, 0))
        return median + skew, median[:, None] + rising - rising[:, MIDDLE, None]

    def arrays(self):
        return {name: values.numpy() for name, values in self.state_dict().items()}


def _normed(x):
    return rms_norm(x, x.shape[-1:], eps=LEAST_SQUARE)
