"""The stand-in Telegram and model server, keeping a history of what real processes do."""

import itertools
import re

from tests.simulation import mind
from tests.simulation.history import Ask, Post, Run, Sent
from tests.support.loop import now
from tests.support.model import Model, Reply, error
from tests.support.telegram import Telegram

NEXT_CHUNK = f" {'and on ' * 300}\n\n{'and on ' * 400}"


class WatchedTelegram(Telegram):
    def __init__(self, history):
        super().__init__()
        self.history, self._messages, self._updates, self._posts = history, {}, {}, {}

    def send(self, chat, person, text, *, about=None, reply_to="", **more):
        if about:
            self.edit(self._messages[about.id], text)
        else:
            message = self.say(text, int(chat), **({"reply_to_message": self._messages[reply_to]} if reply_to else {}))
            self._messages[str(message["message_id"])] = message
        sent = Sent(chat, person, text, now(), about.id if about else str(message["message_id"]), **more)
        self.history.sent.append(sent)
        self._updates[self.unconfirmed[-1]["update_id"]] = sent

    async def _poll(self, params):
        for update in [update for update in self._updates if update < params.get("offset", 0)]:
            self._updates.pop(update).acknowledged_at = now()
        return await super()._poll(params)

    def _apply(self, method, params):
        result = super()._apply(method, params)
        if method == "deleteMessage":
            self.history.posts.remove(self._posts[params["message_id"]])
        return result

    def _show(self, params, message_id):
        message = super()._show(params, message_id)
        if message_id not in self._posts:
            self._posts[message_id] = Post(str(params["chat_id"]), "", now(), first_at=now(), id=str(message_id))
            self.history.posts.append(self._posts[message_id])
        post, buttons = self._posts[message_id], [row[0]["callback_data"] for row in message["buttons"]]
        post.text, post.at = "\n".join([message["text"], *buttons]), now()
        post.partial, post.repeat = post.text.endswith("…"), "may be a repeat" in post.text
        return message


class WatchedModel(Model):
    """Its tool is the shell, and each run leaves a file."""

    def __init__(self, history, random, folder):
        super().__init__()
        self.history, self.random, self.folder, self.failing = history, random, folder, True
        self.script, self._numbers, self._guarded = self._reply, itertools.count(1), set()

    def runs(self):
        files = ((file.stem, file.stat().st_mtime) for file in self.folder.iterdir())
        return [Run(call, at + 0.1, call in self._guarded, finished=True) for call, at in files]

    def _reply(self, request):
        ask = request.seen = Ask(request.model, list(self._flat(request)), now(), until=now())
        ask.open = mind.open_tags(mind.still_open(ask.messages), ask.text)
        self.history.asks.append(ask)
        random, number = self.random, next(self._numbers)
        if self.failing and random.random() < 0.08:
            ask.failure, status = random.choice((("server error", 500), ("rate limit", 429)))
            return error(status, "FAULT")
        wait = random.choice((0, 0.5, 1.5))
        ask.spoke_at = now() + wait
        if random.random() < 0.3:
            ask.calls = [f"c{number}"]
            command = f"mktemp {self.folder}/c{number}.XXXXXX"
            if random.random() < 0.3:
                command += "; sleep 1"  # which the allowlist does not cover
                self._guarded.add(f"c{number}")
            return Reply("", [("shell", {"command": command})], wait)
        parts = 2 if random.random() < 0.1 else 1
        text = mind.answer(mind.still_open(ask.messages), request.text("user"), number, parts)
        return Reply(text.replace("\n\n\n", NEXT_CHUNK), [], wait, random.choice((0, 0, 2)) * (parts == 1))

    async def _stream(self, request, ask, reply):
        try:
            stream = await super()._stream(request, ask, reply)
            ask.seen.reply = reply.text.replace(NEXT_CHUNK, "\n")
            return stream
        finally:
            ask.seen.until = now()

    def _flat(self, request):
        calls = {call["id"]: str(call) for sent in request.body["messages"] for call in sent.get("tool_calls", ())}
        for role, text, ids in request.messages[1:]:
            if role == "tool":
                name = re.search(r"/(c\d+)\.X", calls[ids[0]])[1]
                text = f"{name}: {'Finished' if text.startswith(str(self.folder)) else text}"
            yield role, text, ids
