import asyncio
from dataclasses import replace

from tests.agents.builtin.tools.test_browser import PAGE, stand_in
from tests.limits.table import bound
from tests.support import tools


@bound("Browsers at once")
async def test_many_browsers(monkeypatch, trial):
    owners, kit = stand_in(monkeypatch), tools.kit()
    kits = [replace(kit, conversation=number) for number in range(trial.n)]
    trial.saw(*await asyncio.gather(*(tools.run(one, "browser_open", url=PAGE) for one in kits)))
    assert len(owners) == trial.kept


@bound("An unused browser")
async def test_an_unused_browser(monkeypatch, trial):
    stand_in(monkeypatch)
    await tools.run(kit := tools.kit(), "browser_open", url=PAGE)
    await asyncio.sleep(trial.n)
    trial.saw(await tools.run(kit, "browser_act", action="read"))
