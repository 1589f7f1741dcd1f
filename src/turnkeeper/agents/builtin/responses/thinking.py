"""Hides the reasoning that some models write into their text, between tags."""

import re

_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis": "<|channel|>final<|message|>",
}
# People also ask for answers with these tags in them, so they count only at the very start.
_LEADING_TAGS = {"<reasoning>": "</reasoning>", "<reflection>": "</reflection>", "<scratchpad>": "</scratchpad>"}
_ALL_TAGS = {opening.lower(): closing for opening, closing in (_TAGS | _LEADING_TAGS).items()}

_ANYWHERE = "|".join(map(re.escape, _TAGS))
_AT_THE_START = "|".join(map(re.escape, _LEADING_TAGS))
_CODE_OR_OPENING = re.compile(
    rf"```.*?(?:```|\Z)|`[^`\n]*(?:`|\Z)|(?P<opening>{_ANYWHERE}|\A(?:{_AT_THE_START}))",
    re.DOTALL | re.IGNORECASE | re.ASCII,  # or a Turkish dotless i would match an i
)
_LONE_CLOSING = re.compile(r"""(?<![ `'"])</(?:think|thought|seed:think)>""")
_TAG_START = re.compile(r"[<\[◁]")


def visible(text: str, *, final: bool) -> str:
    """Returns the text without its reasoning. While it streams, whatever may yet become a tag is held back."""
    text = text.strip()
    if not _TAG_START.search(text):
        return text
    # Some chat templates write the opening tag themselves, so only the closing one is streamed.
    if (end := _LONE_CLOSING.search(text)) and not re.search(f"{_ANYWHERE}|```", text[: end.start()]):
        text = text[end.end() :]
    text = _without_thoughts(text, final=final)
    return (text if final else _without_half_a_tag(text)).strip()


def _without_thoughts(text: str, *, final: bool) -> str:
    shown = ""
    at = 0
    while found := _CODE_OR_OPENING.search(text, at):
        if not found["opening"]:
            shown += text[at : found.end()]
            at = found.end()
            continue
        closing = re.compile(rf"{re.escape(_ALL_TAGS[found[0].lower()])}\s*", re.IGNORECASE).search(text, found.end())
        if closing is None:
            # In the middle of a line and never closed, it was talk about the tag.
            is_talk = final and text[: found.start()].rpartition("\n")[2].strip()
            return shown + (text[at:] if is_talk else text[at : found.start()])
        shown += text[at : found.start()]
        at = closing.end()
    return shown + text[at:]


def _without_half_a_tag(text: str) -> str:
    for tag in (*_TAGS, *_LEADING_TAGS, "</think>"):
        tail = text[text.rfind(tag[0]) :]
        if tail and tag.startswith(tail):
            return text.removesuffix(tail)
    return text
