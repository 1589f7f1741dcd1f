"""Each target's seeds, and each input that once failed, keep the target's rules. This needs no fuzzer."""

from random import Random

import pytest

from tests.fuzz import search
from tests.fuzz.target import NAMES, Parser, Target, load


@pytest.mark.parametrize("name", NAMES)
def test_the_known_inputs(name):
    target = load(name)
    for data in target.known_inputs():
        parser, body = target.split(data)
        try:
            parser.check(body)
        except Exception as error:
            error.add_note(f"{parser.name} was given {body[:300]!r}")
            raise
    for path in target.sources:
        assert any(search.SOURCE.glob(f"{path}*")), f"no source begins with {path}"


def test_the_search_goes_on_after_a_fault_and_keeps_its_shortest_input(tmp_path):
    def short(data):
        assert len(data) < 50

    found = search.Search(Target([], ["b"], [Parser(short, 6400, [])]), tmp_path)
    found.try_input(b"\0abcd")
    found.try_input(b"\0" + b"c" * 50)
    found.try_input(b"\0" + b"d" * 60)
    (saved,) = (file for file in tmp_path.glob("short-*") if not file.suffix)
    assert saved.name.startswith("short-AssertionError-test_targets")
    assert saved.read_bytes() == b"\0" + b"c" * 50


@pytest.mark.parametrize(
    ("seconds", "is_a_fault"),
    [
        pytest.param(lambda length: length / 3000, False, id="linear"),
        pytest.param(lambda length: 2 if length > 4000 else 0.01, False, id="one jump"),
        pytest.param(lambda length: (length / 3000) ** 2, True, id="quadratic"),
    ],
)
def test_the_search_reports_time_that_grows_too_steeply(seconds, is_a_fault, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "timed", lambda _, data: seconds(len(data)))
    monkeypatch.setattr(search, "Random", lambda: Random(1))
    search.Search(Target([], ["b"], [Parser(len, 6400, [])]), tmp_path).try_input(b"\0abcd")
    assert any(tmp_path.glob("len-steep-*")) == is_a_fault
