"""Fetches and examines a turn's attachments first, so that a slow one keeps its place and blocks no other chat."""

import asyncio
import errno
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from turnkeeper.core import limits, sign_in
from turnkeeper.core.channel import Attachment, OutcomeUnknown, OverheardPost, Rejected, SendError, TryLater
from turnkeeper.core.channel_abilities import ReadsThreads, SupportsDownload
from turnkeeper.core.compose import attachments, overheard
from turnkeeper.core.errors import NoRoom, Unreadable
from turnkeeper.core.events import EventKind
from turnkeeper.core.record import File, SystemNote
from turnkeeper.core.rows import WITH_ANSWER, Turn
from turnkeeper.core.speakers import escaped, in_label
from turnkeeper.core.text import one_line
from turnkeeper.engine.conversation import turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.inbound import groups
from turnkeeper.engine.turn.step import RunningStep
from turnkeeper.plumbing.pools import FILE_MEMORY, Pool
from turnkeeper.store.queries import records, stored_files

T = TypeVar("T")

WAITS_S = (1, 4, 10)
RECORDING_MEMORY_BYTES = 32 * 2**20

# A transcription can take minutes, and other kinds of file should not wait for it.
_RECORDING_MEMORY = Pool(RECORDING_MEMORY_BYTES)


@dataclass
class _Fetched:
    """What fetching one message's files has brought."""

    thread: tuple[OverheardPost, ...] = ()
    transcripts: list[str] = field(default_factory=list)
    faults: list[tuple[str, str]] = field(default_factory=list)  # for the person, and what the model is told besides


async def fetch(step: RunningStep) -> None:
    """Fetches the files of one message, one at a time. A file that fails is told of, and the others go on."""
    message, fetched = step.work.unfetched[0], _Fetched()
    if message.content.joins_thread and isinstance(channel := step.lease.channel, ReadsThreads):
        try:
            read = partial(channel.earlier, step.lease.address, message.platform_id, limits.THREAD_POSTS)
            posts = [replace(post, text=sign_in.without_addresses(post.text)) for post in await _patiently(read)]
            fetched.thread = groups.with_thread_files(posts, message)
            message = replace(message, content=replace(message.content, overheard=fetched.thread))
        except SendError as error:
            fetched.faults.append((f"This thread's earlier posts could not be read: {_cause(step, error)}.", ""))
    for path, attachment in attachments(message):
        name = one_line(attachment.name, 80)
        try:
            if words := await _patiently(partial(_take_in, step, message.id, path, attachment)):
                fetched.transcripts.append(f"[Transcript of {in_label(name)}]\n{escaped(words)}")
        except (SendError, OSError) as error:
            fetched.faults.append(
                (f"The file {name} could not be fetched: {_cause(step, error)}.", f"There is no {path}.")
            )
        except Unreadable as error:
            fetched.faults.append((f"The file {name} cannot be read: {str(error).removesuffix('.')}.", ""))
    await step.commit(_record_fetched, message.id, fetched)


async def _take_in(step: RunningStep, message_id: int, path: str, attachment: Attachment) -> str:
    """Stores one file, gives the agent its copy and examines it. Returns its transcript, if it is a recording."""
    if attachment.size > limits.ATTACHMENT_BYTES:
        raise Rejected(f"it is larger than {limits.ATTACHMENT_BYTES >> 20} MB")
    agent, examine = await step.agent(), step.lease.node.options.examine
    pool = _RECORDING_MEMORY if attachment.media_type.startswith("audio/") else FILE_MEMORY
    async with pool.hold(attachment.size or limits.ATTACHMENT_BYTES):  # a platform need not say the size
        data = await step.lease.transact(lambda chat: stored_files.get(chat.tx, path))  # an upload is there already
        if data is None:
            assert isinstance(step.lease.channel, SupportsDownload)
            data = await step.lease.channel.download(attachment)
            await step.commit(_store, message_id, path, data)
        await agent.keep(path, data, step.work.step_input.rights)
        return await examine(attachment.name, attachment.media_type, data) if examine else ""


def _store(chat: ConversationTx, _: Turn, message_id: int, path: str, data: bytes) -> None:
    stored_files.put(chat.tx, message_id, path, data)


def _cause(step: RunningStep, error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return str(NoRoom())
    return step.lease.node.options.reword(step.lease.channel.name, str(error))


async def _patiently(read: Callable[[], Awaitable[T]]) -> T:
    """Returns what the read gives, after a few more tries if it fails for the moment."""
    for wait in WAITS_S:
        try:
            return await read()
        except (TryLater, OutcomeUnknown) as error:
            await asyncio.sleep(min(error.after or wait, limits.BACKOFF_CAP_S))
    return await read()


def _record_fetched(chat: ConversationTx, turn: Turn, message_id: int, fetched: _Fetched) -> None:
    """Adds what was fetched to the message's entry, tells of what was not, and ends the step."""
    message = next(message for message in chat.rows.unanswered if message.id == message_id)
    message.fetched = True
    recorded = len(attachments(message))
    if fetched.thread:  # the message lists all of its files, so that they are pruned with it
        message.content = replace(message.content, overheard=tuple(post for post in fetched.thread if post.files))
    if (fetched.thread or fetched.transcripts) and message.entry:
        files = [File(path, attachment.media_type) for path, attachment in attachments(message)[recorded:]]
        records.complete(
            chat.rows, message.entry, overheard(message.id, fetched.thread), "\n".join(fetched.transcripts), files
        )
    for fault, more in fetched.faults:
        note = chat.options.mask(f"{fault} {more}".strip())
        records.append(chat.rows, SystemNote(note, person_id=message.sender_id))
        chat.log_turn(EventKind.UNFETCHED, fault)
        chat.say(fault, WITH_ANSWER)
    turn.resumes = 0
    turns.end_step(chat)
