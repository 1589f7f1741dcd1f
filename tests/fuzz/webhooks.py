"""Any delivery to a hook, and any update from a platform: it is taken, refused or set aside, and nothing else."""

import hmac
import json
import re
from base64 import b64encode
from contextlib import suppress
from types import SimpleNamespace

from tests.fuzz.target import Parser, Target, as_text, run
from turnkeeper.channels.discord import outline as discord_outline
from turnkeeper.channels.discord import translate as discord
from turnkeeper.channels.discord.directory import ChannelInfo, Directory
from turnkeeper.channels.matrix import content as matrix
from turnkeeper.channels.slack import outline as slack_outline
from turnkeeper.channels.slack import translate as slack
from turnkeeper.channels.telegram import formatting
from turnkeeper.channels.telegram.api import Bot
from turnkeeper.channels.telegram.updates import UpdateReader
from turnkeeper.channels.telegram.webhook import Webhook
from turnkeeper.channels.whatsapp import translate as whatsapp
from turnkeeper.core import limits
from turnkeeper.core.channel import Content
from turnkeeper.core.push import Hook, PushRefused
from turnkeeper.server.hooks import bodies, signatures
from turnkeeper.server.hooks.routes import BODY_BYTES
from turnkeeper.server.http import Problem
from turnkeeper.store.db.columns import Document

NOW = 1_800_000_000
KEY = b"0123456789abcdef01234567"
SECRET = f"whsec_{b64encode(KEY).decode()}"
_HOOKS = [
    Hook("plain", SECRET, "me"),
    Hook("template", SECRET, "me", template="{@event} {a} {b.0.c}"),
    Hook("prompt", SECRET, "me", prompt="Sum it up."),
]


def returning(value):
    async def give(*_, **__):
        return value

    return give


def _github_signature(body):
    return f"sha256={hmac.digest(SECRET.encode(), body, 'sha256').hex()}"


def _standard_signature(given_id, stamp, body):
    return "v1," + b64encode(hmac.digest(KEY, f"{given_id}.{stamp}.".encode("latin-1") + body, "sha256")).decode()


def _is_accepted(headers, body):
    try:
        delivery = run(signatures.verify(SECRET, headers, returning(body), NOW))
    except Problem:
        return False
    assert delivery.body == body
    assert all(delivery.ids)
    return True


def signature(data):
    """A delivery is accepted only with proof of the secret, and one that is rightly signed always is."""
    head, _, body = data.partition(b"\n\n")
    headers = dict(line.partition(": ")[::2] for line in head.decode("latin-1").split("\n"))
    if _is_accepted(headers, body):
        stamp = headers.get("webhook-timestamp", "")
        is_standard = _standard_signature(headers.get("webhook-id"), stamp, body) in headers.get(
            "webhook-signature", ""
        )
        is_github = _github_signature(body) in headers.get("x-hub-signature-256", "").lower()
        assert (is_standard and abs(int(stamp) - NOW) <= 300) or is_github or SECRET in headers.get("authorization", "")
    standard = {
        "webhook-id": "a",
        "webhook-timestamp": str(NOW),
        "webhook-signature": _standard_signature("a", NOW, data),
    }
    for right in (standard, {"x-hub-signature-256": _github_signature(data)}):
        assert _is_accepted(right, data)
        assert not _is_accepted(right, data + b" ")


def hook_body(data):
    headers = {"content-type": "application/x-www-form-urlencoded", "x-github-event": "push"}
    for hook in _HOOKS:
        with suppress(PushRefused):
            if push := bodies.as_push(hook, signatures.Verified(data, ("id",)), headers):
                assert len(push.text) <= limits.PUSH_CHARS
                assert SECRET not in repr(push)
                assert not hook.prompt or push.text == hook.prompt
                push.text.encode()


def hook_field(data):
    """A field of well-formed JSON is shown as it was sent."""
    text = as_text(data)[:30_000].replace(SECRET, "")
    delivery = signatures.Verified(json.dumps({"a": text}, ensure_ascii=False).encode(), ("id",))
    assert bodies.as_push(_HOOKS[1], delivery, {}).text == f"(no @event) {text} (no b.0.c)"


def _is_sound(message):
    """What does not fit the store is set aside by the engine. But nothing may be blown up, or be left without a key."""
    if message:
        assert message.key
        assert len(repr(message.content)) < 50 * BODY_BYTES


def _object(data):
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(data), dict):
            return found
    return {}


def telegram_update(data):
    """Telegram sends an update again until it gets a 200, so any fault must end in its being set aside."""
    taken = []

    async def admit(messages, **_):
        taken.extend(messages)

    inbox = SimpleNamespace(admit=admit, set_aside=returning(None), moved=returning(None))
    hook = Webhook(None, "https://bot.test", SECRET)
    hook._reader = UpdateReader(SimpleNamespace(call=returning(None)), "telegram", Bot(7, "test_bot"), inbox)
    header = "x-telegram-bot-api-secret-token"
    assert run(hook.receive({header: SECRET[:-1] + data[:9].decode("latin-1") + "!"}, returning(data))) == 401
    assert not taken
    assert run(hook.receive({header: SECRET}, returning(data))) == 200 or not _object(data)
    for message in taken:
        _is_sound(message)


def telegram_entities(data):
    """Formatting that is nested as Telegram nests it adds marks, and takes no letter away."""
    text, entities, open_ones, at = [], [], [], 0
    kinds = ("bold", "code", "pre", "blockquote", "spoiler", "text_link")
    for character in as_text(data):
        if character in "([" and len(entities) < 100:
            open_ones.append({"type": kinds[(at + len(entities)) % len(kinds)], "offset": at, "length": 0, "url": "u"})
            entities.append(open_ones[-1])
        elif character in ")]" and open_ones:
            open_ones[-1]["length"] = at - open_ones[-1]["offset"]
            open_ones.pop()
        else:
            text.append(character)
            at += 1 + (character > "\uffff")
    for entity in open_ones:
        entity["length"] = at - entity["offset"]
    shown = iter(formatting.markdown("".join(text), [entity for entity in entities if entity["length"]]))
    assert all(character in shown for character in text if not character.isspace())


def _slack():
    bot = SimpleNamespace(id="UBOT", name="bot")
    api = SimpleNamespace(bot=returning(bot), call=returning({}), has_room=lambda _: True)
    return api, slack.Translator("slack", api, {"stop"}, frozenset(), False)


def slack_event(data):
    api, translator = _slack()
    frame = {"payload": _object(data)}

    async def translated():
        try:
            return await translator.envelope(frame["payload"])
        except Exception as error:
            return (await slack_outline.untranslated(api, translator, frame, error)).outline

    _is_sound(run(translated()))


def slack_text(data):
    """Any markup is read. What a person typed, which Slack escapes, comes back as it was typed."""
    typed = f"a{as_text(data)}a"
    escaped = typed.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    for text in (typed, escaped):
        message = run(_slack()[1].post("D1", {"user": "U1", "ts": "1.0", "text": text}))
    assert message.content.text == typed


def _discord():
    directory = Directory(None, "discord", "7")
    directory.names["5"] = "general"
    return discord.Translator("7", directory, {"stop"}, frozenset(), frozenset(), False, True)


def discord_event(data):
    translator, post = _discord(), _object(data)
    translate = translator.interaction if "data" in post else translator.post
    try:
        message = translate(post, ChannelInfo("5", 0, "1"))
    except Exception as error:
        message = discord_outline.untranslated(translator, "MESSAGE_CREATE", post, error).outline
    _is_sound(message)


def discord_text(data):
    text = f"a{as_text(data)}a"
    message = _discord().post(_DISCORD_POST | {"content": text}, ChannelInfo("5"))
    assert re.search("<[@#ta:]", text) or message.content.text == text


def whatsapp_update(data):
    update = {"message": _object(data), "contacts": [{"wa_id": "user:1", "profile": {"name": "Al"}}]}
    whatsapp.is_older(update["message"], NOW)
    try:
        message = whatsapp.translate(update, "whatsapp", "bot")
    except Exception:
        message = whatsapp.outline(update, "whatsapp", "bot")
    _is_sound(message)


def matrix_content(data):
    """A homeserver checks nothing in an event's content, so every shape must be read."""
    content = _object(data)
    for kind in matrix.MESSAGES:
        read = matrix.read({"type": kind, "content": content})
        Document(Content).process_bind_param(read, None)
        assert read.text.endswith(matrix.without_mention(read.text, content, "@bot:a.test"))
    matrix.mentions(content, "@bot:a.test")


def _telegram(**fields):
    sender = {"id": 1, "is_bot": False, "first_name": "Al"}
    return {"message_id": 2, "date": NOW, "from": sender, "chat": {"id": 1, "type": "private"}, **fields}


def _in_slack(**fields):
    return {"event": {"type": "message", "channel": "C1", "user": "U1", "ts": "1.5", **fields}}


def _as_json(*updates):
    return [json.dumps(update) for update in updates]


_SIGNED = [
    f"authorization: Bearer {SECRET}\nidempotency-key: a\n\nb",
    f"x-hub-signature-256: {_github_signature(b'b')}\nx-github-delivery: a\n\nb",
    f"webhook-id: a\nwebhook-timestamp: {NOW}\nwebhook-signature: v1,AA {_standard_signature('a', NOW, b'b')}\n\nb",
]
_BODIES = [
    *_as_json({"a": f"é {SECRET}", "b": [{"c": 19.90}]}, {"a": {"b": [1]}}, {"zen": "a", "hook_id": 1}),
    *("a=%C3%A9+b&b=", "payload=%7B%22a%22%3A1%7D", "Plain\r\ntext", "a=é".encode("utf-16"), b"\x1f\x8b\x08\0\0"),
]
_FILE = {"file_id": "a", "file_name": "a.pdf", "mime_type": "application/pdf", "file_size": 1}
_RICH = [
    {"type": "heading", "size": 2, "text": ["a", {"type": "url", "text": "b", "url": "https://a.test"}]},
    {"type": "list", "items": [{"label": "1.", "value": 1, "has_checkbox": True, "blocks": [{"type": "divider"}]}]},
    {"type": "table", "cells": [[{"text": "a", "colspan": 2, "rowspan": 2}], [{"text": "b"}]], "caption": "c"},
    {"type": "blockquote", "blocks": [{"type": "pre", "text": "a", "language": "c"}], "credit": "b"},
    {"type": "buttons", "buttons": [{"text": {"type": "date_time", "text": "a", "unix_time": NOW}}]},
]
_TELEGRAM = _as_json(
    {"message": _telegram(text="@test_bot /stop@test_bot a", entities=[{"type": "bold", "offset": 0, "length": 3}])},
    {"update_id": 1, "edited_message": _telegram(caption="a", photo=[_FILE], reply_to_message=_telegram(voice=_FILE))},
    {"message": _telegram(rich_message={"blocks": _RICH}, forward_origin={"sender_user_name": "Bo"})},
    {"message": _telegram(poll={"question": "a", "options": [{"text": "b"}]}, quote={"text": "c"})},
    {"message": _telegram(location={"latitude": 1, "longitude": 2}, sender_chat={"id": 3, "title": "a"})},
    {"message": _telegram(migrate_to_chat_id=-1, is_topic_message=True, message_thread_id=3)},
    {"callback_query": {"id": "1", "from": _telegram()["from"], "message": _telegram(), "data": "/approve 1 1"}},
)
_RUNS = [{"type": "link", "url": "https://a.test", "style": {"bold": True}}, {"type": "date", "timestamp": NOW}]
_BLOCKS = [
    {
        "type": "rich_text_list",
        "style": "ordered",
        "indent": 1,
        "offset": 1,
        "elements": [{"type": "user", "user_id": "U2"}],
    },
    {"type": "table", "rows": [[{"type": "raw_text", "text": "a"}, {"type": "rich_text_quote", "elements": _RUNS}]]},
]
_CARDS = [{"title": "a", "title_link": "b", "from_url": "c", "fields": [{}]}, {"is_share": True, "text": "a"}]
_SLACK = _as_json(
    _in_slack(text="<@UBOT> !stop", thread_ts="1.0", files=[{"mimetype": "audio/mp4", "subtype": "slack_audio"}]),
    _in_slack(type="app_mention", blocks=_BLOCKS, attachments=_CARDS),
    _in_slack(subtype="message_changed", message={"user": "U1", "ts": "1.0", "text": "a", "edited": {"ts": "2"}}),
    _in_slack(subtype="message_deleted", deleted_ts="1.0", previous_message={"user": "U1"}),
)
_DISCORD_POST = {"id": "175928847299117063", "type": 0, "channel_id": "5", "author": {"id": "1", "username": "al"}}
_EMBED = {"title": "a", "url": "b", "fields": [{"name": "c", "value": "d"}], "image": {"proxy_url": "https://a.test/e"}}
_DISCORD = _as_json(
    _DISCORD_POST | {"content": "<@7> !stop", "embeds": [_EMBED], "referenced_message": _DISCORD_POST},
    _DISCORD_POST | {"attachments": [{"url": "a", "filename": "b", "size": 1}], "components": [{"content": "c"}]},
    _DISCORD_POST | {"poll": {"question": {"text": "a"}, "answers": [{"answer_id": 1, "poll_media": {"text": "b"}}]}},
    {"id": "1", "type": 2, "user": _DISCORD_POST["author"], "data": {"name": "new", "options": [{"value": "a"}]}},
)
_FROM_WHATSAPP = {"id": "a", "from": "user:1", "timestamp": str(NOW)}
_WHATSAPP = _as_json(
    _FROM_WHATSAPP | {"type": "text", "text": {"body": "a"}, "context": {"id": "b"}},
    _FROM_WHATSAPP | {"type": "audio", "audio": {"id": "a", "mime_type": "audio/ogg; codecs=opus", "voice": True}},
)
_PILL = '<mx-reply>a</mx-reply><a href="https://matrix.to/#/@bot:a.test">Bot</a>: <a href="https://a.test">b</a>'
_REPLY = {"m.relates_to": {"m.in_reply_to": {"event_id": "$a"}}, "m.mentions": {"user_ids": ["@bot:a.test"]}}
_MATRIX = _as_json(
    {"msgtype": "m.text", "body": "> <@al:a.test> a\n\nBot: b", "formatted_body": _PILL, **_REPLY},
    {
        "msgtype": "m.audio",
        "body": "a",
        "filename": "b.ogg",
        "url": "mxc://a.test/b",
        "info": {"size": 1, "mimetype": ""},
    },
    {"msgtype": "m.location", "geo_uri": "geo:1,2", "m.poll": {"answers": [{"m.text": [{"body": "a"}]}]}},
)
_WIDE = {"type": "table", "cells": [[{"text": "a", "colspan": 10**9}]]}
_TELEGRAM_ONCE_FAILED = _as_json(
    {"message": _telegram(date=10**400)},
    {"message": _telegram(rich_message={"blocks": [_WIDE, {"type": "heading", "size": 10**9}]})},
)
_SLACK_ONCE_FAILED = _as_json(_in_slack(ts=10**400), _in_slack(blocks=[_BLOCKS[0] | {"indent": 10**9}]))

TARGET = Target(
    sources=[
        *("server/hooks/", "agents/media/text", "core/wording"),
        *(f"channels/{name}/" for name in ("telegram", "slack", "discord", "whatsapp", "matrix")),
    ],
    words=[
        *("<@U1>", "<@1>", "<#5>", "<t:1:R>", "<a:b:1>", "<!here>", "&amp;", "https://", "//[", "data:", "<a href='"),
        *("\\ud83d", "\\u0000", "1e999", '{"a":', "%FF", "+AGE-", "~{", "\x1b$B", "\ufeff", "🙂", "\n", *"[]()<>|=& "),
    ],
    parsers=[
        Parser(signature, BODY_BYTES, _SIGNED),
        Parser(hook_body, BODY_BYTES, _BODIES),
        Parser(hook_field, 30_000, ["é {a}"]),
        Parser(telegram_update, BODY_BYTES, _TELEGRAM, _TELEGRAM_ONCE_FAILED),
        Parser(telegram_entities, 16_000, ["a (b [🙂 c]\n(d)) /e"]),
        Parser(slack_event, BODY_BYTES, _SLACK, _SLACK_ONCE_FAILED),
        Parser(slack_text, 40_000, ["<@U1|al> <#C1|b> <!here> <https://a.test|a.test> <mailto:a|b> &lt;"]),
        Parser(discord_event, BODY_BYTES, _DISCORD, _as_json(_DISCORD_POST | {"id": 10**400})),
        Parser(discord_text, 16_000, ["<@7> <@!1> <#5> <@&2> <t:1:R> <a:b:1>"]),
        Parser(whatsapp_update, BODY_BYTES, _WHATSAPP, _as_json(_FROM_WHATSAPP | {"timestamp": float("inf")})),
        Parser(matrix_content, 2**16, _MATRIX),
    ],
)
