"""One seed, from its first message until all is quiet."""

import asyncio
import copy
import itertools
import logging
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

from tests.simulation import acp_agent, checker, tools
from tests.simulation.bugs import Bug
from tests.simulation.clock import Loop, now, outside
from tests.simulation.gateway import Gateway
from tests.simulation.history import History
from tests.simulation.luck import Luck
from tests.simulation.model import Model
from tests.simulation.people import HABITS, MODES, People
from tests.simulation.platform import NAME, Platform
from tests.simulation.programs import Programs
from turnkeeper.agents.builtin.tools import registry, shell
from turnkeeper.core.channel import Role
from turnkeeper.core.chat_settings import ChatSettings, SettingsByChat
from turnkeeper.core.states import Mode, State
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.runtime import cluster
from turnkeeper.engine.turn import follow_ups

CHATS = {
    "first": {"first": True},
    "second": {"second": True},
    "guest": {"guest": False},
    "group": {"first": True, "second": True, "guest": False, "visitor": False},
}
SETTLE_S = 2500  # an outage and its retries, twice over
TURN_S = 60  # a full inbox of turns that each wait for approvals takes longer still
LEFT_OVER = """
SELECT 'an open turn' FROM turns WHERE ended_at IS NULL
UNION SELECT 'a delivery that is ' || state FROM deliveries WHERE done_at IS NULL
UNION SELECT 'a message that is ' || state FROM messages WHERE settled_at IS NULL AND state != 'parked'
UNION SELECT 'a job' FROM jobs WHERE ended_at IS NULL
UNION SELECT 'a summary' FROM conversations WHERE summary IS NOT NULL
UNION SELECT 'a quota to wait for' FROM conversations WHERE parked_until IS NOT NULL
UNION SELECT 'a schedule' FROM schedules WHERE ended_at IS NULL AND NOT paused AND NOT json_extract("when", '$.every_s')
"""


@dataclass
class Outcome:
    history: History
    broken: list  # promises
    reached: Counter
    events: list


@dataclass
class Script:
    """In place of a seed's own choices: one chat, and no faults but those that `play` causes."""

    play: Callable  # is given the people and the gateway
    mode: str = "steer"
    agent: str = ""
    shared: bool = False


def run(seed, always=(), script=None):
    """`always` names faults, habits and features that the seed has, and has strongly, whatever else it picks."""
    history = History()
    luck = Luck(seed, history, always)
    with asyncio.Runner(loop_factory=lambda: Loop(luck)) as runner:
        events = runner.run(_simulate(luck, history, script))
    verdict = checker.judge(history)
    return Outcome(history, verdict.broken, luck.reached + verdict.counts + _transitions(events), events)


async def _talk(people, gateway):
    luck = gateway.luck
    if "group" in people.chats and luck.has("personal group", 0.15):
        people.say("group", "/memory personal", "first")
    is_slow = luck.has("slow talk", 0.1)
    for _ in range(luck.randint(4, 14)):
        luck.reached[f"people: {people.act()}"] += 1
        await (asyncio.sleep(6) if is_slow else luck.pause())
    repeats = any(sent.text.startswith("/schedules run every") for sent in gateway.history.sent)
    for _ in range(luck.choice((0, 1, 4, 40 if repeats else 4))):  # so that some runs come a second and a third time
        await asyncio.sleep(5)
        people.react()


async def _simulate(luck, history, script):
    scripts = {"first": script} if script else _scripts(luck)
    if script:
        luck.calm()
    script, platform = next(iter(scripts.values())), Platform(luck, history)
    history.modes = {chat: own.mode for chat, own in scripts.items()}
    gateway = Gateway(luck, history, platform, Model(luck, history), _options(luck, scripts), script.shared)
    history.sweep_s = gateway.options.sweep_s
    habits = [habit for habit in HABITS for _ in range(3 if habit in luck.always else luck.random() < 0.4)]
    programs = Programs(gateway)
    people = People(luck, history, platform.say, programs.push, now, {chat: CHATS[chat] for chat in scripts}, habits)

    async def settle():
        deadline, step = now() + SETTLE_S + TURN_S * len(history.sent), 0.5
        while (left := _left_over(gateway, programs)) and now() < deadline and not history.unsettled:
            await asyncio.sleep(step := min(step * 1.3, 20))
            people.react()
        history.unsettled = history.unsettled or left

    with _instruments(gateway):
        for _ in range(luck.randint(2, 3) if gateway.shared else 1):
            gateway.start()
        outside(platform.deliver())
        await script.play(people, gateway)
        luck.calm()
        await settle()
        await people.tidy_up(settle)
        events = gateway.driver.execute("SELECT conversation_id, message, at, kind, detail FROM events").fetchall()
    await _end(gateway)
    return events


def _scripts(luck):
    shared, agents = luck.has("several nodes", 0.4), ("",) * 5 + acp_agent.DIALECTS
    if "built-in agent" in luck.always:
        agents = ("",)
    elif "ACP agents" in luck.always:
        agents = acp_agent.DIALECTS
    chats = luck.sample(list(CHATS), luck.choice((1, 1, 1, 2, 3)))
    if luck.has("group", 0.25):  # where one person's things could reach another
        chats = ["group", luck.choice(("first", "first", "guest"))]
    if "one private chat" in luck.always:
        chats = ["first"]
    modes = [mode for mode in MODES if f"{mode} mode" in luck.always] or ("steer", *MODES)
    return {chat: Script(_talk, luck.choice(modes), luck.choice(agents), shared) for chat in chats}


def _options(luck, scripts):
    own = {f"{NAME}:{chat}": {"mode": Mode(script.mode), "agent": script.agent} for chat, script in scripts.items()}
    roles = {(NAME, who): Role.ADMIN if admin else Role.GUEST for chat in CHATS.values() for who, admin in chat.items()}
    return Options(
        model="model:main",
        fallbacks=luck.choice(((), (), ("model:spare",))),
        chats=SettingsByChat(ChatSettings(), own),
        context_tokens=150 if luck.has("small context", 1 / 3) else 100_000,
        roles=roles,
        guest_grants=frozenset(luck.choice(((), ("agent",)))),
        agents=dict.fromkeys(acp_agent.DIALECTS, "/"),
        approval_s=40,
        tools=registry.facts(),
        zone="UTC",
        sweep_s=20
        if {"long outage", "moving quota"} & set(luck.rates)
        else luck.choice((0.8, 3, 3)),  # a sweep costs as much as a commit
    )


def _left_over(gateway, programs):
    busy = ["work on a node"] * bool(gateway.busy) + ["an update"] * bool(gateway.platform.unacknowledged)
    busy += ["a push"] * bool(programs.pushing)
    return busy or [what for (what,) in gateway.driver.execute(LEFT_OVER)]


class _Errors(logging.Handler):
    def __init__(self, history):
        super().__init__()
        self._history = history

    def emit(self, record):
        # What was never retrieved is logged when it is collected, which may be during a later seed. The loop tells it.
        unexpected = record.exc_info and not isinstance(record.exc_info[1], Bug)
        if unexpected and "exception was never retrieved" not in record.getMessage():
            self._history.errors.append(self.format(record))


@contextmanager
def _instruments(gateway):
    decide, reached = follow_ups.decide, gateway.luck.reached

    def counted(mode, phase, **more):
        action = decide(mode, phase, **more)
        reached[f"mid-turn: {mode} while {phase}"] += 1
        return action

    with (
        gateway.platform.bugs.planted(),
        patch.object(cluster, "nodes", gateway),
        patch.object(follow_ups, "decide", counted),
        patch.dict(registry.TOOLS, tools.TOOLS, clear=True),
        patch.object(shell, "ShellCommand", tools.shell_command),
        patch.object(logging.root, "handlers", [_Errors(gateway.history)]),
    ):
        yield


async def _end(gateway):
    """Lets the dead clean up after all, where nobody sees it."""
    loop, history = asyncio.get_running_loop(), gateway.history
    seen, failed = copy.deepcopy(vars(history)), loop.unretrieved()
    loop.set_exception_handler(lambda *_: None)
    gateway.closed = True
    logging.disable()
    for life in gateway.lives:
        life.over = life.cut_off = True
        loop.thaw(life)
    while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        await asyncio.sleep(0.1)
    logging.disable(logging.NOTSET)
    vars(history).update(seen)
    # A node that was killed may have been just about to look, and has had its chance now.
    ignored = [future for future in loop.unretrieved() if future in failed]
    history.unretrieved = ["".join(traceback.format_exception(future.exception())) for future in ignored]


def _transitions(events):
    states, found = set(State), Counter()
    moves = sorted((event for event in events if event[1] and event[3] in states), key=lambda event: event[:2])
    for _, own in itertools.groupby(moves, lambda event: event[:2]):
        found.update(f"message: {a[3]} → {b[3]}" for a, b in itertools.pairwise(own))
    return found
