"""What a well-behaved model says. It knows only what it is sent, so a stale context shows as an answer given twice."""

import re

from tests.simulation.history import RESULT, tags

STOPPED = "Stopped by the person"
STOPPED_OWN = "stopped their own"  # as a guest does in a group
SILENT = "[SILENT]"
SUMMARY = "[Summary of"
FAREWELL = "Enjoy"  # is in every answer, so a search of past talk for it finds the latest

_ANSWERS = {"Q": "A", "T": "D", "J": "Y", "K": "K"}
_UNSHOWN = "never reached the group"  # stands for an answer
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
    return re.sub(rf"(?m)^[AK]\d.*\n+(?=\[Gateway: [^\]]* {STOPPED_OWN})", "", text)


def is_unshown(text):
    """Whether the text stands for an answer that the turn may not see. The questions before it are not open."""
    return _UNSHOWN in text


def still_open(messages):
    said = "\n".join(
        STOPPED if is_unshown(text) else text for role, text, _ in messages if role == "user" or is_unshown(text)
    )
    given = tags("A", without_cut_answers("\n".join(text for role, text, _ in messages if role != "tool")))
    return [number for number in not_stopped(said) if number not in given]


def open_results(messages):
    """Returns the jobs whose results have come since the last /stop, and have not been told."""
    said = "\n".join(
        STOPPED if is_unshown(text) else text for role, text, _ in messages if role == "user" or is_unshown(text)
    )
    given = tags("K", without_cut_answers("\n".join(text for role, text, _ in messages if role != "tool")))
    came = (int(number) for _, number in RESULT.findall(said.rpartition(STOPPED)[2]))
    return [number for number in came if number not in given]


def open_tags(request, questions, results):
    """Returns the tags of what is to be answered: a job's task or those questions, and then those results."""
    asked = [(request.task[0], int(request.task[1:]))] if request.task else [("Q", number) for number in questions]
    return asked + [("K", number) for number in results]


def open_in(ask):
    """Returns the tags of what that request to a model is to answer."""
    return open_tags(ask, still_open(ask.messages), open_results(ask.messages)) if ask.tools else []


def answer(open_tags, response, parts=1):
    """Returns the answer to each of those. A sub-agent's is not for the chat, so it has no parts."""
    first = " ".join(f"{_ANSWERS[letter]}{number}" for letter, number in open_tags) or "Nothing new."
    if "J" in dict(open_tags):
        return f"{first} {FAREWELL}."
    rest = (f"And more. [r{response}.{n}/{parts}]" for n in range(2, parts + 1))
    return "\n\n\n".join([f"{first} [r{response}.1/{parts}] {FAREWELL}.", *rest])


def summary(text):
    """Returns every answer, edit, note, result and tool's detail in the transcript, each once."""
    return "So far: " + " ".join(dict.fromkeys(re.findall(r"\b[AEKNSXY]\d+\b(?!…)", without_cut_answers(text))))
