"""Discord's HTTP API, gateway and file host, as far as a bot of our kind meets them."""

import asyncio
import base64
import itertools
import json
import math
import re
from collections import defaultdict
from email.utils import formatdate

from aiohttp import web
from yarl import URL

from tests.channels.contract.platform import GROUP, Platform, Post, Trait
from tests.support.loop import now
from tests.support.telegram import ME
from turnkeeper.channels.discord import history
from turnkeeper.channels.discord.translate import Translator

BOT, GUILD, BOT_ROLE = "777000", "555000", "555001"
TOKEN = f"{base64.b64encode(BOT.encode()).decode()}.stand-in.0123456789abcdef"
TEXT, DM, THREAD, PRIVATE_THREAD, FORUM = 0, 1, 11, 12, 15
NONCE_S = 120
VOICE_MESSAGE, ADMINISTRATOR, SEND_VOICE_MESSAGES = 1 << 13, 1 << 3, 1 << 46
FENCED = re.compile(r"^```[\w+#-]*\n(.*?)\n```", re.DOTALL | re.MULTILINE)


class Refusal(Exception):
    """With a status and Discord's code."""


def answer(body=None, status=200, headers=()):
    data = None if body is None else json.dumps(body).encode()
    headers = {
        "Content-Type": "application/json",
        "Date": formatdate(now(), usegmt=True),
        "Via": "1.1",
        **dict(headers),
    }
    return web.Response(body=data, status=204 if body is None else status, headers=headers)


def person(user, bot=False):
    return {"id": str(user), "username": f"User{user}", "bot": bot}


def shown(post):
    parts = FENCED.split(post["content"])
    text = "".join(part if index % 2 else re.sub(r"\\([^\w\s]|_)", r"\1", part) for index, part in enumerate(parts))
    buttons = [button["label"] for row in post["components"] for button in row["components"]]
    pings = post["pings"] and bool(re.search(r"@everyone|@here|<@[!&]?\d+>", post["content"]))
    is_picture = any(file["filename"].endswith((".png", ".jpg", ".gif")) for file in post.get("attachments", ()))
    return Post(post["id"], text, buttons, parts[1::2], post["file"], is_picture, pings)


class StandIn(Platform):
    name = "discord"
    lacks = frozenset({Trait.ACKNOWLEDGEMENTS})
    command_prefix = "!"
    translator = Translator, "_content"

    def __init__(self):
        self.unconfirmed, self.limited, self.receipts = [], 0, defaultdict(set)
        self.channels, self.history, self.files, self.roles = {}, defaultdict(list), {}, defaultdict(list)
        self.requests, self.callbacks, self.commands, self.identified = [], {}, [], []
        self.identifies_left, self.identifies_reset = 1000, math.inf
        self.close_code, self.faults, self.refused = None, [], {}  # the last, by a pattern of method and path
        self.flags, self.permissions = 1 << 19, 8
        self._outbox = self._session = None
        self._events, self._windows, self._nonces, self._ids = [], {}, {}, itertools.count(1)
        self._revoked, self._down_until, self._limit_s, self._limited_until = False, 0, 0, 0
        self.app = web.Application(client_max_size=25 * 2**20)
        self.app.add_routes([web.get("/gateway", self._gateway), web.get("/files/{id}", self._file)])
        self.app.router.add_route("*", "/api/{path:.*}", self._api)
        self.channel(GROUP)

    def environment(self, port, users, admins):
        from discord import asset, gateway, http

        self.url = f"http://127.0.0.1:{port}"
        # None of the library's defaults is left pointing at the real service.
        http.Route.BASE, asset.Asset.BASE = f"{self.url}/api", f"{self.url}/files"
        gateway.DiscordWebSocket.DEFAULT_GATEWAY = URL(f"{self.url}/gateway")
        return {
            "DISCORD_BOT_TOKEN": TOKEN,
            "DISCORD_API_URL": f"{self.url}/api",
            "DISCORD_ALLOWED_USERS": ",".join(map(str, users)),
            "DISCORD_ADMINS": ",".join(map(str, admins)),
        }

    @property
    def listening(self):
        return self._outbox is not None

    def shorten_catching_up(self, monkeypatch):
        monkeypatch.setattr(history, "PAGE", 3)
        monkeypatch.setattr(history, "PAGES", 2)

    def chat_id(self, group):
        return str(group)

    def channel(self, number, kind=TEXT, parent=None):
        if (key := str(number)) not in self.channels:
            self.channels[key] = {"id": key, "type": kind, "parent_id": parent and str(parent), "last_message_id": None}
            self.channels[key]["name"] = f"room{key}"
            if kind != DM:
                self.channels[key]["guild_id"] = GUILD
                self.emit("THREAD_CREATE" if parent else "CHANNEL_CREATE", self.channels[key])
        return self.channels[key]

    def say(self, text, user=ME, *, group=None, thread=None, mention=False, reply_to=None, bot=False, **more):
        fields = {"content": f"<@{BOT}> {text}" if mention else text, "author": person(user, bot)}
        if file := more.pop("file", None):
            fields["attachments"] = [self._attach(*file, "application/octet-stream")]
        if voice := more.pop("voice", None):
            fields |= {"attachments": [self._attach("voice-message.ogg", voice, "audio/ogg")], "flags": 1 << 13}
        for kind, name, media_type in (("picture", "image.png", "image/png"), ("video", "clip.mp4", "video/mp4")):
            if data := more.pop(kind, None):
                fields["attachments"] = [self._attach(name, data, media_type)]
        if more.pop("novel", False):
            fields |= {"type": 999, "hologram": {"depth": 3}}
        quoting = more.pop("quoting", None)
        if reply_to or quoting:
            fields |= {"type": 19, "referenced_message": self._find(reply_to.id if reply_to else quoting["id"])}
        return self._add(self._where(user, group, thread), fields | more)

    def again(self, said):
        self.emit("MESSAGE_CREATE", self._live(said))

    def edit(self, said, text):
        said.update(content=text, edited_timestamp=f"{now():.6f}")
        self.emit("MESSAGE_UPDATE", self._live(said))

    def delete(self, said):
        self.history[said["channel_id"]].remove(said)
        self.emit("MESSAGE_DELETE", {k: v for k, v in self._live(said).items() if k.endswith("id")})

    def press(self, post, index, user=ME):
        message = self._find(post.id)
        data = {"custom_id": [b for row in message["components"] for b in row["components"]][index]["custom_id"]}
        return self._interact(self.channels[message["channel_id"]], user, type=3, data=data, message=message)

    def slash(self, name, text="", user=ME, group=None):
        data = {"name": name, "options": [{"name": "text", "type": 3, "value": text}] * bool(text)}
        return self._interact(self._where(user, group, None), user, type=2, data=data)

    def posts(self, user=ME, *, group=None, thread=None):
        key = thread["id"] if thread else str(group or f"8{user}")
        keys = [key, *(other for other, channel in self.channels.items() if channel["parent_id"] == key)]
        ours = (post for key in keys for post in self.history[key] if post["author"]["id"] == BOT)
        return [shown(post) for post in sorted(ours, key=lambda post: int(post["id"]))]

    def lose_response(self):
        self.faults.append("response")

    def lose_request(self):
        self.faults.append("request")

    def fail_after_posting(self):
        self.faults.append(500)

    def limit(self, seconds):
        self._limit_s = seconds

    def block(self, user):
        self.refused[f"POST channels/8{user}/messages"] = 403, 50007

    def revoke(self):
        self._revoked = True
        self.hang_up(4004)

    def disconnect(self, seconds):
        self._session, self._down_until = None, now() + seconds
        self.hang_up(1001)

    def hang_up(self, code):
        if self._outbox:
            self._outbox.put_nowait(code)
        self._outbox = None

    def least_seconds(self, conversations):
        return (conversations - 1) // 50

    def emit(self, event, data):
        """A session keeps its events for a resume. Without one they are lost."""
        if self._session:
            self._events.append(json.dumps({"op": 0, "t": event, "s": len(self._events) + 1, "d": data}))
            if self._outbox:
                self._outbox.put_nowait(self._events[-1])

    def _id(self):
        return str((math.ceil(now() * 1000) - 1_420_070_400_000 << 22) + next(self._ids))

    def _where(self, user, group, thread):
        channel = self.channel(group) if group else self.channel(f"8{user}", DM)
        return self.channel(thread["id"], THREAD, group) if thread else channel

    def _attach(self, name, data, media_type):
        self.files[key := self._id()] = data
        return {"url": f"{self.url}/files/{key}", "filename": name, "content_type": media_type, "size": len(data)}

    def _add(self, channel, fields):
        post = {"id": self._id(), "channel_id": channel["id"], "type": 0, "attachments": []} | fields
        self.history[channel["id"]].append(post)
        channel["last_message_id"] = post["id"]
        self.again(post)
        return post

    def _find(self, post_id):
        return self._wire(next(post for posts in self.history.values() for post in posts if post["id"] == post_id))

    def _wire(self, post):
        """As the history has it: no server, no member and no nonce."""
        reactions = [{"me": True, "emoji": {"name": name}} for name in self.receipts.get(post["id"], ())]
        return {key: value for key, value in post.items() if key not in ("file", "pings")} | {"reactions": reactions}

    def _live(self, post):
        member = {"guild_id": GUILD, "member": {"roles": self.roles[post["author"]["id"]]}}
        return self._wire(post) | (member if self.channels[post["channel_id"]]["type"] != DM else {})

    def _interact(self, channel, user, **fields):
        member = {"guild_id": GUILD, "member": {"user": person(user), "roles": self.roles[str(user)]}}
        who = {"user": person(user)} if channel["type"] == DM else member
        self.emit(
            "INTERACTION_CREATE", {"id": (key := self._id()), "token": "t", "channel_id": channel["id"]} | who | fields
        )
        self.callbacks[key] = now()  # until it is answered
        return key

    async def _gateway(self, request):
        if now() < self._down_until:
            return web.Response(status=503)
        socket, outbox = web.WebSocketResponse(), asyncio.Queue()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
        writer = asyncio.create_task(self._write(socket, outbox))
        try:
            async for frame in socket:
                self._frame(frame.json(), outbox)
        finally:
            writer.cancel()
            if self._outbox is outbox:
                self._outbox = None
        return socket

    async def _write(self, socket, outbox):
        while True:
            try:
                item = await asyncio.wait_for(outbox.get(), 41.25)
            except TimeoutError:
                item = '{"op": 11}'  # for the heartbeat, whose thread knows nothing of virtual time
            await (socket.close(code=item) if isinstance(item, int) else socket.send_str(item))

    def _frame(self, frame, outbox):
        op, data = frame["op"], frame["d"]
        if op == 2:
            self.identified.append(now())
            self.identifies_left -= 1
        if op == 1:
            outbox.put_nowait('{"op": 11}')
        elif code := 4004 if self._revoked or data["token"] != TOKEN else self.close_code:
            outbox.put_nowait(code)
        elif op == 2:
            self._outbox, self._session, self._events = outbox, self._id(), []
            ready = {"session_id": self._session, "resume_gateway_url": f"{self.url}/gateway", "user": person(BOT)}
            self.emit("READY", ready | {"application": {"id": BOT}, "guilds": [{"id": GUILD, "unavailable": True}]})
            listed = [c for c in self.channels.values() if c["type"] != DM and not c.get("archived")]
            guild = {
                name: [c for c in listed if bool(c["parent_id"]) == (name == "threads")]
                for name in ("channels", "threads")
            }
            self.emit("GUILD_CREATE", guild | {"id": GUILD, "roles": [{"id": BOT_ROLE, "tags": {"bot_id": BOT}}]})
        elif data["session_id"] != self._session:
            outbox.put_nowait('{"op": 9, "d": false}')
        else:
            self._outbox = outbox
            for event in self._events[data["seq"] :]:
                outbox.put_nowait(event)
            self.emit("RESUMED", {})

    async def _file(self, request):
        assert "Authorization" not in request.headers
        return web.Response(body=self.files[request.match_info["id"]])

    def _spend(self, key, count, seconds):
        """What is left of a window, and when it ends."""
        left, ends = self._windows.get(key, (0, 0))
        self._windows[key] = left, ends = (count - 1, now() + seconds) if now() >= ends - 1e-6 else (left - 1, ends)
        return left, ends - now()

    async def _api(self, request):
        path = request.match_info["path"]
        self.requests.append(call := f"{request.method} {path}")
        if self._revoked or request.headers.get("Authorization") != f"Bot {TOKEN}":
            return answer({"message": "401: Unauthorized", "code": 0}, 401)
        is_post = bool(re.fullmatch(r"POST channels/\d+/messages", call))
        route = re.sub(r"(messages|reactions)/[^/]+", r"\1/_", call)
        count, seconds = (1, 0.25) if "reactions" in call else (5, 5)
        left, wait = self._spend(route, count, seconds)
        for room, after in ((left, wait), self._spend("all", 50, 1)):
            if room < 0:
                self.limited += 1
                return answer({"retry_after": after, "global": room != left}, 429)
        if is_post and self._limit_s:
            self._limit_s, self._limited_until = 0, now() + self._limit_s
        if is_post and now() < self._limited_until - 1e-6:
            return answer({"retry_after": self._limited_until - now(), "global": False}, 429)
        fault = self.faults.pop(0) if is_post and self.faults else None
        try:
            for pattern, refusal in self.refused.items():
                if re.fullmatch(pattern, call):
                    raise Refusal(*refusal)
            body = await self._body(request)
            result = None if fault == "request" else self._call(request.method, path.split("/"), body, request.query)
        except Refusal as refusal:
            return answer({"message": "Refused", "code": refusal.args[1]}, refusal.args[0])
        if isinstance(fault, str):
            request.transport.close()
        limits = {"Limit": count, "Remaining": left, "Reset-After": wait}
        headers = {f"X-RateLimit-{name}": str(value) for name, value in limits.items()}
        return answer(result, fault if isinstance(fault, int) else 200, headers)

    async def _body(self, request):
        if request.content_type != "multipart/form-data":
            return await request.json() if request.can_read_body else None
        form = await request.post()
        with form["files[0]"].file as file:
            return json.loads(form["payload_json"]) | {"file": file.read(), "type": form["files[0]"].content_type}

    def _call(self, method, path, body, query):
        match path:
            case ["channels", key, *rest]:
                if key not in self.channels:
                    raise Refusal(404, 10003)
                return self._channel_call(method, self.channels[key], rest, body, query)
            case ["users", "@me"]:
                return person(BOT, True)
            case ["users", "@me", "guilds"]:
                return [{"id": GUILD, "name": "Workshop", "permissions": str(self.permissions)}]
            case ["applications", "@me"]:
                return {"id": BOT, "flags": self.flags}
            case ["applications", _, "commands"]:
                assert all(re.fullmatch(r"[a-z]{1,32}", c["name"]) and len(c["description"]) <= 100 for c in body)
                self.commands = body
                return body
            case ["gateway", "bot"]:
                if now() >= self.identifies_reset:
                    self.identifies_left, self.identifies_reset = 1000, math.inf
                limit = {
                    "remaining": self.identifies_left,
                    "reset_after": min(self.identifies_reset - now(), 86400) * 1000,
                }
                return {"url": f"{self.url}/gateway", "session_start_limit": limit}
            case ["guilds", _, "members", user]:
                return {"user": person(user), "roles": self.roles[user]}
            case ["interactions", key, _, "callback"] if now() - self.callbacks[key] <= 3:
                self.callbacks[key] = body
                return None
        raise Refusal(404, 0)

    def _channel_call(self, method, channel, path, body, query):
        posts = self.history[channel["id"]]
        match method, path:
            case "GET", []:
                return channel
            case "POST", ["typing"]:
                return None
            case "GET", ["threads", "archived", "public"]:
                return {
                    "threads": [
                        c for c in self.channels.values() if c["parent_id"] == channel["id"] and c.get("archived")
                    ]
                }
            case "GET", ["messages"] if int(query["limit"]) <= 100:
                older = [post for post in posts if int(post["id"]) < int(query.get("before", 2**64))]
                return [self._wire(post) for post in older[::-1][: int(query["limit"])]]
            case "POST", ["messages"]:
                if body.get("flags", 0) & VOICE_MESSAGE:
                    body = checked_voice(body, self.permissions)
                nonce = body.get("nonce") if body.get("enforce_nonce") else None
                at, post = self._nonces.get(nonce, (-math.inf, None))
                if not nonce or now() - at > NONCE_S:
                    files = [{"filename": file["filename"]} for file in body.get("attachments", ())]
                    fields = {"author": person(BOT, True), "file": body.get("file"), "attachments": files}
                    post = self._add(
                        channel, fields | {"message_reference": body.get("message_reference")} | checked(body)
                    )
                    self._nonces[nonce] = now(), post
                return self._wire(post)
            case _, ["messages", key, *rest]:
                if post := next((post for post in posts if post["id"] == key), None):
                    return self._post_call(method, post, rest, body)
                raise Refusal(404, 10008)
        raise Refusal(400, 50035)

    def _post_call(self, method, post, path, body):
        match method, path:
            case "GET", []:
                return self._wire(post)
            case "PATCH", []:
                post.update(checked(body), edited_timestamp=f"{now():.6f}")
                self.emit("MESSAGE_UPDATE", self._live(post))
                return self._wire(post)
            case "DELETE", []:
                self.delete(post)
            case _, ["reactions", emoji, "@me"]:
                (set.add if method == "PUT" else set.discard)(self.receipts[post["id"]], emoji)
            case "POST", ["threads"]:
                if post["id"] in self.channels:
                    raise Refusal(400, 160004)
                thread = self.channel(post["id"], THREAD, post["channel_id"])
                thread["name"] = body["name"]
                return thread
        return None


def checked_voice(body, permissions):
    """A voice message is one audio file, with its length and waveform, and nothing else."""
    if not permissions & (ADMINISTRATOR | SEND_VOICE_MESSAGES):
        raise Refusal(400, 50173)
    if body.get("content") or body.get("components"):
        raise Refusal(400, 50159)
    if len(body.get("attachments", ())) != 1 or not body["type"].startswith("audio/"):
        raise Refusal(400, 50160)
    if not body["attachments"][0].keys() >= {"duration_secs", "waveform"}:
        raise Refusal(400, 50161)
    return {"content": "", "components": []} | body


def checked(body):
    buttons = [button for row in body["components"] for button in row["components"]]
    if len(body.get("file", b"")) > 10 * 2**20:
        raise Refusal(413, 40005)
    if not (body["content"].strip() or body.get("file")):
        raise Refusal(400, 50006)
    too_long = len(body["content"].encode("utf-16-le")) > 4000 or len(body.get("nonce", "")) > 25
    if too_long or any(len(button["label"]) > 80 or len(button["custom_id"]) > 100 for button in buttons):
        raise Refusal(400, 50035)
    pings = body.get("allowed_mentions") != {"parse": []}
    return {
        "content": body["content"].strip(),
        "components": body["components"],
        "flags": body.get("flags"),
        "pings": pings,
    }
