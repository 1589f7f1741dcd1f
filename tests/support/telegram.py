"""A Bot API stand-in that enforces Telegram's limits, and keeps what a person would see."""

import asyncio
import itertools
import json
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from io import BytesIO

from aiohttp import web

from tests.support.loop import now

TRACE = re.compile("🔧 (Changed|Ran|Called|Fetched|Searched) ")
TOKEN = "7000000001:AAStandInStandInStandInStandIn"
BOT = {"id": 7000000001, "is_bot": True, "first_name": "Bot", "username": "test_bot"}
ME, OTHER, STRANGER = 1001, 1002, 4242
FIXED = {"getWebhookInfo": {"url": "", "has_custom_certificate": False, "pending_update_count": 0}}
POSTS = ("sendMessage", "editMessageText")
LOST = object()  # as a fault: the call is carried out, and the connection drops
DROPPED = object()  # or it is not
RESTARTED = object()  # it is carried out, and the server stops before it hears so


@dataclass
class Call:
    method: str
    params: dict
    at: float


class Refusal(Exception):
    pass


def error(status, description, **parameters):
    body = {"ok": False, "error_code": status, "description": description, "parameters": parameters or None}
    return web.json_response(body, status=status)


def units(text):
    return len(text.encode("utf-16-le")) // 2


def check_photo(data):
    """The Bot API's limits for sendPhoto."""
    from PIL import Image

    if len(data) > 10 * 2**20:
        raise Refusal("file is too big for a photo")
    try:
        with Image.open(BytesIO(data)) as picture:
            picture.load()
    except OSError:
        raise Refusal("IMAGE_PROCESS_FAILED") from None
    if sum(picture.size) > 10_000 or max(picture.size) > 20 * min(picture.size):
        raise Refusal("PHOTO_INVALID_DIMENSIONS")


class Telegram:
    def __init__(self, token=TOKEN, bot=BOT):
        self.token, self.bot = token, bot
        self.unconfirmed, self.calls = [], []
        self.chats = defaultdict(dict)  # the bot's messages as they read now
        self.reactions = defaultdict(list)  # by message, each that it has had
        self.files = {}
        self.fault = self.webhook = None
        self.no_voice = set()  # the people who forbid voice messages
        self.moved = {}  # groups that have a new id
        self._arrived = asyncio.Event()
        self.update_ids, self._message_ids = itertools.count(5000), itertools.count(1)
        self.app = web.Application()
        self.app.router.add_post("/bot{token}/{method}", self._call)
        self.app.router.add_get("/file/bot{token}/{name}", self._file)

    def say(self, text=None, user=ME, chat=None, **more):
        message = {
            "message_id": next(self._message_ids),
            "date": int(now()),
            "from": {"id": user, "is_bot": False, "first_name": f"User{user}"},
            "chat": {"id": chat or user, "type": "supergroup" if chat else "private"},
            **({} if text is None else {"text": text}),
            **more,
        }
        self.push(message=message)
        return message

    def edit(self, message, text=None, **more):
        changes = more if text is None else {"text": text, **more}
        self.push(edited_message={**message, **changes, "edit_date": int(now())})

    def file(self, data, **more):
        """Keeps the bytes, and returns the fields that a file of every kind has."""
        self.files[key := f"file{len(self.files)}"] = data
        return {"file_id": key, "file_unique_id": key, "file_size": len(data), **more}

    def photo(self, data):
        return [self.file(b"a thumbnail", width=1, height=1), self.file(data, width=8, height=8)]

    def press(self, message, row, user=ME):
        sender = {"id": user, "is_bot": False, "first_name": f"User{user}"}
        query = {"id": str(next(self._message_ids)), "from": sender, "chat_instance": "1", "message": message}
        self.push(callback_query={**query, "data": message["buttons"][row][0]["callback_data"]})

    def push(self, **update):
        self.unconfirmed.append({"update_id": next(self.update_ids), **update})
        self._arrived.set()

    def screen(self, chat=ME):
        """The bot's messages, without the lines that `traces` has."""
        return [message["text"] for message in self.talk(chat)]

    def last(self, chat=ME):
        return self.talk(chat)[-1]

    def traces(self, chat=ME):
        """The lines that say what a turn's tools did."""
        return [message["text"] for message in self.chats[chat].values() if TRACE.match(message["text"])]

    def talk(self, chat):
        return [message for message in self.chats[chat].values() if not TRACE.match(message["text"])]

    def called(self, *methods):
        return [call for call in self.calls if call.method in methods]

    def fail(self, methods, response, times=1):
        """The next calls of those methods get what `response` returns."""
        left = itertools.count(times, -1)

        async def fault(call):
            return response() if call.method in methods and next(left) > 0 else None

        self.fault = fault

    async def _file(self, request):
        return web.Response(body=self.files[request.match_info["name"]])

    async def _call(self, request):
        params = dict(await request.post())
        for name in params.keys() & {"document", "photo", "voice"}:
            params[name] = params[name].file.read()
        for name in params.keys() - {
            "text",
            "file_id",
            "action",
            "document",
            "photo",
            "voice",
            "caption",
            "callback_query_id",
            "url",
            "secret_token",
        }:
            params[name] = json.loads(params[name])
        if request.match_info["token"] != self.token:
            return error(401, "Unauthorized")
        self.calls.append(call := Call(request.match_info["method"], params, now()))
        fault = await self.fault(call) if self.fault else None
        if fault is DROPPED:
            request.transport.abort()
        if fault is not None and fault not in (LOST, RESTARTED):
            return web.Response() if fault is DROPPED else fault
        if params.get("chat_id") in self.moved:
            return error(400, "Bad Request: group chat was upgraded", migrate_to_chat_id=self.moved[params["chat_id"]])
        if call.method == "setWebhook":
            self.webhook = params
        try:
            result = await self._poll(params) if call.method == "getUpdates" else self._apply(call.method, params)
        except Refusal as refusal:
            return error(400, f"Bad Request: {refusal}")
        if fault is LOST:
            request.transport.abort()
        if fault is RESTARTED:
            return error(500, "Internal Server Error: restart")
        return web.json_response({"ok": True, "result": result}, dumps=partial(json.dumps, default=lambda _: None))

    async def _poll(self, params):
        self.unconfirmed = [update for update in self.unconfirmed if update["update_id"] >= params.get("offset", 0)]
        if not self.unconfirmed:
            self._arrived.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), params["timeout"])
        return self.unconfirmed[:100]

    def _apply(self, method, params):
        chat = self.chats[params.get("chat_id")]
        match method:
            case "getFile":
                if params["file_id"] not in self.files:
                    raise Refusal("invalid file_id")
                return {"file_id": params["file_id"], "file_unique_id": "u", "file_path": params["file_id"]}
            case "sendMessage":
                return self._show(params, next(self._message_ids))
            case "sendDocument" | "sendVoice":
                return self._show({**params, "text": self._looks_like(params)}, next(self._message_ids))
            case "sendPhoto":
                check_photo(params["photo"])
                return self._show({**params, "text": "[photo]"}, next(self._message_ids)) | {"photo": []}
            case "editMessageText":
                old = chat.get(params["message_id"])
                if old is None:
                    raise Refusal("message to edit not found")
                if (old["text"], old["entities"]) == (params["text"], params.get("entities", [])):
                    raise Refusal("message is not modified")
                return self._show(params, params["message_id"])
            case "deleteMessage":
                if not chat.pop(params["message_id"], None):
                    raise Refusal("message to delete not found")
            case "setMessageReaction":
                self.reactions[params["message_id"]].append("".join(r["emoji"] for r in params.get("reaction", [])))
        return self.bot if method == "getMe" else FIXED.get(method, True)

    def _looks_like(self, params):
        """Audio that is neither Opus nor MP3 is shown as a file, even if it was sent as a voice message."""
        if "voice" in params and params["chat_id"] in self.no_voice:
            raise Refusal("VOICE_MESSAGES_FORBIDDEN")
        return "[voice]" if re.match(b"(?s)OggS.{24}OpusHead|ID3", params.get("voice", b"")) else "[file]"

    def _show(self, params, message_id):
        text, entities = params["text"], params.get("entities", [])
        if not text.strip() or units(text) > 4096:
            raise Refusal("message is empty or too long")
        if len(entities) > 100 or any(e["length"] < 1 or e["offset"] + e["length"] > units(text) for e in entities):
            raise Refusal("can't parse entities")
        chat = {"id": params["chat_id"], "type": "private"}
        message = {"message_id": message_id, "date": int(now()), "from": self.bot, "chat": chat}
        message |= {
            "text": text,
            "entities": entities,
            "thread": params.get("message_thread_id"),
            "document": params.get("document") or params.get("voice"),
            "picture": params.get("photo"),
            "buttons": params.get("reply_markup", {}).get("inline_keyboard", []),
        }
        self.chats[chat["id"]][message_id] = message
        return message
