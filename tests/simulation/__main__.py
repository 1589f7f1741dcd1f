"""`make simulate`. One seed alone is told in full."""

import argparse
import shlex
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.simulation import story, worker
from tests.simulation.luck import RATES
from tests.simulation.run import run
from turnkeeper.core.states import MESSAGE_MOVES
from turnkeeper.engine.turn.follow_ups import ACTIONS

SHOWN = 20  # failures


def _replay(seed, always):
    if not always:
        return f"make simulate SEEDS=1 FIRST={seed}"
    return f".venv/bin/python -m tests.simulation 1 --first {seed} --with {shlex.join(always)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, help="how many")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--jobs", type=int, help="one for each core by default")
    parser.add_argument("--with", dest="always", nargs="+", default=[], help="faults or habits for every seed")
    given = parser.parse_args()
    if given.seeds == 1:
        print(story.tell(run(given.first, given.always)))
    began, failed = time.monotonic(), 0
    reached = Counter(dict.fromkeys(RATES, 0))
    reached.update({f"message: {state} → {to}": 0 for state, following in MESSAGE_MOVES.items() for to in following})
    reached.update({f"mid-turn: {mode} while {phase}": 0 for mode, phase in ACTIONS})
    seeds = range(given.first, given.first + given.seeds)
    with ProcessPoolExecutor(given.jobs, initializer=worker.prepare) as pool:
        for seed, broken, counts in pool.map(partial(worker.judge, given.always), seeds, chunksize=10):
            reached.update(counts)
            failed += bool(broken)
            if broken and failed <= SHOWN:
                print(f"Seed {seed}: {': '.join(broken[0])}")
                print(f"  Replay it with: {_replay(seed, given.always)}", flush=True)
    if given.seeds > 1:
        for what in sorted(reached, key=lambda what: (what not in RATES, what)):
            print(f"{reached[what]:>9,}  {what}")
    print(f"{given.seeds:,} seeds in {time.monotonic() - began:.0f} s; {failed:,} broke a promise.")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main())
