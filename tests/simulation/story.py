"""A seed's history in order of time, beside the gateway's own events."""

from tests.support.loop import EPOCH
from turnkeeper.core.text import one_line


def tell(outcome):
    history = outcome.history
    lines = [
        *((s.at, f"{s.chat} <- {s.person}: {s.kind} {s.id} {s.text}") for s in history.sent),
        *((p.at, f"{p.chat} -> {'(preview) ' * p.partial}{'(repeat) ' * p.repeat}{p.text}") for p in history.posts),
        *(
            (a.at, f"{a.model} is asked for {a.task or a.open}: …{' | '.join(m[1] for m in a.messages)[-150:]}")
            for a in history.asks
        ),
        *((a.until, f"{a.model}: {a.failure or a.reply}") for a in history.asks if a.failure or a.reply),
        *((p.at, f"the agent is prompted: …{p.text[-150:]}") for p in history.prompts),
        *((p.until, f"the agent: {p.reply}") for p in history.prompts if p.reply),
        *((run.at, f"{run.call} runs") for run in history.runs),
        *((run.until, f"{run.call} ends") for run in history.runs if run.until),
        *((job.at, f"J{job.number} is asked for {job.call}") for job in history.jobs.values()),
        *((f.at, f"FAULT {f.kind} {f.chat} {f.text}") for f in history.faults),
        *(
            (at, f"    event {chat}.{message or ''} {kind} {detail}")
            for chat, message, at, kind, detail in outcome.events
        ),
    ]
    told = (f"{at - EPOCH:9.3f} {one_line(line, 190)}" for at, line in sorted(lines, key=lambda line: line[0]))
    return "\n".join([f"Modes: {history.modes}", *told, *(f"BROKEN {rule}: {what}" for rule, what in outcome.broken)])
