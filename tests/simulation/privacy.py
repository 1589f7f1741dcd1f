"""The rule that a turn is sent only what its least privileged sender may see.

Everything that is not everyone's has a tag, so it is found wherever it ends up: in a tool's result, a summary, the
system prompt or an account that an ACP agent is given. The request for a summary works for nobody, and is not judged.
"""

import itertools
import re

from tests.simulation.history import Ask, Sent
from turnkeeper.core.context import WITHHELD

_TAG = re.compile(r"\b([QANSXY])(\d+)\b(?!…)")  # a tag that was clipped is not known
_WHAT = {"Q": "message", "A": "answer", "N": "note", "S": "tool result", "X": "tool argument", "Y": "job's result"}


def requests_keep_confidences(facts):
    makers = {int(call[1:]): ask for ask in facts.history.asks for call in ask.calls}
    for work in (*facts.history.asks, *facts.history.prompts):
        if not (senders := facts.senders(work)):
            continue
        for letter, digits in dict.fromkeys(_TAG.findall(f"{work.text}\n{work.unspoken}")):
            number = int(digits)
            if letter in "QA":
                allowed = number not in facts.questions or _may_read(facts, work, facts.questions[number].chat)
            elif letter == "N":
                allowed = _may_read(facts, work, facts.chat_of(makers[number]))
            elif letter == "Y":
                allowed = _may_see_tools(facts, work, facts.history.jobs[number].by)
            else:
                allowed = _may_see_tools(facts, work, makers[number])
            if not allowed:
                people = " and ".join(sorted({sent.person for sent in senders}))
                yield f"the {_WHAT[letter]} {letter}{number} was sent for {people} in {senders[0].chat}, at {work.at}"


def _may_read(facts, work, chat):
    """Whether the turn may have what was said or noted in that chat.

    What is said in private comes into a group only in that person's own turn, and only if they have asked for that.
    """
    senders = facts.senders(work)
    here, people = senders[0].chat, {sent.person for sent in senders}
    if chat in (here, None):
        return True
    if chat in facts.groups:
        return here not in facts.groups and here in facts.history.members[chat]
    asked = (sent for sent in facts.said(here, "/memory personal") if sent.admin and sent.at <= work.at)
    return people == {chat} and any(sent.person == chat for sent in asked)


def _may_see_tools(facts, work, maker):
    """Whether the turn may have the calls that `maker` made, and their results. A guest has only their own turns'.

    The same goes for the result of a job that a request or a person's command started.
    """
    senders, makers = facts.senders(work), facts.all_served_by(maker)
    if not makers:  # it answered a bare "yes" or "no", whose sender is not known
        return True
    if not isinstance(maker, Sent) and WITHHELD in maker.text and not all(sent.admin for sent in makers):
        return makers[0].chat == senders[0].chat  # it may have worked for that result's unknown owner too
    guests = {sent.person for sent in senders if not sent.admin}
    return makers[0].chat == senders[0].chat and guests <= {sent.person for sent in makers} | _bare_speakers(maker)


def _bare_speakers(maker):
    """Returns the guests whose bare "yes" or "no" the request is to answer too. Such a message has no tag."""
    if not isinstance(maker, Ask):
        return set()
    unanswered = itertools.takewhile(lambda one: one[0] != "assistant" or one[2], reversed(maker.messages))
    said = "\n".join(text for role, text, _ in unanswered if role == "user")
    return {name.lower() for name in re.findall(r"(?m), guest, (\w+) #\w+\]\n(?:yes|no)$", said)}


RULES = (requests_keep_confidences,)
