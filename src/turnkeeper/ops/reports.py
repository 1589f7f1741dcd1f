"""Carries out `turnkeeper sessions` and `turnkeeper why`, which print the overview and a message's account."""

from turnkeeper.app import storage
from turnkeeper.core.text import as_json, count, local, one_line, printable
from turnkeeper.engine.gateway import OperatorGateway
from turnkeeper.engine.views.status import Status, Summary

_STATUS_FIELDS = ("activity", "until", "cause", "waiting", "parked", "undeliverable", "jobs")  # that --json gives


def sessions(limit: int, *, json: bool) -> None:
    with storage.open_store() as store:
        summaries = OperatorGateway(store).conversations(limit)
        serving = storage.is_serving(store)
    if json:
        print(as_json([_fields(summary) for summary in summaries]))
        return
    for summary in summaries:
        print(printable(_line(summary)))
    if any(summary.status.running for summary in summaries) and not serving:
        print("`turnkeeper serve` is not running. Its open turns are paused, and go on at its next start.")
    if not summaries:
        print("There are no conversations yet.")


def account(conversation_id: int | None, number: int | None, *, json: bool) -> None:
    with storage.open_store() as store:
        told = OperatorGateway(store).account(conversation_id, number)
    if json:
        print(as_json(told))
    else:
        print_lines(told.account)


def print_lines(text: str) -> None:
    """Prints someone else's text, which must not drive the terminal."""
    print("\n".join(printable(line.expandtabs()) for line in text.splitlines()))


def _fields(summary: Summary) -> dict[str, object]:
    return vars(summary) | {"status": {name: getattr(summary.status, name) for name in _STATUS_FIELDS}}


def _line(summary: Summary) -> str:
    when = f"{local(summary.active_at):%Y-%m-%d %H:%M}"
    where = f"{summary.channel}:{one_line(summary.chat, 16)}"
    return f"{summary.id:>5}  {when}  {where:<25}  [{_state(summary.status)}]  {summary.title}"


def _state(status: Status) -> str:
    counts = {"waiting": status.waiting, "parked": status.parked, "undeliverable": status.undeliverable}
    parts = [status.text] if status.running else []
    parts += [f"{count(number, 'message')} {state}" for state, number in counts.items() if number]
    if status.jobs:
        asking = f" ({status.jobs_asking} waiting for approval)" if status.jobs_asking else ""
        parts.append(f"{count(status.jobs, 'job')} running{asking}")
    text = ", ".join(parts) or "idle"
    return f"{text}: {one_line(status.cause, 100)}" if status.cause else text
