"""Threads, child processes and memory are shared fairly between people."""

import asyncio
import gc
import sys
import threading
import weakref
from contextvars import Context

import pytest

from turnkeeper.app import running
from turnkeeper.plumbing.pools import WORKING_FOR, FairThreads, Pool


def as_person(person, function, *arguments):
    context = Context()
    context.run(WORKING_FOR.set, person)
    return context.run(function, *arguments)


async def starts(pool, jobs):
    """Runs jobs of (person, amount) that take 10 s each, and returns each person's starting times."""
    found, began = {person: [] for person, _ in jobs}, asyncio.get_running_loop().time()

    async def job(person, amount):
        async with pool.hold(amount):
            found[person].append(round(asyncio.get_running_loop().time() - began))
            await asyncio.sleep(10)

    await asyncio.gather(*(as_person(person, asyncio.create_task, job(person, amount)) for person, amount in jobs))
    return found


async def test_one_person_gets_half_of_a_pool_and_others_do_not_wait():
    found = await starts(Pool(4), [("ann", 1)] * 4 + [("bob", 1), ("cy", 1)])
    assert found == {"ann": [0, 0, 10, 10], "bob": [0], "cy": [0]}


async def test_people_take_turns_at_a_full_pool():
    found = await starts(Pool(1), [("ann", 1)] * 3 + [("bob", 1)] * 2 + [("cy", 1)])
    assert found == {"ann": [0, 30, 50], "bob": [10, 40], "cy": [20]}


async def test_a_small_claim_passes_large_ones():
    found = await starts(Pool(64), [(person, 16) for person in range(6)] + [("photo", 1)])
    assert found == {0: [0], 1: [0], 2: [0], 3: [10], 4: [10], 5: [10], "photo": [0]}


async def test_a_claim_larger_than_the_pool_gets_all_of_it():
    assert await starts(Pool(4), [("ann", 9), ("bob", 1)]) == {"ann": [0], "bob": [10]}


@pytest.mark.parametrize("at", [5, 10, 15], ids=["waiting", "as it is granted", "holding"])
async def test_a_cancelled_claim_keeps_nothing(at):
    pool = Pool(1)
    first, second = (asyncio.create_task(starts(pool, [(person, 1)])) for person in ("ann", "bob"))
    await asyncio.sleep(at)
    second.cancel()
    await asyncio.wait([first, second])
    assert await starts(pool, [("cy", 1)]) == {"cy": [0]}


def test_one_persons_backlog_leaves_threads_for_another():
    go_on = threading.Event()
    with FairThreads(4) as threads:
        try:
            backlog = [as_person(1, threads.submit, go_on.wait) for _ in range(20)]
            assert as_person(2, threads.submit, str.upper, "listed").result(60) == "LISTED"
            assert isinstance(as_person(2, threads.submit, int, "x").exception(60), ValueError)
            assert backlog.pop().cancel()
        finally:
            go_on.set()
        assert all(job.result(60) for job in backlog)


@pytest.mark.parametrize("job", [id, int], ids=["returns", "raises"])
def test_what_a_thread_was_given_is_freed_without_the_collector(job):
    class File:
        pass

    gc.disable()
    try:
        with FairThreads(1) as threads:
            left = weakref.ref(file := File())
            threads.submit(job, file).exception(60)
        del file
        assert left() is None
    finally:
        gc.enable()


def test_the_gateways_loop_has_fair_threads(monkeypatch):
    go_on, listed = threading.Event(), []

    async def work():
        backlog = [as_person(1, asyncio.create_task, asyncio.to_thread(go_on.wait)) for _ in range(40)]
        try:
            listing = as_person(2, asyncio.create_task, asyncio.to_thread(str.upper, "listed"))
            listed.append(await asyncio.wait_for(listing, 60))
        finally:
            go_on.set()
            await asyncio.gather(*backlog)

    # These would outlast the test.
    monkeypatch.setattr(sys, "setswitchinterval", lambda _: None)
    monkeypatch.setattr(running.allocator, "return_large_blocks", lambda: None)
    running.until_signalled(work())
    assert listed == ["LISTED"]
