"""A history, indexed for the checker's questions."""

import math
import re
from collections import defaultdict
from functools import cache, cached_property
from itertools import takewhile

from tests.simulation import mind
from tests.simulation.history import DELETION, RESULT, Sent, tags

INBOX, REPEATS = 100, 2
RESEND_S = 35  # the longest that a send which failed waits for its next try
DOWN = ("node down", "killed", "failed commit")
LOST = ("lost send", "lost response", "bug in a send")
FAILED = "failed, because of a fault in the gateway"
REFUSALS = ("content filter", "bad request", "empty answer")
SEND_FAULTS = (*LOST, "send deferred", "failed lookup", "bug in an edit")


class Facts:
    def __init__(self, history):
        self.history, self.soon_s = history, history.soon_s
        self.told, self.busy, self.fate = cache(self._told), cache(self._busy), cache(self._fate)
        self.chat_of, self.senders = cache(self._chat_of), cache(self._senders)
        self.tried_without = cache(self._tried_without)
        self.order = {id(sent): at for at, sent in enumerate(history.sent)}
        self.questions = {q: sent for sent in history.sent if sent.kind != "edit" for q in tags("Q", sent.text)}
        # What failed on its way in, or as a command, had no effect. The rules on bugs see that its sender was told.
        self.void = {key for fault in self.faults("bug in admission", "bug in a command") for key in fault.about}
        self.sent = [sent for sent in history.sent if sent.key not in self.void]
        self.asked = {q: sent for sent in self.sent if sent.kind == "message" for q in tags("Q", sent.text)}
        self.ordered = {number: sent for sent in history.sent for number in tags("[RTU]", sent.text)}
        self.runs = {run.call: run for run in history.runs}
        self.turns = sorted((*(ask for ask in history.asks if ask.tools), *history.prompts), key=lambda one: one.at)
        self.bugs = [fault for fault in history.faults if fault.kind.startswith("bug in")]
        self.groups = {chat for chat, members in history.members.items() if chat not in members}
        self.copies = [post for post in history.posts if self._is_copy(post)]
        self.final = [post for post in history.posts if not (post.partial or self._is_copy(post))]

    def _is_copy(self, post):
        """Whether the post repeats, in a member's private chat, what could not be sent to their group."""
        failed = (fault for fault in self.faults("send rejected", *LOST) if fault.chat in self.groups)
        origins = (fault.chat for fault in failed if fault.text == post.text and fault.at < post.first_at)
        return any(post.chat in self.history.members[group] for group in origins) and self.said_between(
            post.chat, "could not reply to you in a group", 0, post.first_at
        )

    def twice(self, posts):
        """A labelled repeat is the one exception. A finished preview stays beside its copy if it cannot be deleted."""
        stuck = any(
            fault.text == DELETION
            for post in posts[:1]
            for fault in self.faults("send rejected", "bug in an edit", chat=post.chat)
        )
        return sum(not post.repeat and not (stuck and post.first_at < post.at) for post in posts) > 1

    @cached_property
    def answers(self):
        """The posts that hold each question's answer."""
        found = defaultdict(list)
        for post in self.final:
            for number in tags("A", post.text):
                found[number].append(post)
        return found

    @cached_property
    def turn_asks(self):
        """By chat. A job's are left out."""
        found = defaultdict(list)
        for ask in self.history.asks:
            if ask.tools and (asked := mind.questions(ask.messages)):
                found[self.questions[asked[0]].chat].append(ask)
            elif ask.results and not ask.task and (chat := self.chat_of(ask)):
                found[chat].append(ask)
        return found

    @cached_property
    def threads(self):
        """The requests to a model of each chat, and of each job."""
        of_jobs = ([one for one in work if hasattr(one, "messages")] for work in list(self.job_work.values()))
        return [*self.turn_asks.values(), *of_jobs]

    @cached_property
    def tries(self):
        """Returns, by chat, what the bot tried to post. Of real processes only what arrived is known."""
        found = defaultdict(list)
        for one in self.history.tries or self.history.posts:
            found[one.chat].append(one)
        return found

    @cached_property
    def work(self):
        """Returns, by chat, the requests to models and the prompts to agents. A job's are left out."""
        found = defaultdict(list)
        for one in (*self.history.asks, *self.history.prompts):
            if not one.task:
                found[self.chat_of(one)].append(one)
        return found

    def _chat_of(self, work):
        """Returns the chat that a request or a prompt is for, or None if nothing in it tells."""
        known = [*self.senders(work), *(self.asked[number] for number in work.questions if number in self.asked)]
        if known or not work.results:
            return known[0].chat if known else None
        return self.chat_of_job(self.history.jobs[work.results[0]])

    # Jobs.

    @cached_property
    def job_work(self):
        """The requests and the prompts of each job, by the tag of its task."""
        found = defaultdict(list)
        for one in self.turns:
            if one.task:
                found[one.task].append(one)
        return found

    @cached_property
    def job_ids(self):
        """The number that the gateway gave each job, wherever it told a person or a model."""
        shown = "\n".join(one.text for tries in self.tries.values() for one in tries)
        read = "\n".join({text for ask in self.history.asks for _, text, _ in ask.messages if "ob " in text})
        read += "\n".join(prompt.text for prompt in self.history.prompts)
        pairs = re.findall(r"\b[Jj]ob (\d+) \([^)\n]*\bJ(\d+)\)", shown) + RESULT.findall(read)
        by_call = dict(re.findall(r"(?m)^(c\d+): .* in the background as job (\d+)", read))
        found = {job.number: by_call[job.call] for job in self.history.jobs.values() if job.call in by_call}
        return found | {int(number): given for given, number in pairs}

    @cached_property
    def started_jobs(self):
        """Those that were said to have started, or were seen at work, by the number of their tag."""
        jobs = self.history.jobs.items()
        return {number: job for number, job in jobs if number in self.job_ids or self.job_work[f"J{number}"]}

    def chat_of_job(self, job):
        return job.by.chat if isinstance(job.by, Sent) else self.chat_of(job.by)

    def parent_of(self, job):
        """Returns the tag of the job that started this one, or nothing if a chat did."""
        return "" if isinstance(job.by, Sent) else job.by.task

    def last_sign_of(self, job):
        """Returns when the job's command or its agent was last at work. It did not end before that."""
        run = self.runs.get(job.call)
        return (run.until or run.at) if run else self.last_work_at(self.job_work[f"J{job.number}"], job.at)

    def last_work_at(self, work, default):
        return max((one.until or one.at for one in work), default=default)

    def stopped_at(self, job):
        """Returns when the chat was first told that the job is stopped, or None."""
        told = rf"Stopped job \d+ \([^)\n]*\bJ{job.number}\)"
        return next((one.at for one in self.tries[self.chat_of_job(job)] if re.search(told, one.text)), None)

    # Waits and their causes.

    def attempts(self, number):
        """Returns the requests and the prompts that held this question, in order."""
        found = (one for one in self.work[self.questions[number].chat] if number in one.questions)
        return sorted(found, key=lambda one: one.at)

    def _busy(self, chat):
        """Returns, in order, the spans in which something was done for the chat, or a fault kept it from being done."""
        work = [*self.work[chat], *self.work[None]]
        calls = {call for ask in work for call in getattr(ask, "calls", ())}
        spans = [(one.at, one.until or math.inf) for one in work]
        let_go = {job.call: job.let_go_at for job in self.history.jobs.values()}
        own_runs = (run for run in self.history.runs if run.call in calls)
        spans += [(run.at, min(run.until or run.at, let_go.get(run.call, math.inf))) for run in own_runs]
        spans += self.history.agent_waits
        spans += [(one.at, one.at) for one in self.tries[chat]]
        return sorted(span for span in [*spans, *self.delays(chat)] if span[0] < self.history.prompted_at)

    def delays(self, chat):
        """Returns, in order, the spans in which a fault kept the chat's replies from leaving."""
        spans = [(fault.at, fault.until) for fault in self.faults(*DOWN)]
        for fault in self.faults(*SEND_FAULTS, chat=chat):
            again = next((one.at for one in self.tries[chat] if one.at > fault.at and not one.partial), math.inf)
            spans.append((fault.at, min(again, fault.at + RESEND_S)))
        return sorted(spans)

    def after_delays(self, chat, start, seconds):
        """Returns the end of the first stretch of that length from `start` on in which replies could leave."""
        for began, ended in sorted([*self.delays(chat), *((one.at, one.at) for one in self.tries[chat])]):
            if began <= start + seconds:
                start = max(start, ended)
        return start + seconds

    def said_between(self, chat, words, start, end=math.inf):
        """Returns the bot's tries to say that between those times."""
        return [one for one in self.tries[chat] if words in one.text and start <= one.at <= end]

    def stops(self, sent):
        """Returns the later commands that may have stopped this message."""
        own = [stop for stop in self.said(sent.chat, "/stop", after=sent) if stop.person == sent.person]
        return own + self.obeyed(sent.chat, "/(stop|new|resume)", after=sent)

    def obeyed(self, chat, pattern, after=None, before=None):
        """Returns those commands, which affect the whole chat, without any whose sender had no right to that."""
        return [sent for sent in self.said(chat, pattern, after, before) if sent.admin or chat not in self.groups]

    def _senders(self, work):
        """Returns the messages that a request or a prompt is to answer, or the one whose rights its job has.

        A turn that has only results to answer is for whoever started the last of those jobs.
        """
        unsettled = [tag for tag in work.open if not self._only_looks_open(work, tag)] or work.open
        own = [tag for tag in unsettled if tag[0] != "K"] or unsettled[-1:]
        return [sent for tag in own for sent in self._behind(*tag)]

    def _only_looks_open(self, work, tag):
        """Whether it is a question that a remark has settled, or a result whose owner has stopped their own turn."""
        letter, number = tag
        if letter != "K":
            return self._remarked_at.get(tag, math.inf) < work.at
        later = re.split(rf"\bJ{number}\b", work.said)[-1]
        stoppers = re.findall(rf"Gateway: (\w+)[^\]\n]* {mind.STOPPED_OWN}", later)
        return bool(stoppers) and any(sent.person.title() in stoppers for sent in self._behind(*tag))

    @cached_property
    def _remarked_at(self):
        """When a remark was taken for each question's answer."""
        found = {}
        for ask in (ask for ask in self.history.asks if ask.failure == "empty answer"):
            results = list(takewhile(lambda message: message[0] == "tool", reversed(ask.messages)))
            if (
                results
                and all("Saved as note" in text for _, text, _ in results)
                and ask.messages[-len(results) - 1][1]
            ):
                found = {tag: ask.at for tag in ask.open if tag[0] == "Q"} | found
        return found

    def _behind(self, letter, number):
        if letter in "QT":
            return list(filter(None, [(self.ordered if letter == "T" else self.asked).get(number)]))
        by = self.history.jobs[number].by
        senders = [by] if isinstance(by, Sent) else self.senders(by)
        return ([sent for sent in senders if not sent.admin] or senders)[:1]

    def all_served_by(self, work):
        """Returns everyone whom a request or a prompt may be for, with those who started the jobs that it answers."""
        if isinstance(work, Sent):
            return [work]
        jobs = (self.history.jobs[number] for letter, number in work.open if letter in "JK")
        starters = [sent for job in jobs for sent in self.all_served_by(job.by)]
        return self.senders(work) + self.tried_without(work) + starters

    def _tried_without(self, work):
        """Returns the messages that the model had just refused. A request without them is still their turn's."""
        chat = self.chat_of(work)
        alike = (one for one in self.history.asks if one.tools and one.task == work.task and self.chat_of(one) == chat)
        earlier = (one for one in alike if one.at < work.at)
        failed = takewhile(lambda ask: ask.reply is None, sorted(earlier, key=lambda ask: -ask.at))
        return [sent for ask in failed if ask.failure in REFUSALS for sent in self.senders(ask)]

    def deletions(self, sent):
        return [other for other in self.sent if other.kind == "deletion" and other.id == sent.id]

    def refusals(self, number):
        """Returns the notices that this message will not be answered, where there was a cause for them."""
        sent, found = self.questions[number], []
        if len(self.said(sent.chat, "", before=sent)) >= INBOX:  # the notice comes once a minute
            found += self.said_between(sent.chat, "are waiting already", sent.at - 60)
        if refused := [one for one in self.attempts(number) if one.failure in REFUSALS]:
            found += self.said_between(sent.chat, "no longer sees", refused[0].at)
        struck = [fault for fault in self.faults("bug in taking a message") if sent.key in fault.about]
        if struck:
            found += self.said_between(sent.chat, FAILED, struck[0].at)
        return found

    def in_doubt(self, number):
        """Whether its sender was told that the agent may have it already. An album goes by its first part."""
        sent = self.questions[number]
        album = [q for q, other in self.questions.items() if other.part and other.chat == sent.chat and q < number]
        return any(self.told(sent.chat, f'whether the agent got "Q{q}') for q in (number, *album))

    def _fate(self, number):
        """What /why told of it."""
        said = (re.match(rf'Message \d+ \("Q{number}\b.*: ([\w ]+)\.', post.text) for post in reversed(self.final))
        states = {"kept for another try": "parked", "being answered": "taken", "carried out": "applied"}
        return next(((states.get(found[1], found[1]), found.string) for found in said if found), ("untold", ""))

    def said(self, chat, pattern, after=None, before=None):
        """What people sent there, between those two."""
        first, last = self.order[id(after)] + 1 if after else 0, self.order[id(before)] if before else None
        there = (sent for sent in self.history.sent[first:last] if sent.chat == chat and sent.key not in self.void)
        return [sent for sent in there if re.match(pattern, sent.text)]

    def _told(self, chat, words):
        """Whether the bot said that, or tried to and was prevented."""
        tries = (*self.history.posts, *self.history.faults)
        return any(one.chat == chat and words in one.text for one in tries)

    def evicted(self, sent):
        """Whether the chat was told, after this message came, that something left the context."""
        return bool(self.said_between(sent.chat, "no longer sees", sent.at))

    def faults(self, *kinds, chat=None, text=""):
        found = (fault for fault in self.history.faults if fault.kind in kinds and re.search(_whole(text), fault.text))
        return [fault for fault in found if chat is None or fault.chat in ("", chat)]

    def disturbed(self, start, end):
        return any(fault.at <= end and fault.until >= start for fault in self.faults(*DOWN))

    def doubts(self, chat, start, end):
        """Whether a send between those times may have had an unknown outcome."""
        found = self.faults(*LOST, "node down", "killed", chat=chat)
        return any(fault.at <= end and fault.until >= start for fault in found)

    def may_be_missing(self, chat, text, since):
        """Whether the platform refused that text, or its send and both repeats may have been lost after `since`.

        A random kill is no excuse: it would have to fall between a commit and a send three times running.
        """
        until = self.after_delays(chat, since, RESEND_S)
        down = [fault for fault in self.faults("node down") if fault.until >= since and fault.at <= until]
        lost = len(self.faults("lost send", "bug in a send", chat=chat, text=text)) + len(down)
        return bool(self.faults("send rejected", chat=chat, text=text)) or lost > REPEATS

    def may_be_given_up(self, chat, text):
        """Whether that text may have been left for a /retry: it was refused, or the chat was told of a doubt."""
        refused = self.faults("send rejected", "bug in a send", chat=chat, text=text)
        told = self.said_between(chat, "may not have arrived", 0)
        if any(post.repeat and re.search(_whole(text), post.text) for post in self.final):
            told += self.said_between(chat, "could not be sent", 0)  # which stands for all that follow while it waits
        return bool(refused or (told and self.doubts(chat, 0, math.inf)))

    def may_have_lost_a_reply(self, since):
        """Whether nodes went down so often after `since` that a reply may never even have been tried."""
        return sum(fault.until >= since for fault in self.faults("node down")) > REPEATS

    def written_at(self, text):
        """Returns when a model or an agent last wrote that, or infinity if none did."""
        work = (*self.history.asks, *self.history.prompts)
        return max((one.until for one in work if re.search(_whole(text), one.reply or "")), default=math.inf)

    def mode(self, sent):
        """As its sender chose it."""
        if own := re.match(r"/(queue|steer) ", sent.text):
            return own[1]
        previous = self.said(sent.chat, r".*\bQ\d", before=sent)
        previous = next((other for other in reversed(previous) if other.kind == "message"), None)
        if previous and previous.part and previous.person == sent.person and sent.at - previous.at <= 3:
            return self.mode(previous)  # they are one message
        changes = self.obeyed(sent.chat, "/mode ", before=sent)
        return changes[-1].text.split()[1] if changes else self.history.modes[sent.chat]

    def steers(self, sent):
        """Whether it is sure to be a steer: nothing ahead of it keeps its place, and its sender may direct any turn."""
        earlier = (one for one in self.history.sent[: self.order[id(sent)]] if one.chat == sent.chat)
        held = sent.part or any(re.match("/(new|resume)", one.text) for one in earlier)  # even one that then failed
        near = (other for other in self.history.sent if other.part and other.chat == sent.chat)
        held = held or any(0 <= sent.acknowledged_at - other.acknowledged_at < 3.5 for other in near)
        return sent.kind == "message" and self.mode(sent) == "steer" and sent.admin and not held


def _whole(text):
    """Returns a pattern for the text by which A1 is not found in A12."""
    return re.escape(text) + (r"(?!\d)" if text[-1:].isdigit() else "")
