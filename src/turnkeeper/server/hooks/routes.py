"""Takes in the hooks' deliveries. Anyone can reach these routes, so nothing that is unsigned may use up a limit."""

import asyncio
import logging
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.core.push import Hook, Push, PushRefused, TooMany
from turnkeeper.engine.gateway import Gateway
from turnkeeper.server.http import Json, Problem

log = logging.getLogger(__name__)

PREFIX = "/v1/hooks/"
BODY_BYTES = 2**20
BODY_S = 10  # for the whole of it
UNVERIFIED_BYTES = 32 * 2**20  # of all the bodies that are still arriving
PER_MINUTE = 120  # signed deliveries that are new, for each hook
REMEMBERED = 1000  # of a hook's latest deliveries, whose replays are answered without the store


@dataclass
class _Traffic:
    """What one hook has been sent lately, by the event loop's clock."""

    taken_at: deque[float] = field(default_factory=deque)
    stored: deque[str] = field(default_factory=lambda: deque(maxlen=REMEMBERED))
    told_at: float | None = None  # when the admins were last told of a refusal


class _Arrivals:
    """Reads bodies whose senders are not known yet.

    When they hold too much memory, the one that began first is cut off. A real sender is quick, so slow ones cannot
    crowd it out, as they could if new ones had to wait.
    """

    def __init__(self) -> None:
        self._sizes: dict[asyncio.Timeout, int] = {}  # the oldest first
        self._total = 0

    async def read(self, request: Request) -> bytes:
        too_large = Problem(413, f"A hook's body may be {BODY_BYTES >> 20} MB at most.", code="too_large")
        if int(request.headers.get("content-length", 0)) > BODY_BYTES:
            raise too_large
        data = bytearray()
        patience = asyncio.timeout(BODY_S)
        try:
            async with patience:
                self._sizes[patience] = 0
                async for piece in request.stream():
                    data += piece
                    if len(data) > BODY_BYTES:
                        raise too_large
                    self._grow(patience, len(piece))
        except TimeoutError:
            raise Problem(408, "The body took too long to arrive.") from None
        finally:
            self._total -= self._sizes.pop(patience, 0)
        return bytes(data)

    def _grow(self, reader: asyncio.Timeout, size: int) -> None:
        if reader in self._sizes:  # or else it has just been cut off
            self._sizes[reader] += size
            self._total += size
        while self._total > UNVERIFIED_BYTES:
            oldest = next(iter(self._sizes))
            self._total -= self._sizes.pop(oldest)
            if not oldest.expired():
                oldest.reschedule(0)


class Hooks:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._traffic: defaultdict[str, _Traffic] = defaultdict(_Traffic)  # by the hook's name
        self._arrivals = _Arrivals()
        # It takes every path under the prefix, since the guard lets all of those pass.
        self.routes = [Route(PREFIX + "{name:path}", self._receive, methods=["POST"])]

    async def _receive(self, request: Request) -> Response:
        name = request.path_params["name"].removesuffix("/").lower()
        hook = next((hook for hook in self._gateway.hooks if hook.name == name), None)
        if hook is None:
            raise Problem(404, "There is no such hook.", "name")
        from turnkeeper.server.hooks import bodies, signatures

        read = partial(self._arrivals.read, request)
        try:
            delivery = await signatures.verify(hook.secret, request.headers, read, self._gateway.now())
        except Problem as problem:
            log.warning("A delivery to the hook %s was refused: %s", hook.name, problem.detail)
            raise
        traffic = self._traffic[hook.name]
        if delivery.ids[0] in traffic.stored:
            return _answer("repeat")
        try:
            push = await asyncio.to_thread(bodies.as_push, hook, delivery, request.headers)
        except PushRefused as refusal:
            await self._tell_admins(hook, traffic, refusal)
            raise Problem(400, str(refusal)) from None
        if push is None:
            return _answer("ping")
        is_new = await self._store(hook, traffic, push)
        traffic.stored.append(delivery.ids[0])
        return _answer("stored" if is_new else "repeat")

    async def _store(self, hook: Hook, traffic: _Traffic, push: Push) -> bool:
        """Returns, once the commit is done, whether the push was new."""
        now = asyncio.get_running_loop().time()
        while traffic.taken_at and traffic.taken_at[0] <= now - 60:
            traffic.taken_at.popleft()
        try:
            if len(traffic.taken_at) >= PER_MINUTE:
                raise TooMany(f"It has had {PER_MINUTE} deliveries within a minute.")
            traffic.taken_at.append(now)
            pushed = await self._gateway.push(push)
        except PushRefused as refusal:
            await self._tell_admins(hook, traffic, refusal)
            raise _problem(refusal) from None
        if not pushed.is_new:
            with suppress(ValueError):  # its minute is over
                traffic.taken_at.remove(now)
        return pushed.is_new

    async def _tell_admins(self, hook: Hook, traffic: _Traffic, refusal: PushRefused) -> None:
        """Tells of a signed delivery that was refused, since a sender such as GitHub never tries again."""
        now = asyncio.get_running_loop().time()
        if traffic.told_at is None or now - traffic.told_at > 60:
            traffic.told_at = now
            text = f"The hook {hook.name} is refusing deliveries, which are lost unless they are sent again. {refusal}"
            log.warning("%s", text)
            await self._gateway.tell_admins(f"hook {hook.name}", text)


def _answer(status: str) -> Response:
    return Json({"status": status}, 202 if status == "stored" else 200)


def _problem(refusal: PushRefused) -> Problem:
    """Returns what the sender is told, which names no chat and no person."""
    if not isinstance(refusal, TooMany):
        return Problem(503, "This hook is set up wrongly. `turnkeeper doctor` says how.", code="hook_broken")
    problem = Problem(429, "This hook has too many deliveries just now. Send this one again later.", code="too_many")
    problem.headers = {"retry-after": "60"}
    return problem
