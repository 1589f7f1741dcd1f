"""Any legal record, through any changes of its view, is a request that both APIs take."""

import asyncio
import json
import time
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from hypothesis import example

from tests.support.loop import VirtualLoop
from tests.support.model import Ask
from tests.support.properties import for_all, picks
from turnkeeper.agents.builtin import prompt
from turnkeeper.agents.builtin.models.compatible import request as requests
from turnkeeper.agents.builtin.models.patience import Timeouts
from turnkeeper.agents.builtin.models.provider import Picture, Request, cut_off
from turnkeeper.core.context import Context, View
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.failure import Failed
from turnkeeper.core.record import Call, Entry, File, Outcome, Response, Result, SystemNote, UserEntry
from turnkeeper.core.retry import refused_before
from turnkeeper.core.text import as_json

MODELS = ("openai:main", "anthropic:main")
ARGUMENTS = ("{}", '{"a": 1}', "", '{"a', "[1]", '{"a": NaN}', '{"a": "\\ud83d"}', '{"a": 1e999}', "[" * 5000)
IDS = ("call_0", "call_1", "functions.read:0", "")
GROWTH = ["say", "say", "say", "picture", "note", "answer", "answer", "call", "call", "calls", "stop", "park"]
CHANGES = ["summarise", "summarise", "begin_summary", "end_summary", "shelve", "unsee", "evict"]


def scripts(moves):
    return picks([(move, n) for n in range(256 // len(moves)) for move in moves], 24)


class Session:
    """Grows and changes only in the ways that the engine's does. `n` picks each move's details."""

    def __init__(self):
        self.record, self.view, self.unanswered, self.summarising = [], View(), set(), None

    @property
    def context(self):
        return Context.of(self.record, self.view, self.unanswered)

    def add(self, body):
        self.record.append(Entry(len(self.record) + 1, body))

    def say(self, n, files=()):
        self.add(UserEntry("Ann", 0, f"Q{len(self.record) + 1} " + "x" * n**2, files, "UTC"))
        self.unanswered.add(len(self.record))

    def picture(self, n):
        if len(self.context.pictures) < 10:  # past that the earliest leaves the view
            self.say(n, (File(f"{len(self.record)}.png", "image/png"),))

    def note(self, n):
        self.add(SystemNote("It was edited."))

    def answer(self, n):
        self.add(Response("Done" * (n + 1), model=MODELS[n % 2]))
        if n % 5:  # or else it was a hosted agent's word on its way
            self.unanswered, self.view = set(), replace(self.view, refused=())

    def call(self, n, count=1):
        if not self.unanswered:
            self.say(n)
        names, model = ("read_file", "a.b c", ""), MODELS[n % 2]
        calls = [Call(IDS[(n + i) % 3], names[(n + i) % 3], ARGUMENTS[(n + i) % 9]) for i in range(count)]
        self.add(Response("Looking" * (n % 3), tuple(calls), model))
        self.view = replace(self.view, refused=())
        for index, call in enumerate(calls[:: -1 if n % 4 else 1]):
            if n % 5 == 0:
                self.begin_summary(n)
            if n % 3 == index == 1:
                self.note(n)
            self.add(Result(call.id, Outcome.DONE, "y" * (n + 1) ** 2))

    def calls(self, n):
        self.call(n, 3)

    def stop(self, n):
        self.unanswered = set()
        self.add(SystemNote("That was stopped."))

    def park(self, n):
        self.view = replace(self.view, refused=self.context.this_turn)

    def begin_summary(self, n):
        context = self.context
        leave = context.history * (n % 5) // 4
        if prefix := context.prefix(leave):
            assert not self.unanswered & {entry.number for entry in prefix.entries}
            after = Context.of(self.record, self.view.summarised("", prefix), self.unanswered)
            assert sorted(after.entries + prefix.entries, key=lambda entry: entry.number) == list(context.entries)
            assert after.open_calls == context.open_calls
            assert after.history <= leave or context.open_calls
        self.summarising = self.view.through, prefix

    def end_summary(self, n):
        """In the background, so the record may have grown and the view changed."""
        through, prefix = self.summarising or (None, None)
        if prefix and through == self.view.through:
            self.view = self.view.summarised("A summary", prefix)
        self.summarising = None

    def summarise(self, n):
        earlier = self.summarising
        self.begin_summary(n), self.end_summary(n)
        self.summarising = earlier

    def shelve(self, n):
        self.view = self.view.swapped(
            {number: f"Q{number} is in a file" for number in sorted(self.unanswered)[: n % 3]}
        )

    def unsee(self, n):
        self.view = replace(self.view, unseen=min(n, len(self.record)))

    def evict(self, n):
        refused = refused_before(self.context)
        self.view = replace(self.view.swapped(dict.fromkeys(refused)), refused=())
        self.unanswered -= set(refused)

    def requests(self, script, model, body):
        """Each that a step could make on the way."""
        for move, n in [*script, ("say", 0)]:
            getattr(self, move)(n)
            if self.unanswered:
                context = self.context
                assert (context.unanswered, context.open_calls) == (self.unanswered, ())
                pictures = {(n, file.path): Picture("image/png", "AAAA") for n, file in context.pictures}
                request = Request("main", "System", prompt.messages(context, model, pictures), cache=False)
                yield Ask(json.loads(as_json(body(request)).encode()), {}, 0, 0)


def chat_completions(request):
    return requests.body(request, Endpoint("openai", "http://127.0.0.1", "", ""))


def claude_messages(request):
    """The body that pydantic-ai and Anthropic's SDK make of the request, taken just before it would be sent."""
    from turnkeeper.agents.builtin.models.direct.client import DirectClient

    async def capture(method, url, headers, body):
        sent.append(json.loads(body))
        raise cut_off()

    async def send():
        client = DirectClient(Endpoint("anthropic", "http://127.0.0.1", "key", ""), Timeouts(60), time.time, None)
        client._transport._send = capture
        with suppress(Failed):
            await client.complete(request, print)

    sent = []
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        runner.run(send())
    return sent[0]


def body_for(model):
    return claude_messages if model.startswith("anthropic") else chat_completions


@for_all(60, scripts(GROWTH + CHANGES))
@example([("answer", 1), ("answer", 1)])
def test_every_request_is_well_formed_and_has_each_unanswered_message(model, script):
    session = Session()
    for ask in session.requests(script, model, body_for(model)):
        assert not ask.defect
        roles = [message["role"] for message in ask.body["messages"] if message["role"] != "system"]
        assert roles[0] == "user"
        may_repeat = "user" if model.startswith("anthropic") else "tool"  # which carries the results
        assert all(one != other or one == may_repeat for one, other in pairwise(roles))
        assert all(message["content"] or message["tool_calls"] for message in ask.body["messages"])
        numbers = [int(tag[1:]) for tag in ask.questions]
        assert numbers == sorted({*numbers, *session.unanswered})


@for_all(40, scripts(GROWTH))
@example([("say", 0), ("answer", 0), ("answer", 0)])
def test_each_request_begins_with_the_last_one_that_got_a_response(model, script):
    session, earlier = Session(), []
    for ask in session.requests(script, model, body_for(model)):
        assert ask.messages[: len(earlier)] == earlier
        earlier = ask.messages[:-1]  # a follow-up is joined to the last
