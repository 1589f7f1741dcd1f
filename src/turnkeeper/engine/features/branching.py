"""Starts a new chat from a copy of another, up to one of its messages. That is how a message is answered again.

The branch gets rows of its own, so either chat can be deleted without harm to the other. All that is copied is settled
and sent already, so copying runs no tool and posts nothing. A request for approval, a job, a schedule and what was
allowed for the session stay with the original.
"""

from dataclasses import dataclass, replace
from hashlib import sha256

from turnkeeper.core import long_texts
from turnkeeper.core.channel import Content, Incoming
from turnkeeper.core.compose import attachments
from turnkeeper.core.context import MISSING, View
from turnkeeper.core.events import EventKind
from turnkeeper.core.record import Entry, Response, UserEntry
from turnkeeper.core.rows import Delivery, DeliveryKind, Event, Message, MessageKind, Session, Turn
from turnkeeper.core.states import DeliveryState, Ending, State
from turnkeeper.core.text import one_line
from turnkeeper.engine.conversation.settings import ConversationSettings
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.store.queries import branches, records, stored_files
from turnkeeper.store.queries.conversations import ConversationRows
from turnkeeper.store.queries.transcripts import Line

MESSAGES = 200  # the latest before the branching point are copied; the store does nothing else meanwhile
COPIED = "in the chat that this one branched from"

_SHOWN = (DeliveryKind.ANSWER, DeliveryKind.PROGRESS, DeliveryKind.FILE, DeliveryKind.PREVIEW)


class CannotBranch(Exception):
    """No branch can begin at that message, or under that name."""


@dataclass(frozen=True)
class _Past:
    """What came before a message in its session."""

    session: Session
    own: Line  # the message's own entry
    view: View
    lines: list[Line]
    messages: list[Message]
    since: float  # when the part that is shown began
    is_cut: bool  # there were more messages than are copied


def check(message: Message) -> None:
    """Raises `CannotBranch` unless an agent has been given the message, which a person wrote."""
    if message.kind is not MessageKind.TEXT or message.sender_id is None:
        raise CannotBranch("Only a message that you sent to the agent can begin a branch.")
    if message.entry is None:
        raise CannotBranch(
            f"The agent has not been given that message, so no branch can begin there: it is {message.state}."
        )


def files_of(source: ConversationRows, message: Message) -> list[bytes]:
    """Returns the bytes of the message's files, which are sent again with it."""
    found = []
    for path, file in attachments(message):
        if (data := stored_files.get(source.tx, path)) is None:
            name = one_line(file.name, 80)
            raise CannotBranch(f"The file {name} is no longer kept, so that message cannot be sent again.")
        found.append(data)
    return found


def copy(source: ConversationRows, message: Message, branch: ConversationTx, sender: Incoming) -> None:
    """Gives the empty chat all that came before the message, and links the two. `sender` has the branch's address."""
    past = _past(source, message)
    _copy_choices(source, past, branch)
    turn_ids = _copy_turns(past, message, branch)
    copies = {one.number: _copy_message(one, message, branch, sender, turn_ids) for one in past.messages}
    paths = _new_paths(past, copies)
    entries = _copy_record(past, branch, paths, turn_ids)
    branch.rows.session.view = _with_paths(past.view, paths)
    if copies:
        _copy_long_texts(branch, entries, copies[past.messages[-1].number])
    _copy_transcript(source, past, branch, copies, turn_ids)
    source.log(EventKind.BRANCHED, branch.conversation.chat, message=message.number)
    branch.rows.log(EventKind.BRANCH_BEGAN, source.conversation.chat)
    if past.is_cut:
        unknown = ", and the agent is not told of them here" if past.view.summary == MISSING else ""
        branch.say(f"This branch shows the last {MESSAGES} messages. Earlier ones are only in the original{unknown}.")


def _past(source: ConversationRows, message: Message) -> _Past:
    assert message.turn_id
    assert message.entry
    tx, entry = source.tx, message.entry
    session = tx.get(Session, source.past.session_of(message.turn_id))
    found = branches.messages_before(tx, session.id, entry, MESSAGES + 1)
    messages = found[-MESSAGES:]
    is_whole = len(found) <= MESSAGES and branches.count_entries(tx, session.id, entry) == entry - 1
    first_shown = 1 if is_whole else (messages[0].entry or entry) if messages else entry
    view = _view_before(session.view, entry, first_shown)
    *lines, own = branches.lines(tx, session.id, min(first_shown, view.through + 1), entry, view.kept)
    since = session.started_at if is_whole else min([message, *messages], key=lambda one: one.number).stored_at
    return _Past(session, own, view, lines, messages, since, is_cut=len(found) > MESSAGES)


def _view_before(view: View, entry: int, first_copied: int) -> View:
    """Returns the view without anything that tells of that entry or a later one."""
    swaps = {number: text for number, text in view.swaps.items() if number < entry}
    unseen = min(view.unseen, entry - 1)
    if view.through < entry:
        return replace(view, swaps=swaps, unseen=unseen, refused=())
    # The summary tells of what the branch leaves behind, so the record itself takes its place.
    return View(MISSING if first_copied > 1 else "", first_copied - 1, swaps=swaps, unseen=unseen)


def _copy_choices(source: ConversationRows, past: _Past, branch: ConversationTx) -> None:
    """Gives the branch the chat's agent, model and other choices, and the session's marks."""
    old, new, session = source.conversation, branch.conversation, branch.rows.session
    new.mode, new.effort, new.voice = old.mode, old.effort, old.voice
    had = ConversationSettings(branch.host.options, old, tx=branch.tx)
    if past.session.belongs_to == had.belongs_to:
        new.agent, new.belongs_to, new.model, new.folder = old.agent, old.belongs_to, old.model, old.folder
        _choose_what_differs(had, branch)
    else:  # the chat has passed to another built-in agent since, which must not be shown this record
        new.agent = new.belongs_to = past.session.belongs_to
    session.belongs_to, session.outside = past.session.belongs_to, past.session.outside
    session.link = past.session.link.afresh()  # an ACP agent's own session cannot be copied or cut back
    session.title = past.session.title if past.messages else ""
    session.started_at = past.session.started_at
    session.last_entry = past.own.number - 1
    session.noted = min(past.session.noted, session.last_entry)


def _choose_what_differs(had: ConversationSettings, branch: ConversationTx) -> None:
    """Chooses for the branch what the original had from settings of its own, which go by a chat's name."""
    new = branch.conversation
    has = ConversationSettings(branch.host.options, new)
    if has.belongs_to != had.belongs_to:
        new.belongs_to = had.belongs_to
    if has.agent.name != had.agent.name:
        new.agent = had.agent.name
    if has.model != had.model:
        new.model = had.model
    if has.mode != had.mode:
        new.mode = had.mode


def _copy_turns(past: _Past, message: Message, branch: ConversationTx) -> dict[int | None, int]:
    """Copies the turns as ended ones, and returns each copy's id by the original's."""
    ids = {one.turn_id for one in past.messages} | {line.turn_id for line in past.lines if line.at >= past.since}
    copies: dict[int | None, int] = {}
    for turn_id in sorted(filter(None, ids)):
        turn = branch.tx.get(Turn, turn_id)
        ending, ended_at, responses = turn.ending, turn.ended_at, turn.responses
        if ended_at is None or turn_id in (past.own.turn_id, message.turn_id):  # the branch leaves it half-way
            bodies = [line.body for line in past.lines if line.turn_id == turn_id]
            ending, ended_at = Ending.INTERRUPTED, past.own.at
            responses = sum(isinstance(body, Response) and bool(body.calls) for body in bodies)
        copied = Turn(
            conversation_id=branch.id,
            session_id=branch.rows.session.id,
            initiator_id=turn.initiator_id,
            agent=turn.agent,
            opened_at=turn.opened_at,
            responses=responses,
            ending=ending,
            ended_at=ended_at,
        )
        copies[turn_id] = branch.tx.add(copied).id
    return copies


def _copy_message(
    original: Message, point: Message, branch: ConversationTx, sender: Incoming, turn_ids: dict[int | None, int]
) -> Message:
    """Copies a message with its files.

    One that was to be answered together with the branching point is parked, so that the branch's first turn takes it.
    """
    is_open = original.turn_id == point.turn_id and original.state is not State.REFUSED
    is_open = is_open and not (original.state is State.STOPPED and point.state is not State.STOPPED)
    branch.conversation.last_message += 1
    copied = replace(
        original,
        conversation_id=branch.id,
        number=branch.conversation.last_message,
        bundle=branch.conversation.last_message,
        key=replace(sender, platform_id=original.platform_id).key,
        turn_id=turn_ids[original.turn_id],
        unspoken=None,
    )
    if is_open or original.settled_at is None:
        copied.state, copied.settled_at, copied.receipt = State.PARKED, None, None
    branch.tx.add(copied)
    for (path, _), (new_path, _) in zip(attachments(original), attachments(copied), strict=True):
        branches.copy_file(branch.tx, path, new_path, copied.id)
    return copied


def _new_paths(past: _Past, copies: dict[int, Message]) -> dict[str, str]:
    """Returns the path of each copied file by the original's."""
    return {
        path: new_path
        for original in past.messages
        for (path, _), (new_path, _) in zip(attachments(original), attachments(copies[original.number]), strict=True)
    }


def _copy_record(
    past: _Past, branch: ConversationTx, paths: dict[str, str], turn_ids: dict[int | None, int]
) -> list[Entry]:
    """Copies the entries under their own numbers, which the view refers to. They name the branch's own files."""
    entries = []
    for number, turn_id, at, body in past.lines:
        if isinstance(body, UserEntry):
            body = replace(
                body, files=tuple(replace(file, path=paths.get(file.path, file.path)) for file in body.files)
            )
        records.insert(branch.rows, branch.rows.session, number, turn_ids.get(turn_id), at, body)
        entries.append(Entry(number, body))
    return entries


def _with_paths(view: View, paths: dict[str, str]) -> View:
    """Returns the view with the branch's own files named in it, since the original's go when that is deleted."""

    def renamed(text: str) -> str:
        for path, new_path in paths.items():
            text = text.replace(path, new_path)
        return text

    swaps = {number: text and renamed(text) for number, text in view.swaps.items()}
    return replace(view, summary=renamed(view.summary), swaps=swaps)


def _copy_long_texts(branch: ConversationTx, entries: list[Entry], last: Message) -> None:
    """Gives the branch files of its own for the messages that were too long for the model, and keeps them with `last`.

    They are made anew, since the original's file may hold the message at which the branch begins.
    """
    assert last.turn_id
    session = branch.rows.session
    runs = long_texts.runs_in_files(entries, session.view.swaps)
    moved = {entry.number for run in runs for entry in run}
    swaps = {number: text for number, text in session.view.swaps.items() if number not in moved}
    for file in long_texts.as_files(last.turn_id, runs):
        stored_files.put(branch.tx, last.id, file.path, file.text.encode())
        swaps |= file.swaps
    session.view = replace(session.view, swaps=swaps)


def _copy_transcript(
    source: ConversationRows,
    past: _Past,
    branch: ConversationTx,
    copies: dict[int, Message],
    turn_ids: dict[int | None, int],
) -> None:
    """Copies the posts, each in its last form, and the events that show them and the messages in their order."""
    sent = branches.sent_in_turns(branch.tx, source.id, list(filter(None, turn_ids)))
    last_forms = {delivery.platform_id: delivery for delivery in sent}
    posts = [delivery for delivery in last_forms.values() if _came_before(delivery, past)]
    posts += branches.sent_without_turn(branch.tx, source.id, past.since, past.own.at, MESSAGES)
    uncopied = {post.platform_id: post for post in posts}
    platform_ids: dict[int | None, str | None] = {delivery.id: delivery.platform_id for delivery in (*sent, *posts)}
    asker = next(iter(copies.values()), None)
    for event in branches.events_showing(branch.tx, source.id, list(copies), list(filter(None, platform_ids))):
        if event.delivery_id is None:
            asker = copies[event.message or 0]
            _log(branch, replace(event, message=asker.number, turn_id=None, detail=COPIED))
        elif post := uncopied.pop(platform_ids[event.delivery_id], None):
            copied = _copy_post(post, branch, turn_ids.get(post.turn_id), asker)
            kind = EventKind.DELIVERED if post.kind is DeliveryKind.ANSWER else EventKind.SENT
            shown = replace(event, kind=kind, at=post.done_at or event.at, message=None, detail="")
            _log(branch, replace(shown, turn_id=copied.turn_id, delivery_id=copied.id))


def _came_before(delivery: Delivery, past: _Past) -> bool:
    """Returns whether the post is the agent's own, or tells of its tools, and was made before the branching point."""
    if delivery.kind not in _SHOWN and not delivery.chunk.progress:
        return False
    return (delivery.turn_id or 0) < (past.own.turn_id or 0) or delivery.queued_at < past.own.at


def _copy_post(post: Delivery, branch: ConversationTx, turn_id: int | None, asker: Message | None) -> Delivery:
    """Copies a post as one that has been sent. Its file is kept for as long as the message before it is."""
    platform_id = sha256(f"{branch.id} {post.platform_id}".encode()).hexdigest()[:32]
    chunk = replace(post.chunk, blob=f"sent/{platform_id}") if post.chunk.blob else post.chunk
    if chunk.blob and asker:
        branches.copy_file(branch.tx, post.chunk.blob, chunk.blob, asker.id)
    copied = Delivery(
        conversation_id=branch.id,
        turn_id=turn_id,
        kind=post.kind,
        chunk=chunk,
        queued_at=post.queued_at,
        state=DeliveryState.SENT,
        platform_id=platform_id,
        done_at=post.done_at,
    )
    return branch.tx.add(copied)


def _log(branch: ConversationTx, event: Event) -> None:
    """Adds an event that keeps its own time."""
    branch.conversation.last_event += 1
    branch.tx.log(replace(event, conversation_id=branch.id, number=branch.conversation.last_event))


def sent_again(message: Message, text: str | None, zone: str) -> Content:
    """Returns what the branch is sent: the message with that text, or else as it was, and with its files."""
    content = message.content
    if text is None:
        # What looks like a command reached the agent through /queue or two slashes, and must do so again.
        is_disguised = content.text.startswith("/") and not (content.skill or content.attachments)
        text = f"/queue {content.text}" if is_disguised else content.text
    return Content(text, content.attachments, zone=zone or content.zone, outside=content.outside)
