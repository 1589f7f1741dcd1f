"""A history, indexed for the checker's questions."""

import re
from collections import defaultdict
from functools import cache, cached_property

from tests.simulation import mind
from tests.simulation.history import tags

REPEATS = 2
DOWN = ("node down", "killed", "failed commit")
LOST = ("lost send", "lost response")


class Facts:
    def __init__(self, history):
        self.history, self.soon_s = history, history.soon_s
        self.told = cache(self._told)
        self.order = {id(sent): at for at, sent in enumerate(history.sent)}
        self.questions = {q: sent for sent in history.sent if sent.kind != "edit" for q in tags("Q", sent.text)}
        self.final = [post for post in history.posts if not post.partial]

    @cached_property
    def answers(self):
        """The posts that hold each question's answer."""
        found = defaultdict(list)
        for post in self.final:
            for number in tags("A", post.text):
                found[number].append(post)
        return found

    @cached_property
    def turn_asks(self):
        """By chat. A schedule's have no question, and are left out."""
        found = defaultdict(list)
        for ask in self.history.asks:
            if ask.tools and (asked := mind.questions(ask.messages)):
                found[self.questions[asked[0]].chat].append(ask)
        return found

    def fate(self, number):
        """What /why told of it."""
        said = (re.match(rf'Message \d+ \("Q{number}\b.*: (\w+)\.', post.text) for post in reversed(self.final))
        return next(((found[1], found.string) for found in said if found), ("untold", ""))

    def said(self, chat, pattern, after=None, before=None):
        """What people sent there, between those two."""
        first, last = self.order[id(after)] + 1 if after else 0, self.order[id(before)] if before else None
        return [sent for sent in self.history.sent[first:last] if sent.chat == chat and re.match(pattern, sent.text)]

    def _told(self, chat, words):
        """Whether the bot said that, or tried to and was prevented."""
        tries = (*self.history.posts, *self.history.faults)
        return any(one.chat == chat and words in one.text for one in tries)

    def evicted(self, chat):
        return self.told(chat, "left the context")

    def faults(self, *kinds, chat=None, text=""):
        found = (fault for fault in self.history.faults if fault.kind in kinds and text in fault.text)
        return [fault for fault in found if chat is None or fault.chat in ("", chat)]

    def disturbed(self, start, end):
        return any(fault.at <= end and fault.until >= start for fault in self.faults(*DOWN))

    def doubts(self, chat):
        """Whether a send may have had an unknown outcome."""
        return bool(self.faults(*LOST, "node down", "killed", chat=chat))

    def may_be_missing(self, chat, text):
        """Since the platform refused it, or since its send and both repeats may have been lost.

        A random kill is no excuse: it would have to fall between a commit and a send three times running.
        """
        lost = len(self.faults("lost send", chat=chat, text=text)) + len(self.faults("node down"))
        return bool(self.faults("send rejected", chat=chat, text=text)) or lost > REPEATS

    def mode(self, sent):
        """As its sender chose it."""
        if own := re.match(r"/(queue|steer) ", sent.text):
            return own[1]
        previous = self.said(sent.chat, r".*\bQ\d", before=sent)
        previous = next((other for other in reversed(previous) if other.kind == "message"), None)
        if previous and previous.part and previous.person == sent.person and sent.at - previous.at <= 3:
            return self.mode(previous)  # they are one message
        changes = self.said(sent.chat, "/mode ", before=sent)
        return changes[-1].text.split()[1] if changes else self.history.modes[sent.chat]

    def steers(self, sent):
        """Whether it is sure to be a steer: nothing ahead of it keeps its place, and its sender may direct any turn."""
        held = self.said(sent.chat, "/(new|schedules run)", before=sent) or sent.part
        near = (other for other in self.history.sent if other.part and other.chat == sent.chat)
        held = held or any(0 <= sent.acknowledged_at - other.acknowledged_at < 3.5 for other in near)
        return sent.kind == "message" and self.mode(sent) == "steer" and sent.admin and not held
