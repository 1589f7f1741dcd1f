"""Turns an agent's Markdown into a platform's messages, before the transaction that queues them."""

import asyncio
from dataclasses import dataclass

from turnkeeper.core.channel import Channel, Chunk

INLINE_CHARS = 500  # so short a text takes less time to render than to hand to a thread


@dataclass(frozen=True)
class Rendered:
    text: str
    chunks: tuple[Chunk, ...]


def plain(channel: Channel, text: str) -> Rendered:
    """Splits the text into chunks without parsing it, which is cheap enough for a transaction."""
    return Rendered(text, tuple(channel.render(text, markdown=False)) if text else ())


async def markdown(channel: Channel, text: str) -> Rendered:
    if len(text) <= INLINE_CHARS:
        return _markdown(channel, text)
    return await asyncio.to_thread(_markdown, channel, text)


def _markdown(channel: Channel, text: str) -> Rendered:
    return Rendered(text, tuple(channel.render(text, markdown=True)) if text else ())
