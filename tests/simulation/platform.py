"""A chat platform that misbehaves, and each node's channel to it."""

import asyncio
import itertools
import logging
from dataclasses import replace
from functools import partial

from tests.simulation.bugs import Bugs
from tests.simulation.clock import LIFE, later, now, outside
from tests.simulation.history import DELETION, Post, Sent
from turnkeeper.core.channel import Address, Chunk, Content, Incoming, OutcomeUnknown, Rate, Rejected, TryLater
from turnkeeper.core.errors import SetupError
from turnkeeper.engine.runtime.node import Fenced

NAME = ACCOUNT = "simulated"


class Platform:
    def __init__(self, luck, history):
        self.luck, self.history, self.bugs = luck, history, Bugs(luck, history)
        self.hooked, self.confirms = luck.has("hooked platform", 0.25), luck.random() < 0.5
        self.listeners = []  # of (life, inbox)
        self.processes = itertools.count(1)  # each makes one channel
        self.unacknowledged, self.keys = [], {}
        self._ids, self._arrived, self._all = itertools.count(1), asyncio.Event(), []

    def say(self, chat, person, text, *, about=None, **more):
        """An edit or a deletion is `about` a message."""
        sent = Sent(chat, person, text, now(), about.id if about else self.new_id(), **more)
        incoming = Incoming(
            Address(NAME, ACCOUNT, chat),
            sent.id,
            person,
            person.title(),
            sent.at,
            Content(text, deleted=sent.kind == "deletion"),
            revision=self.new_id() if about else "",
            reply_to=sent.reply_to,
            part=sent.part,
            private=chat == person,
            addressed=sent.kind != "overheard",
        )
        sent.key = incoming.key
        self.history.sent.append(sent)
        self._all.append((sent, incoming))
        self.unacknowledged.append((sent, incoming))
        self._arrived.set()
        return sent

    def new_id(self):
        return str(next(self._ids))

    async def deliver(self):
        """A batch at a time. Whatever is not acknowledged comes again."""
        while True:
            while not self.unacknowledged:
                self._arrived.clear()
                await self._arrived.wait()
            await asyncio.sleep(self.luck.choice((0, 0, 0.005, 0.1)))
            batch = list(self.unacknowledged)
            again = [update for update in self._all if update[0].acknowledged_at]
            again = [self.luck.choice(again)] if again and self.luck.strikes("repeated update") else []
            if not (self.listeners and await self._offer(again + batch)):
                await asyncio.sleep(1)
                continue
            for sent, _ in batch:
                sent.acknowledged_at = sent.acknowledged_at or now()
            if not self.luck.strikes("lost acknowledgement"):
                del self.unacknowledged[: len(batch)]

    async def _offer(self, batch):
        life, inbox = self.luck.choice(self.listeners) if self.hooked else self.listeners[-1]
        updates = [incoming for _, incoming in batch]
        if self.hooked and len(updates) > 1 and self.luck.strikes("reordered updates"):
            self.luck.shuffle(updates)

        async def request(at, incoming):
            await asyncio.sleep(at / len(updates) / 10)
            await inbox.admit([incoming], unordered=True)

        requests = (
            [partial(request, *one) for one in enumerate(updates)] if self.hooked else [partial(inbox.admit, updates)]
        )
        done, waiting = await asyncio.wait([life.task(succeeds(one)) for one in requests], timeout=5)
        return not waiting and all(not task.cancelled() and task.result() for task in done)

    def post(self, chat, post_id):
        return next((post for post in self.history.posts if (post.chat, post.id) == (chat, post_id)), None)

    def channel(self):
        kinds = (Confirming,) * self.confirms + (Hooked,) * self.hooked
        return type("Channel", (*kinds, Channel), {})(self)


class Channel:
    name, account = NAME, ACCOUNT
    chat_id_is_user_id = True
    account_rate = hint_rate = Rate(30, 1)

    def __init__(self, platform):
        self.platform, self.luck, self.history = platform, platform.luck, platform.history
        self.process = next(platform.processes)

    async def listen(self, inbox):
        self.platform.listeners.append(listener := (LIFE.get(), inbox))
        LIFE.get().on_end.append(lambda: self.platform.listeners.remove(listener))
        await asyncio.Event().wait()

    def chat_rate(self, address):
        return Rate(3, 3)

    def render(self, text, *, markdown):
        with self.platform.bugs.in_rendering(text, markdown):
            return [Chunk(part) for part in (text.split("\n\n\n") if markdown else [text]) if part.strip()]

    async def send(self, address, chunk, *, repeat):
        def arrive():
            post = Post(address.chat, chunk.spelt_out, now(), chunk.partial, repeat, now(), self.platform.new_id())
            self.history.posts.append(post)
            return self.platform.keys.setdefault(chunk.key, post.id) and post.id

        return await self._call("a send", address, chunk, arrive)

    async def edit(self, address, platform_id, chunk):
        def arrive():
            if post := self.platform.post(address.chat, platform_id):
                vars(post).update(vars(replace(post, text=chunk.text, at=now(), partial=chunk.partial)))
            return post

        await self._call("an edit", address, chunk, arrive)

    async def delete(self, address, platform_id):
        def arrive():
            if post := self.platform.post(address.chat, platform_id):
                self.history.posts.remove(post)
            return post

        await self._call("an edit", address, Chunk(DELETION), arrive)

    async def receipt(self, address, platform_id, state):
        self.history.receipts.append((platform_id, state, now()))
        await asyncio.sleep(0.05)

    async def _call(self, what, address, chunk, arrive):
        self.history.tries.append(Post(address.chat, chunk.text, now(), chunk.partial))
        with self.platform.bugs.in_text(what, address.chat, chunk.text):
            return await self._request(address, chunk, arrive)

    async def _request(self, address, chunk, arrive):
        """A request that has left arrives, even if its node has died meanwhile."""
        life, luck, about = LIFE.get(), self.luck, (address.chat, chunk.text)
        life.may_crash("crash before a send")
        await asyncio.sleep(0) if life.frozen is not None else None
        if luck.strikes("send deferred", *about):
            await asyncio.sleep(0.05)
            raise TryLater("503", luck.choice((None, 1, 7)))
        if luck.strikes("send rejected", *about):
            raise Rejected("403")
        if luck.strikes("lost send", *about):
            await asyncio.sleep(luck.choice((0.05, 3)))
            raise OutcomeUnknown("no response")

        def counted():
            self.history.arrivals.append((self.process, address.chat, now()))
            return arrive()

        arrived = outside(_after(luck.uniform(0.005, 0.05), counted))
        if luck.strikes("crash after a send"):
            later(0, life.kill)
        result = await asyncio.shield(arrived)
        await asyncio.sleep(luck.choice((0.01, 0.05, 0.4)))
        if luck.strikes("lost response", *about):
            raise OutcomeUnknown("no response")
        if result is None:
            raise Rejected("no such post")
        return result


class Confirming(Channel):
    async def find(self, address, chunk, since):
        await asyncio.sleep(0.05)
        if self.luck.strikes("failed lookup", address.chat):
            raise OutcomeUnknown("the history cannot be read")
        return self.platform.keys.get(chunk.key)


class Hooked(Channel):
    hook_url = "https://gateway.test/hook"

    async def hook(self, headers, body):
        raise NotImplementedError("the platform calls the inbox itself")


async def succeeds(request, *refusals):
    """The platform sees an error status, and a real channel's server logs what it had not expected."""
    try:
        await request()
    except (Fenced, SetupError, *refusals):
        return False
    except Exception:
        logging.getLogger(__name__).exception("An update could not be taken.")
        return False
    return True


async def _after(seconds, act):
    await asyncio.sleep(seconds)
    return act()
