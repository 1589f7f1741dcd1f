"""Exceptions that nobody expects, raised at random inside the gateway's handlers.

A real bug depends on its input, so most of these last: the same message or text raises every time. Half are raised
after the handler has done its work, which must then be undone.
"""

import re
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from unittest.mock import patch

from tests.simulation.clock import now
from tests.simulation.history import Fault
from turnkeeper.engine.commands import dispatch
from turnkeeper.engine.conversation import turns
from turnkeeper.engine.inbound import admission
from turnkeeper.engine.turn import calls, checkpoints

_QUOTES = re.compile(r"\[r\d|\b[PR]\d")  # an agent's words or a person's


class Bug(Exception):
    pass


@dataclass
class _Lurking:
    late: bool  # it is raised after the work
    lasts: bool


class Bugs:
    def __init__(self, luck, history):
        self._luck, self._history = luck, history
        self._known = {}  # by kind and input; None where that input has no bug

    @contextmanager
    def planted(self):
        """Puts a chance of a bug around each of the engine's handlers."""
        handlers = (
            (admission, "admit", lambda node, tx, one, *_: self._in_messages("admission", one.address.chat, [one])),
            (dispatch, "apply", lambda chat, one, *_: self._in_messages("a command", _name(chat), [one])),
            (turns, "take", lambda chat, parts, *_: self._in_messages("taking a message", _name(chat), parts)),
            (checkpoints, "respond", lambda chat, *_: self._in_checkpoint(chat)),
            (calls, "finish", lambda chat, *_: self._in_checkpoint(chat)),
        )
        with ExitStack() as patches:
            for module, name, chance in handlers:
                patches.enter_context(patch.object(module, name, _within(chance, getattr(module, name))))
            yield

    def in_text(self, where, chat, text):
        """Returns a block in which the channel may fail on that text, until the faults stop."""
        kind = f"bug in {where}"
        lasts = kind in self._luck.rates and self._luck.random() < 0.5
        return self._chance(kind, (chat, text) if kind in self._luck.rates else None, lasts, chat, text)

    def in_rendering(self, text, markdown):
        """The gateway's fixed words always render. Plain text fails only where it quotes someone."""
        return (
            self.in_text("rendering", "", f"{text} (as Markdown)" if markdown else text)
            if _QUOTES.search(text)
            else ExitStack()
        )

    def _in_messages(self, where, chat, parts):
        keys = tuple(part.key for part in parts)
        return self._chance(f"bug in {where}", keys[0], True, chat, about=keys)

    def _in_checkpoint(self, chat):
        return self._chance(
            "bug in a checkpoint", (chat.rows.turn.id, chat.rows.session.last_entry, now()), False, _name(chat)
        )

    @contextmanager
    def _chance(self, kind, key, lasts, chat, text="", about=()):
        if key and (kind, key) not in self._known:
            self._known[kind, key] = _Lurking(self._luck.random() < 0.5, lasts) if self._luck.rolls(kind) else None
        bug = self._known.get((kind, key))
        if bug is None or bug.late:
            yield
        if bug:
            self._known[kind, key] = bug if bug.lasts else None
            self._history.faults.append(Fault(kind, now(), now(), chat, text, about))
            raise Bug(kind)


def _within(chance, handler):
    def handle(*arguments):
        with chance(*arguments):
            return handler(*arguments)

    return handle


def _name(chat):
    return chat.conversation.chat
