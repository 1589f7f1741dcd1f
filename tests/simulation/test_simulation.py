"""A quick, fixed set of seeds, and the races that seeds have found. `make simulate` runs many more."""

import asyncio
import subprocess
import sys
from unittest.mock import patch

import pytest

from tests.simulation import story
from tests.simulation.clock import later
from tests.simulation.history import tags
from tests.simulation.planted import PLANTS
from tests.simulation.run import Script, run
from turnkeeper.core.errors import StoreError
from turnkeeper.engine.turn import job_calls

QUICK = 25
SEARCHED = 300  # for a planted fault


@pytest.mark.slow
def test_a_fixed_set_of_seeds_breaks_no_promise():
    outcomes = {seed: run(seed) for seed in range(QUICK)}
    assert {seed: outcome.broken for seed, outcome in outcomes.items() if outcome.broken} == {}
    assert sum(outcome.reached["fate: answered"] for outcome in outcomes.values()) > 4 * QUICK
    assert any(outcome.reached["jobs: told"] for outcome in outcomes.values())


@pytest.mark.slow
def test_a_seed_replays_exactly_in_another_process():
    seed = max(range(4), key=lambda seed: len(run(seed).history.faults))
    command = [sys.executable, "-m", "tests.simulation", "1", "--first", str(seed)]
    replay = subprocess.run(command, capture_output=True, text=True, check=True, env={"PYTHONHASHSEED": "1"})
    assert replay.stdout.startswith(story.tell(run(seed)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if at < 2 else pytest.mark.planted) for at, name in enumerate(PLANTS)]
)
def test_a_planted_fault_is_caught(name):
    plant = PLANTS[name]
    with plant.planted():
        seed = next((seed for seed in range(SEARCHED) if plant.caught_by in dict(run(seed, plant.needs).broken)), None)
    assert seed is not None
    assert run(seed, plant.needs).broken == []
    print(f"\n{name}: caught by {plant.caught_by}, at seed {seed}", end="")


def test_each_fault_can_still_be_planted():
    for plant in PLANTS.values():
        whole = plant.function.__code__
        with plant.planted():
            assert plant.function.__code__ != whole


async def until(holds):
    async with asyncio.timeout(100):
        while not holds():
            await asyncio.sleep(0.01)


def kept(play, seeds=6, **setting):
    outcomes = [run(seed, script=Script(play, **setting)) for seed in range(seeds)]
    assert [outcome.broken for outcome in outcomes] == [[]] * seeds
    return outcomes


@pytest.mark.slow
def test_an_agents_answer_that_an_interrupt_overtakes_is_not_delivered_beside_the_next():
    async def play(people, gateway):
        gateway.platform.hooked, gateway.machine.tools = False, 0
        for number in (1, 3, 5):
            people.say("first", f"Q{number}")
            await until(lambda n=number: any(f"Q{n}" in prompt.text for prompt in gateway.history.prompts))
            await gateway.machine.answering.wait()
            people.say("first", f"Q{number + 1}")
            await asyncio.sleep(15)

    kept(play, seeds=12, mode="interrupt", agent="steering")


def test_what_an_agent_answered_before_a_turn_of_its_own_is_not_asked_again_after_a_crash():
    async def play(people, gateway):
        history, gateway.machine.tools = gateway.history, 0
        people.say("first", "Q1")
        await until(lambda: history.prompts)
        with (
            patch.object(gateway.machine, "steer_delays", (10,)),
            patch.dict(gateway.luck.rates, {"steer opens a turn": 1}),
        ):
            people.say("first", "Q2")
            await until(lambda: any(1 in tags("A", post.text) and not post.partial for post in history.posts))
            await asyncio.sleep(0.5)
            gateway.lives[-1].kill()

    assert any(outcome.reached["steer opens a turn"] for outcome in kept(play, agent="steering"))


def test_an_agents_own_turn_ends_with_a_prompt_that_fails():
    async def play(people, gateway):
        rates, gateway.machine.steer_delays = gateway.luck.rates, (1.1,)
        gateway.luck.choice = lambda among: among[min(1, len(among) - 1)]  # a second's thought
        rates |= {"agent rate limited": 1, "steer opens a turn": 1}
        people.say("first", "Q1")
        await until(lambda: gateway.history.prompts)
        people.say("first", "Q2")
        await until(lambda: gateway.luck.reached["steer opens a turn"])

    assert all(outcome.reached["fate: answered"] == 2 for outcome in kept(play, seeds=2, agent="steering"))


def test_an_agent_that_used_a_tool_in_spite_of_a_cancel_is_asked_to_check_its_work():
    async def play(people, gateway):
        gateway.machine.tools, gateway.luck.rates["agent ignores a cancel"] = 1, 1
        gateway.luck.choice = lambda among: among[-1]  # the longest waits
        people.say("first", "Q1")
        await until(lambda: gateway.history.prompts)
        await asyncio.sleep(1.1)
        people.say("first", "Q2")
        await asyncio.sleep(10)

    assert any(outcome.history.prompts[0].acted_at for outcome in kept(play, mode="interrupt", agent="steering"))


def test_a_command_goes_on_if_the_store_fails_while_it_is_asked_whether_to_make_way():
    async def play(people, gateway):
        gateway.model.tools, gateway.model.guarded = 1, 0
        gateway.model.names, gateway.model.command_s, gateway.model.background = ["shell"], (25,), 0
        people.say("first", "Q1")
        await until(lambda: gateway.history.runs)
        gateway.model.tools = 0
        with patch.object(job_calls, "should_make_way", side_effect=StoreError("The disk is full.")) as asked:
            await until(lambda: asked.called)

    for outcome in kept(play, seeds=2):
        assert outcome.history.runs[0].finished


def test_a_node_that_wakes_sends_nothing_that_another_has_sent():
    async def play(people, gateway):
        gateway.platform.confirms, gateway.model.tools = True, 0
        people.say("first", "Q1")
        in_flight = "SELECT owner FROM conversations, deliveries WHERE state = 'in_flight'"
        gateway.on_commit = lambda life: gateway.driver.execute(in_flight).fetchall() and later(0, life.stall_for_long)
        await until(lambda: gateway.history.faults)
        gateway.on_commit = lambda _: None
        await asyncio.sleep(60)

    for outcome in kept(play, shared=True):
        assert outcome.reached["fate: answered"] == 1
