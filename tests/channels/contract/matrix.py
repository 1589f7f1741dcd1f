"""A stand-in homeserver, written from the Client-Server specification, so that the contract can run on virtual time.

Its rooms are not encrypted. tests/channels/matrix has the tests against a real Synapse, whose rooms are.
"""

import asyncio
import itertools
import json
import re
from html import unescape
from mimetypes import guess_type

from aiohttp import web

from tests.channels.contract.platform import Platform, Post, Trait
from tests.support.loop import now
from tests.support.telegram import ME, OTHER, STRANGER
from turnkeeper.channels.matrix import content as reading

BOT, DEVICE, TOKEN = "@bot:example.org", "BOTDEVICE", "syt_test_0123456789abcdef"
ANOTHER_BOT = 7000
EVENT_BYTES = 65_536
MOST_EVENTS = 10  # in a sync's timeline and in a page of history. A server may give fewer than were asked for
RELATION = "m.relates_to"


def refusal(status, code, **more):
    return web.json_response({"errcode": code, "error": code, **more}, status=status)


def relation(event):
    found = event["content"].get(RELATION)
    return found if isinstance(found, dict) else {}


class StandIn(Platform):
    name = "matrix"
    # A sync token takes the place of acknowledgements and of the engine's catching up.
    lacks = frozenset(
        {Trait.BUTTONS, Trait.LONG_BUTTONS, Trait.ALLOWED_CHANNELS, Trait.ACKNOWLEDGEMENTS, Trait.HISTORY}
    )
    command_prefix = "!"
    translator = reading, "read"

    def __init__(self):
        self.unconfirmed, self.limited = [], 0
        self.stream, self.events, self.members, self.files = [], {}, {}, {}
        self.transactions, self.keys = {}, {"device_keys": {BOT: {}}}
        self.to_device, self.fallback_keys = [], []
        self.post_every_s = 0  # a steady limit, as Synapse's `rc_message` is once its burst is spent
        self.stalls = False  # a post is neither made nor answered
        self.broken_rooms = set()  # whose state and history get a 500
        self._ids, self._news, self._syncing = itertools.count(1), asyncio.Event(), set()
        self._faults, self._blocked, self._revoked = [], set(), False
        self._down_until = self._flood_s = self._flood_until = self._next_post_at = 0
        self.app = web.Application(client_max_size=2**25, middlewares=[self._guard])
        client, room = "/_matrix/client/v3", "/_matrix/client/v3/rooms/{room}"
        self.app.add_routes(
            [
                web.get("/_matrix/client/versions", self._answering({"versions": ["v1.11"]})),
                web.get(f"{client}/account/whoami", self._answering({"user_id": BOT, "device_id": DEVICE})),
                web.post(f"{client}/keys/query", self._answering(self.keys)),
                web.post(f"{client}/keys/{{what:.*upload}}", self._take_keys),
                web.put(f"{client}/sendToDevice/{{type}}/{{transaction}}", self._answering({})),
                web.get(f"{client}/sync", self._sync),
                web.get(f"{client}/joined_rooms", self._joined_rooms),
                web.get(f"{room}/state", self._state),
                web.get(f"{room}/messages", self._messages),
                web.get(f"{room}/event/{{event}}", self._event),
                web.get("/_matrix/client/v1/rooms/{room}/relations/{event}/{kind}", self._relations),
                web.put(f"{room}/send/{{type}}/{{transaction}}", self._send),
                web.put(f"{room}/redact/{{event}}/{{transaction}}", self._redact),
                web.put(f"{room}/typing/{{user}}", self._answering({})),
                web.post("/_matrix/media/v3/upload", self._upload),
                web.get("/_matrix/client/v1/media/download/example.org/{id}", self._download),
            ]
        )

    # What the tests see and do.

    @property
    def listening(self):
        return bool(self._syncing)

    @property
    def receipts(self):
        reactions = [relation(event) for event in self.events.values() if event["type"] == "m.reaction"]
        return {said: [one["key"] for one in reactions if one.get("event_id") == said] for said in self.events}

    def environment(self, port, users, admins):
        return {
            "MATRIX_HOMESERVER": f"http://127.0.0.1:{port}",
            "MATRIX_ACCESS_TOKEN": TOKEN,
            "MATRIX_ALLOWED_USERS": ",".join(map(self.user_id, users)),
            "MATRIX_ADMINS": ",".join(map(self.user_id, admins)),
        }

    def chat_id(self, group):
        return f"!group{group}:example.org"

    def user_id(self, user):
        return f"@user{user}:example.org"

    def room(self, user=ME, group=None):
        room = self.chat_id(group) if group else f"!private{user}:example.org"
        self.members.setdefault(room, [ME, OTHER, STRANGER] if group else [user])
        return room

    def say(self, text, user=ME, *, group=None, thread=None, mention=False, reply_to=None, bot=False, **media):
        content = {"msgtype": "m.notice" if bot else "m.text", "body": text, "m.mentions": {}}
        if mention:  # as Element writes one
            content |= {"body": f"Bot: {text}", "m.mentions": {"user_ids": [BOT]}, "format": "org.matrix.custom.html"}
            content["formatted_body"] = f'<a href="https://matrix.to/#/{BOT}">Bot</a>: {text}'
        if replied := (reply_to.id if reply_to else media.get("quoting", {}).get("id")):
            content[RELATION] = {"m.in_reply_to": {"event_id": replied}}
        if thread:
            fallback = {"is_falling_back": True, "m.in_reply_to": {"event_id": thread["id"]}}
            content[RELATION] = {"rel_type": "m.thread", "event_id": thread["id"]} | content.get(RELATION, fallback)
        sender = self.user_id(ANOTHER_BOT if bot else user)
        event = self.add(self.room(user, group), sender, "m.room.message", content | self._media(content, media))
        return {"id": event["event_id"]}

    def _media(self, content, media):
        if media.get("novel"):
            return {"msgtype": "org.example.hologram"}
        kinds = {"voice": ("m.audio", "a.ogg"), "picture": ("m.image", "a.png"), "video": ("m.video", "a.mp4")}
        found = [(*kinds[kind], media[kind]) for kind in kinds.keys() & media.keys()]
        for kind, name, data in found + ([("m.file", *media["file"])] if "file" in media else []):
            fields = {"msgtype": kind, "body": content["body"] or name, "filename": name, "url": self._keep(data)}
            voice = {"org.matrix.msc3245.voice": {}} if "voice" in media else {}
            return fields | voice | {"info": {"mimetype": guess_type(name)[0], "size": len(data)}}
        return {}

    def add(self, room, sender, kind, content, **more):
        event = {"event_id": f"$event{next(self._ids)}", "room_id": room, "sender": sender, "type": kind}
        event |= {"content": content, "origin_server_ts": int(now() * 1000), "unsigned": {}, **more}
        self.events[event["event_id"]] = event
        self.again({"id": event["event_id"]})
        return event

    def again(self, said):
        self.stream.append(self.events[said["id"]])
        self._news.set()

    def send_to_device(self, event):
        self.to_device.append(event)
        self._news.set()

    def edit(self, said, text, sender=None):
        original, new = self.events[said["id"]], {"msgtype": "m.text", "body": text}
        replaces = {"rel_type": "m.replace", "event_id": said["id"]}
        content = new | {"body": f"* {text}", "m.new_content": new, RELATION: replaces}
        self.add(original["room_id"], sender or original["sender"], "m.room.message", content)

    def delete(self, said):
        original = self.events[said["id"]]
        original["content"] = {}
        return self.add(original["room_id"], original["sender"], "m.room.redaction", {"redacts": said["id"]})

    def posts(self, user=ME, *, group=None, thread=None):
        room, shown = self.room(user, group), {}
        for event in self.events.values():
            if (event["room_id"], event["sender"], event["type"]) == (room, BOT, "m.room.message") and event["content"]:
                related = relation(event)
                if related.get("rel_type") == "m.replace":
                    if related["event_id"] in shown:
                        shown[related["event_id"]] = event["content"]["m.new_content"]
                elif not thread or related.get("event_id") == thread["id"]:
                    shown[event["event_id"]] = event["content"]
        return [self._post(event_id, content) for event_id, content in shown.items()]

    def _post(self, event_id, content):
        html = content.get("formatted_body")
        return Post(
            event_id,
            unescape(re.sub(r"<[^>]*>", "", html)).strip() if html else content["body"],
            code=[unescape(code) for code in re.findall(r"<pre><code[^>]*>(.*?)</code>", html or "", re.DOTALL)],
            file=self.files.get(content.get("url")),
            is_picture=content["msgtype"] == "m.image",
            pings=content.get("m.mentions") != {} or "@room" in content["body"],
        )

    def lose_response(self):
        self._faults.append("response")

    def lose_request(self):
        self._faults.append("request")

    def fail_after_posting(self):
        self._faults.append("error")

    def limit(self, seconds):
        self._flood_s = seconds

    def block(self, user):
        self._blocked.add(self.room(user))

    def revoke(self):
        self._revoked = True
        self.disconnect(0)

    def disconnect(self, seconds):
        self._down_until = now() + seconds
        for connection in self._syncing:
            connection.abort()

    def least_seconds(self, conversations):
        return conversations * self.post_every_s

    # The server.

    @web.middleware
    async def _guard(self, request, handler):
        room = request.match_info.get("room")
        if now() < self._down_until:
            return web.Response(status=502, text="Bad Gateway")
        is_known = request.headers.get("Authorization") == f"Bearer {TOKEN}" and not self._revoked
        if not is_known and not request.path.endswith("/versions"):
            return refusal(401, "M_UNKNOWN_TOKEN")
        if room and (room not in self.members or (room in self._blocked and request.method == "PUT")):
            return refusal(403, "M_FORBIDDEN")
        return refusal(500, "M_UNKNOWN") if room in self.broken_rooms else await handler(request)

    def _answering(self, answer):
        async def handler(_):
            return web.json_response(answer)

        return handler

    async def _take_keys(self, request):
        body = await request.json()
        self.fallback_keys += [offer["key"] for offer in body.get("fallback_keys", {}).values()]
        if device := body.get("device_keys") or body.get(BOT, {}).get(DEVICE):
            self.keys["device_keys"][BOT][DEVICE] = device
        self.keys |= {f"{name}s": {BOT: body[name]} for name in ("master_key", "self_signing_key") if name in body}
        return web.json_response({})

    async def _sync(self, request):
        since = int(request.query.get("since", 0))
        if since == len(self.stream) and not self.to_device and (timeout := int(request.query["timeout"])):
            self._news.clear()
            self._syncing.add(connection := request.transport)
            try:
                await asyncio.wait_for(self._news.wait(), timeout / 1000)
            except TimeoutError:
                pass
            finally:
                self._syncing.discard(connection)
        places = {}
        for place in range(since, len(self.stream)):
            places.setdefault(self.stream[place]["room_id"], []).append(place)
        rooms = {room: {"timeline": self._timeline(its_places)} for room, its_places in places.items()}
        counts = {"device_one_time_keys_count": {"signed_curve25519": 50}}
        news = {"rooms": {"join": rooms}, "to_device": {"events": self.to_device[:100]}}  # as many as Synapse gives
        del self.to_device[:100]
        return web.json_response({"next_batch": str(len(self.stream))} | news | counts)

    async def _joined_rooms(self, request):
        return web.json_response({"joined_rooms": list(self.members)})

    def _timeline(self, places):
        latest = places[-MOST_EVENTS:]
        return {
            "events": [self.stream[one] for one in latest],
            "limited": latest != places,
            "prev_batch": str(latest[0]),
        }

    async def _state(self, request):
        names = {BOT: "Bot"} | {self.user_id(one): f"User{one}" for one in self.members[request.match_info["room"]]}
        return web.json_response(
            [
                {"type": "m.room.member", "state_key": user, "content": {"membership": "join", "displayname": name}}
                for user, name in names.items()
            ]
        )

    async def _messages(self, request):
        query, room = request.query, request.match_info["room"]
        if query["dir"] == "f":
            places = range(int(query["from"]), int(query.get("to", len(self.stream))))
        else:
            places = reversed(range(int(query.get("to", 0)), int(query.get("from", len(self.stream)))))
        page = [place for place in places if self.stream[place]["room_id"] == room][:MOST_EVENTS]
        end = {"end": str(page[-1] + (query["dir"] == "f"))} if page else {}
        return web.json_response({"chunk": [self.stream[place] for place in page]} | end)

    async def _event(self, request):
        event = self.events.get(request.match_info["event"])
        is_there = event and event["room_id"] == request.match_info["room"]
        return web.json_response(event) if is_there else refusal(404, "M_NOT_FOUND")

    async def _relations(self, request):
        wanted = request.match_info["event"], request.match_info["kind"]
        events = self.events.values()
        found = [one for one in events if (relation(one).get("event_id"), relation(one).get("rel_type")) == wanted]
        return web.json_response({"chunk": found[::-1]})

    async def _send(self, request):
        if self.stalls:
            await asyncio.Event().wait()
        if request.path in self.transactions:
            return web.json_response({"event_id": self.transactions[request.path]})
        if len(body := await request.read()) > EVENT_BYTES:
            return refusal(413, "M_TOO_LARGE")
        if wait := self._wait_s():
            return refusal(429, "M_LIMIT_EXCEEDED", retry_after_ms=int(wait * 1000))  # rounded down, as by Synapse
        fault = self._faults.pop(0) if self._faults else None
        if fault != "request":
            ids = request.match_info
            event = self.add(ids["room"], BOT, ids["type"], json.loads(body))
            event["unsigned"]["transaction_id"] = ids["transaction"]
            self.transactions[request.path] = event["event_id"]
        if fault in ("request", "response"):
            request.transport.abort()
        return refusal(500, "M_UNKNOWN") if fault else web.json_response({"event_id": event["event_id"]})

    def _wait_s(self):
        if self._flood_s:
            self._flood_s, self._flood_until = 0, now() + self._flood_s
        if now() < self._flood_until:
            return self._flood_until - now()
        if now() < self._next_post_at:
            self.limited += 1
            return self._next_post_at - now()
        self._next_post_at = now() + self.post_every_s
        return 0

    async def _redact(self, request):
        return web.json_response({"event_id": self.delete({"id": request.match_info["event"]})["event_id"]})

    def _keep(self, data):
        self.files[address := f"mxc://example.org/file{next(self._ids)}"] = data
        return address

    async def _upload(self, request):
        return web.json_response({"content_uri": self._keep(await request.read())})

    async def _download(self, request):
        data = self.files.get(f"mxc://example.org/{request.match_info['id']}")
        return refusal(404, "M_NOT_FOUND") if data is None else web.Response(body=data)
