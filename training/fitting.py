"""Fits the network to examples, and scores it."""

import numpy as np
import pandas as pd
import torch

from onlinefc.engine.network import tracking as t
from onlinefc.engine.network.features import features_of
from onlinefc.engine.network.layers import LEVELS

ROWS, _RATE, _DECAY = 640, 0.002, 0.05
_LEVELS = torch.tensor(LEVELS)
# The tails have small losses, and would otherwise be learnt last.
_LEVEL_WEIGHTS = torch.tensor([2.0 if min(level, 1 - level) < 0.1 else 1.0 for level in LEVELS])
_MEAN_WEIGHT = 0.25
_LAST_RATE, _AVERAGED_FROM, _AVERAGED_EVERY = 0.15, 0.4, 20
_WORST = 12.0  # in root mean square errors. Past this, the mean's loss grows in a straight line.


def errors_of(network, examples, rows):
    """Of the mean, the quantiles and the experts' mixture; and the sizes to measure them by."""
    tracks, columns, leads, notes = examples.briefing.part(rows)
    features = map(torch.from_numpy, features_of(tracks, columns, leads, notes))
    with torch.autocast("cpu", torch.bfloat16):
        mean, quantiles = network(*features)
    errors = torch.from_numpy(examples.readings[rows] - notes[..., t.MIXTURE]).flatten()
    known, lanes = ~errors.isnan(), leads.shape[1]
    scales = torch.from_numpy(tracks[t.SCALE, columns].repeat(lanes)) * known
    errors, sizes = errors.nan_to_num(), torch.from_numpy(examples.sizes[rows].repeat(lanes, 0))
    return errors - scales * mean, errors[:, None] - scales[:, None] * quantiles, errors, sizes


def pinball(errors):
    return errors * (_LEVELS - (errors < 0).float())


def fit(network, batches, steps):
    """Muon for the inner matrices and AdamW for the rest, at a falling rate.

    The weights end as a mean of those along the way, as each leans to the sets of its time.
    """
    inner = [p for n, p in network.named_parameters() if p.ndim == 2 and "head" not in n]
    rest = [p for p in network.parameters() if not any(p is q for q in inner)]
    optimizers = (
        torch.optim.Muon(inner, _RATE, _DECAY, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, 0.3 * _RATE, (0.9, 0.99), weight_decay=0, fused=True),
    )

    def rate(step):
        return min((step + 1) / 100, 1 - (1 - _LAST_RATE) * step / steps)

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimizer, rate) for optimizer in optimizers]
    total, count, means = 0.0, 0, [p.detach().clone() for p in network.parameters()]
    for step, (examples, batch) in enumerate(batches, 1):
        of_mean, of_quantiles, _, sizes = errors_of(network, examples, batch)
        loss = ((pinball(of_quantiles) * _LEVEL_WEIGHTS).mean(dim=1) / sizes[:, 0]).mean()
        of_mean = of_mean / sizes[:, 1]
        loss += _MEAN_WEIGHT * torch.nn.functional.huber_loss(of_mean, 0 * of_mean, delta=_WORST)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.3, error_if_nonfinite=True)
        for stepper in (*optimizers, *schedules):
            stepper.step()
        total += loss.item()
        if step % 2000 == 0:
            print(f"Step {step:,} of {steps:,}: loss {total / 2000:.4f}", flush=True)
            total = 0.0
        if step > _AVERAGED_FROM * steps and (steps - step) % _AVERAGED_EVERY == 0:
            count += 1
            for mean, p in zip(means, network.parameters(), strict=True):
                mean.lerp_(p.detach(), 1 / count)
    for mean, p in zip(means, network.parameters(), strict=True):
        p.data = mean


@torch.no_grad()
def scores(network, examples):
    """For each series: RMSE over the mixture's, and pinball loss over the mixture's MAE."""
    parts, rows = [], np.arange(len(examples.series))
    for batch in np.array_split(rows, len(rows) // ROWS + 1):
        of_mean, of_quantiles, of_mixture, _ = errors_of(network, examples, batch)
        losses = of_mean**2, of_mixture**2, pinball(of_quantiles)[:, 2:-2].mean(1), of_mixture.abs()
        parts.append(torch.stack(losses, dim=1).view(len(batch), -1, 4).sum(dim=1).numpy())
    keys = pd.DataFrame(examples.series, columns=["series", "measured", "use"])
    sums = pd.DataFrame(np.concatenate(parts)).groupby([keys[name] for name in keys]).sum()
    return pd.DataFrame({"rmse": np.sqrt(sums[0] / sums[1]), "pinball": sums[2] / sums[3]})
