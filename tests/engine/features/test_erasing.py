"""The model can erase no note and no schedule without a word, or beyond recovery."""

from tests.engine.features.test_memory import remember, use
from tests.server.test_completions import lines
from tests.support.model import Reply


async def test_a_schedule_that_the_model_removed_can_be_brought_back_whole(world):
    await world.start()
    await world.command(f"/schedules run every 2h | {'Water the plants. ' * 100}")
    before = world.rows("SELECT * FROM schedules")
    await use(world, ("schedule", {"action": "remove", "number": 1}))
    assert "/schedules resume 1 brings it back" in "".join(world.screen())
    assert "no schedules" in await world.command("/schedules")
    await world.restart()
    await world.command("/schedules resume 1")
    assert world.rows("SELECT * FROM schedules") == before


async def test_a_schedule_that_has_run_its_course_cannot_be_resumed(world):
    await world.start()
    await world.command("/schedules remind in 1m | Tea")
    await world.until(lambda: "⏰ Tea" in world.screen())
    assert "has no schedule 1" in await world.command("/schedules resume 1")


async def test_each_erased_note_is_given_back_whole(world):
    await world.start()
    notes = [f"{number} {'x' * 290}" for number in range(40)]
    await use(world, *map(remember, notes))
    shown = len(world.screen())
    await use(world, remember("", *range(1, 41)))
    assert [note for note in notes if note not in "".join(world.screen()[shown:])] == []


async def test_where_no_notice_is_shown_outside_text_erases_no_note(world):
    await world.start(http=True)
    world.model.play(Reply(calls=[remember("Likes tea.")]), Reply(calls=[remember("", 1)]))
    await world.http.openai.chat.completions.create(model="any", messages=lines("Q1"))
    assert world.rows("SELECT text FROM memories") == [("Likes tea.",)]
