"""Where the training data is cut, and how much is asked at each cut."""

import numpy as np

from fastrec.engine.progress import steps
from fastrec.models.ranker.examples import Examples, between, write_examples
from fastrec.models.ranker.network import common_sense, train
from fastrec.models.ranker.signals import Weights
from fastrec.models.visits import Visits

_CUTS = (0.5, 0.6, 0.7, 0.8, 0.9)
_HORIZON = 0.2
_QUERIES = 100_000
_EPOCHS = 6
_PILOT = True


def learn_weights(visits: Visits, seed: int) -> Weights:
    n, threads = visits.baskets.height, visits.threads
    most = int(np.clip(1.5e9 / visits.n_items, 20_000, _QUERIES))
    examples, written, sampler = Examples.empty(most), 0, common_sense()
    for share in steps(_CUTS, "signals"):
        at = max(int(share * n), 1)
        past, future = (
            between(visits, 0, at),
            between(visits, at, min(at + int(_HORIZON * n) + 1, n)),
        )
        room = examples.take(slice(written, written + most // len(_CUTS)))
        written += write_examples(past, future, sampler, seed, room)
        if _PILOT and share == _CUTS[0]:
            sampler = train(examples.take(slice(written)), 2, seed, threads)
    return train(examples.take(slice(written)), _EPOCHS, seed, threads)
