"""A stand-in for Meta's WhatsApp Agent Platform, which refuses what that refuses.

Its rules are those that the packages whagent and whatsapp-agent take from Meta's Developer Manual, version 1. The live
service has not been asked. tests/channels/whatsapp/test_stand_in.py drives it with whagent's client.
"""

import asyncio
import base64
import itertools
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from email.utils import formatdate
from hashlib import sha256

from aiohttp import web

from tests.channels.contract.platform import Platform, Post, Trait
from tests.support.loop import now
from tests.support.telegram import ME
from turnkeeper.channels.whatsapp import translate

KEY = "wa-test-0123456789abcdef"
BASE = "/agent/v1"
MB = 2**20
JOINER = "\u2060"

PER_MINUTE = {"messages": 12, "statuses": 12, "updates": 15, "upload": 12, "lookup": 12}
_OFFICE = "application/vnd.openxmlformats-officedocument"
_DOCUMENTS = (
    "application/pdf text/plain application/msword application/vnd.ms-excel application/vnd.ms-powerpoint "
    f"{_OFFICE}.wordprocessingml.document {_OFFICE}.spreadsheetml.sheet {_OFFICE}.presentationml.presentation"
)
# The types that each kind of message takes, and its largest size.
KINDS = {
    "image": ({"image/jpeg", "image/png"}, 5 * MB),
    "sticker": ({"image/webp"}, 500 * 1024),
    "video": ({"video/mp4", "video/3gpp"}, 16 * MB),
    "audio": ({"audio/aac", "audio/mp4", "audio/mpeg", "audio/amr", "audio/ogg", "audio/opus"}, 16 * MB),
    "document": ({*_DOCUMENTS.split(), "application/octet-stream"}, 16 * MB),
}
_CODE = re.compile(r"```(.+?)```", re.DOTALL)
_SPAN = re.compile(rf"(?<![^\W_])([*_~`])(?![\s{JOINER}])(.+?)(?<!\s)\1(?![^\W_])")


class RefusalError(Exception):
    def __init__(self, status, code, message, headers=None):
        self.status, self.code, self.message, self.headers = status, code, message, headers


@dataclass
class File:
    media_type: str
    data: bytes


class StandIn(Platform):
    name = "whatsapp"
    translator = translate, "_content"
    credential = "_AGENT_KEY"
    lacks = frozenset(
        {
            Trait.OTHER_PEOPLE,
            Trait.GROUPS,
            Trait.THREADS,
            Trait.ALLOWED_CHANNELS,
            Trait.EDITS,
            Trait.DELETIONS,
            Trait.PREVIEWS,
            Trait.BUTTONS,
            Trait.LONG_BUTTONS,
            Trait.REACTIONS,
            Trait.HISTORY,
            Trait.SAFE_RESENDS,
        }
    )

    def __init__(self):
        self.key, self.agent, self.creator = KEY, "7001", f"user:{ME}"
        self.entries = []  # of messages and of receipts, which share one sequence. An entry's offset is its index
        self.sent, self.statuses, self.files = [], [], {}
        self.requests = []  # the host and the path of each, with whether it had the key
        self.limited, self.calls = 0, defaultdict(list)
        self.clock_ahead_s = 0
        self.files_url = ""  # where files are served, if not at the host that is asked for them
        self.next_posts = []  # what goes wrong with each of the next posts
        self._ids = itertools.count(1)
        self._confirmed = 0  # the offset of the latest poll
        self._news, self._latest_poll = asyncio.Event(), None
        self._blocked, self._away_until, self._limited_until = False, 0, 0
        self.app = web.Application(middlewares=[self._guard], client_max_size=40 * MB)
        self.app.add_routes(
            [
                web.get(f"{BASE}/updates", self._updates, name="updates"),
                web.post(f"{BASE}/messages", self._messages, name="messages"),
                web.post(f"{BASE}/statuses", self._status, name="statuses"),
                web.post(f"{BASE}/media", self._upload, name="upload"),
                web.get(f"{BASE}/media/{{id}}", self._lookup, name="lookup"),
                web.get(f"{BASE}/media/{{id}}/content", self._content, name="content"),
            ]
        )

    @property
    def listening(self):
        return bool(self.calls["updates"]) and now() >= self._away_until

    @property
    def unconfirmed(self):
        return [entry for kind, entry in self.entries[self._confirmed :] if kind == "messages"]

    def environment(self, port, users, admins):
        return {
            "WHATSAPP_AGENT_KEY": KEY,
            "WHATSAPP_API_URL": f"http://127.0.0.1:{port}{BASE}",
            "WHATSAPP_ALLOWED_USERS": ",".join(map(str, users)),
            "WHATSAPP_ADMINS": ",".join(map(str, admins)),
        }

    def say(self, text, user=ME, *, group=None, mention=False, reply_to=None, quoting=None, **media):
        assert (f"user:{user}", group) == (self.creator, None), "only its creator can write to an agent, in private"
        kind, payload = self._media(text, **media) if media else ("text", {"body": text})
        context = {}
        if reply_to:
            context["context"] = {"id": reply_to.id, "from": f"agent:{self.agent}"}
        if quoting:
            context["context"] = {"id": quoting["id"], "from": self.creator}
        return self.receive(kind, payload, **context)

    def receive(self, kind, payload, **more):
        message = {"from": self.creator, "id": self._new_id(), "timestamp": self._timestamp(), "type": kind}
        message |= {kind: payload, **more}
        self._add("messages", message)
        return message

    def stored(self, media_type, data, **more):
        """Keeps a file, and returns it as a message tells of it."""
        media_id = f"media-{next(self._ids)}"
        self.files[media_id] = File(media_type, data)
        digest = base64.b64encode(sha256(data).digest()).decode()
        return {"id": media_id, "mime_type": media_type, "sha256": digest, **more}

    def _media(self, text, file=None, voice=None, picture=None, video=None, novel=False):
        caption = {"caption": text} if text else {}
        if file:
            return "document", self.stored("application/octet-stream", file[1], filename=file[0], **caption)
        if voice:
            return "audio", self.stored("audio/ogg; codecs=opus", voice, voice=True)
        if video:
            return "video", self.stored("video/mp4", video, **caption)
        return ("hologram", {"depth": 3}) if novel else ("image", self.stored("image/png", picture, **caption))

    def again(self, said):
        self._add("messages", said)

    def posts(self, user=ME, *, group=None, thread=None):
        return [self._post(message) for message in self.sent if message["to"] == f"user:{user}" and not group]

    def _post(self, message):
        payload = message[message["type"]]
        text, code = shown(payload.get("body") or payload.get("caption") or "")
        file = self.files[payload["id"]].data if "id" in payload else None
        return Post(message["id"], text, [], code, file, message["type"] == "image")

    def lose_response(self):
        self.next_posts.append("lose response")

    def lose_request(self):
        self.next_posts.append("lose request")

    def fail_after_posting(self):
        self.next_posts.append("fail after posting")

    def turn_down(self):
        """The next post is refused with the one 5xx that says that nothing was sent."""
        self.next_posts.append(RefusalError(503, 131016, "Service unavailable"))

    def poll_elsewhere(self):
        """Another program begins a poll with the same key."""
        self._latest_poll = object()
        self._wake()

    def limit(self, seconds):
        self.next_posts.append(seconds)

    def block(self, user):
        self._blocked = True

    def revoke(self):
        self.key = "another"
        self._wake()

    def disconnect(self, seconds):
        self._away_until = now() + seconds
        self._wake()

    def least_seconds(self, posts):
        return (posts - 1) // PER_MINUTE["messages"] * 60

    def _new_id(self):
        return f"wamid.{base64.b64encode(sha256(str(next(self._ids)).encode()).digest()).decode()}"

    def _timestamp(self):
        return str(int(now() + self.clock_ahead_s))

    def _add(self, kind, entry):
        self.entries.append((kind, entry))
        self._wake()

    def _wake(self):
        self._news.set()
        self._news = asyncio.Event()

    @web.middleware
    async def _guard(self, request, handler):
        self.requests.append((request.host, request.path, KEY in request.headers.get("Authorization", "")))
        try:
            self._check_access(request)
            self._count(request.match_info.route.name)
            response = await handler(request)
        except RefusalError as refusal:
            error = {"message": refusal.message, "type": "OAuthException", "code": refusal.code, "fbtrace_id": "A1"}
            response = web.json_response({"error": error}, status=refusal.status, headers=refusal.headers)
        response.headers["Date"] = formatdate(now() + self.clock_ahead_s, usegmt=True)
        return response

    def _check_access(self, request):
        if now() < self._away_until:
            raise web.HTTPBadGateway
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        if scheme != "Bearer" or not key:
            raise RefusalError(401, 190, "Invalid OAuth access token")
        if key != self.key:
            raise RefusalError(400, 100, "Invalid parameter")

    def _count(self, method):
        if method in PER_MINUTE and sum(at > now() - 60 for at in self.calls[method]) >= PER_MINUTE[method]:
            self.limited += 1
            raise RefusalError(429, 130429, "Rate limit hit")  # with no Retry-After
        self.calls[method].append(now())

    async def _updates(self, request):
        if not all(re.fullmatch(r"-?\d+", value) for value in request.query.values()):
            raise RefusalError(400, 131009, "The parameters must be integers")
        offset = self._confirmed = max(int(request.query.get("offset", len(self.entries))), 0)
        limit = min(max(int(request.query.get("limit", 0)), 0) or 50, 100)
        self._latest_poll = this_poll = object()
        self._wake()
        with suppress(TimeoutError):
            async with asyncio.timeout(min(max(int(request.query.get("timeout", 15)), 0), 25)):
                while not any(entry for _, entry in self.entries[offset:]):
                    await self._news.wait()
                    self._check_access(request)
                    if self._latest_poll is not this_poll:
                        raise RefusalError(409, 1752041, "Duplicate request")
        found = [(at, kind, entry) for at, (kind, entry) in enumerate(self.entries) if at >= offset and entry][:limit]
        if not found:
            return web.Response(status=204)
        value = {"messaging_product": "whatsapp", "messages": [], "statuses": []}
        for _, kind, entry in found:
            value[kind].append(entry)
        value["contacts"] = [{"wa_id": self.creator, "profile": {"name": f"User{self.creator.partition(':')[2]}"}}]
        entry = {"id": self.agent, "changes": [{"field": "messages", "value": value}]}
        return web.json_response(
            {"object": "whatsapp_agent_platform", "entry": [entry], "next_offset": found[-1][0] + 1}
        )

    async def _messages(self, request):
        message = await request.json()
        self._check_message(message)
        fault = self.next_posts.pop(0) if self.next_posts else None
        if isinstance(fault, int):
            self._limited_until = now() + fault
        if now() < self._limited_until:
            wait = {"Retry-After": str(round(self._limited_until - now()))}
            raise RefusalError(429, 130429, "Rate limit hit", wait)
        if isinstance(fault, RefusalError):
            raise fault
        message["id"] = self._new_id()
        if fault != "lose request":
            self.sent.append(message)
            for status in ("delivered", "read"):
                receipt = {"id": message["id"], "status": status, "recipient_id": self.creator}
                self._add("statuses", receipt | {"timestamp": self._timestamp()})
        if fault == "fail after posting":
            raise RefusalError(500, 2, "Service temporarily unavailable")
        if fault:
            request.transport.abort()
        contact = {"input": message["to"], "wa_id": message["to"]}
        return web.json_response(
            {"messaging_product": "whatsapp", "contacts": [contact], "messages": [{"id": message["id"]}]}
        )

    def _check_message(self, message):
        kind = message.get("type")
        payload = message.get(kind)
        _require(message.get("messaging_product") == "whatsapp", "messaging_product")
        _require(re.fullmatch(r"user:.+", str(message.get("to"))), "to")
        _require(kind in ("text", *KINDS) and isinstance(payload, dict), "type")
        if message["to"] != self.creator or self._blocked:
            raise RefusalError(403, 131005, "Access denied")
        for field, longest in (("body", 4096), ("caption", 1024)):
            if len(payload.get(field, "").encode("utf-16-le")) > 2 * longest:
                raise RefusalError(400, 100, f"{kind}.{field}")
        if kind == "text":
            _require(payload.get("body", "").strip(), "text.body")
            return
        file = self.files.get(payload.get("id"))
        _require(file and file.media_type.partition(";")[0] in KINDS[kind][0], f"{kind}.id")
        _require("caption" not in payload or kind in ("image", "video", "document"), f"{kind}.caption")
        _require("filename" not in payload or kind == "document", f"{kind}.filename")

    async def _status(self, request):
        status = await request.json()
        _require((status.get("messaging_product"), status.get("status")) == ("whatsapp", "read"), "status")
        _require(status.get("typing_indicator") in (None, {"type": "text"}), "typing_indicator")
        if any(message["id"] == status.get("message_id") for message in self.sent):
            raise RefusalError(403, 131005, "Access denied")
        places = [at for at, (_, entry) in enumerate(self.entries) if entry and entry["id"] == status.get("message_id")]
        _require(places or any(one["message_id"] == status.get("message_id") for one in self.statuses), "message_id")
        for at in places:  # a message that is marked as read may leave the list
            self.entries[at] = ("dropped", None)
        self.statuses.append(status)
        return web.json_response({"success": True})

    async def _upload(self, request):
        form = await request.post()
        _require(request.content_type == "multipart/form-data", "Content-Type")
        _require(form.get("messaging_product") == "whatsapp" and isinstance(form.get("file"), web.FileField), "file")
        with form["file"].file as file:
            media_type, data = form.get("type") or form["file"].content_type, file.read()
        if not any(media_type in types and 0 < len(data) <= largest for types, largest in KINDS.values()):
            raise RefusalError(400, 131053, "Media upload error")
        return web.json_response({"id": self.stored(media_type, data)["id"]})

    async def _lookup(self, request):
        if not (file := self.files.get(media_id := request.match_info["id"])):
            raise RefusalError(400, 100, "Invalid parameter")
        url = f"{self.files_url or request.url.origin()}{BASE}/media/{media_id}/content"
        facts = {"mime_type": file.media_type, "sha256": sha256(file.data).hexdigest(), "file_size": len(file.data)}
        return web.json_response({"messaging_product": "whatsapp", "id": media_id, "url": url, **facts})

    async def _content(self, request):
        if not (file := self.files.get(request.match_info["id"])):
            raise RefusalError(404, 100, "Invalid parameter")
        return web.Response(body=file.data)


def _require(holds, field):
    if not holds:
        raise RefusalError(400, 131009, f"(#131009) Missing or malformed required fields: {field}")


def shown(body):
    """Returns the text that the app is thought to show, and its blocks of code. The manual does not cover this."""
    pieces = _CODE.split(body)  # every second one is code
    text = "".join(piece if at % 2 else _without_markers(piece) for at, piece in enumerate(pieces))
    return text.replace(JOINER, ""), [piece.replace(JOINER, "") for piece in pieces[1::2]]


def _without_markers(text):
    return _SPAN.sub(lambda span: span[2] if span[1] == "`" else _without_markers(span[2]), text)
