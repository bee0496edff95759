"""Makes the weights: python -m training ../shared/data/corpus"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch

from onlinefc.forecasting.models.pretrained import WEIGHTS
from training import examples, fitting
from training.corpus import HELD_OUT_ONE_IN, Corpus
from training.network import Network
from training.probe import write_probe


def main():
    parser = argparse.ArgumentParser(description="Train the network of auto.")
    parser.add_argument("corpus", type=Path, help="holds cambridge.parquet and homes.parquet")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sets", type=int, default=100, help=f"of {examples.SET} series")
    parser.add_argument("--steps", type=int, default=64_000)
    parser.add_argument(
        "--hold-out", action="store_true", help="score a fifth of the buildings, and save nothing"
    )
    options = parser.parse_args()
    torch.set_num_threads(1)  # with more, sums are taken in no fixed order
    torch.set_flush_denormal(True)
    torch.manual_seed(options.seed)

    make = partial(examples.make, Corpus(options.corpus), options.seed)
    make_set = partial(make, 0 if options.hold_out else 1 / HELD_OUT_ONE_IN)
    network, rng = Network(), np.random.default_rng(options.seed)
    batches = examples.batches(make_set, options.sets, options.steps, fitting.ROWS, rng)
    fitting.fit(torch.compile(network), batches, options.steps)
    print(f"Trained after {time.process_time():.0f} s")
    unseen = make(1, options.sets)
    if options.hold_out:
        scores = np.log(fitting.scores(network, unseen))
        print(np.exp(scores.groupby(["measured", "use"]).mean()).round(4))
    else:
        np.savez(str(WEIGHTS), **network.arrays())
        write_probe(network, unseen)


if __name__ == "__main__":
    main()
