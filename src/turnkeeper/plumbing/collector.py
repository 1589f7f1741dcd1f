"""Keeps Python's garbage collector from walking through the libraries that a command imports, none of which is garbage.

Left alone, it takes a tenth of the time of a start, and later holds up every chat for each full collection.
"""

import gc
import sys

# How many new objects set off a collection. Python's own number is 700 or 2,000, by its version.
_USUAL = 20_000
_WHILE_STARTING = 2_000_000  # more than a start makes, and yet a bound if the start never ends

_CROWD_BLOCKS = 1_500_000  # of memory, which about 2,000 turns in flight hold
_FULL_AFTER = 10  # collections of the middle generation, which is Python's own number
_FULL_AFTER_IN_A_CROWD = 200


def run_less_often() -> None:
    gc.set_threshold(max(gc.get_threshold()[0], _USUAL))


def hold_off() -> None:
    """Puts off collections until `resume`."""
    gc.set_threshold(_WHILE_STARTING)


def resume() -> None:
    """Ends `hold_off`, and exempts all that exists by now from later collections. Without one, it does nothing."""
    if gc.get_threshold()[0] == _WHILE_STARTING:
        gc.freeze()
        gc.set_threshold(_USUAL)


def spare_crowds() -> None:
    """Makes full collections rare for as long as the process holds very many objects.

    A full collection stops every chat while it walks all the turns in flight, and finds little: a turn that ends frees
    nearly all that it held, without the collector.
    """
    if _pace_full_collections not in gc.callbacks:
        gc.callbacks.append(_pace_full_collections)


def _pace_full_collections(phase: str, collection: dict[str, int]) -> None:
    if phase == "stop" and collection["generation"] > 0:
        young, middle, _ = gc.get_threshold()
        is_crowded = sys.getallocatedblocks() > _CROWD_BLOCKS
        gc.set_threshold(young, middle, _FULL_AFTER_IN_A_CROWD if is_crowded else _FULL_AFTER)
