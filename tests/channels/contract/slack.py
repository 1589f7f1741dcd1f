"""A Slack stand-in, Web API and Socket Mode, that enforces Slack's limits and keeps what a person would see."""

import asyncio
import html
import itertools
import json
import re
from collections import defaultdict
from contextlib import suppress
from email.utils import formatdate

from aiohttp import web

from tests.channels.contract.platform import Platform, Post
from tests.support.loop import now
from tests.support.telegram import ME
from turnkeeper.channels.slack import history
from turnkeeper.channels.slack.manifest import MANIFEST
from turnkeeper.channels.slack.translate import Translator

TOKEN, APP_TOKEN, BOT = "xoxb-1000-StandInStandInStandIn", "xapp-1-A1-StandInStandInStandIn", "UBOT"
ACK_S, RETRIES_S = 3, (0, 60, 300)
# Each method's scope, and its calls a minute.
METHODS = {
    "auth.test": (None, 300),
    "apps.connections.open": (None, 50),
    "chat.postMessage": ("chat:write", 300),
    "chat.update": ("chat:write", 50),
    "chat.delete": ("chat:write", 50),
    "reactions.add": ("reactions:write", 50),
    "reactions.remove": ("reactions:write", 20),
    "conversations.history": ("im:history", 50),
    "conversations.replies": ("im:history", 50),
    "conversations.info": ("mpim:read", 50),
    "users.conversations": ("im:read", 50),
    "users.info": ("users:read", 100),
    "files.getUploadURLExternal": ("files:write", 100),
    "files.completeUploadExternal": ("files:write", 100),
}


class Refusal(Exception):
    pass


def require(holds, code):
    if not holds:
        raise Refusal(code)


def walk(node):
    for child in node if isinstance(node, list) else node.get("elements", ()):
        yield child
        yield from walk(child)


def shown(node):
    if node["type"] in ("text", "link"):
        return node["text"]
    return ("\n" if node["type"] in ("rich_text", "rich_text_list") else "").join(map(shown, node["elements"]))


def validate(blocks):
    require(len(json.dumps(blocks, ensure_ascii=False).encode()) <= 13000, "msg_blocks_too_long")
    require(len(blocks) <= 50, "invalid_blocks")
    for node in walk(blocks):
        require(node.get("elements", node.get("text")), "invalid_blocks")
        require(node.get("indent", 0) <= 8 and len(node.get("url", "")) <= 3000, "invalid_blocks")
        require(node["type"] != "button" or 0 < len(node["text"]["text"]) <= 75, "invalid_blocks")
        kinds = {child["type"] for child in node.get("elements", ())}
        require(node["type"] != "rich_text_list" or kinds == {"rich_text_section"}, "invalid_blocks")


def pings(fields):
    parsed = [fields.get("text", ""), *(n["text"]["text"] for n in walk(fields["blocks"]) if n["type"] == "section")]
    bare = fields.get("link_names") == "true" or fields.get("parse") == "full"
    named = any(node["type"] in ("user", "usergroup", "broadcast") for node in walk(fields["blocks"]))
    return named or any(re.search(r"<[@!]|@\w" if bare else r"<[@!]", text) for text in parsed)


class StandIn(Platform):
    name = "slack"
    command_prefix = "!"
    retries_events_s = 540
    translator = Translator, "_content"

    def __init__(self):
        self.unconfirmed, self.limited, self.receipts = [], 0, defaultdict(list)
        self.chats, self.files, self.calls = defaultdict(dict), {}, defaultdict(list)
        self.scopes = set(json.loads(MANIFEST)["oauth_config"]["scopes"]["bot"])
        self.faults, self.delays = {}, {}  # the next call's error, by method; how long users.info takes, by user
        self.group_dms, self.late, self.origin = set(), 0, ""
        self._socket, self._outbox, self._ids, self._last = None, None, itertools.count(1), 0
        self._blocked, self._revoked, self._lose = set(), False, None
        self._names = {}  # of uploaded files
        self._down_until = self._flood_s = self._flood_until = 0
        self.app = web.Application(client_max_size=2**25)
        self.app.router.add_post("/api/{method}", self._call)
        self.app.router.add_get("/link", self._link)
        self.app.router.add_route("*", "/files/{id}", self._file)

    @property
    def listening(self):
        return self._outbox is not None

    def environment(self, port, users, admins):
        self.origin = f"http://127.0.0.1:{port}"
        return {
            "SLACK_BOT_TOKEN": TOKEN,
            "SLACK_APP_TOKEN": APP_TOKEN,
            "SLACK_API_URL": f"{self.origin}/api",
            "SLACK_ALLOWED_USERS": ",".join(f"U{user}" for user in users),
            "SLACK_ADMINS": ",".join(f"U{user}" for user in admins),
        }

    def keep_history_of(self, group):
        self.group_dms.add(self.chat_id(group))

    def shorten_catching_up(self, monkeypatch):
        monkeypatch.setattr(history, "PAGE", 3)
        monkeypatch.setattr(history, "PAGES", 2)
        monkeypatch.setattr(history, "NEW_CHATS", 0)

    def user_id(self, user):
        return f"U{user}"

    def chat_id(self, group):
        return f"C{group}"

    def say(self, text, user=ME, *, group=None, thread=None, mention=False, reply_to=None, bot=False, **more):
        chat = self.chat_id(group) if group else f"D{user}"
        parent = thread["id"] if thread else reply_to and self.chats[chat][reply_to.id].get("thread_ts", reply_to.id)
        mention |= bool(reply_to and parent != reply_to.id)  # within a thread, that is the only way to reply
        post = {"user": f"U{user}", "text": f"<@{BOT}> " * mention + more.get("raw", html.escape(text or "", False))}
        post |= {"bot_id": "B2"} if bot else {}
        if files := self._files(**more):
            post |= {"subtype": "file_share", "files": files}
        if more.get("quoting"):
            post["attachments"] = [self._share(more["quoting"])]
        if more.get("novel"):
            post["subtype"] = "hologram"
        post |= more.get("fields", {})
        post = self._add(chat, post, parent)
        events = [self._event(chat, post)]
        if mention and group:  # for an app that subscribes to both
            twin = {name: value for name, value in post.items() if name not in ("files", "subtype", "attachments")}
            events.insert(not more.get("twin_first"), twin | {"type": "app_mention", "channel": chat})
        said = {"id": post["ts"], "chat": chat, "events": events}
        self.again(said)
        return said

    def _files(self, file=None, voice=None, picture=None, video=None, **_):
        kinds = [
            (file and file[1], {"name": file and file[0], "mimetype": "text/plain"}),
            (voice, {"name": "audio_message.webm", "mimetype": "audio/webm", "subtype": "slack_audio"}),
            (picture, {"name": "image.png", "mimetype": "image/png"}),
            (video, {"name": "clip.mp4", "mimetype": "video/mp4"}),
        ]
        files = []
        for data, about in kinds:
            if data:
                self.files[key := f"F{next(self._ids)}"] = data
                files.append(about | {"id": key, "size": len(data), "url_private": f"{self.origin}/files/{key}"})
        return files

    def _share(self, said):
        post = self.chats[said["chat"]][said["id"]]
        card = {"is_share": True, "is_msg_unfurl": True, "author_name": f"User{post['user'][1:]}", "ts": post["ts"]}
        return card | {name: post[name] for name in ("text", "files") if name in post}

    def again(self, said):
        for event in said["events"]:
            self.emit(event)

    def edit(self, said, text):
        mention = f"<@{BOT}> " * (len(said["events"]) > 1)
        self.change(said, text=mention + html.escape(text, False), edited={"ts": self._ts()})

    def change(self, said, **fields):
        chat = self.chats[said["chat"]]
        before, chat[said["id"]] = chat[said["id"]], chat[said["id"]] | fields
        self._note(said["chat"], "message_changed", message=chat[said["id"]], previous_message=before)

    def delete(self, said):
        before = self.chats[said["chat"]].pop(said["id"])
        self._note(said["chat"], "message_deleted", deleted_ts=said["id"], previous_message=before)

    def press(self, post, index, user=ME):
        chat, message = next((chat, posts[post.id]) for chat, posts in self.chats.items() if post.id in posts)
        action = [n for n in walk(message["blocks"]) if n["type"] == "button"][index] | {"action_ts": self._ts()}
        payload = {"type": "block_actions", "user": {"id": f"U{user}"}, "channel": {"id": chat}, "message": message}
        self._offer({"type": "interactive", "payload": payload | {"actions": [action]}}, ())

    def posts(self, user=ME, *, group=None, thread=None):
        chat = self.chats.get(self.chat_id(group) if group else f"D{user}", {})
        ours = [post for post in chat.values() if post["user"] == BOT]
        return [self._seen(post) for post in ours if not thread or post.get("thread_ts") == thread["id"] != post["ts"]]

    def _seen(self, post):
        nodes = list(walk(post["blocks"]))
        return Post(
            post["ts"],
            "\n".join(shown(block) for block in post["blocks"] if block["type"] == "rich_text"),
            [node["text"]["text"] for node in nodes if node["type"] == "button"],
            [shown(node) for node in nodes if node["type"] == "rich_text_preformatted"],
            self.files[post["files"][0]["id"]] if "files" in post else None,
            "files" in post and self._names[post["files"][0]["id"]].endswith((".png", ".jpg", ".gif")),
            post["pings"],
        )

    def lose_response(self):
        self._lose = "response"

    def lose_request(self):
        self._lose = "request"

    def fail_after_posting(self):
        self.faults["chat.postMessage"] = "fatal_error"

    def limit(self, seconds):
        self._flood_s = seconds

    def block(self, user):
        self._blocked.add(f"D{user}")

    def revoke(self):
        self._revoked = True
        self.disconnect(0)

    def disconnect(self, seconds):
        self._down_until, self._outbox = now() + seconds, None
        if self._socket:
            self._socket.abort()

    def least_seconds(self, conversations):
        return (conversations - 1) // METHODS["chat.postMessage"][1] * 60

    def _ts(self):
        self._last = max(self._last + 1, int(now() * 1e6) + 1)
        return f"{self._last // 10**6}.{self._last % 10**6:06}"

    def _add(self, chat, post, thread):
        post |= {"type": "message", "ts": self._ts()}
        if parent := self.chats[chat].get(thread):
            parent |= {"thread_ts": thread, "latest_reply": post["ts"]}
            post |= {"thread_ts": thread, "parent_user_id": parent["user"]}
        self.chats[chat][post["ts"]] = post
        return post

    def _event(self, chat, post):
        kind = "im" if chat[0] == "D" else "mpim" if chat in self.group_dms else "channel"
        return post | {"channel": chat, "channel_type": kind}

    def _note(self, chat, subtype, **fields):
        self.emit(self._event(chat, {"type": "message", "subtype": subtype, "ts": self._ts(), **fields}))

    def emit(self, event):
        self._offer({"type": "events_api", "payload": {"type": "event_callback", "event": event}}, RETRIES_S)

    def frame(self, text):
        self._outbox.put_nowait(text)

    def _offer(self, envelope, retries):
        """An event is tried again whether or not anyone was connected, and then it is lost."""
        loop, envelope = asyncio.get_running_loop(), envelope | {"envelope_id": f"E{next(self._ids)}"}
        if sent := self.listening:
            self.unconfirmed.append(envelope["envelope_id"])
            self.frame(json.dumps(envelope | {"retry_attempt": len(RETRIES_S) - len(retries)}))

        def expire():
            if sent and envelope["envelope_id"] not in self.unconfirmed:
                return
            if sent:
                self.late += 1
                self.unconfirmed.remove(envelope["envelope_id"])
            if retries:
                loop.call_later(retries[0], self._offer, envelope, retries[1:])

        loop.call_later(ACK_S, expire)

    async def _link(self, request):
        socket, outbox = web.WebSocketResponse(), asyncio.Queue()
        await socket.prepare(request)
        self._socket, self._outbox = request.transport, outbox
        self.frame(json.dumps({"type": "hello", "num_connections": 1}))

        async def write():
            with suppress(ConnectionError):
                while True:
                    await socket.send_str(await outbox.get())

        writer = asyncio.create_task(write())
        try:
            async for message in socket:
                with suppress(ValueError):
                    self.unconfirmed.remove(message.json()["envelope_id"])
        finally:
            writer.cancel()
            if self._outbox is outbox:
                self._socket = self._outbox = None
        return socket

    async def _file(self, request):
        if request.method == "POST":
            self.files[request.match_info["id"]] = await request.read()
            return web.Response(text="OK")
        if "login" in request.query:
            return web.Response(text="Sign in", content_type="text/html")
        if request.headers.get("Authorization") != f"Bearer {TOKEN}" or "files:read" not in self.scopes:
            raise web.HTTPFound(f"{request.path}?login")
        return web.Response(body=self.files[request.match_info["id"]])

    async def _call(self, request):
        method, fields = request.match_info["method"], {**request.query, **await request.post()}
        (scope, _), opens = METHODS[method], method == "apps.connections.open"
        if opens and now() < self._down_until:
            return web.Response(status=503)
        if wait := self._wait(method, fields.get("channel")):
            body, headers = {"ok": False, "error": "ratelimited"}, {"Retry-After": str(int(wait + 0.999))}
            return web.json_response(body, status=429, headers=headers)
        lose = None
        if method in ("chat.postMessage", "files.completeUploadExternal"):
            lose, self._lose = self._lose, None
        await asyncio.sleep(self.delays.get(fields.get("user"), 0))
        try:
            require(not self._revoked, "token_revoked")
            require(request.headers.get("Authorization") == f"Bearer {APP_TOKEN if opens else TOKEN}", "invalid_auth")
            require(scope is None or scope in self.scopes, "missing_scope")
            require(self.faults.get(method) in (None, "fatal_error"), self.faults.get(method))
            fields |= {name: json.loads(fields[name]) for name in ("blocks", "metadata", "files") if name in fields}
            result = {} if lose == "request" else getattr(self, "_" + method.replace(".", "_").lower())(fields)
            require(method not in self.faults, "fatal_error")  # which comes after the effect
            body = {"ok": True, **(result or {})}
        except Refusal as refusal:
            self.faults.pop(method, None)
            body = {"ok": False, "error": str(refusal), "needed": scope}
        if lose:
            request.transport.abort()
        headers = {"x-oauth-scopes": ",".join(self.scopes), "Date": formatdate(now(), usegmt=True)}
        return web.json_response(body, headers=headers)

    def _wait(self, method, chat):
        windows = [(self.calls[method], METHODS[method][1], 60)]
        if method == "chat.postMessage":
            if self._flood_s:
                self._flood_until, self._flood_s = now() + self._flood_s, 0
            if now() < self._flood_until:
                return self._flood_until - now()
            windows.append((self.calls[chat], 3, 3))
        for calls, count, seconds in windows:
            if len(calls) >= count and (wait := calls[-count] + seconds - now()) > 0:
                self.limited += 1
                return wait
        for calls, _, _ in windows:
            calls.append(now())
        return 0

    def _auth_test(self, _):
        return {"user_id": BOT, "user": "turnkeeper", "team_id": "T1", "bot_id": "B1"}

    def _apps_connections_open(self, _):
        return {"url": f"{self.origin.replace('http', 'ws')}/link"}

    def _publish(self, chat, fields, **more):
        require(chat not in self._blocked, "user_disabled")
        require(fields.get("thread_ts") in (None, *self.chats[chat]), "thread_not_found")
        validate(fields["blocks"])
        post = {"user": BOT, "bot_id": "B1", "text": fields.get("text", ""), "blocks": fields["blocks"]}
        post = self._add(chat, post | {"pings": pings(fields)} | more, fields.get("thread_ts"))
        if self.listening:
            self.emit(self._event(chat, post))
        return {"ts": post["ts"]}

    def _chat_postmessage(self, fields):
        return self._publish(fields["channel"], fields, metadata=fields.get("metadata", {}))

    def _chat_update(self, fields):
        require(fields["ts"] in self.chats[fields["channel"]], "message_not_found")
        require(len(fields["text"].encode()) <= 4000, "msg_too_long")
        validate(fields["blocks"])
        changes = {"text": fields["text"], "blocks": fields["blocks"], "pings": pings({"parse": "full"} | fields)}
        self.change({"chat": fields["channel"], "id": fields["ts"]}, **changes, edited={"ts": self._ts()})

    def _chat_delete(self, fields):
        require(fields["ts"] in self.chats[fields["channel"]], "message_not_found")
        self.delete({"chat": fields["channel"], "id": fields["ts"]})

    def _reactions_add(self, fields):
        require(fields["timestamp"] in self.chats[fields["channel"]], "message_not_found")
        require(fields["name"] not in self.receipts[fields["timestamp"]], "already_reacted")
        self.receipts[fields["timestamp"]].append(fields["name"])

    def _reactions_remove(self, fields):
        require(fields["name"] in self.receipts[fields["timestamp"]], "no_reaction")
        self.receipts[fields["timestamp"]].remove(fields["name"])

    def _page(self, key, items, fields):
        start = int(fields.get("cursor", 0))
        end, hidden = start + int(fields.get("limit", 100)), () if "include_all_metadata" in fields else ("metadata",)
        page = [{name: value for name, value in item.items() if name not in hidden} for item in items[start:end]]
        return {key: page, "response_metadata": {"next_cursor": str(end) if end < len(items) else ""}}

    def _conversations_history(self, fields):
        require(fields["channel"] in self.chats, "channel_not_found")
        posts = [post for post in self.chats[fields["channel"]].values() if "parent_user_id" not in post]
        return self._page("messages", posts[::-1], fields)

    def _conversations_replies(self, fields):
        chat, ts = self.chats[fields["channel"]], fields["ts"]
        require(ts in chat, "thread_not_found")
        oldest, latest = float(fields.get("oldest", 0)), float(fields.get("latest", "inf"))
        replies = [p for at, p in chat.items() if p.get("thread_ts") == ts != at and oldest <= float(at) <= latest]
        return self._page("messages", [chat[ts], *replies], fields)

    def _conversations_info(self, fields):
        return {"channel": {"id": fields["channel"], "is_mpim": fields["channel"] in self.group_dms}}

    def _users_conversations(self, fields):
        return self._page("channels", [{"id": chat} for chat in self.chats], fields)

    def _users_info(self, fields):
        return {"user": {"profile": {"display_name": "", "real_name": f"User{fields['user'][1:]}"}}}

    def _files_getuploadurlexternal(self, fields):
        require(int(fields["length"]) > 0, "invalid_arguments")
        self._names[key := f"F{next(self._ids)}"] = fields["filename"]
        return {"file_id": key, "upload_url": f"{self.origin}/files/{key}"}

    def _files_completeuploadexternal(self, fields):
        self._publish(fields["channel_id"], fields, files=fields["files"])
