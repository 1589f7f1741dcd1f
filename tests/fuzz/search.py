"""Fuzzes one target in this process, with atheris. A fault is saved, and the search goes on."""

import gc
import logging
import re
import resource
import signal
import sys
import time
import traceback
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from random import Random
from types import FunctionType

import turnkeeper
from tests.fuzz import mutations
from tests.fuzz.target import as_bytes, load

INPUT_S = 10  # of CPU time
STUCK_S = 600  # on the clock, for code that no signal interrupts
MEMORY_MB = 2048
MUTATED_BYTES = 2000  # a longer input is only ever made by stretching
STRETCHING = 0.4  # the share of the time that goes to long inputs
GROWTH = 4  # from one length to the next
STEEP = 3  # so many times the time for twice the length is a fault
NOTICEABLE_S = 1.0  # if the time is at least this

SOURCE = Path(turnkeeper.__file__).parent


class TooSlow(BaseException):
    """It is no `Exception`, so that no parser's own handler can swallow it."""


def set_caps():
    def interrupt(*_):
        raise TooSlow(f"it took more than {INPUT_S} s")

    signal.signal(signal.SIGPROF, interrupt)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_MB << 20, MEMORY_MB << 20))


def timed(parser, data):
    """Checks the input, and returns the CPU time that this took."""
    began = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, INPUT_S)
    try:
        parser.check(data)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - began


class Search:
    def __init__(self, target, faults):
        self._target, self._faults = target, faults
        self._words = [as_bytes(word) for word in target.words]
        self._random = Random()
        self._shortest = {}  # the length of each fault's saved input
        self._mutating_s = self._stretching_s = 0

    def try_input(self, data):
        parser, body = self._target.split(data)
        if (took_s := self.checked(parser, body)) is None:
            return
        self._mutating_s += took_s
        if self._stretching_s < STRETCHING * (self._mutating_s + self._stretching_s):
            began = time.process_time()
            self._stretch(parser, mutations.stretcher(body, self._random, self._words))
            self._stretching_s += time.process_time() - began

    def _stretch(self, parser, stretched):
        """Tries longer and longer forms. It mostly stops once they are costly and their time is plainly linear."""
        before_s = INPUT_S
        for steps in (4, 3, 2, 1, 0):
            body = stretched(parser.longest // GROWTH**steps)
            if (took_s := self.checked(parser, body)) is None:
                return
            if took_s > max(NOTICEABLE_S, STEEP**2 * before_s) and self._is_steep(parser, stretched, len(body)):
                self._save(parser, body, "steep", f"{took_s:.1f} s, and {before_s:.2f} s at a quarter of the length")
                return
            if took_s > 0.05 and took_s < 1.4 * GROWTH * before_s and self._random.random() < 0.8:
                return
            before_s = took_s

    def _is_steep(self, parser, stretched, length):
        """Measures again, over two doublings. A single jump is only a parser's turning to a costlier way."""
        times = [self.checked(parser, stretched(length // part)) or INPUT_S for part in (4, 2, 1)]
        return all(longer > STEEP * shorter for shorter, longer in pairwise(times))

    def checked(self, parser, body):
        """Returns the time that the input took, or None if it showed a fault."""
        try:
            return timed(parser, body)
        except (Exception, TooSlow) as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if re.search("/turnkeeper/|/tests/", frame.filename)]
            last = [frame for frame in ours if frame.filename != __file__][-1]
            kind = f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}"
            self._save(parser, body, kind, "".join(traceback.format_exception(error))[-3000:])
            return None

    def _save(self, parser, body, kind, account):
        """Keeps the shortest input of each kind of fault, and an account of it."""
        if kind == "steep":  # nothing says where the time went, so inputs of other bytes count as other faults
            kind += "-" + sha256(bytes(sorted(set(body[len(body) // 3 : len(body) // 2])))).hexdigest()[:6]
        name = f"{parser.name}-{kind}"
        if len(body) < self._shortest.get(name, sys.maxsize):
            self._shortest[name] = len(body)
            (self._faults / name).write_bytes(bytes([self._target.parsers.index(parser)]) + body)
            (self._faults / f"{name}.txt").write_text(account, errors="backslashreplace")


def instrument(target, atheris):
    """Instruments the target's own functions alone, since the libraries' would slow the search and lead it astray."""
    beginnings = tuple(str(SOURCE / path) for path in target.sources)
    for found in gc.get_objects():
        if type(found) is FunctionType and found.__code__.co_filename.startswith(beginnings):
            atheris.instrument_func(found)


def main(name, seconds, folder):
    import atheris

    target, folder = load(name), Path(folder)
    set_caps()
    logging.getLogger().addHandler(logging.NullHandler())  # or each refusal's warning would be printed
    known = list(target.known_inputs())
    search = Search(target, folder / "faults")
    for data in known:  # which also loads what is imported at first use
        search.checked(*target.split(data))
        if len(data) <= MUTATED_BYTES:
            (folder / "inputs" / sha256(data).hexdigest()[:40]).write_bytes(data)
    words = [as_bytes(word) for word in target.words]
    escaped = ("".join(f"\\x{byte:02x}" for byte in word[:64]) for word in words)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))
    instrument(target, atheris)
    gc.freeze()
    fields = mutations.fields_of(data for data in known if len(data) <= MUTATED_BYTES)

    def mutate(data, most, seed):
        random = Random(seed)
        choice, changed = random.random(), None
        if choice < 0.3:
            changed = mutations.with_words(data, random, words)
        elif choice < 0.7:
            changed = mutations.reshaped(data, random, fields, lambda text: atheris.Mutate(text, len(text) + 64))
        return changed if changed and len(changed) <= most else atheris.Mutate(data, most)

    options = {
        "max_total_time": seconds,
        "max_len": MUTATED_BYTES,
        "timeout": STUCK_S,
        "report_slow_units": STUCK_S,
        "rss_limit_mb": MEMORY_MB,
        "dict": folder / "words",
        "artifact_prefix": f"{folder / 'faults'}/",
        "entropic_scale_per_exec_time": 1,
        "print_final_stats": 1,
    }
    arguments = [name, str(folder / "inputs"), *(f"-{option}={value}" for option, value in options.items())]
    atheris.Setup(arguments, search.try_input, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
