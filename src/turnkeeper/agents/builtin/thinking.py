"""Hides the reasoning that some models write into their text between <think> tags."""

import re

_OPENING = ("<think>", "<thinking>")
_CODE_OR_THOUGHT = re.compile(
    r"(?P<code>```.*?(?:```|\Z)|`[^`\n]*(?:`|\Z))|<(think|thinking)>.*?(?:(?P<closed></\2>)\s*|\Z)", re.DOTALL
)


def visible(text: str, *, final: bool) -> str:
    """While text streams, whatever may yet turn out to be a tag is held back."""
    if "<" not in text:
        return text.strip()

    def shown(found: re.Match[str]) -> str:
        # In the middle of a line and never closed, it was talk about the tag.
        mention = final and not found["closed"] and text[: found.start()].rpartition("\n")[2].strip()
        return found[0] if found["code"] or mention else ""

    # Some chat templates write the opening tag themselves, so only the closing one is streamed.
    if (end := re.search(r"""(?<![ `'"])</think>""", text)) and not re.search(r"<think>|```", text[: end.start()]):
        text = text[end.end() :]
    text = _CODE_OR_THOUGHT.sub(shown, text)
    tail = text[text.rfind("<") :]
    if not final and "<" in tail and any(tag.startswith(tail) for tag in (*_OPENING, "</think>")):
        text = text.removesuffix(tail)
    return text.strip()
