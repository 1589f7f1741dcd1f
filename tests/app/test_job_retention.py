"""What background work leaves behind is pruned with no setting."""

import asyncio

import pytest

from tests.engine.features.test_jobs import delegate, play
from tests.engine.features.test_pushing import push
from tests.support.loop import now
from tests.support.model import Reply, error, write
from tests.support.telegram import ME, POSTS
from tests.support.telegram import error as refusal
from turnkeeper.app import retention, settings
from turnkeeper.engine.gateway import Pruning
from turnkeeper.store.db import tables
from turnkeeper.store.maintenance import job_pruning


@pytest.fixture
def prune(world, monkeypatch):
    """One round on each of two nodes, as of that many days from now."""
    for name in ("JOBS", "ROWS", "POSTS_KEPT"):
        monkeypatch.setattr(job_pruning, name, 2)

    async def prune(days):
        def later():
            return now() + days * retention.DAY_S

        def report(_, error):
            raise error

        loaded = settings.load()
        nodes = [
            asyncio.create_task(retention.keep_pruning(Pruning(world.store), lambda: loaded, later, report))
            for _ in range(2)
        ]
        for ended in (await asyncio.wait(nodes, timeout=2))[0]:
            ended.result()
        for node in nodes:
            node.cancel()

    return prune


def job_ids(world):
    return [job_id for (job_id,) in world.rows("SELECT id FROM jobs ORDER BY id")]


def sizes(world):
    """The record is left out, since each report leaves a note there for good."""
    names = [name for name in tables.metadata.tables if name != "entries"]
    return dict(world.rows(" UNION ALL ".join(f"SELECT '{name}', count(*) FROM {name}" for name in names)))


@pytest.mark.both_databases
async def test_the_runs_of_a_schedule_do_not_pile_up_and_no_number_comes_twice(world, prune):
    async def run_until(number):
        await world.command("/schedules resume 1")
        while number not in job_ids(world):
            assert now() < deadline
            await asyncio.sleep(10)
        await world.command("/schedules pause 1")
        await world.settle()

    await world.start(sweep_s=2)
    deadline = now() + 1000
    world.model.script = lambda ask: Reply("News") if ask.results else Reply(calls=[write("log")])
    await world.command("/schedules run every 1m | Look")
    await run_until(3)
    before, usage = sizes(world), await world.command("/usage")
    await prune(13)
    assert (job_ids(world), await world.command("/usage")) == ([1, 2, 3], usage)
    await prune(15)
    assert (job_ids(world), sizes(world)["conversations"], sizes(world)["turns"]) == ([3], 2, 1)

    await run_until(6)
    await prune(15)
    assert world.rows("SELECT id, job_id FROM conversations ORDER BY id") == [(1, None), (7, 6)]
    assert world.rows("SELECT job_id FROM messages WHERE kind = 'post' ORDER BY id") == [(5,), (6,)]
    assert world.rows("SELECT DISTINCT job_id FROM deliveries WHERE job_id > 0") == [(6,)]
    assert all(sizes(world)[name] < before[name] for name in ("sessions", "turns", "jobs"))
    assert "There is no job 1" in await world.command("/jobs 1")
    await world.exchange()
    assert world.model.asks[-1].text().count("you sent this") == 6


@pytest.mark.both_databases
async def test_a_job_stays_while_it_runs_or_its_result_is_unanswered_or_its_file_is_kept(world, prune):
    await world.start()
    sends_a_file = Reply(calls=[write("a"), ("send_file", {"path": "a"})])
    asks = Reply(calls=[write("AGENTS.md")])
    play(world, sub_agent=[sends_a_file, Reply("Sent"), Reply(calls=[delegate("Deeper")])])
    for task in ("With a file", "With a child"):
        await world.command(f"/background {task}")
        await world.settle()
    for request in (1, 2):
        play(world, sub_agent=[asks])
        await world.command("/background With a request")
        await world.until(lambda request=request: f"Request {request}" in world.screen()[-1])
        await world.command(f"/deny {request}")
        await world.settle()
    play(world, [error(401)], [Reply("Unread"), Reply(wait=1000), Reply(wait=1000)])
    await world.command("/background Parked")
    await world.settle()
    for task in ("Running", "The newest"):
        await world.command(f"/background {task}")

    await prune(15)
    assert job_ids(world) == [1, 5, 6, 7, 8], "5 has the newest request"
    assert world.rows("SELECT id FROM approvals") == [(2,)]
    await world.command("/retry")
    await world.until(lambda: world.rows("SELECT state FROM messages WHERE job_id = 6") == [("answered",)])
    await prune(15)
    assert job_ids(world) == [1, 5, 7, 8]


@pytest.mark.both_databases
async def test_old_posts_go_unless_they_are_unsent_and_their_ids_are_known_for_a_year(world, prune):
    def posts():
        return [number for (number,) in world.rows("SELECT number FROM messages WHERE kind = 'post' ORDER BY id")]

    await world.start(http=True, TELEGRAM_ADMINS=ME)
    for number in range(1, 8):
        if number == 3:
            world.telegram.fail(POSTS, lambda: refusal(400, "Bad Request: no"))
        await push(world, f"Post {number}", id=str(number))
        await world.settle()
    await push(world, "Q1", id="run", run=True)
    await push(world, "Q2", id="newest", run=True)
    await world.settle()
    await prune(13)
    assert len(posts()) == 9
    await prune(364)
    assert (posts(), job_ids(world)) == ([1, 3, 8, 9], [2])
    assert not (await push(world, "Post 2", id="2")).is_new
    assert not (await push(world, "Q1", id="run", run=True)).is_new
    assert not (await world.http.get("/ui/conversations/1/timeline"))["more"]

    await prune(366)
    assert [(await push(world, f"Post {number}", id=str(number))).is_new for number in (2, 3)] == [True, False]


async def test_skipped_runs_leave_no_events(world, prune):
    def skipped():
        return len(world.rows("SELECT id FROM events WHERE kind = 'schedule_skipped'"))

    await world.start(sweep_s=2)
    world.model.play(Reply(calls=[write("AGENTS.md")]))
    await world.command("/schedules run every 1m | Ask")
    await asyncio.sleep(250)
    await world.command("/status")
    await prune(13)
    assert skipped() == 3
    await prune(15)
    assert (skipped(), job_ids(world)) == (0, [1])
