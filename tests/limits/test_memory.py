"""The bounds of memory, skills and schedules."""

import asyncio
import zipfile
from datetime import UTC, datetime

from typer.testing import CliRunner

from tests.limits.table import bound
from tests.limits.test_tools import result_of
from tests.support.loop import now
from tests.support.model import Reply, error
from turnkeeper.cli.main import app


@bound("Notes")
async def test_many_notes(world, trial):
    await world.start()
    world.model.play(Reply(calls=[("remember", {"text": f"§{n}"}) for n in range(trial.n)]))
    await world.exchange()
    trial.saw(*world.model.asks[-1].results)
    assert (await world.command("/memory")).count("§") == trial.kept


@bound("Past messages found")
async def test_much_history(world, trial):
    await world.start()
    for _ in range(trial.n):
        await world.exchange("{} on tea")
    found = await result_of(world, "search_history", query="tea")
    assert (found.count("tea"), f"Q{trial.n} " in found.splitlines()[0]) == (trial.kept, True)


@bound("Words of a search")
async def test_many_words(world, trial):
    await world.start()
    await world.exchange("{} on tea")
    query = " ".join([*(chr(0x4E00 + n) for n in range(min(trial.n - 1, 90))), "tea"])
    trial.saw(found := await result_of(world, "search_history", query=query))
    assert ("on tea" in found) != trial.over


@bound("Notes saved before a summary")
async def test_many_notes_at_a_summary(world, trial):
    await world.start()
    await world.exchange()
    world.model.review = lambda _: Reply("".join(f"NOTE: §{n}\n" for n in range(trial.n)))
    await world.command("/compact")
    assert (await world.command("/memory")).count("§") == trial.kept


@bound("The persona, and `AGENTS.md`")
async def test_long_standing_orders(world, trial):
    world.workspace.mkdir()
    for file, letter in ((world.folder / "SOUL.md", "^"), (world.workspace / "AGENTS.md", "%")):
        file.write_text(letter * trial.n)
    await world.start()
    await world.exchange()
    trial.saw(*world.screen())
    assert {world.model.asks[0].text("system").count(letter) for letter in "^%"} == {trial.kept - trial.over}


def skill(folder="one", name="", description="§", body=""):
    return f"{folder}/SKILL.md", f"---\nname: {name}\ndescription: {description}\n---\n{body}"


SKILLS = {  # the files, and how many § the model gets past the bound
    "Skills": (lambda n: [skill(f"s{number}") for number in range(n)], 200),
    "The file of a skill, the persona or `AGENTS.md`": (lambda n: [skill(body="x" * n)], 0),
    "A skill's description": (lambda n: [skill(description="§" * n)], 1023),
    "A skill's name": (lambda n: [skill(name="x" * n)], 0),
    "A skill's depth under `skills/`": (lambda n: [skill("/".join("x" * n))], 0),
}


@bound(*SKILLS)
async def test_skills(world, trial):
    files, past = SKILLS[trial.what]
    for path, text in files(trial.n):
        (file := world.folder / "skills" / path).parent.mkdir(parents=True)
        file.write_text(text)
    await world.start()
    world.say("/skills")
    await world.settle()
    trial.saw(*world.screen())
    world.ask()
    await world.answered_once_in_order()
    assert world.model.asks[0].text("system").count("§") == (past if trial.over else str(files(trial.n)).count("§"))


@bound("The files of a skill's source", "The size of a skill's source")
def test_a_source_of_skills(tmp_path, trial):
    with zipfile.ZipFile(archive := tmp_path / "skill.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        packed.writestr(*skill())
        if "files" in trial.what:
            for number in range(trial.n):
                packed.writestr(f"one/{number}", "")
        else:
            with packed.open("one/zeros", "w") as zeros:
                zeros.writelines([bytes(2**20)] * (trial.n >> 20))
    trial.saw(CliRunner().invoke(app, ["skills", "install", str(archive)], input="n\n").output)


SCHEDULES = {
    "Schedules": lambda trial: ["in 1d | Tea"] * trial.n,
    "A schedule's text": lambda trial: ["in 1d | " + "x" * trial.n],
    "A schedule's shortest interval": lambda trial: [f"every {trial.limit**2 // trial.n}s | Tea"],
    "A schedule's furthest time": lambda trial: [f"{datetime.fromtimestamp(now() + trial.n, UTC):%F %R} | Tea"],
}


@bound(*SCHEDULES)
async def test_schedules(world, trial):
    await world.start()
    for words in (asked := SCHEDULES[trial.what](trial)):
        world.say(f"/schedules remind {words}")
    await world.settle()
    trial.saw(*world.screen())
    assert len(world.rows("SELECT id FROM schedules")) == (trial.kept if asked[1:] else not trial.over)


@bound("A schedule's check")
async def test_a_long_check(world, trial):
    await world.start()
    await world.command("/schedules run in 1d | Work")
    world.say("/schedules check 1 | " + "x" * trial.n)
    await world.settle()
    trial.saw(*world.screen())
    assert (world.rows('SELECT "check" FROM schedules') == [("null",)]) == trial.over


@bound("The last report that a scheduled run is shown")
async def test_a_long_last_report(world, trial):
    await world.start()
    world.model.play(Reply("z" * trial.n), Reply("[SILENT]"))
    await world.command("/schedules run in 1d | Work")
    for _ in range(2):
        world.say("/schedules now 1")
        await world.settle()
    (shown,) = (line[2:] for line in world.model.asks[-1].text("user").splitlines() if line.startswith("> z"))
    trial.saw(shown)
    assert len(shown) == trial.kept


@bound("A schedule's failures in a row")
async def test_a_failing_schedule(world, trial):
    await world.start(sweep_s=10)
    world.model.script = lambda _: error(402)
    await world.command("/schedules run every 1m | Q1")
    await asyncio.sleep(60 * trial.n + 30)
    trial.saw(*world.screen())
    assert len(world.model.asks) == trial.kept
