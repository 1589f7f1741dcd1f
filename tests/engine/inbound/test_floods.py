"""What one person piles up in a conversation has a bound."""

import asyncio

from tests.support import telegram
from tests.support.loop import now
from tests.support.model import Reply, error
from tests.support.telegram import ME, OTHER
from turnkeeper.channels.telegram import poller, render
from turnkeeper.core import limits
from turnkeeper.store.db.store import Store

GROUP = -100


async def test_an_answer_does_not_wait_behind_a_guests_commands(world):
    await world.start(TELEGRAM_ADMINS=ME)
    for _ in range(300):
        world.say("/help", OTHER, GROUP)
    world.ask("{} @test_bot", ME, GROUP)
    world.say("/status", ME, GROUP)
    await world.answered_once_in_order()
    assert len(world.screen(GROUP)) < 20
    assert len([text for text in world.screen(GROUP) if "skipping commands" in text]) == 1
    assert any("Model: " in text for text in world.screen(GROUP))
    assert "/stop" in await world.command("/help", OTHER, chat=GROUP)


async def test_messages_that_join_a_turn_in_an_outage_count_toward_the_inbox(world, monkeypatch):
    monkeypatch.setattr(limits, "INBOX", 10)
    await world.start()
    world.model.script = lambda _: error(503)
    for _ in range(30):
        world.say("Hello?")
        await asyncio.sleep(10)
    assert world.fates() == ["taken"] + ["joined"] * 10 + ["refused"] * 19


async def test_guests_cannot_fill_an_admins_room_in_the_inbox(world, monkeypatch):
    monkeypatch.setattr(limits, "INBOX", 5)
    await world.start(TELEGRAM_ADMINS=ME, mode="queue")
    world.model.think = 5
    for _ in range(10):
        world.say("@test_bot more", OTHER, GROUP)
    world.ask("{} @test_bot", ME, GROUP)
    await world.answered_once_in_order()
    assert "refused" in world.fates()


async def test_of_many_edits_that_wait_the_model_gets_the_last(world):
    await world.start()
    world.model.play(Reply(calls=[("list_files", {})], wait=50))
    message = world.ask()
    await world.asks(1)
    for number in range(30):
        await asyncio.sleep(1)
        world.telegram.edit(message, f"Version {number}")
    await world.settle()
    prompt = world.model.asks[-1].text("user")
    assert (prompt.count("edited their"), "Version 29" in prompt) == (1, True)


async def test_reminders_alone_get_the_session_summarised(world, monkeypatch):
    monkeypatch.setattr(poller, "POLL_S", 600)
    monkeypatch.setattr(poller, "DEAD_AFTER_S", 610)
    await world.start(context_tokens=1000, sweep_s=20)
    await world.command(f"/schedules remind every 1m | {'Drink water. ' * 70}")
    await asyncio.sleep(30 * 60)
    await world.exchange()
    assert len(world.model.asks[-1].text("user")) < 2 * 4 * 1000


async def test_a_repeating_reminder_is_skipped_while_the_outbox_is_full(world, monkeypatch):
    monkeypatch.setattr(limits, "GUEST_OUTBOX", 3)
    await world.start(TELEGRAM_ADMINS=ME, sweep_s=10)
    await world.command("/schedules remind every 1m | Drink water", OTHER)
    back_at = now() + 600

    async def fault(call):
        is_refused = call.method == "sendMessage" and now() < back_at
        return telegram.error(429, "Too Many Requests", retry_after=60) if is_refused else None

    world.telegram.fault = fault
    await asyncio.sleep(590)
    assert world.rows("SELECT count(*) FROM deliveries WHERE done_at IS NULL") == [(4,)]
    await asyncio.sleep(100)
    assert any("repeating schedules are skipped" in text for text in world.screen(OTHER))


async def test_no_markdown_is_rendered_inside_a_transaction(world, monkeypatch):
    inside, rendered = [], []
    run, plain = Store._run, render.render

    def watched_run(store, operation, before_file):
        inside.append(operation)
        try:
            return run(store, operation, before_file)
        finally:
            inside.pop()

    def watched_render(text, *, markdown):
        if markdown:
            rendered.append((text, bool(inside)))
        return plain(text, markdown=markdown)

    monkeypatch.setattr(Store, "_run", watched_run)
    monkeypatch.setattr(render, "render", watched_render)
    await world.start()
    world.model.play(Reply("A remark", [("list_files", {})]), Reply("An answer"), Reply("A report"))
    await world.exchange("Hello")
    await world.command("/schedules run in 1m | Look")
    await world.command("/schedules remind in 1m | 2*3*4")
    await world.until(lambda: "⏰ 2*3*4" in world.screen() and "A report" in " ".join(world.screen()))
    assert rendered == [("A remark", False), ("An answer", False), ("Schedule 1:\n\nA report", False)]
