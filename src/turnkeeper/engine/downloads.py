"""Fetches a turn's attachments before the model is asked, so a slow one keeps its place and blocks no other chat."""

import asyncio

from turnkeeper.core import limits
from turnkeeper.core.channel import Attachment, Channel, Downloads, Rejected, SendError, TryLater
from turnkeeper.core.compose import attachments
from turnkeeper.core.record import Note
from turnkeeper.core.rows import Turn
from turnkeeper.core.text import one_line
from turnkeeper.engine import turns
from turnkeeper.engine.chat import Chat
from turnkeeper.engine.step import TurnStep

WAITS_S = (1, 4, 10)


async def fetch(step: TurnStep) -> None:
    """One message's files a step: each is a checkpoint."""
    message = step.work.unfetched[0]
    files: dict[str, bytes] = {}
    faults: dict[str, str] = {}
    for path, attachment in attachments(message):
        try:
            data = await step.lease.transact(Chat.attached, path)  # an upload is stored with its message
            if data is None:
                data = files[path] = await _download(step.lease.channel, attachment)
            await (await step.agent()).keep(path, data, step.work.brief.rights)
        except (SendError, OSError) as error:
            faults[path] = f"The file {one_line(attachment.name, 80)} could not be fetched: {error}"
    await step.commit(_fetched, message.id, files, faults)


async def _download(channel: Channel, attachment: Attachment) -> bytes:
    assert isinstance(channel, Downloads)
    if attachment.size > limits.ATTACHMENT_BYTES:
        raise Rejected(f"it is larger than {limits.ATTACHMENT_BYTES >> 20} MB")
    for wait in WAITS_S:
        try:
            return await channel.download(attachment)
        except TryLater as error:
            await asyncio.sleep(min(error.after or wait, limits.BACKOFF_CAP_S))
    return await channel.download(attachment)


def _fetched(chat: Chat, turn: Turn, message_id: int, files: dict[str, bytes], faults: dict[str, str]) -> None:
    next(message for message in chat.unanswered if message.id == message_id).fetched = True
    for path, data in files.items():
        chat.attach(message_id, path, data)
    for path, fault in faults.items():
        chat.append(Note(chat.options.mask(f"{fault}. There is no {path}.")))
        chat.log_turn("unfetched", fault)
        chat.say(f"{fault}.")
    turn.resumes = 0
    turns.end_step(chat)
