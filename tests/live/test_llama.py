import pytest

pytestmark = pytest.mark.live


async def test_a_conversation_through_a_real_overflow(process, llama):
    await process.serve(OPENAI_BASE_URL=llama, TURNKEEPER_MODEL_TIMEOUT="600")

    async def exchange(text):
        count = len(process.fates()) + 1
        process.say(text)
        await process.until(lambda: process.fates()[count - 1 :] in (["answered"], ["parked"]), 900)
        await process.until(lambda: not process.rows("SELECT id FROM deliveries WHERE done_at IS NULL"))
        assert process.fates() == ["answered"] * count, process.screen()
        ((answer,),) = process.rows(
            "SELECT json_extract(chunk, '$.text') FROM deliveries WHERE kind = 'answer' ORDER BY id DESC LIMIT 1"
        )
        print(f"\n> {text[:60]}\n{answer}")
        assert answer in process.screen()
        return answer

    def events(kind):
        return [detail for (detail,) in process.rows(f"SELECT detail FROM events WHERE kind = '{kind}'")]

    assert "Paris" in await exchange("What is the capital of France?")
    for week in range(12):
        days = (f"On day {7 * week + day} the orchard gave {31 * day + week} apples." for day in range(40))
        await exchange(f"Here is part {week} of my diary. {' '.join(days)} Reply with OK.")
        if events("failed"):
            break
    print("\n".join(events("failed") + events("remedy")))
    assert "exceeds the available context size (4096 tokens)" in events("failed")[0]
    assert "a summary replaced the older part" in events("remedy")
    await exchange("What is the capital of Italy?")
