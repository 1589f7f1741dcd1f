"""Keeps Python's garbage collector from walking through the libraries that a command imports, none of which is garbage.

Left alone, it takes a tenth of the time of a start, and later holds up every chat for each full collection.
"""

import gc

# How many new objects set off a collection. Python's own number is 700 or 2,000, by its version.
_USUAL = 20_000
_WHILE_STARTING = 2_000_000  # more than a start makes, and yet a bound if the start never ends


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
