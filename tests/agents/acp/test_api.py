"""An ACP agent behind the OpenAI-compatible API."""

from tests.server.test_completions import lines


async def test_approvals_and_a_mode_hold_across_requests_and_branches(world, agent):
    await world.start(http=True, agent=agent.setting())
    talk = []

    async def say(text):
        answer = await world.http.openai.chat.completions.create(model="any", messages=lines(*talk, text))
        talk.extend([text, answer.choices[0].message.content])
        return talk[-1]

    assert "Reply yes or no" in await say("ASK Q1")
    assert "Reply yes or no" in await say("/queue Q2")
    assert (await say("yes")).split() == ["A1", "A2"]
    await say("/mode plan")
    await say("Q3")
    assert world.rows("SELECT count(*) FROM conversations") == [(1,)]
    del talk[-2:]
    assert "A3" in await say("Q3")
    assert [params["modeId"] for params in agent.got("session/set_mode")] == ["plan", "plan"]
