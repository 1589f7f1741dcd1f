"""What a well-behaved model says. It knows only what it is sent, so a stale context shows as an answer given twice."""

import re

from tests.simulation.history import tags

STOPPED = "Stopped by the person"
SUMMARY = "[Summary of"

_TASK = r"fires now.*\n.*\bT(\d+)"


def addressed(text):
    """Without what was only overheard, or quoted by the gateway."""
    return re.sub(r"^\| .*|\[Gateway: (?!Stopped)(?:[^\[\]]|\[[^\[\]]*\])*\]", "", text, flags=re.MULTILINE)


def questions(messages):
    return tags("Q", "\n".join(addressed(text) for role, text, _ in messages if role == "user"))


def still_open(messages):
    said = "\n".join(addressed(text) for role, text, _ in messages if role == "user")
    given = tags("A", "\n".join(text for _, text, _ in messages))
    return [number for number in dict.fromkeys(tags("Q", said.rpartition(STOPPED)[2])) if number not in given]


def open_tags(numbers, asked):
    """Returns the tags of what is to be answered: a schedule's task, or else those questions."""
    return [("T", int(task)) for task in re.findall(_TASK, asked)[-1:]] or [("Q", number) for number in numbers]


def answer(numbers, asked, response, parts=1):
    """A report, if a schedule asked for one."""
    task = re.findall(_TASK, asked)
    first = " ".join([f"D{task[-1]}"] if task else (f"A{number}" for number in numbers)) or "Nothing new."
    return "\n\n\n".join(f"{first if n == 1 else 'And more.'} [r{response}.{n}/{parts}]" for n in range(1, parts + 1))


def summary(text):
    return "So far: " + " ".join(re.findall(r"\b[AE]\d+\b", text))
