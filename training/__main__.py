"""Makes the weights: python -m training ../shared/data/corpus"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from onlinefc.forecasting.models.pretrained import WEIGHTS
from training import examples, fitting
from training.corpus import Corpus
from training.network import Network
from training.probe import write_probe


def main():
    parser = argparse.ArgumentParser(description="Train the network of auto.")
    parser.add_argument("corpus", type=Path, help="holds cambridge.parquet and homes.parquet")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--series", type=int, default=5500)
    parser.add_argument("--steps", type=int, default=13_000)
    parser.add_argument(
        "--hold-out", action="store_true", help="score a fifth of the buildings, and save nothing"
    )
    options = parser.parse_args()
    torch.set_num_threads(1)  # with more, sums are taken in no fixed order
    torch.set_flush_denormal(True)
    torch.manual_seed(options.seed)

    made = examples.joined(examples.make(Corpus(options.corpus), options.series, options.seed))
    print(f"{made.readings.size:,} forecasts after {time.process_time():.0f} s", flush=True)
    held_out = (made.series[:, 2] == 1) & options.hold_out
    network, rng = Network(), np.random.default_rng(options.seed)
    fitting.fit(torch.compile(network), made, np.flatnonzero(~held_out), options.steps, rng)
    print(f"Trained after {time.process_time():.0f} s")
    if options.hold_out:
        scores = np.log(fitting.scores(network, made, np.flatnonzero(held_out)))
        print(np.exp(scores.groupby(["measured", "use"]).mean()).round(4))
    else:
        np.savez(str(WEIGHTS), **network.arrays())
        write_probe(network, made)


if __name__ == "__main__":
    main()
