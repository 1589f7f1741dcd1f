"""docs/reference/limits.md, as the source of each bound and of what is said on reaching it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UNITS = {"MB": 2**20, "kB": 1000, "million": 10**6, "minute": 60, "hour": 3600, "day": 86400, "year": 365 * 86400}


def figures(text):
    found = re.findall(rf"(?<![-\d])(\d[\d,]*)(?: ({'|'.join(UNITS)}))?", text)
    return [int(number.replace(",", "")) * UNITS.get(unit, 1) for number, unit in found]


@dataclass
class Trial:
    what: str
    figures: list
    words: list
    sources: list
    over: bool = False
    looked: bool = False

    @property
    def limit(self):
        return self.figures[0]

    @property
    def n(self):
        return self.limit * 10 if self.over else self.limit * 99 // 100

    @property
    def kept(self):
        return min(self.n, self.limit)

    def scaled(self, limit):
        """For a wait on real time, which the test has set to `limit`."""
        return limit * (10 if self.over else 0.3)

    def saw(self, *texts):
        """The table's words are said past the bound, and not below it."""
        text, self.looked = "\n".join(texts), True
        assert [words in text for words in self.words] == [self.over] * len(self.words), text[-1000:]


def _rows():
    for line in (ROOT / "docs/reference/limits.md").read_text().splitlines():
        if line.startswith("| ") and line.endswith("` |"):
            what, bound, said, sources = line[2:-2].split(" | ")
            yield what, Trial(what, figures(bound), re.findall('"(.*?)"', said), re.findall("`(.*?)`", sources))


ROWS = dict(_rows())


def bound(*names):
    """Runs a test just below each of those rows' bounds, and at ten times."""
    trials = [replace(ROWS[name], over=over) for name in names for over in (False, True)]
    ids = [f"{trial.what}, {'tenfold' if trial.over else 'below'}" for trial in trials]
    return lambda test: pytest.mark.limits(pytest.mark.parametrize("trial", trials, ids=ids, indirect=True)(test))
