"""What a well-behaved model says. It knows only what it is sent, so a stale context shows as an answer given twice."""

import re

from tests.simulation.history import tags

STOPPED = "Stopped by the person"
STOPPED_OWN = "stopped their own"  # as a guest does in a group
SUMMARY = "[Summary of"
FAREWELL = "Enjoy"  # is in every answer, so a search of past talk for it finds the latest

_UNSHOWN = "never reached the group"  # stands for an answer
_TASK = r"fires now.*\n.*\bT(\d+)"
_EVENT = re.compile(
    rf"^\[[^\]\n]*, (?:admin|guest), (?P<speaker>[^\]\n]*)\]|\bQ(?P<question>\d+)\b"
    rf"|(?P<all>{STOPPED})|Gateway: (?P<own>[^\]\n]*) {STOPPED_OWN}",
    re.MULTILINE,
)


def addressed(text):
    """Returns the text without what was only overheard, or quoted by the gateway."""
    notes = rf"\[Gateway: (?!{STOPPED}|[^\]]* {STOPPED_OWN})(?:[^\[\]]|\[[^\[\]]*\])*\]"
    return re.sub(rf"^[|>] .*|{notes}", "", text, flags=re.MULTILINE)


def questions(messages):
    return tags("Q", "\n".join(addressed(text) for role, text, _ in messages if role == "user"))


def not_stopped(said):
    """Returns the questions in that text, without those that a note after them calls stopped."""
    speakers, speaker = {}, ""
    for event in _EVENT.finditer(addressed(said)):
        if event["speaker"]:
            speaker = event["speaker"]
        elif event["question"]:
            speakers[int(event["question"])] = speaker
        else:
            speakers = {number: who for number, who in speakers.items() if event["own"] not in (None, who)}
    return list(speakers)


def without_cut_answers(text):
    """Returns the text without each answer that a guest stopped, which is the line just before the note of that."""
    return re.sub(rf"(?m)^A\d.*\n+(?=\[Gateway: [^\]]* {STOPPED_OWN})", "", text)


def is_unshown(text):
    """Whether the text stands for an answer that the turn may not see. The questions before it are not open."""
    return _UNSHOWN in text


def still_open(messages):
    said = "\n".join(
        STOPPED if is_unshown(text) else text for role, text, _ in messages if role == "user" or is_unshown(text)
    )
    given = tags("A", without_cut_answers("\n".join(text for role, text, _ in messages if role != "tool")))
    return [number for number in not_stopped(said) if number not in given]


def open_tags(numbers, asked):
    """Returns the tags of what is to be answered: a schedule's task, or else those questions."""
    return [("T", int(task)) for task in re.findall(_TASK, asked)[-1:]] or [("Q", number) for number in numbers]


def answer(numbers, asked, response, parts=1):
    """A report, if a schedule asked for one."""
    task = re.findall(_TASK, asked)
    first = " ".join([f"D{task[-1]}"] if task else (f"A{number}" for number in numbers)) or "Nothing new."
    rest = (f"And more. [r{response}.{n}/{parts}]" for n in range(2, parts + 1))
    return "\n\n\n".join([f"{first} [r{response}.1/{parts}] {FAREWELL}.", *rest])


def summary(text):
    """Returns every answer, edit, note and tool's detail in the transcript, each once."""
    return "So far: " + " ".join(dict.fromkeys(re.findall(r"\b[AENSX]\d+\b(?!…)", without_cut_answers(text))))
