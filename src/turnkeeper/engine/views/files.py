"""Reads the files that came with a message, and those that the gateway posted."""

from dataclasses import dataclass

from turnkeeper.core.compose import attachments
from turnkeeper.core.rows import Message
from turnkeeper.engine.views.lookup import NotFound
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import browse, stored_files


@dataclass(frozen=True)
class StoredFile:
    name: str
    data: bytes | None  # None once it has been pruned or erased
    media_type: str = ""  # as its sender gave it


def attached(tx: Transaction, message: Message, index: int) -> StoredFile:
    found = attachments(message)
    if index >= len(found):
        raise NotFound("That message has no such file.", "index")
    path, attachment = found[index]
    return StoredFile(attachment.name, stored_files.get(tx, path), attachment.media_type)


def posted(tx: Transaction, post_id: str) -> StoredFile:
    delivery = browse.posted_file(tx, post_id)
    if delivery is None:
        raise NotFound("There is no such file.", "id")
    chunk = delivery.chunk
    return StoredFile(chunk.file, stored_files.get(tx, chunk.blob) if chunk.blob else chunk.text.encode())
