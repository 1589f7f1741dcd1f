"""The context: a view of the record that can shrink. Nothing here deletes an entry."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from turnkeeper.core.record import Audience, Call, Entry, File, Response, Result, SystemNote, Usage, UserEntry

CHARS_PER_TOKEN = 4
PICTURES = 10  # the latest are shown; an album has that many
RECAP_ENTRIES = 50
MISSING = "(Part of this conversation is missing here.)"
WITHHELD = "A job of someone else's has ended. Its result is left out."
UNSHOWN = "(The answer that was given here never reached the group, so it is left out.)"


@dataclass(frozen=True)
class View:
    """How a session's context differs from its record."""

    summary: str = ""
    through: int = 0  # the summary stands for the entries up to this one,
    kept: tuple[int, ...] = ()  # except these, which were unanswered
    swaps: dict[int, str | None] = field(default_factory=dict)  # an entry's replacement text; None leaves it out
    refused: tuple[int, ...] = ()  # entries of a turn that the model refused, until it next accepts them
    instructions: str = ""  # an API client's own system prompt
    unseen: int = 0  # the pictures of the entries up to this one are left out
    summaries: int = 0  # how many it has had
    summary_of: tuple[Audience, ...] = (Audience(),)  # whose tool results went into the summary
    recap: tuple[int, ...] = ()  # the last of the talk before the summary's end, for those who may not see that

    def summarised(self, summary: str, prefix: "Prefix", recap_chars: int = 0) -> Self:
        """Returns the view in which that summary stands for the prefix."""
        through, kept = prefix.through, prefix.kept
        responses = (entry.body for entry in prefix.entries if isinstance(entry.body, Response))
        audiences = [response.audience for response in responses if response.calls or response.unshown]
        notes = (entry.body for entry in prefix.entries if isinstance(entry.body, SystemNote))
        audiences += [note.audience for note in notes if note.audience]
        return replace(
            self,
            summary=summary,
            through=through,
            kept=kept,
            swaps={number: text for number, text in self.swaps.items() if number > through or number in kept},
            summaries=self.summaries + 1,
            summary_of=tuple(dict.fromkeys([*(self.summary_of if self.summary else ()), *audiences])),
            recap=self._latest_talk(prefix, recap_chars),
        )

    def _latest_talk(self, prefix: "Prefix", room: int) -> tuple[int, ...]:
        """Returns the numbers of the prefix's last messages and answers that fit in that many characters."""
        numbers: list[int] = []
        for entry in reversed(prefix.entries):
            if isinstance(entry.body, Result) or not entry.body.text or entry.number in self.swaps:
                continue
            room -= len(entry.body.text)
            if room < 0 or len(numbers) == RECAP_ENTRIES:
                break
            numbers.append(entry.number)
        return tuple(reversed(numbers))

    def for_audience(self, audience: Audience) -> Self:
        """Returns the view with the recap in place of a summary that this audience may not see."""
        if not self.summary or all(audience.may_see(made_for) for made_for in self.summary_of):
            return self
        return replace(self, summary=MISSING, kept=tuple(sorted({*self.kept, *self.recap})))

    def swapped(self, swaps: Mapping[int, str | None]) -> Self:
        return replace(self, swaps={**self.swaps, **swaps})


@dataclass(frozen=True)
class Prefix:
    """The part of a context that one summary would replace."""

    summary: str
    entries: tuple[Entry, ...]
    through: int
    kept: tuple[int, ...]


@dataclass(frozen=True)
class Context:
    """The entries that a model is shown, and which of them are still unanswered."""

    view: View
    entries: tuple[Entry, ...]
    unanswered: frozenset[int]

    @classmethod
    def of(cls, record: Iterable[Entry], view: View, unanswered: Iterable[int]) -> Self:
        """Returns the context that the view makes of those entries. `unanswered` holds entry numbers."""
        entries = []
        for entry in record:
            if entry.number <= view.through and entry.number not in view.kept:
                continue
            if entry.number not in view.swaps:
                entries.append(entry if entry.number > view.through else _without_calls(entry))
            elif (text := view.swaps[entry.number]) is None:
                continue
            elif isinstance(entry.body, UserEntry):
                entries.append(Entry(entry.number, replace(entry.body, text=text, files=(), as_typed="")))
            elif isinstance(entry.body, SystemNote) and entry.body.audience:  # a job's result
                entries.append(Entry(entry.number, replace(entry.body, text=text)))
        return cls(view, tuple(entries), frozenset(unanswered) & {entry.number for entry in entries})

    def last_usage(self, model: str) -> Usage:
        """Returns the tokens of that model's latest response here."""
        responses = (entry.body for entry in reversed(self.entries) if isinstance(entry.body, Response))
        return next((response.usage for response in responses if response.model == model), Usage())

    def cached_tokens(self, model: str) -> int:
        """Returns how many tokens that model's latest request has left in its cache."""
        last = self.last_usage(model)
        return last.cached + last.cache_written

    def for_audience(self, audience: Audience) -> Self:
        """Returns what the group was shown, with only those calls and results that this audience may see."""
        entries, hidden = [], False
        for entry in self.entries:
            body = entry.body
            if isinstance(body, Response):
                allowed = audience.may_see(body.audience)
                hidden = not allowed or entry.number in self.view.recap  # a recap comes without the results
                if hidden:
                    body = Response(_stand_in(body) if body.unshown and not allowed else body.text)
            if isinstance(body, SystemNote) and body.audience and not audience.may_see(body.audience):
                body = SystemNote(WITHHELD)
            if not (hidden and isinstance(body, Result)):
                entries.append(Entry(entry.number, body))
        return replace(self, entries=tuple(entries))

    @cached_property
    def size(self) -> int:
        return len(self.view.summary) + sum(entry.size for entry in self.entries)

    @property
    def history(self) -> int:
        """The size of all that may be summarised."""
        return self.size - sum(entry.size for entry in self.entries if entry.number in self.unanswered)

    @property
    def pictures(self) -> list[tuple[int, File]]:
        """The pictures that a model is shown, each with its entry's number."""
        found = [
            (entry.number, file)
            for entry in self.entries
            if entry.number > self.view.unseen and isinstance(entry.body, UserEntry | Result)
            for file in entry.body.files
            if file.is_picture
        ]
        return found[-PICTURES:]

    @property
    def this_turn(self) -> tuple[int, ...]:
        """The unanswered messages and all that came of them."""
        first = min(self.unanswered, default=None)
        return tuple(entry.number for entry in self.entries if first is not None and entry.number >= first)

    @property
    def open_calls(self) -> tuple[Call, ...]:
        """The calls of the last response that have no result yet."""
        closed = set()
        for entry in reversed(self.entries):
            if isinstance(entry.body, Result):
                closed.add(entry.body.call_id)
            elif isinstance(entry.body, Response):
                return tuple(call for call in entry.body.calls if call.id not in closed)
        return ()

    def still_has(self, prefix: Prefix) -> bool:
        """Returns whether nothing in that prefix has changed since it was taken, as when a person is forgotten."""
        bodies = {entry.number: entry.body for entry in self.entries}
        return prefix.summary == self.view.summary and all(bodies.get(one.number) == one.body for one in prefix.entries)

    def prefix(self, leave: int) -> Prefix | None:
        """Returns the shortest prefix that leaves at most that much history after it, and parts no call from its
        result.
        """
        left = self.history - len(self.view.summary)
        open_calls = end = 0
        for index, entry in enumerate(self.entries):
            if entry.number in self.unanswered:
                continue
            if isinstance(entry.body, Response):
                open_calls += len(entry.body.calls)
            elif isinstance(entry.body, Result):
                open_calls -= 1
            left -= entry.size
            if not open_calls:
                end = index + 1
                if left <= leave:
                    break
        covered = [entry for entry in self.entries[:end] if entry.number not in self.unanswered]
        if not covered and not self.view.summary:
            return None
        through = max([self.view.through, *(entry.number for entry in covered)])
        gone = {entry.number for entry in covered}
        kept = tuple(e.number for e in self.entries if e.number <= through and e.number not in gone)
        return Prefix(self.view.summary, tuple(covered), through, kept)


def _without_calls(entry: Entry) -> Entry:
    """Returns an entry that is kept from before a summary's end. The results of its calls are not, so those must go."""
    if isinstance(entry.body, Response):
        return Entry(entry.number, replace(entry.body, calls=(), reasoning={}))
    return entry


def _stand_in(response: Response) -> str:
    """Returns what replaces words that the group was not shown. With nothing there, their question would seem open."""
    return "" if response.calls else UNSHOWN
