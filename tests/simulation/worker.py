"""What each process of `make simulate` runs. One that is spawned, and not forked, cannot import it from `__main__`."""

import gc

from tests.simulation.run import run


def prepare():
    gc.freeze()
    gc.set_threshold(50_000)


def judge(always, seed):
    try:
        outcome = run(seed, always)
    except Exception as error:  # a fault of the simulation's own must name its seed, and not end the other seeds
        return seed, [("the simulation failed", repr(error))], {}
    return seed, outcome.broken, outcome.reached
