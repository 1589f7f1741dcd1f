"""The stand-in Telegram and model server, keeping a history of what real processes do."""

import itertools
import json
import math
import re

from tests.simulation import mind
from tests.simulation.history import Ask, Check, Post, Run, Sent, tags
from tests.support.loop import now
from tests.support.model import Model, Reply, error
from tests.support.telegram import Telegram

NEXT_CHUNK = f" {'and on ' * 300}\n\n{'and on ' * 400}"
ACP_AGENT = "helper"

# Each run's file holds the time at which it began, and is touched for as long as it lives.
WORK = """#!/bin/sh
file=$(mktemp RUNS/$1.XXXXXX)
date +%s.%N >$file
for _ in $(seq $2); do sleep 1; touch $file; done
echo finished >>$file
echo Finished. Y${3#J}
"""
CHECK = """#!/bin/sh
file=$(mktemp RUNS/$1.XXXXXX)
date +%s.%N >$file
case $(($$ % 4)) in 0) exit 1 ;; 1) output= ;; 2) output=up ;; 3) output=down ;; esac
echo $output finished >>$file
echo $output
"""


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
        return sent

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
    """It calls the shell and starts sub-agents. Each run of a command leaves a file in the folder."""

    def __init__(self, history, random, folder):
        super().__init__()
        self.history, self.random, self.failing = history, random, True
        self.script, self._numbers, self._guarded = self._reply, itertools.count(1), set()
        self.work, self.check, self._runs = folder / "work", folder / "check", folder / "runs"
        self._runs.mkdir()
        for path, text in ((self.work, WORK), (self.check, CHECK)):
            path.write_text(text.replace("RUNS", str(self._runs)))
            path.chmod(0o755)

    def add_runs(self):
        """Enters in the history what the commands' files show."""
        history = self.history
        for file in sorted(self._runs.iterdir(), key=lambda file: file.stat().st_mtime):
            # A file is empty if its command was killed at once.
            call, words, until = file.stem, file.read_text().split(), file.stat().st_mtime
            at = float(words[0]) if words else until + 0.1  # a file's coarse time could put it before its cause
            run = Run(call, at, call in self._guarded, "finished" in words, max(at, until))
            if tags("C", call):
                output = next((word for word in words if word in ("up", "down")), "")
                history.checks.append(Check(tags("C", call)[0], run, output, failed=not run.finished))
            else:
                history.runs.append(run)
        for job in history.jobs.values():
            told = rf"(?m)^{job.call}: .* in the background as job"
            job.let_go_at = next((ask.at for ask in history.asks if re.search(told, ask.text)), math.inf)

    def _reply(self, request):
        ask = request.seen = Ask(request.model, list(self._flat(request)), now(), until=now())
        ask.open = mind.open_in(ask)
        self.history.asks.append(ask)
        random, number = self.random, next(self._numbers)
        if self.failing and random.random() < 0.08:
            ask.failure, status = random.choice((("server error", 500), ("rate limit", 429)))
            return error(status, "FAULT")
        wait = random.choice((0, 0.5, 1.5))
        ask.spoke_at = now() + wait
        if self.failing and random.random() < 0.3:
            ask.calls = [f"c{number}"]
            return Reply("", [self._call(ask, f"c{number}")], wait)
        if ask.task.startswith("T") and random.random() < 0.25:
            return Reply(mind.SILENT, [], wait)
        parts = 2 if random.random() < 0.1 else 1
        text = mind.answer(ask.open, number, parts)
        return Reply(text.replace("\n\n\n", NEXT_CHUNK), [], wait, random.choice((0, 0, 2)) * (parts == 1))

    def _call(self, ask, call):
        random, number = self.random, self.history.add_job(now(), ask, call).number
        if random.random() < 0.3:
            return "delegate", {"call": call, "task": f"J{number}", "agent": random.choice(("", "", ACP_AGENT))}
        background = random.random() < 0.4
        seconds = random.choice((1, 4) if background else (0, 0, 0, 0, 14))  # which is long enough to become a job
        command = f"{self.work} {call} {seconds} J{number}"
        if random.random() < 0.3:
            command += "; true"  # which the allowlist does not cover
            self._guarded.add(call)
        return "shell", {"call": call, "command": command, "background": background}

    async def _stream(self, request, ask, reply):
        try:
            stream = await super()._stream(request, ask, reply)
            ask.seen.reply = reply.text.replace(NEXT_CHUNK, "\n")
            return stream
        finally:
            ask.seen.until = now()

    def _flat(self, request):
        calls = {call["id"]: call for sent in request.body["messages"] for call in sent.get("tool_calls", ())}
        for role, text, ids in request.messages[1:]:
            if role == "tool":
                text = f"{json.loads(calls[ids[0]]['function']['arguments'])['call']}: {text}"
            yield role, text, ids
