"""The routes behind the screens for skills and MCP servers."""

import pytest

from tests.agents.builtin.tools.test_mcp import configure
from tests.server.test_screens import refusal
from turnkeeper.app import settings

SECRET = "k3y-0123456789abcdef"


def write_skill(folder, name, head=""):
    (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / name / "SKILL.md").write_text(f"---\nname: {name}\ndescription: About <b>{name}</b>\n{head}---\nDo it.\n")
    return folder / name


async def test_a_skill_is_installed_only_as_it_was_shown_and_a_broken_one_can_be_removed(world, tmp_path):
    await world.start(http=True)
    http = world.http
    wanted = {"source": str(write_skill(tmp_path / "source", "tides"))}
    assert "Give the address" in await refusal(http, "POST", "/ui/skills/offer", 400, source=" ")
    assert "No such file" in await refusal(http, "POST", "/ui/skills/offer", source=str(tmp_path / "none"))
    assert "no built-in agent" in await refusal(http, "POST", "/ui/skills/offer", **wanted, agent="other")

    async def checksums():
        return [offer["checksum"] for offer in (await http.call("POST", "/ui/skills/offer", json=wanted))["offers"]]

    shown = await checksums()
    write_skill(tmp_path / "source", "tides", "prerequisites:\n  commands: [no-such-program]\n")
    assert "has changed" in await refusal(http, "POST", "/ui/skills", **wanted, checksums=shown)
    assert (await http.get("/ui/skills"))["skills"] == []

    await http.call("POST", "/ui/skills", json=wanted | {"checksums": await checksums()})
    (write_skill(world.folder / "skills", "broken") / "SKILL.md").write_text("---\n: [\n---\n")
    tides, broken = (await http.get("/ui/skills"))["skills"]
    assert tides["obstacle"] in await world.command("/skills")
    assert ("no-such-program" in tides["obstacle"], "cannot be used" in broken["obstacle"]) == (True, True)
    for skill in (tides, broken):
        await http.call("POST", "/ui/skills/remove", json={"name": skill["name"]})
    assert sorted(path.name for path in world.folder.glob("removed-skills/*/*")) == ["broken", "tides"]


async def test_a_server_is_saved_with_its_keys_apart_and_is_not_removed_from_under_an_agent(world):
    await world.start(http=True)
    http, config = world.http, world.folder / "config.toml"
    new = {"name": "db", "target": "no-such-program --name 'two words'", "keys": f"\nAPI_KEY={SECRET}\n"}
    for wrong, cause in [
        ({"keys": SECRET}, "NAME=VALUE"),
        ({"target": "run 'open"}, "no closing quotation"),
        ({"target": ""}, "Give an address"),
        ({"name": "a b"}, "cannot name a server"),
    ]:
        said = await refusal(http, "POST", "/ui/servers", **new | wrong)
        assert (cause in said, SECRET in said, config.exists()) == (True, False, False)

    await http.call("POST", "/ui/servers", json=new)
    entry = settings.load().mcp_servers()["db"]
    assert (entry.args, entry.env, SECRET in config.read_text()) == (
        ("--name", "two words"),
        {"API_KEY": SECRET},
        False,
    )
    assert [server["state"] for server in (await http.get("/ui/servers"))["servers"]] == ["pending"]

    saved = config.read_text()
    config.write_text(f'{saved}\n[agents.helper]\nmodel = "openai:main"\nmcp = ["db"]\n')
    assert "[agents.helper] names db" in await refusal(http, "POST", "/ui/servers/remove", name="db")
    config.write_text(saved)
    await http.call("POST", "/ui/servers/remove", json={"name": "db"})
    assert ((await http.get("/ui/servers"))["servers"], SECRET in (world.folder / ".env").read_text()) == ([], False)


@pytest.mark.real_time
@pytest.mark.xdist_group("rarer_sdks")
async def test_a_server_that_fails_says_why_and_a_sign_in_is_pasted_and_goes_with_its_server(world):
    from tests.support import mcp_server  # its SDK is slow to import

    async with mcp_server.tracker() as (url, accounts):
        configure(world.folder, gone={"command": "no-such-program"})
        (world.folder / "config.toml").write_text(f'[mcpServers.tracker]\nurl = "{url}"\n')
        await world.start(http=True)
        http, tracker = world.http, {"name": "tracker"}
        assert "no-such-program" in await refusal(http, "POST", "/ui/servers/start", name="gone")
        assert await http.call("POST", "/ui/servers/start", json=tracker) == {"said": "tracker needs a sign-in."}
        assert [one["state"] for one in (await http.get("/ui/servers"))["servers"]] == ["failed", "needs_sign_in"]

        address = await mcp_server.approve((await http.call("POST", "/ui/servers/sign-in", json=tracker))["link"])
        assert "not the address" in await refusal(http, "POST", "/ui/servers/finish-sign-in", 400, address="x")
        await http.call("POST", "/ui/servers/finish-sign-in", json={"address": address})
        assert [one["state"] for one in (await http.get("/ui/servers"))["servers"]] == ["failed", "idle"]
        assert accounts.refresh
        with (world.folder / "config.toml").open("a") as config:
            config.write("disabled = true\n")
        await world.restart(http=True)
        assert [one["state"] for one in (await http.get("/ui/servers"))["servers"]] == ["idle", "disabled"]
        assert "revoked" in (await http.call("POST", "/ui/servers/remove", json=tracker))["said"]
        assert not accounts.refresh
