"""Carries out `turnkeeper jobs` and `turnkeeper why --job`."""

import time

from turnkeeper.app import storage
from turnkeeper.core.text import as_json, one_line, printable
from turnkeeper.engine.gateway import OperatorGateway
from turnkeeper.engine.views.background import JobSummary
from turnkeeper.ops.reports import print_lines

STOP_WAIT_S = 3.0  # a running gateway looks at the rows about once a second
LOOK_EVERY_S = 0.1


def list_all(limit: int, *, json: bool) -> None:
    with storage.open_store() as store:
        jobs = OperatorGateway(store).jobs(limit)
        serving = storage.is_serving(store)
    if json:
        print(as_json(jobs))
        return
    for job in jobs:
        print(printable(_line(job)))
    if not jobs:
        print("There are no jobs.")
    if not serving and any(job.ended_at is None and job.channel != "terminal" for job in jobs):
        print("`turnkeeper serve` is not running. At its next start, agents go on and commands are told as cut off.")


def show(number: int, *, json: bool) -> None:
    with storage.open_store() as store:
        told = OperatorGateway(store).job(number)
    if json:
        print(as_json(told))
        return
    job = told.job
    print_lines(f"Job {job.id}, in {job.channel}:{job.chat} (conversation {job.conversation}). {job.standing}.")
    for heading, text in (("Its task", told.task), ("Its output", told.output), ("Its answer", told.answer)):
        if text.strip():
            print_lines(f"\n{heading}:\n{text.rstrip()}")


def history(number: int, *, json: bool) -> None:
    with storage.open_store() as store:
        told = OperatorGateway(store).job(number)
    if json:
        print(as_json(told))
    else:
        print_lines(told.account)


def stop(number: int) -> None:
    with storage.open_store() as store:
        gateway = OperatorGateway(store)
        if not gateway.stop_job(number):
            print(f"Job {number} has ended already.")
            return
        deadline = time.monotonic() + STOP_WAIT_S
        while (job := gateway.job(number).job).ended_at is None and time.monotonic() < deadline:
            time.sleep(LOOK_EVERY_S)
    if job.ended_at is None:
        print(f"Job {number} will be stopped as soon as the gateway that serves {job.channel} is running.")
    else:
        print(printable(f"Job {number}. {job.standing}."))


def _line(job: JobSummary) -> str:
    where = f"{job.channel}:{one_line(job.chat, 16)}"
    origin = f"{job.origin}: " if job.origin else ""
    return f"{job.id:>5}  {job.kind:<9}  {where:<25}  [{job.standing}]  {origin}{one_line(job.task, 60)}"
