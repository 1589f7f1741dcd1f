"""What each process of `make simulate` runs. One that is spawned, and not forked, cannot import it from `__main__`."""

import gc

from tests.simulation.run import run


def prepare():
    gc.freeze()
    gc.set_threshold(50_000)


def judge(always, seed):
    outcome = run(seed, always)
    return seed, outcome.broken, outcome.reached
