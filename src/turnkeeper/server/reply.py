"""A conversation's events as the one text that an OpenAI client takes, which can only grow."""

from turnkeeper.core.rows import DeliveryKind, MessageKind
from turnkeeper.core.states import State
from turnkeeper.server.feed import Batch, Event
from turnkeeper.server.http import Problem

STARTING_OVER = "\n\n[That was cut off. Starting over:]\n\n"

_AGENTS = (DeliveryKind.ANSWER, DeliveryKind.PROGRESS)
_FAILURES = {State.PARKED: 503, State.STOPPED: 409, State.REFUSED: 422}


class Reply:
    def __init__(self, number: int) -> None:
        self.text = ""  # all that was given out
        self.done = False
        self.failure: Problem | None = None
        self._number = number
        self._shown = ""  # of the post that is being written
        self._command = False

    def advance(self, batch: Batch) -> str:
        """Returns the text that this adds."""
        before, status = len(self.text), batch.status
        for event in batch.events:
            if event.kind == State.STORED:  # a later request's; this one is being read again
                self.done = True
                break
            self._take(event)
        else:
            if not batch.more:
                for post in batch.live.values():
                    if post.partial:
                        self._write(post.text, final=False)
                due = status.until is not None and status.until <= batch.now
                at_rest = status.activity in ("idle", "parked", "approval") and not due
                self.done = at_rest and not status.waiting and not status.unsent
        return self.text[before:]

    def _take(self, event: Event) -> None:
        ours = event.message is not None and event.message.number == self._number
        if event.message and ours:
            self._command = event.message.kind is MessageKind.COMMAND
        if event.kind == State.TAKEN:
            self.failure = None
        elif event.kind == State.PARKED or (ours and event.kind in _FAILURES):
            fault = f"The message was {event.kind}. {event.detail}".strip()
            self.failure = Problem(_FAILURES[State(event.kind)], fault, code=f"message_{event.kind}")
        if post := event.post:
            if post.buttons:
                self._write(f"{_fenced(post.text)}\nReply yes or no.", final=True)
            elif post.file:
                self._write(_fenced(post.text), final=True)
            elif post.kind in _AGENTS or (post.kind is DeliveryKind.NOTICE and self._command):
                self._write(post.text, final=True)

    def _write(self, text: str, *, final: bool) -> None:
        if not text.startswith(self._shown):
            if not final and self._shown.startswith(text):
                return  # a retry, which may yet say the same
            self.text += STARTING_OVER + text
        else:
            self.text += "\n\n" * bool(self.text and not self._shown) + text[len(self._shown) :]
        self._shown = "" if final else text


def _fenced(text: str) -> str:
    """Clients render Markdown, and a command that waits for approval must be read as it is."""
    return "".join(f"    {line}\n" for line in text.splitlines())
