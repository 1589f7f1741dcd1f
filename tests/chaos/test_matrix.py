"""`make chaos-matrix`: in encrypted rooms on a real Synapse, nothing is lost, unreadable, reordered or repeated."""

from collections import Counter
from contextlib import AsyncExitStack, aclosing
from urllib.parse import urlsplit

import pytest

from tests.chaos.judge import PARKED, Verdict, judge_room
from tests.chaos.relay import Instant, Relays
from tests.chaos.run import KILLS, Run

pytestmark = pytest.mark.chaos

PEOPLE_AT_FIRST, NEWCOMERS = 3, 3
SEND = rb"PUT \S+/send/m\.room\.encrypted/"
INSTANTS = (
    Instant("after the server took a post", SEND, rb"."),
    Instant("as a message came in", response=rb'"sender":"@person', arrives=True),
    Instant("before a post reached the server", SEND),
    Instant("as a key came in", response=rb"m\.olm\.v1", arrives=True),
    Instant("as a post was confirmed", SEND, rb".", arrives=True),
)


async def talk(run, person, room, bot):
    await person.wait_for_member(room, bot.user_id)
    while run.is_talking:
        if run.random.random() < 0.3:  # so that new keys are on their way all the time
            person.discard_key(room)
        await person.say(room, run.question())
        await run.pause()


async def test_random_kills(process, synapse):
    bot, relays = await synapse.account(), Relays(urlsplit(synapse.url).port)
    async with AsyncExitStack() as stack:
        people = [await stack.enter_async_context(synapse.person()) for _ in range(PEOPLE_AT_FIRST + NEWCOMERS)]
        run = await stack.enter_async_context(aclosing(Run(process, synapse, relays, INSTANTS)))
        rooms, parks_seen = {}, Counter()

        async def invite():
            person = people[len(rooms)]
            rooms[person] = await person.create_room(bot.user_id)
            run.add_talker(talk(run, person, rooms[person], bot))

        async def bring_newcomer(kill):
            if len(rooms) < PEOPLE_AT_FIRST + NEWCOMERS * min(1, 1.5 * kill / KILLS):
                await invite()

        async def judge():
            verdict = Verdict()
            for person, room in rooms.items():
                verdict.add(judge_room(await person.events(room), bot.user_id), f"the room of {person.user_id}")
            return verdict

        async def go_on():
            for person, room in rooms.items():
                if (parks := sum(PARKED in text for text in await person.texts(room))) > parks_seen[room]:
                    parks_seen[room] = parks
                    await person.say(room, run.question())

        await run.start(synapse.settings(bot, people) | {"MATRIX_HOMESERVER": f"http://127.0.0.1:{relays.ports[0]}"})
        for _ in range(PEOPLE_AT_FIRST):
            await invite()
        await process.asks(1)
        await run.kill_often(bring_newcomer)
        run.conclude("matrix", await run.settle(judge, go_on))
