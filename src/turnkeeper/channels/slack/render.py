"""Paragraphs in chunks that Slack will take, and a chunk as a message's fields."""

import json
from collections.abc import Iterator

from turnkeeper.channels.slack.api import Json
from turnkeeper.channels.slack.markdown import LIST, SECTION, Paragraph, literal, paragraphs, run, spelt_out
from turnkeeper.core.channel import Button, Chunk
from turnkeeper.core.formatting import formatted_or_plain
from turnkeeper.core.text import FORMATTED_CHARS, clip

REPEAT_LABEL = "(This may be a repeat.)"
TEXT_BYTES = 3500  # an edit's text must stay under 4000
MARKUP_BYTES = 6000  # with the text, under the 13,000 or so at which Slack says msg_blocks_too_long
FALLBACK_BYTES = 3900
FRAME_BYTES = 130

_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def render(text: str, *, markdown: bool) -> list[Chunk]:
    formatted = paragraphs(text) if markdown and len(text) <= FORMATTED_CHARS else []
    return formatted_or_plain(_chunks(formatted), list(_chunks(literal(text))))


def fields(chunk: Chunk, *, repeat: bool = False, plain: bool = False) -> Json:
    """`text` is only for notifications and screen readers. It is the one place where Slack looks for markup."""
    elements = list(chunk.markup) if chunk.markup and not plain else [_section(chunk.text or " ")]
    if chunk.partial and elements[-1]["type"] == SECTION:
        elements[-1] = elements[-1] | {"elements": [*elements[-1]["elements"], run(" …")]}
    elif chunk.partial:
        elements.append(_section(" …"))
    blocks: list[Json] = [{"type": "rich_text", "elements": elements + [_section(REPEAT_LABEL)] * repeat}]
    buttons = [_button(number, button) for number, button in enumerate(chunk.buttons)]
    blocks += [{"type": "actions", "elements": buttons[at : at + 25]} for at in range(0, len(buttons), 25)]
    fallback = _start(chunk.text.translate(_ESCAPES), FALLBACK_BYTES) + f"\n{REPEAT_LABEL}" * repeat
    return {"text": fallback, "blocks": blocks, "parse": "none", "link_names": False}


def caption(chunk: Chunk, *, repeat: bool) -> list[Json]:
    sections = [_section(_start(chunk.caption or chunk.file, TEXT_BYTES))] + [_section(REPEAT_LABEL)] * repeat
    return [{"type": "rich_text", "elements": sections} | ({"block_id": chunk.key} if chunk.key else {})]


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
    """A paragraph that would fit a message of its own is not cut, unless that would waste half of this one."""
    page: list[Paragraph] = []
    room, markup_room = TEXT_BYTES, MARKUP_BYTES
    for paragraph in source:
        runs, part = [found for found in reversed(paragraph.runs) if found["text"]], None
        full = room < min(sum(len(found["text"].encode()) for found in runs), TEXT_BYTES // 2)
        while runs:
            found = runs.pop()
            overhead = len(json.dumps(found | {"text": ""})) + (0 if part else FRAME_BYTES)
            if full or overhead > markup_room or room < min(len(found["text"].encode()), 200):
                yield page
                page, part, full, room, markup_room = [], None, False, TEXT_BYTES, MARKUP_BYTES - FRAME_BYTES
            if part is None:
                page.append(part := Paragraph(paragraph.frame))
            piece = _fitting(found["text"], room)
            part.runs.append(found | {"text": piece})
            room, markup_room = room - len(piece.encode()), markup_room - overhead
            if full := piece != found["text"]:
                runs.append(found | {"text": found["text"][len(piece) :]})
        room -= 2  # for the gap after it
    yield page


def _elements(page: list[Paragraph]) -> list[Json]:
    elements: list[Json] = []
    for paragraph in page:
        frame, last = paragraph.frame, elements[-1] if elements else {}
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
    frame, text = paragraph.frame, "".join(map(spelt_out, paragraph.runs))
    if frame["type"] != LIST:
        return f"\n{text}\n"
    mark = f"{frame['offset'] + 1}." if "offset" in frame else "•"
    return f"{'  ' * frame['indent']}{mark} {text}\n"


def _start(text: str, size: int) -> str:
    return text[:size].encode()[:size].decode(errors="ignore")


def _fitting(text: str, size: int) -> str:
    """As much as fits, ending at a line or a word if that wastes less than half of the room."""
    piece = _start(text, size)
    for gap in ("\n", " ") if piece != text else ():
        if (at := piece.rfind(gap)) > len(piece) // 2:
            return piece[: at + 1]
    return piece
