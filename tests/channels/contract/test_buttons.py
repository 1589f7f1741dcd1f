"""The buttons of a pairing request and of /model, on each platform."""

from tests.channels.contract.platform import Trait, needs
from tests.support.telegram import ME, OTHER

STRANGER = 5000


async def asked_to_pair(stage):
    await stage.start()
    await stage.exchange("Q1")
    await stage.exchange("Hello", STRANGER)
    request = stage.platform.posts()[-1]
    assert request.buttons == ["Let in as a guest", "Turn away"]
    return request


@needs(Trait.BUTTONS, Trait.PREVIEWS, Trait.OTHER_PEOPLE, Trait.PAIRING)
async def test_an_admins_press_lets_a_stranger_in_once(stage):
    request = await asked_to_pair(stage)
    await stage.exchange(stage.typed(f"pair approve {request.text.split()[-1]}"), OTHER)
    assert "Only an admin" in stage.screen(OTHER)[-1]
    for button in (0, 0, 1):
        stage.platform.press(request, button)
    await stage.settle()
    _, closed, said, *again = stage.platform.posts()
    assert (closed.buttons, closed.text.splitlines()[-1]) == ([], "→ Let in as a guest")
    assert said.text == "They are let in as a guest."
    assert ["No open request" in post.text for post in again] == [True, True]
    await stage.exchange("Q2", STRANGER)
    assert stage.screen(STRANGER)[1:] == ["You have been let in. Please send your message again.", "A2"]


@needs(Trait.BUTTONS, Trait.PREVIEWS, Trait.OTHER_PEOPLE, Trait.PAIRING)
async def test_a_stranger_who_is_turned_away_stays_out(stage):
    stage.platform.press(await asked_to_pair(stage), 1)
    await stage.settle()
    assert stage.platform.posts()[1].text.endswith("→ Turned away")
    await stage.exchange("Q2", STRANGER)
    assert stage.answers(STRANGER) == []


@needs(Trait.BUTTONS)
async def test_a_press_chooses_a_model_from_any_page(stage, world):
    long = "z" * 70
    world.model.listed = [*(f"m{number:02}" for number in range(12)), "main", "text-embedding-3", long]
    await stage.start(fallback_models="openai:backup")
    await stage.exchange(stage.typed("model"))
    first = stage.platform.posts(ME)[-1]
    assert first.buttons == ["✓ openai:main", "openai:backup", *(f"openai:m{n:02}" for n in range(8)), "More…"]
    stage.platform.press(first, 10)
    await stage.settle()
    second = stage.platform.posts()[-1]
    # Where a button cannot hold the long name, it is a line of text.
    assert (len(second.buttons), f"/model openai:{long}" in second.text) == (
        (6, False) if stage.has(Trait.LONG_BUTTONS) else (5, True)
    )
    assert second.buttons[-1] == "anthropic:claude-5-20260101"
    stage.platform.press(second, 0)
    await stage.exchange("Q1")
    assert [ask.model for ask in world.model.asks] == ["m08"]
