"""Keeps the bytes of the files that people and agents send."""

from sqlalchemy import func, select

from turnkeeper.core.channel import Chunk
from turnkeeper.store.db.tables import attachments
from turnkeeper.store.db.transaction import Transaction


def put(tx: Transaction, message_id: int, path: str, data: bytes) -> None:
    """Stores a file. If it does not fit on the disk, the whole operation fails with `NoRoom`."""
    tx.before_file(len(data))
    tx.execute(attachments.delete().where(attachments.c.path == path))
    # Given as parameters, since SQLAlchemy's cache would keep the first file that a statement held.
    tx.execute(attachments.insert(), {"message_id": message_id, "path": path, "data": data})


def get(tx: Transaction, path: str) -> bytes | None:
    return tx.execute(select(attachments.c.data).where(attachments.c.path == path)).scalar()


def size(tx: Transaction, path: str) -> int:
    """Returns the size of a stored file without reading it, and 0 if there is none."""
    return size_if_kept(tx, path) or 0


def size_of_all(tx: Transaction, chunk: Chunk) -> int:
    """Returns the size of the stored files that go with a chunk."""
    return sum(size(tx, file.blob) for file in chunk.files if file.blob)


def size_if_kept(tx: Transaction, path: str) -> int | None:
    return tx.execute(select(func.length(attachments.c.data)).where(attachments.c.path == path)).scalar()


def of_chunk(tx: Transaction, chunk: Chunk) -> bytes:
    """Returns the file that a chunk is sent as: a stored one, or else its own text."""
    if chunk.blob:
        return get(tx, chunk.blob) or b""
    return chunk.text.encode()
