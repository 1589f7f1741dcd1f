"""The bounds of resending, and of what is set aside."""

import pytest

from tests.engine.outbound.test_unsent import LONG, alerts, broken, known_to_all, refuse
from tests.limits.table import bound
from tests.support.loop import now
from tests.support.model import Reply
from tests.support.telegram import DROPPED, OTHER
from turnkeeper.engine.inbound import admission


@bound("An undeliverable answer that `/retry` sends again")
async def test_an_old_answer(world, trial):
    await world.start()
    refuse(world, lambda post: True)
    await world.exchange()
    await world.sleep_until(now() + trial.n)
    world.telegram.fault = None
    world.say("/retry")
    await world.settle()
    trial.saw(*world.screen())
    assert world.answers() == ([] if trial.over else [["A1"]])


@bound("Answers that one `/retry` sends again")
async def test_many_answers(world, trial):
    await world.start()
    refuse(world, lambda post: True)
    for _ in range(trial.n):
        await world.exchange()
    world.telegram.fault = None
    world.say("/retry")
    await world.settle()
    assert world.answers() == [[f"A{number + 1}"] for number in range(trial.n - trial.kept, trial.n)]


@bound("Tries of an edit whose responses are lost")
async def test_an_edit_that_is_never_answered(world, trial):
    await world.start()
    world.model.play(Reply(LONG, seconds=2))
    world.telegram.fail(["editMessageText"], lambda: DROPPED, times=trial.n)
    await world.exchange()
    assert world.screen() == [LONG]
    assert len(world.telegram.called("editMessageText")) <= trial.limit


@bound("Updates set aside that an admin is told of")
async def test_many_faults(world, trial):
    await known_to_all(world)
    with pytest.MonkeyPatch.context() as patch:
        broken(patch, admission, "admit")
        for _ in range(trial.n):
            world.ask(user=OTHER)
        await world.settle()
    assert len(alerts(world)) == trial.kept
