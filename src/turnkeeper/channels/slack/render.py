"""Cuts paragraphs into chunks that Slack will take, and turns a chunk into a message's fields."""

import json
import re
from collections.abc import Iterator

from turnkeeper.channels import PREVIEW_LABEL, REPEAT_NOTICE, up_to_a_gap
from turnkeeper.channels.slack.api import Json
from turnkeeper.channels.slack.markdown import LIST, SECTION, Paragraph, literal, paragraphs, run, spelt_out
from turnkeeper.core.channel import Button, Chunk
from turnkeeper.core.formatting import formatted_or_plain
from turnkeeper.core.text import FORMATTED_CHARS, clip

TEXT_BYTES = 3500  # an edit's text must stay under 4000
MARKUP_BYTES = 6000  # with the text, under the 13,000 or so at which Slack says msg_blocks_too_long
FALLBACK_BYTES = 3900
FRAME_BYTES = 130  # allowed for the element that holds a paragraph
BUTTONS_PER_BLOCK = 25

_CONTROL = re.compile(r"[\x00-\x07\x0b\x0e-\x1f]")
_CONTROL_BYTES = 6  # that JSON takes for each
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def render(text: str, *, markdown: bool) -> list[Chunk]:
    formatted = paragraphs(text) if markdown and len(text) <= FORMATTED_CHARS else []
    return formatted_or_plain(_chunks(formatted), list(_chunks(literal(text))))


def fields(chunk: Chunk, *, repeat: bool = False, plain: bool = False) -> Json:
    """Returns the fields of a post or an edit.

    `text` is only for notifications and screen readers. It is the one place where Slack looks for markup.
    """
    elements = list(chunk.markup) if chunk.markup and not plain else [_section(chunk.text or " ")]
    if chunk.partial and elements[-1]["type"] == SECTION:
        elements[-1] = elements[-1] | {"elements": [*elements[-1]["elements"], run(PREVIEW_LABEL)]}
    elif chunk.partial:
        elements.append(_section(PREVIEW_LABEL))
    fallback = _start(chunk.text.translate(_ESCAPES), FALLBACK_BYTES)
    if repeat:
        elements.append(_section(REPEAT_NOTICE))
        fallback += f"\n{REPEAT_NOTICE}"
    blocks: list[Json] = [{"type": "rich_text", "elements": elements}]
    buttons = [_button(number, button) for number, button in enumerate(chunk.buttons)]
    for first in range(0, len(buttons), BUTTONS_PER_BLOCK):
        blocks.append({"type": "actions", "elements": buttons[first : first + BUTTONS_PER_BLOCK]})
    return {"text": fallback, "blocks": blocks, "parse": "none", "link_names": False}


def caption(chunk: Chunk, *, repeat: bool) -> list[Json]:
    sections = [_section(_start(chunk.caption or chunk.file, TEXT_BYTES))]
    if repeat:
        sections.append(_section(REPEAT_NOTICE))
    block: Json = {"type": "rich_text", "elements": sections}
    if chunk.key:
        block["block_id"] = chunk.key
    return [block]


def _section(text: str) -> Json:
    return {"type": SECTION, "elements": [run(text)]}


def _button(number: int, button: Button) -> Json:
    label = {"type": "plain_text", "text": clip(button.label, 75) or button.command, "emoji": False}
    return {"type": "button", "action_id": f"button-{number}", "text": label, "value": button.command}


def _chunks(source: list[Paragraph]) -> Iterator[Chunk]:
    for page in _pages(source):
        text = "".join(_shown(paragraph) for paragraph in page).strip("\n")
        if text.strip():
            yield Chunk(text, tuple(_elements(page)))


def _pages(source: list[Paragraph]) -> Iterator[list[Paragraph]]:
    """Yields the paragraphs of each message.

    A paragraph that would fit a message of its own is not cut, unless that would waste half of this one.
    """
    page: list[Paragraph] = []
    room = TEXT_BYTES
    markup_room = MARKUP_BYTES
    for paragraph in source:
        runs = [found for found in reversed(paragraph.runs) if found["text"]]
        part = None  # as much of this paragraph as is on the page
        full = room < min(sum(_size(found["text"]) for found in runs), TEXT_BYTES // 2)
        while runs:
            found = runs.pop()
            overhead = len(json.dumps(found | {"text": ""})) + (0 if part else FRAME_BYTES)
            if full or overhead > markup_room or room < min(_size(found["text"][:200]), 200):
                yield page
                page = []
                part = None
                full = False
                room = TEXT_BYTES
                markup_room = MARKUP_BYTES - FRAME_BYTES
            if part is None:
                part = Paragraph(paragraph.frame)
                page.append(part)
            piece = _fitting(found["text"], room)
            part.runs.append(found | {"text": piece})
            room -= _size(piece)
            markup_room -= overhead
            full = piece != found["text"]
            if full:
                runs.append(found | {"text": found["text"][len(piece) :]})
        room -= 2  # for the gap after it
    yield page


def _elements(page: list[Paragraph]) -> list[Json]:
    elements: list[Json] = []
    for paragraph in page:
        frame = paragraph.frame
        last = elements[-1] if elements else {}
        inner = [{"type": SECTION, "elements": paragraph.runs}] if frame["type"] == LIST else paragraph.runs
        if frame["type"] == last.get("type") == SECTION:
            last["elements"] += [run("\n\n"), *inner]
        elif frame["type"] == LIST and _continues(last, frame):
            last["elements"] += inner
        else:
            elements.append(frame | {"elements": list(inner)})
    return elements


def _continues(last: Json, item: Json) -> bool:
    same = all(last.get(key) == item[key] for key in ("type", "style", "indent"))
    return same and ("offset" not in item or item["offset"] == last["offset"] + len(last["elements"]))


def _shown(paragraph: Paragraph) -> str:
    frame = paragraph.frame
    text = "".join(map(spelt_out, paragraph.runs))
    if frame["type"] != LIST:
        return f"\n{text}\n"
    mark = f"{frame['offset'] + 1}." if "offset" in frame else "•"
    return f"{'  ' * frame['indent']}{mark} {text}\n"


def _size(text: str) -> int:
    """Returns the room that the text takes in a message's blocks."""
    return len(text.encode()) + (_CONTROL_BYTES - 1) * len(_CONTROL.findall(text))


def _start(text: str, size: int) -> str:
    return text[:size].encode()[:size].decode(errors="ignore")


def _fitting(text: str, size: int) -> str:
    """Returns as much as fits in so many bytes, ending at a line or a word where it can."""
    piece = _start(text, size)
    if _size(piece) > size:
        piece = _start(text, size // _CONTROL_BYTES)
    return text if piece == text else up_to_a_gap(piece, ("\n", " "))
