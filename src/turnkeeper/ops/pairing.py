"""Carries out `turnkeeper pair`, which shows who has asked to be let in and who has been, and changes that."""

from turnkeeper.app import storage
from turnkeeper.core.text import moment, printable
from turnkeeper.engine.gateway import OperatorGateway


def show() -> None:
    with storage.open_store() as store:
        access = OperatorGateway(store).access()
    for request in access.pending:
        who = f"{request.channel}:{request.platform_id}  {printable(request.name)}"
        print(f"{request.code}  {who}  waiting until {moment(request.expires_at)}")
    for grant in access.granted:
        print(f"{grant.role:<8}  {grant.channel}:{grant.platform_id}  {printable(grant.name)}")
    if not access.pending and not access.granted:
        print("Nobody is waiting, and nobody has been let in by a code.")


def approve(code: str) -> None:
    with storage.open_store() as store:
        request = OperatorGateway(store).approve(code)
    print(f"{printable(request.name)} ({request.channel}:{request.platform_id}) is now a guest.")


def revoke(who: str) -> None:
    with storage.open_store() as store:
        name = OperatorGateway(store).revoke(who)
    print(f"{printable(name)} is shut out.")
