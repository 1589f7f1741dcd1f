"""Writes Slack's blocks and cards in the markup of a post's `text`, so that one reader serves for all of it."""

import logging
from collections.abc import Sequence
from html import escape

from turnkeeper.channels.slack.api import Json
from turnkeeper.core import wording

log = logging.getLogger(__name__)

PREVIEW = "[Link preview]"
UNREADABLE = "[A block that cannot be read:"

_DEEPEST = 8  # of a list's indents, by Slack
_STYLES = {"code": "`", "bold": "*", "italic": "_", "strike": "~"}
_CONTROLS = ("actions", "input", "divider")  # nothing in them was written to be read


def markup(post: Json) -> str:
    """Returns all that a post or a card shows, except for the messages that it shares."""
    try:
        return _markup(post)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        # Slack documents little of what it sends. A shape that we do not expect must not cost the whole post.
        log.warning("Part of a Slack post could not be read: %r", error)
        return wording.lines(post.get("text"), f"{UNREADABLE} unknown]")


def _markup(post: Json) -> str:
    blocks = post.get("blocks", ())
    text = post.get("text")
    if text and not post.get("bot_id"):  # a person's text repeats their rich text, and nothing else
        blocks = [block for block in blocks if block["type"] != "rich_text"]
    elif blocks:  # an app's text is then only for notifications
        text = ""
    cards = (_card(card) for card in post.get("attachments", ()) if not is_shared_message(card))
    return wording.lines(text, *map(_node, blocks), *cards)


def is_shared_message(card: Json) -> bool:
    """Tells whether a card is another message, which was forwarded or linked to."""
    return bool(card.get("is_share") or card.get("is_msg_unfurl"))


def shared_markup(card: Json) -> str:
    original: Json = next((entry.get("message", {}) for entry in card.get("message_blocks", ())), {})
    return markup(original | card)


def _card(card: Json) -> str:
    title = card.get("title")
    if title and card.get("title_link"):
        title = f"<{card['title_link']}|{title}>"
    fields = (f"{field.get('title', '')}: {field.get('value', '')}" for field in card.get("fields", ()))
    blocks = map(_node, card.get("blocks", ()))
    shown = wording.lines(card.get("pretext"), title, card.get("text"), *fields, *blocks, card.get("footer"))
    if "from_url" in card:  # these are the page's words, and not the sender's
        return wording.lines(PREVIEW, wording.quotation(shown))
    return shown or card.get("fallback", "")


def _node(node: Json | None) -> str:
    """Reads a block, a table's cell, or an element of either."""
    if node is None or node["type"] in _CONTROLS:
        return ""
    children = node.get("elements", ())
    match node["type"]:
        case "table" | "data_table":
            return wording.table([list(map(_node, row)) for row in node["rows"]])
        case "rich_text_section":
            return _joined(children)
        case "rich_text_quote":
            return wording.quotation(_joined(children))
        case "rich_text_preformatted":
            return wording.code_block(_joined(children))
        case "rich_text_list":
            return _list(node)
    return _element(node)


def _element(node: Json) -> str:
    match node["type"]:
        case "mrkdwn":
            return str(node["text"])
        case "link":
            return _styled(node, escape(wording.link(node.get("text", ""), node["url"]), quote=False))
        case "user":
            return f"<@{node['user_id']}>"
        case "channel":
            return f"<#{node['channel_id']}>"
        case "usergroup" | "broadcast":
            return f"@{node.get('usergroup_id') or node['range']}"
        case "emoji":
            return f":{node['name']}:"
        case "date":
            return wording.instant(node["timestamp"])
        case "image":
            return escape(f"[Picture: {node.get('alt_text', '')} {node.get('image_url', '')}]", quote=False)
    # Any other kind is read for the texts that it holds.
    text = node.get("text", node.get("value"))
    if isinstance(text, str | int | float):
        return _styled(node, escape(str(text), quote=False))
    parts = [part for part in (text, *node.get("fields", ()), *node.get("elements", ())) if part]
    if parts or "elements" in node:
        return wording.lines(*map(_node, parts))
    return f"{UNREADABLE} {node['type']}]"


def _joined(runs: Sequence[Json]) -> str:
    return "".join(map(_node, runs))


def _styled(run: Json, text: str) -> str:
    for style, mark in _STYLES.items():
        if isinstance(run.get("style"), dict) and run["style"].get(style):
            text = mark + text + mark
    return text


def _list(node: Json) -> str:
    items = []
    for number, item in enumerate(node["elements"], node.get("offset", 0) + 1):
        marker = f"{number}." if node.get("style") == "ordered" else "-"
        items.append(f"{'  ' * min(node.get('indent', 0), _DEEPEST)}{marker} {_node(item)}")
    return "\n".join(items)
