"""The comparison's own judgement: its ratios, its marks, and what it does not hold against a gateway."""

import asyncio
from types import SimpleNamespace

import pytest

from tests.peers import bench, compare, install, trial
from tests.peers.gateways import GATEWAYS, Hermes, Nanobot
from tests.peers.scenarios import SCENARIOS
from tests.peers.scenarios.suite import Scenario
from tests.peers.trial import Result, Verdict
from tests.peers.world import DoesNotApply, Failed

OURS, HERMES, NANOBOT = GATEWAYS["by-address"], GATEWAYS["hermes"], GATEWAYS["nanobot"]


@pytest.fixture(autouse=True)
def installed_peers(monkeypatch):
    monkeypatch.setattr(Hermes, "version", lambda _: "1.2")
    monkeypatch.setattr(Nanobot, "version", lambda _: "3.4")


def measured(value, **figures):
    """Returns a round in which every figure has this value, except for those that are named."""
    usual = {figure.key: value for figure in bench.FIGURES}
    return Result(Verdict.PASSED, figures=usual | {"crowd_answered": 100} | figures)


def test_each_median_is_compared_with_the_peer_that_is_best_at_that_figure():
    report = bench.report(
        {
            OURS: [measured(10), measured(500), measured(12)],
            HERMES: [measured(300, memory_mb=20)],
            NANOBOT: [measured(240)],
        }
    )
    assert "| Hermes 1.2 | nanobot 3.4 |" in report
    assert "| Added delay, median | 12.0 ms | 300 ms | 240 ms | 0.050 (0.06) |" in report
    assert "| Memory | 12.0 MB | 20.0 MB | 240 MB | 0.600 (0.5) **missed** |" in report


def test_a_crowd_that_was_not_wholly_answered_gives_no_time():
    rounds = {OURS: [measured(5)], HERMES: [measured(1, crowd_answered=60)], NANOBOT: [measured(10)]}
    assert "| 100 chats at once | 5.00 s | none | 10.0 s | 0.500 (1.0) |" in bench.report(rounds)
    assert "Hermes, round 1: only 60 of the 100" in bench.report(rounds)
    assert bench.succeeded(rounds)
    assert not bench.succeeded({OURS: [measured(5, crowd_answered=99)]})


@pytest.mark.parametrize(
    ("gateway", "outcome", "starved", "requests", "verdict"),
    [
        (HERMES, Failed, 0.0, 1, Verdict.FAILED),
        (HERMES, Failed, 0.6, 1, Verdict.BUSY),
        (HERMES, Failed, 0.0, 0, Verdict.NOT_JUDGED),
        (HERMES, DoesNotApply, 0.0, 1, Verdict.DOES_NOT_APPLY),
        (OURS, DoesNotApply, 0.0, 1, Verdict.FAILED),
    ],
)
def test_a_failure_is_told_from_a_busy_machine_and_from_a_missing_feature(
    monkeypatch, gateway, outcome, starved, requests, verdict
):
    async def play(_):
        raise outcome("the reason")

    monkeypatch.setitem(SCENARIOS, "example", Scenario(play))
    model = SimpleNamespace(asks=["a request"] * requests)
    world = SimpleNamespace(gateway=gateway, model=model, starved=starved, start=lambda: asyncio.sleep(0))
    result = asyncio.run(trial.judge(world, "example"))
    assert result.verdict == verdict
    assert "the reason" in result.reason


def test_a_second_run_keeps_the_verdicts_and_repeats_what_met_a_busy_machine(monkeypatch, tmp_path):
    for name, result in {"burst": Result(Verdict.FAILED, "lost one"), "stranger": Result(Verdict.BUSY)}.items():
        (tmp_path / "hermes" / name).mkdir(parents=True)
        result.save(tmp_path / "hermes" / name)
    played = []

    async def run_trial(_gateway, name, _folder):
        played.append(name)
        return Result(Verdict.PASSED)

    monkeypatch.setattr(compare, "run_trial", run_trial)
    results = asyncio.run(compare.play_all([HERMES], ["burst", "stranger", "waiting_for_a_build"], tmp_path, 1))
    report = compare.report([HERMES], results)
    assert played == ["stranger"]
    assert "- `burst`, Hermes, failed: lost one" in report
    assert "| Passed, of those judged | 1 of 2 |" in report
    assert "| `waiting_for_a_build` | does not apply |" in report


def test_the_installer_says_what_openclaw_needs(monkeypatch, tmp_path):
    old_node = tmp_path / "node"
    old_node.write_text("#!/bin/sh\necho v20.20.2\n")
    old_node.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(install.CannotInstall, match=r"needs Node\.js 24"):
        install.provide_node(tmp_path / "peers/node/bin/node")
