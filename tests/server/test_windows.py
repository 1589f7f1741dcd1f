"""A client that sends only its last messages stays in its own conversation, and never reaches another's."""

import json
from hashlib import sha256

import openai
import pytest

from tests.ops.test_forgetting import forget
from tests.server.test_clients_apart import ASK, DONE, begin, complete, reads, secrets_sent_with
from tests.support.model import Reply, error
from turnkeeper.core.channel import HistoryLine
from turnkeeper.engine.inbound.history_keys import DROPPED_LINES, TELLING_CHARS, digests

LONG = " and so on" * (TELLING_CHARS // 10)


class Client:
    """Keeps its whole chat, and sends that many of the last messages."""

    def __init__(self, world, last, system=None, **more):
        self.world, self.last, self.more = world, last, more
        self.system = [{"role": "system", "content": system}] if system else []
        self.messages = []

    async def say(self, text, *replies, **more):
        """Returns all that the model was sent."""
        self.world.model.play(*(Reply(reply) if isinstance(reply, str) else reply for reply in replies))
        self.messages.append({"role": "user", "content": text})
        sent = self.system + self.messages[-self.last :]
        answer = await self.world.http.openai.chat.completions.create(model="any", messages=sent, **self.more, **more)
        self.messages.append({"role": "assistant", "content": answer.choices[0].message.content})
        return self.world.model.asks[-1].text()

    async def confide(self, secret):
        await self.say(ASK, reads(self.world, secret), f"I have read {len(self.world.model.asks)}.")

    async def chat(self, *numbers):
        for number in numbers:
            await self.say(f"Q{number}", f"A{number}")


def conversations(world):
    return world.rows("SELECT count(*) FROM conversations")[0][0]


@pytest.mark.both_databases
@pytest.mark.parametrize(("last", "system"), [(2, None), (3, "Be brief."), (4, None), (5, None), (6, "Be brief.")])
async def test_a_window_stays_in_one_conversation_and_the_model_sees_all_of_it(world, last, system):
    await world.start(http=True)
    client = Client(world, last, system)
    for number in range(1, 7):
        await client.say(f"Q{number}", f"A{number}{LONG if last < 4 else ''}")
        if number == 4:
            await world.restart(http=True)
    assert (conversations(world), world.rows("SELECT count(*) FROM entries")) == (1, [(12,)])
    assert world.model.asks[-1].questions == ["Q1", "Q2", "Q3", "Q4", "Q5", "Q6"]


@pytest.mark.parametrize(("dropped", "made"), [(DROPPED_LINES, 1), (DROPPED_LINES + 1, 2)])
async def test_a_window_may_move_by_several_messages_at_once(world, dropped, made):
    await world.start(http=True)
    client = Client(world, 100)
    await client.chat(*range(1, 8))
    client.last = 15 - dropped
    seen = await client.say("Q8")
    assert (conversations(world), "Q1" in seen, "Q7" in seen) == (made, made == 1, True)


async def test_a_window_whose_messages_repeat_stays_in_one_conversation(world):
    await world.start(http=True)
    client = Client(world, 5)
    for _ in range(6):
        await client.say("Next", "Done.")
    assert conversations(world) == 1


@pytest.mark.both_databases
@pytest.mark.parametrize("last", [4, 5])
async def test_an_edit_or_a_regeneration_in_a_window_branches(world, last):
    await world.start(http=True)
    client = Client(world, last)
    await client.confide("secret-a")
    await client.chat(1, 2, 3)
    del client.messages[-2:]
    assert "secret-a" in await client.say("Q4", "A4")
    assert (conversations(world), world.model.asks[-1].questions) == (2, ["Q1", "Q2", "Q4"])
    del client.messages[-2:]
    await client.say("Q4", "A4 again")
    seen = await client.say("Q5")
    assert (conversations(world), "secret-a" in seen, seen.count("A4")) == (3, True, 1)


async def test_a_reply_that_was_changed_by_hand_keeps_what_came_before_it(world):
    await world.start(http=True)
    client = Client(world, 7)
    await client.confide("secret-a")
    await client.chat(1, 2, 3, 4)
    client.messages[-1]["content"] = "A4 by hand"
    seen = await client.say("Q5")
    assert ("secret-a" in seen, seen.count("A4"), "by hand" in seen) == (True, 1, True)


async def test_an_edit_at_the_start_of_a_window_is_not_overlooked(world):
    await world.start(http=True)
    client = Client(world, 7)
    await client.chat(1, 2, 3, 4, 5)
    client.messages[-6]["content"] = "Q9"
    await client.say("Q6")
    assert world.model.asks[-1].questions == ["Q9", "Q4", "Q5", "Q6"]


@pytest.mark.both_databases
async def test_two_clients_whose_windows_read_the_same_get_neithers_tool_results(world):
    await world.start(http=True)
    clients = Client(world, 5), Client(world, 5)
    for client, secret in zip(clients, ("secret-a", "secret-b"), strict=True):
        await client.confide(secret)
        await client.say("hi", "Hello!")
        assert secret in await client.say("Thanks", "You are welcome.")
    for client, question in zip(clients, ("Q1", "Q2"), strict=True):
        seen = await client.say(question)
        assert ("secret" in seen, "You are welcome." in seen) == (False, True)


@pytest.mark.both_databases
@pytest.mark.parametrize("since", [(), (8, 9)], ids=["all of it", "its beginning"])
async def test_a_window_that_has_moved_far_does_not_lead_to_a_chat_that_ends_like_it(world, since):
    await world.start(http=True)
    other, client = Client(world, 100), Client(world, 100)
    await other.confide("secret-a")
    await client.chat(*range(1, 8))
    for one in (other, client):
        await one.say("hi", "Hello!")
        await one.say("Thanks", "You are welcome.")
    await client.chat(*since)
    client.last = 5 + 2 * len(since)
    assert "secret" not in await client.say("Q10")


@pytest.mark.both_databases
async def test_a_window_that_is_anothers_whole_history_leads_to_neither(world):
    await world.start(http=True)
    await begin(world, "secret-a", DONE + LONG)
    client = Client(world, 3)
    await client.say("Q1", "A1" + LONG)
    await client.say(ASK, reads(world, "secret-b"), DONE + LONG)
    assert "secret" not in await client.say("Q2")
    assert await secrets_sent_with(world, ASK, DONE + LONG, "Q3") == []


async def test_a_greeting_does_not_lead_to_a_chat_that_ends_with_it(world):
    await world.start(http=True)
    client = Client(world, 100)
    await client.confide("secret-a")
    await client.say("hi", "Hello!")
    assert await secrets_sent_with(world, "hi", "Hello!", "Q1") == []
    greeted = Client(world, 100)
    greeted.messages.append({"role": "assistant", "content": "Hello!"})
    assert "secret" not in await greeted.say("Q2")
    assert "secret-a" in await client.say("Q3")


@pytest.mark.both_databases
async def test_each_users_windows_are_their_own_and_are_forgotten_with_them(world):
    await world.start(http=True)
    ann, bob = Client(world, 5, user="ann"), Client(world, 5, user="bob")
    await ann.confide("secret-a")
    await ann.chat(1, 2)
    bob.messages = list(ann.messages)
    assert "secret" not in await bob.say("Q3")
    assert "secret-a" in await ann.say("Q3")
    assert forget("api:user:ann", "--yes").exit_code == 0
    await ann.say("Q4")
    assert world.model.asks[-1].questions == ["Q2", "Q3", "Q4"]


async def test_new_leaves_the_earlier_talk_behind(world):
    await world.start(http=True)
    client = Client(world, 5)
    await client.chat(1, 2, 3)
    await client.say("/new")
    await client.chat(4, 5, 6)
    assert (conversations(world), world.model.asks[-1].questions) == (1, ["Q4", "Q5", "Q6"])


@pytest.mark.both_databases
@pytest.mark.parametrize("repeats", [True, False], ids=["the same request", "the next message"])
async def test_a_parked_turn_in_a_window_is_taken_up(world, repeats):
    await world.start(http=True)
    client = Client(world, 5)
    await client.chat(1, 2, 3)
    with pytest.raises(openai.InternalServerError, match="parked"):
        await client.say("Q4", error(402))
    await client.say(client.messages.pop()["content"] if repeats else "Q5")
    await client.say("Q6")
    assert conversations(world) == 1
    assert world.model.asks[-1].questions == ["Q1", "Q2", "Q3", "Q4", *([] if repeats else ["Q5"]), "Q6"]


async def test_a_key_gets_a_windows_first_result_again(world):
    await world.start(http=True)
    client, keyed = Client(world, 5), {"extra_headers": {"Idempotency-Key": "once"}}
    await client.chat(1, 2, 3)
    await client.say("Q4", "A4", **keyed)
    assert await complete(world, "Q2", "A2", "Q3", "A3", "Q4", **keyed) == "A4"
    await client.say("Q5")
    assert (conversations(world), len(world.model.asks)) == (1, 5)


def test_digests_are_those_that_stored_marks_have():
    lines = [HistoryLine(True, ' "Q1" \\ é\n😀\ud83d\0 '), HistoryLine(False, "A1\n")]
    digest, expected = 'an "odd" üser', []
    for line in lines:
        digest = sha256(json.dumps([digest, line.from_person, line.text.strip()]).encode()).hexdigest()
        expected.append(digest)
    assert digests('an "odd" üser', lines) == expected
