"""Tells the ledger of each request that is cut off, and of each one whose response gets no checkpoint."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.agents.builtin.models.provider import Findings, Request
from turnkeeper.core.context import CHARS_PER_TOKEN, Context
from turnkeeper.core.failure import Failed
from turnkeeper.core.meter import Bill, Meter
from turnkeeper.core.record import Response, Usage
from turnkeeper.core.text import well_formed


@dataclass
class Stream:
    """What has come of a request so far."""

    has_begun: bool = False
    pieces: list[str] = field(default_factory=list)

    def begin(self) -> None:
        self.has_begun = True

    @property
    def text(self) -> str:
        return "".join(self.pieces)


@asynccontextmanager
async def estimating(bill: Bill, sent: Callable[[], Usage]) -> AsyncIterator[Stream]:
    """Gives the bill an estimate if the request in the block is cut off. `sent` guesses the tokens that it read.

    A request costs nothing if the server never took it up, or failed before it wrote anything.
    """
    stream = Stream()

    def estimate() -> Usage:
        return replace(sent(), written=len(stream.text) // CHARS_PER_TOKEN)

    try:
        yield stream
    except asyncio.CancelledError:
        bill.was_cancelled(estimate() if stream.has_begun else None)
        raise
    except Failed:
        await bill.count_failed(estimate() if stream.pieces else None)
        raise


def sent_in_turn(request: Request, context: Context) -> Usage:
    """Guesses the tokens that the model reads of a turn's request."""
    read = (len(request.system) + len(json.dumps(request.tools)) + context.size) // CHARS_PER_TOKEN
    return Usage(read, min(read, context.cached_tokens(request.name)))


async def complete(models: Models, model: str, system: str, material: str, meter: Meter) -> Response:
    """Makes a request that has one message and no tools, and enters it in the ledger. Raises `Failed`."""
    bill, sent = meter.open_bill(model), Usage((len(system) + len(material)) // CHARS_PER_TOKEN)
    async with estimating(bill, lambda: sent) as stream:
        await bill.reserve(sent)
        # Either may quote a model's words that were never stored, and so may have half of an emoji.
        request = Request(model, well_formed(system), [well_formed(material)], cache=False)
        response = await models.complete(request, stream.pieces.append, stream.begin)
    await bill.count(response.usage)
    return response


async def search(models: Models, model: str, query: str, meter: Meter) -> Findings:
    """Has the model search the web, and enters that in the ledger. Raises `Failed`."""
    bill, sent = meter.open_bill(model), Usage(len(query) // CHARS_PER_TOKEN + 1)
    async with estimating(bill, lambda: sent) as stream:
        await bill.reserve(sent, searches=1)
        found = await models.search(model, query, stream.pieces.append, stream.begin)
    await bill.count(found.usage, found.searches)
    return found
