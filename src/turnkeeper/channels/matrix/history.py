"""Reads a room's past: what a sync has left out, single events, threads and reactions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from turnkeeper.channels.matrix.api import Declined, Json, MatrixApi, as_bytes, part, path
from turnkeeper.channels.matrix.megolm import RELATION, NoKey
from turnkeeper.channels.matrix.progress import Bookmark
from turnkeeper.channels.matrix.rooms import MEMBER
from turnkeeper.channels.matrix.session import Session

PAGE = 100  # events
PAGES_TO_INVITE = 10


@dataclass(frozen=True)
class FirstStart:
    """Nothing from before it is answered."""

    token: str  # empty once the homeserver has rejected a token of ours. Our own clock's time then has to do
    at_ms: int


async def new_events(session: Session, room_id: str, timeline: Json, since: str, first: FirstStart) -> list[Json]:
    """Returns a room's events since that token, oldest first. A sync's timeline holds only the latest of them.

    In a room that we have just joined, they begin at our invitation, or at the first start if that came later.
    """
    events: list[Json] = timeline.get("events", [])
    if timeline.get("limited") and _last(events, session.user, "join") is None:
        events = await _between(session.api, room_id, since, timeline["prev_batch"]) + events
    if (joined := _last(events, session.user, "join")) is None:
        return events
    return await _while_invited(session, room_id, events[joined], first) + events[joined:]


async def unread_events(
    session: Session, room_id: str, timeline: Json, bookmark: Bookmark | None, first: FirstStart
) -> list[Json]:
    """Returns a room's events after its bookmark, oldest first, for a sync that had no token to begin from."""
    bookmark = bookmark or Bookmark("", first.at_ms)
    events: list[Json] = timeline.get("events", [])
    start = timeline.get("prev_batch") if timeline.get("limited") else None
    latest_read = events
    while start and not _reaches(latest_read, bookmark):
        query: dict[str, str | int] = {"dir": "b", "from": start, "limit": PAGE}
        page = await session.api.get(path("/rooms/{}/messages", room_id), query)
        latest_read = page["chunk"][::-1]
        events = latest_read + events
        start = None if page.get("end") == start else page.get("end")
    events = events[_last(events, session.user, "invite") or 0 :]
    ids = [event["event_id"] for event in events]
    if bookmark.event_id in ids:
        return events[ids.index(bookmark.event_id) + 1 :]
    return [event for event in events if event["origin_server_ts"] > bookmark.sent_ms]


def _reaches(page: Sequence[Json], bookmark: Bookmark) -> bool:
    """Tells whether a page holds the bookmark or lies before it. One early time may be only a server's wrong clock."""
    is_older = bool(page) and all(event["origin_server_ts"] < bookmark.sent_ms for event in page)
    return is_older or any(event["event_id"] == bookmark.event_id for event in page)


async def _between(api: MatrixApi, room_id: str, start: str, end: str) -> list[Json]:
    events: list[Json] = []
    while True:
        query: dict[str, str | int] = {"dir": "f", "from": start, "to": end, "limit": PAGE}
        page = await api.get(path("/rooms/{}/messages", room_id), query)
        events += page["chunk"]
        if page.get("end", start) == start:  # an empty page is not the last, if we may not see its events
            return events
        start = page["end"]


async def _while_invited(session: Session, room_id: str, join: Json, first: FirstStart) -> list[Json]:
    """Returns what was said between our invitation and our joining."""
    if part(join, "unsigned", "prev_content").get("membership") != "invite":
        return []
    events: list[Json] = []
    query: dict[str, str | int] = {"dir": "b", "limit": PAGE}
    if first.token:
        query["to"] = first.token
    context = await session.api.get(path("/rooms/{}/context/{}", room_id, join["event_id"]), {"limit": 0})
    start = context.get("start")
    for _ in range(PAGES_TO_INVITE):
        page = await session.api.get(path("/rooms/{}/messages", room_id), query | {"from": start})
        events = [*reversed(page["chunk"]), *events]
        if (invited := _last(events, session.user, "invite")) is not None:
            events = events[invited:]
            break
        if page.get("end", start) == start:
            break
        start = page["end"]
    return [event for event in events if first.token or event["origin_server_ts"] > first.at_ms]


def _last(events: Sequence[Json], user: str, membership: str) -> int | None:
    """Returns the place of the last event that gave the user that membership. A change of name does not count."""
    for place, event in reversed(list(enumerate(events))):
        before = part(event, "unsigned", "prev_content").get("membership")
        is_theirs = event.get("type") == MEMBER and event.get("state_key") == user
        if is_theirs and part(event, "content").get("membership") == membership != before:
            return place
    return None


async def fetch(api: MatrixApi, room_id: str, event_id: str) -> Json:
    """Returns an event as the homeserver holds it, or an empty one if we may not see it."""
    if not event_id.startswith("$"):
        return {}
    try:
        return part(await api.get(path("/rooms/{}/event/{}", room_id, event_id)))
    except Declined:
        return {}


async def as_shown(session: Session, room_id: str, event: Json) -> Json:
    """Returns the event decrypted and with its latest edit. If we lack its key, it has no content."""
    try:
        shown = await session.megolm.decrypt(room_id, event)
    except NoKey:
        return event | {"content": {}}
    edit = part(event, "unsigned", "m.relations", "m.replace")
    # An edit of an encrypted event must be encrypted too, so the types have to agree before decrypting.
    if part(shown, "content") and edit and all(edit.get(name) == event.get(name) for name in ("sender", "type")):
        with suppress(NoKey):
            return with_edit(shown, await session.megolm.decrypt(room_id, edit))
    return shown


def with_edit(event: Json, edit: Json) -> Json:
    """Returns the event with an edit's content. An edit cannot change what a message replies to."""
    new = part(edit, "content", "m.new_content")
    return (
        event | {"type": edit["type"], "content": new | {RELATION: part(event, "content", RELATION)}} if new else event
    )


async def related(api: MatrixApi, room_id: str, event_id: str, relation: str) -> list[Json]:
    """Returns the latest events that have that relation to an event, oldest first."""
    where = path("/rooms/{}/relations/{}/{}", room_id, event_id, relation)
    page = await api.get(where, {"limit": PAGE}, base="/_matrix/client/v1")
    return list(reversed(page["chunk"]))


async def sent_as(session: Session, room_id: str, transaction_id: str) -> str | None:
    """Returns the id of the event that was sent under that transaction id, if it is among our latest in the room."""
    query: dict[str, str | int] = {"dir": "b", "limit": PAGE, "filter": as_bytes({"senders": [session.user]}).decode()}
    with suppress(Declined):
        for event in (await session.api.get(path("/rooms/{}/messages", room_id), query))["chunk"]:
            if part(event, "unsigned").get("transaction_id") == transaction_id:
                return str(event["event_id"])
    return None
