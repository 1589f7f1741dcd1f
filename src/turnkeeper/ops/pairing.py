"""`turnkeeper pair`: who has asked to be let in, and who has been."""

import time

from turnkeeper.app import storage
from turnkeeper.core.text import moment, printable
from turnkeeper.engine.conversation import access
from turnkeeper.store.queries import people


def show() -> None:
    with storage.open_store() as store:
        pending, granted = store.run_now(lambda tx: (people.pending_pairings(tx, time.time()), people.granted(tx)))
    for request in pending:
        who = f"{request.channel}:{request.platform_id}  {printable(request.name)}"
        print(f"{request.code}  {who}  waiting until {moment(request.expires_at)}")
    for channel, platform_id, person in granted:
        print(f"{person.role:<8}  {channel}:{platform_id}  {printable(person.name)}")
    if not pending and not granted:
        print("Nobody is waiting, and nobody has been let in by a code.")


def approve(code: str) -> None:
    with storage.open_store() as store:
        request = store.run_now(lambda tx: access.approve(tx, code, time.time()))
    print(f"{printable(request.name)} ({request.channel}:{request.platform_id}) is now a guest.")


def revoke(who: str) -> None:
    with storage.open_store() as store:
        name = store.run_now(lambda tx: access.revoke(tx, who, time.time()))
    print(f"{printable(name)} is shut out.")
