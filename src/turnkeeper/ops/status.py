"""Carries out `turnkeeper status`, which tells whether the gateway is running and what needs attention."""

from dataclasses import asdict, dataclass
from importlib.metadata import version

from turnkeeper.app import admin_token, storage
from turnkeeper.config import home
from turnkeeper.config.settings import home as home_folder
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import as_json, count, one_line, printable
from turnkeeper.engine.gateway import OperatorGateway
from turnkeeper.engine.views.workload import Workload
from turnkeeper.ops.service import commands as service
from turnkeeper.store.maintenance import snapshot


@dataclass
class _Status:
    """The field names are public."""

    version: str
    home: str
    running: bool = False
    url: str | None = None
    service: str | None = None
    store: str = ""
    work: Workload | None = None


def show(*, json: bool) -> bool:
    """Prints the status, and returns whether the gateway is running."""
    status = _gather()
    print(as_json(asdict(status)) if json else "\n".join(map(printable, _lines(status))))
    return status.running


def _gather() -> _Status:
    status = _Status(version("turnkeeper"), str(home_folder()), service=_service())
    target = storage.target()
    is_shared = isinstance(target, str)
    # It looks at a snapshot first. After an upgrade, to open the store would migrate it under the old process.
    with snapshot.of(target) as store:
        revision, is_current = store.revision, store.is_current
        status.running = store.has_nodes if is_shared else home.is_locked("serve")
    status.url = admin_token.served_url() if status.running else None
    status.store = "PostgreSQL" if is_shared else "SQLite"
    if revision is None:
        status.store += ", not made yet"
    elif not is_current:
        status.store += ", from an earlier release; it is migrated at the next start"
    else:
        with storage.open_store(target) as opened:
            status.work = OperatorGateway(opened).workload()
    return status


def _service() -> str | None:
    try:
        standing = service.standing()
    except SetupError as error:
        return f"unknown. {one_line(str(error), 200)}"
    return standing.words if standing else None


def _lines(status: _Status) -> list[str]:
    state = f"running at {status.url}" if status.url else "running" if status.running else "not running"
    lines = [
        f"Turnkeeper {status.version} is {state}.",
        f"Home folder: {status.home}",
        f"Store: {status.store}",
        f"Service: {status.service or 'not installed'}",
    ]
    if (work := status.work) is None:
        return lines
    counts = [
        (work.turns, "turn", "open" if status.running else "paused"),
        (work.waiting, "message", "waiting"),
        (work.parked, "message", "parked"),
        (work.jobs, "job", "running" if status.running else "unfinished"),
        (work.approvals, "request", "waiting for approval"),
        (work.pairings, "stranger", "asking to be let in"),
    ]
    said = ", ".join(f"{count(number, noun)} {doing}" for number, noun, doing in counts if number)
    lines.append(f"Work: {said or 'none'}")
    faults = work.channel_faults if status.running else {}
    return [*lines, *(f"The {name} channel is failing: {one_line(fault, 200)}" for name, fault in faults.items())]
