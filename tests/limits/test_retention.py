from functools import partial

from tests.engine.features.test_pushing import push
from tests.limits.table import bound
from tests.support.loop import now
from tests.support.telegram import ME
from turnkeeper.app import retention, settings
from turnkeeper.core.channel import Content, Role
from turnkeeper.core.rows import MessageKind
from turnkeeper.core.states import State
from turnkeeper.engine.features import posts
from turnkeeper.engine.gateway import Pruning
from turnkeeper.store.maintenance import job_pruning
from turnkeeper.store.queries import conversations


async def prune(world, after_s):
    await Pruning(world.store).jobs(now() + after_s, settings.load().turnkeeper_keep_jobs_days * retention.DAY_S)


@bound("Days for which an ended job is kept")
async def test_an_old_job(world, trial):
    await world.start()
    for _ in range(2):
        await world.command("/background Look")
        await world.settle()
    await prune(world, trial.n * retention.DAY_S)
    trial.saw(await world.command("/jobs 1"))


@bound("Older posts that a chat keeps")
async def test_many_old_posts(world, trial):
    def fill(tx, numbers):
        rows = conversations.ConversationRows(tx, conversations.lock(tx, 1), now())
        for number in numbers:
            post = posts.from_gateway(MessageKind.POST, str(number), "a test", None, Role.ADMIN, Content("Hi"), now())
            rows.move(rows.store(post), State.ANSWERED)

    await world.start()
    await world.exchange()
    for first in range(0, trial.n, 10):
        await world.store.submit(partial(fill, numbers=range(first, first + 10)))
    await prune(world, 100 * retention.DAY_S)
    assert world.rows("SELECT count(*) FROM messages WHERE kind = 'post'") == [(trial.kept,)]


@bound("The id of a push whose post or job is pruned")
async def test_a_late_repeat(world, trial, monkeypatch):
    monkeypatch.setattr(job_pruning, "POSTS_KEPT", 1)
    await world.start(TELEGRAM_ADMINS=ME)
    for push_id in "123":
        await push(world, "Hi", id=push_id)
    await world.settle()
    await prune(world, trial.n)
    assert (await push(world, "Hi", id="2")).is_new == trial.over
