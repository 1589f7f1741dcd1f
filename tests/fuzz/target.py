"""Says what a target is: one family of parsers, with the rules that hold for any input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module

from tests.support.loop import VirtualLoop

NAMES = ("markup", "streams", "schedules", "commands", "mail", "webhooks")


@dataclass(frozen=True)
class Parser:
    check: Callable[[bytes], None]  # parses the input, and raises if a rule is broken
    longest: int  # the bytes up to which an input is stretched
    seeds: Sequence[str | bytes]
    once_failed: Sequence[str | bytes] = ()

    @property
    def name(self):
        return self.check.__name__


@dataclass(frozen=True)
class Target:
    sources: Sequence[str]  # how the paths begin, under src/turnkeeper, of the code whose coverage guides the search
    words: Sequence[str | bytes]  # that the fuzzer puts into inputs
    parsers: Sequence[Parser]

    def split(self, data):
        """Returns the parser that an input's first byte chooses, and the rest of the input."""
        return self.parsers[data[0] % len(self.parsers) if data else 0], data[1:]

    def known_inputs(self):
        for number, parser in enumerate(self.parsers):
            for given in (*parser.seeds, *parser.once_failed):
                yield bytes([number]) + as_bytes(given)


def load(name):
    return import_module(f"tests.fuzz.{name}").TARGET


def as_bytes(given):
    return given.encode(errors="surrogatepass") if isinstance(given, str) else given


def as_text(data):
    return data.decode(errors="ignore")


def run(coroutine):
    loop = VirtualLoop()
    try:
        return loop.run_until_complete(coroutine)
    finally:
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()
