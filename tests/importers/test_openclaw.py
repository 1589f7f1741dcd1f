import time

import pytest

from tests.support.importing import contents, run_import
from tests.support.openclaw import KEY, OpenClaw
from tests.support.telegram import ME, OTHER, STRANGER, TOKEN
from tests.support.world import MODEL_PORT
from turnkeeper.app import settings, tool_settings
from turnkeeper.config.endpoints import endpoints
from turnkeeper.core.errors import SetupError
from turnkeeper.importers.openclaw import command, markdown
from turnkeeper.importers.openclaw.source import Source

GROUP = -1005
SHOP_KEY = "shop-0123456789abcdef"
DAILY = {"kind": "cron", "expr": "0 8 * * *", "tz": "Asia/Tokyo"}
BOTS = {
    "telegram": {"botToken": TOKEN, "allowFrom": [ME]},
    "discord": {"token": "NDI.stand.in0123456789", "allowFrom": ["user:5"]},
    "slack": {"botToken": "xoxb-0123456789", "appToken": "xapp-0123456789", "allowFrom": ["U111"]},
}
TWO_AGENTS = {"entries": {"main": {}, "work": {}}}


@pytest.fixture
def claw(nothing_set_up, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))  # so that no real OpenClaw's skills are found
    return OpenClaw(tmp_path / ".openclaw", f"http://127.0.0.1:{MODEL_PORT}/v1")


def run(claw, *arguments, **more):
    return run_import("openclaw", claw.folder, *arguments, secrets=(KEY, TOKEN, SHOP_KEY), **more)


def planned(claw, account=None):
    """Returns the plan, the settings as they would be, and what the report would leave behind."""
    plan = command.prepare(Source(claw.folder), dry_run=True, admins=[], account=account)
    plan.source.report_unread(plan.draft.report)
    return plan, plan.draft.settings, "\n".join(plan.draft.report.left)


def chats(drafted):
    return {key: chat.model_dump(mode="json", exclude_none=True) for key, chat in drafted.turnkeeper_chats.items()}


def binding(agent, channel="telegram", **match):
    return {"agentId": agent, "match": {"channel": channel, **match}}


async def test_a_home_comes_over_whole_and_a_second_run_keeps_edits(world, claw, folder):
    claw.configure(
        agents={"entries": {"main": {"identity": {"emoji": "⚓"}}, "family": {"tools": {"deny": ["exec"]}}}},
        channels={
            "telegram": {**BOTS["telegram"], "groups": {GROUP: {"groupPolicy": "open", "requireMention": False}}}
        },
        bindings=[binding("family", peer={"kind": "group", "id": str(GROUP)})],
        skills={"entries": {"shop": {"apiKey": {"source": "store", "provider": "default", "id": "SHOP"}}}},
        mcp={"servers": {"docs": {"url": "http://127.0.0.1:8/mcp"}}},
        browser={"enabled": True},
    )
    claw.pair(OTHER)
    claw.insert("secret_store_entries", "team", "SHOP", SHOP_KEY, "secret", None)
    claw.skill("skills/shop", primaryEnv="SHOP_KEY")
    claw.job("Briefing", DAILY)
    claw.job("Lists", DAILY, agentId="family")
    claw.write("workspace/SOUL.md", "Be brief.")
    claw.write("workspace/IDENTITY.md", "- **Name:** Ferrule\n- **Vibe:**\n  _(how do you seem?)_\n")
    claw.write("workspace/AGENTS.md", "Use metric units. Say NO_REPLY at night.")
    claw.write("workspace/MEMORY.md", f"# Memory\n\n- Keeps bees.\n- The shop's key is {SHOP_KEY}.\n")
    claw.write("workspace/memory/2026-03-01.md", "Bought a smoker.")
    claw.write("workspace/report.pdf", "x")
    claw.write("workspace-family/SOUL.md", "Speak like a sailor.")
    claw.write("workspace-family/USER.md", "Has two cats.\0\0")
    theirs, ours = contents(claw.folder), sorted(folder.rglob("*"))
    assert "The agent family" in run(claw, "--dry-run")
    assert sorted(folder.rglob("*")) == ours

    left = run(claw).partition("Not carried over")[2]
    assert all(named in left for named in ("report.pdf", "browser", "NO_REPLY", "The sessions"))
    assert (folder / "workspace/memory/2026-03-01.md").read_text() == "Bought a smoker."
    assert SHOP_KEY not in (folder / "workspace/MEMORY.md").read_text()
    assert world.rows("SELECT text, belongs_to FROM schedules") == [("Briefing", "builtin"), ("Lists", "family")]
    assert world.rows("SELECT text FROM memories WHERE belongs_to = 'family'") == [("Has two cats.",)]
    loaded = settings.load()
    for agent in ("builtin", "family"):
        skills = tool_settings.instructions(loaded, agent).skills
        assert skills.keys(skills.scan().skills["shop"]) == {"SHOP_KEY": SHOP_KEY}
        assert loaded.turnkeeper_agents[agent].mcp == ("docs",)

    (folder / "SOUL.md").write_text((folder / "SOUL.md").read_text() + "Edited.")
    (folder / "config.toml").write_text((folder / "config.toml").read_text().replace('"web_fetch", ', ""))
    world.rows("UPDATE schedules SET text = 'Edited' WHERE text = 'Lists'")
    world.rows("DELETE FROM memories WHERE belongs_to = 'family'")

    def files():
        return {path: data for path, data in contents(folder).items() if not path.name.startswith("turnkeeper.db")}

    before = files(), world.rows("SELECT * FROM schedules"), world.rows("SELECT * FROM memories")
    assert "Nothing new." in run(claw)
    assert (files(), world.rows("SELECT * FROM schedules"), world.rows("SELECT * FROM memories")) == before
    assert contents(claw.folder) == theirs

    await world.start()
    world.say("/status", ME, GROUP - 1, entities=[{"type": "bot_command", "offset": 0, "length": 7}])
    for text, *where in (("Q1", ME), ("Q2", OTHER), ("Q3", STRANGER, GROUP), ("Q4", STRANGER)):
        world.say(text, *where)
        await world.settle()
    mine, guests, groups = (ask.text() for ask in world.model.asks if ask.questions)
    assert all(
        words in mine for words in ("Your name: Ferrule", "⚓", "Be brief.", "metric", "Keeps bees.", "Does shop")
    )
    assert not any(words in mine for words in ("sailor", "Your vibe", SHOP_KEY))
    assert not any(words in guests + groups for words in ("bees", "metric"))
    assert ("sailor" in groups, "Ferrule" in groups) == (True, False)
    assert not world.telegram.screen(GROUP - 1)


def test_the_settings_are_json5_with_includes_variables_and_references(claw):
    claw.write(
        "openclaw.json",
        """\ufeff// Mine.\r
        {
          $include: ['parts/a.json5', 'parts/b.json5'],
          env: {vars: {ZONE: 'Asia/Tokyo', BOT: 'loses to .env'}, XAI_API_KEY: 'xai-1'},
          agents: {defaults: {userTimezone: '${ZONE}', model: {primary: 'fast', fallbacks: ['groq/m', 'mistral/m',]},
                              models: {'lab/big': {alias: 'Fast'}}}},
          secrets: {providers: {keys: {source: 'file', path: '/home/node/.openclaw/keys.json'}}},
          models: {providers: {
            lab: {baseUrl: 'http://127.0.0.1:8/v1', apiKey: {source: 'file', provider: 'keys', id: '/a~1b/c'}},
            groq: {apiKey: '$UNSET'},
            mistral: {apiKey: {source: 'exec', provider: 'vault', id: 'mistral/key'}},
          }},
          mcp: {servers: {own: {command: 'x', env: {A: '${ZONE}'}}, few: {command: 'x', toolFilter: {include: ['a']}}}},
        }""",
    )
    claw.write("parts/a.json5", "{channels: {telegram: {$include: 'bot.json5', allowFrom: [1]}, whatsapp: {a: 1}}}")
    claw.write("parts/bot.json5", "{botToken: '${BOT}', streaming: 'off'}")
    claw.write("parts/b.json5", "{channels: {telegram: {allowFrom: ['tg:2']}}}")
    claw.write(".env", f"BOT={TOKEN}\nSPARE=1\n")
    claw.write("keys.json", {"a/b": {"c": KEY}})
    plan, drafted, left = planned(claw)
    assert [who.user for who in plan.people.names] == ["1", "2"]
    assert (drafted.telegram_bot_token.get_secret_value(), drafted.turnkeeper_timezone) == (TOKEN, "Asia/Tokyo")
    assert (drafted.turnkeeper_model, drafted.turnkeeper_fallback_models) == ("lab:big", ())
    assert {name: one.key for name, one in endpoints(drafted).items() if one.key} == {"lab": KEY, "xai": "xai-1"}
    assert KEY not in plan.draft.report.mask(KEY)
    for named in ("needs UNSET", "comes from a program", "whatsapp", "SPARE", "telegram.streaming", "MCP server few"):
        assert named in left
    assert "The MCP server own" in plan.draft.report.carried


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("openclaw.json", f"{{\napiKey: '{KEY}' ]", "openclaw.json is malformed at line 2"),
        ("openclaw.json", "[]", "must hold an object"),
        ("openclaw.json", "{$include: 'openclaw.json'}", "includes itself"),
        ("openclaw.json", "{$include: '../outside.json'}", "is no file in"),
        ("state/openclaw.sqlite", "Not a database. " * 100, "file is not a database"),
    ],
    ids=["malformed", "no object", "circle", "outside", "database"],
)
def test_a_file_that_cannot_be_read_is_named(claw, file, text, cause):
    claw.write("../outside.json", "{}")
    claw.write(file, text)
    with pytest.raises(SetupError, match=cause) as refusal:
        planned(claw)
    assert KEY not in str(refusal.value)


@pytest.mark.parametrize(
    ("own", "more", "let_in"),
    [
        ({}, {}, [ME, OTHER]),
        ({"dmPolicy": "allowlist"}, {}, [ME]),
        ({"dmPolicy": "disabled"}, {}, []),
        ({"dmPolicy": "open", "allowFrom": ["*"]}, {}, [ME]),
        ({"allowFrom": ["accessGroup:home", "accessGroup:gone", "@someone"]}, {}, [7, OTHER]),
        ({"direct": {"*": {"tools": {"deny": ["write"]}}}}, {}, [ME]),
        ({"direct": {OTHER: {"enabled": False}}}, {}, [ME]),
        ({"enabled": False}, {}, []),
        ({}, {"agents": TWO_AGENTS | {"ownership": "explicit"}}, [ME]),
    ],
)
def test_only_those_are_let_in_whom_openclaw_answered_in_private(claw, own, more, let_in):
    groups = {"home": {"type": "message.senders", "members": {"telegram": ["7"], "discord": ["8"]}}}
    claw.configure(channels={"telegram": BOTS["telegram"] | own}, accessGroups=groups, **more)
    claw.pair(OTHER)
    claw.pair(STRANGER, account="other")
    claw.write("credentials/telegram-allowFrom.json", {"allowFrom": [STRANGER]})  # which the table has replaced
    people = planned(claw)[0].people
    assert [int(who.user) for who in people.names] == let_in
    assert [int(who.user) for who in people.admins] == [user for user in let_in if user == ME]


def test_the_only_person_is_no_admin_if_openclaw_has_another_owner(claw):
    claw.configure(commands={"ownerAllowFrom": ["whatsapp:+15550100"]})
    people = planned(claw)[0].people
    assert (people.admins, people.guests) == ([], [("telegram", str(ME))])


ANYONE = {"users": ["*"], "open": True}
MINE = {"users": [str(ME)]}


@pytest.mark.parametrize(
    ("channel", "own", "others", "rules"),
    [
        ("telegram", {}, [], {}),
        ("telegram", {"groups": {"*": {}}}, [str(ME)], {}),
        ("telegram", {"groups": {"*": {}}, "allowFrom": []}, [], {}),
        ("telegram", {"groupPolicy": "open"}, ["*"], {}),
        ("telegram", {"groupPolicy": "disabled", "groups": {"-1": {}}}, [], {}),
        ("telegram", {"groups": {"-1": {"requireMention": False}}}, [], {"-1": MINE | {"free_response": True}}),
        ("telegram", {"groups": {"-1": {}}, "groupAllowFrom": [7]}, [], {"-1": {"users": ["7"], "open": True}}),
        ("telegram", {"groups": {"-1": {"allowFrom": ["@someone"]}, "-2": {"allowFrom": []}}}, [], {}),
        ("telegram", {"groups": {"*": {"allowFrom": ["*"]}, "-1": {}}}, ["*"], {"-1": MINE}),
        ("telegram", {"groups": {"*": {}, "-1": {"tools": {"deny": ["read"]}}}}, [str(ME)], {"-1": {"users": []}}),
        (
            "telegram",
            {"groups": {"-1": {"groupPolicy": "open", "topics": {"7": {"enabled": False}, "8": {"agentId": "work"}}}}},
            [],
            {"-1": ANYONE, "-1:7": {"users": [], "open": False}, "-1:8": {"users": ["*"], "agent": "work"}},
        ),
        ("telegram", {"groups": {"-1": {"topics": {"1": {"enabled": False}, "7": {}}}}}, [], {"-1:7": MINE}),
        ("discord", {"guilds": {"9": {"users": ["5"]}}}, [], {}),
        ("discord", {"guilds": {"*": {"users": ["5"]}}}, ["5"], {}),
        ("discord", {"guilds": {"*": {"channels": {"*": {}, "secret": {"enabled": False}}}}}, [], {}),
        (
            "discord",
            {"guilds": {"9": {"users": ["5"], "channels": {"1": {}, "2": {"users": ["*"]}, "3": {"enabled": False}}}}},
            [],
            {"1": {"users": ["5"]}, "2": ANYONE},
        ),
        ("discord", {"guilds": {"9": {"roles": ["4"], "channels": {"1": {}}}}}, [], {}),
        ("slack", {"groupPolicy": "open"}, [], {}),
        ("slack", {"groupPolicy": "open", "dm": {"groupEnabled": True}}, ["*"], {}),
        ("slack", {"channels": {"c111": {}, "#general": {}, "C222": {"allow": False}}}, [], {"C111": ANYONE}),
        ("slack", {"channels": {"*": {"users": ["u111"]}, "C111": {}}}, [], {"C111": {"users": ["U111"]}}),
    ],
)
def test_a_group_answers_nobody_whom_it_did_not(claw, channel, own, others, rules):
    claw.configure(channels={channel: BOTS[channel] | own}, agents=TWO_AGENTS)
    drafted = planned(claw)[1]
    assert drafted.turnkeeper_group_users[channel] == tuple(others)
    assert chats(drafted) == {f"{channel}:{key}": rule for key, rule in rules.items()}


def test_nobody_reaches_an_agent_that_they_did_not(claw):
    claw.configure(
        agents={"entries": {"main": {}, "claude": {}, "coder": {"runtime": {"type": "acp"}}}},
        channels={
            "telegram": {"botToken": TOKEN, "allowFrom": [ME, OTHER, STRANGER]},
            "discord": BOTS["discord"] | {"guilds": {"8": {"channels": {"1": {}}}, "9": {"channels": {"2": {}}}}},
        },
        bindings=[
            binding("claude", peer={"kind": "direct", "id": OTHER}),
            binding("coder", peer={"kind": "direct", "id": STRANGER}),
            binding("claude", "discord", accountId="*"),
            binding("main", "discord", guildId="9", roles=["4"]),
        ],
    )
    plan, drafted, left = planned(claw)
    assert list(map(str, plan.people.names)) == [f"telegram:{ME}", f"telegram:{OTHER}"]
    agent = {"agent": "openclaw-claude"}
    assert chats(drafted) == {f"telegram:{OTHER}": agent, "discord:1": ANYONE | agent}
    assert all(named in left for named in ("The agent coder", "discord:5", f"telegram:{STRANGER}", "The group 2"))


def test_each_account_is_imported_by_itself_with_its_own_agent(claw):
    accounts = {
        "default": {"botToken": TOKEN},
        "shop": {"tokenFile": "shop.token", "allowFrom": ["*"], "groups": {"-1": {}}},
    }
    telegram = {"allowFrom": [ME], "accounts": accounts}
    claw.configure(channels={"telegram": telegram}, agents=TWO_AGENTS, bindings=[binding("work", accountId="shop")])
    claw.write("shop.token", "77:shop\n")
    assert "--account shop" in planned(claw)[2]
    _, drafted, _ = planned(claw, "shop")
    assert (drafted.telegram_bot_token.get_secret_value(), list(drafted.turnkeeper_agents)) == ("77:shop", ["main"])
    assert chats(drafted) == {"telegram:-1": MINE}, "its platform's list holds"
    with pytest.raises(SetupError, match="only default, shop"):
        planned(claw, "shoe")


def test_a_platform_that_has_another_bot_here_is_left_alone(claw, folder):
    (folder / ".env").write_text("TELEGRAM_BOT_TOKEN=77:mine\n")
    plan, drafted, left = planned(claw)
    assert (plan.people.names, drafted.turnkeeper_group_users) == ({}, {})
    assert "TELEGRAM_BOT_TOKEN is set to something else" in left


@pytest.mark.parametrize(
    ("tools", "disabled", "has_server"),
    [
        ({"profile": "full"}, set(), True),
        ({"profile": "coding", "deny": ["web_*", "docs__delete"]}, {"web_fetch", "web_search", "send_to"}, False),
        ({"exec": {"security": "deny"}, "toolsBySender": {"*": {"deny": ["edit"]}}}, {"shell", "edit_file"}, True),
        ({"deny": ["*__delete", "p*"]}, set(), False),
        ({"allow": ["group:fs", "group:openclaw"]}, {"shell"}, False),
    ],
)
def test_what_was_denied_stays_denied(claw, tools, disabled, has_server):
    claw.configure(tools=tools, mcp={"servers": {"docs": {"command": "x"}}})
    plan, drafted, _ = planned(claw)
    assert set(drafted.turnkeeper_disabled_tools) == disabled
    assert ("The MCP server docs" in plan.draft.report.carried) == has_server


def test_each_key_stays_with_its_account_and_sign_ins_stay_behind(claw):
    fallbacks = ["openai/gpt", "google/gemini", "ollama/qwen", "zai/glm", "openrouter/x-ai/grok"]
    defaults = {"model": {"primary": "anthropic/claude", "fallbacks": fallbacks}}
    claw.configure(
        agents={"defaults": defaults, "entries": {"main": {}, "work": {"model": "openrouter/m"}}},
        auth={"order": {"openrouter": ["openrouter:work", "openrouter:b"]}},
    )
    claw.write(".env", "GEMINI_API_KEY=google-1\n")
    keys = {
        f"openrouter:{name}": {"type": "api_key", "provider": "openrouter", "key": name} for name in ("a", "b", "work")
    }
    claw.write("agents/work/agent/auth-profiles.json", {"profiles": {"openrouter:work": keys.pop("openrouter:work")}})
    sign_ins = {f"{name}:me": {"type": "oauth", "provider": name, "access": KEY} for name in ("anthropic", "openai")}
    claw.profiles(keys | sign_ins)
    plan, drafted, left = planned(claw)
    assert (drafted.turnkeeper_model, plan.agent_to_offer) == ("", "claude")
    assert drafted.turnkeeper_fallback_models == ("chatgpt:gpt", "google:gemini", "ollama:qwen", "openrouter:x-ai/grok")
    assert drafted.turnkeeper_agents["work"].model == "openrouter_2:m"
    found = {name: one.key for name, one in endpoints(drafted).items() if one.key}
    assert found == {"google": "google-1", "openrouter": "b", "openrouter_2": "work", "lab": KEY}
    assert all(named in left for named in ("zai/glm", "The key openrouter:a", "The sign-in anthropic:me"))


def test_a_skill_gets_the_keys_that_it_had_and_changes_no_setting(claw, folder, tmp_path):
    entries = {
        "pictures": {"apiKey": "google-0123456789", "env": {"STYLE": "ink", "OPENAI_BASE_URL": "http://127.0.0.1:8"}},
        "dormant-key": {"enabled": False},
        "own": {"enabled": True},
        "gone": {"apiKey": "gone-0123456789"},
    }
    claw.configure(skills={"entries": entries})
    claw.write(".env", f"SHOP_KEY={SHOP_KEY}\nGROQ_API_KEY=groq-0123456789\n")
    claw.skill("workspace/skills/shop", requires={"env": ["SHOP_KEY", "GROQ_API_KEY"]})
    claw.skill("skills/shop")
    claw.skill("skills/pictures", primaryEnv="GEMINI_API_KEY")
    claw.skill("skills/dormant", skillKey="dormant-key")
    claw.skill("skills/a/b/c/deep")
    for name in ("own", "unused"):
        claw.skill(f"../bin/skills/{name}")
    (tmp_path / "bin/openclaw").touch(0o700)
    left = run(claw).partition("Not carried over")[2]
    loaded = settings.load()
    skills = tool_settings.instructions(loaded, "builtin").skills
    assert {name: skills.keys(skill) for name, skill in skills.scan().skills.items()} == {
        "own": {},
        "pictures": {"GEMINI_API_KEY": "google-0123456789", "STYLE": "ink"},
        "shop": {"SHOP_KEY": SHOP_KEY},
    }
    assert "openai_base_url" not in loaded.model_fields_set
    assert all(named in left for named in ("OPENAI_BASE_URL, for", "GROQ_API_KEY, for", "dormant", "gone", "deep"))


def test_a_job_keeps_its_time_its_chat_and_its_maker_or_is_named(claw):
    now = int(time.time())
    in_topic = {"mode": "announce", "to": f"telegram:{GROUP}:topic:7"}
    by_other = {"sessionKey": f"agent:main:telegram:direct:{OTHER}", "delivery": None}
    claw.pair(OTHER)
    claw.job("daily", DAILY | {"expr": "0 0 8 * * *"}, enabled=False, delivery=in_topic)
    claw.job("hourly", {"kind": "every", "everyMs": 3_600_000}, {"nextRunAtMs": (now - 7300) * 1000})
    claw.job(
        "once",
        {"kind": "at", "at": "2040-01-01T00:00:00"},
        payload={"kind": "systemEvent", "text": "NO_REPLY"},
        **by_other,
    )
    refused = {
        "heartbeat": {"payload": {"kind": "heartbeat"}},
        "command": {"payload": {"kind": "command", "argv": ["ls"]}},
        "few tools": {"payload": {"kind": "agentTurn", "message": "Hi", "toolsAllow": []}},
        "own model": {"payload": {"kind": "agentTurn", "message": "Hi", "model": "lab/other"}},
        "last chat": {"delivery": {"mode": "announce", "channel": "last"}},
        "silent": {"delivery": {"mode": "none"}},
        "other bot": {"delivery": {"mode": "announce", "to": str(ME), "accountId": "shop"}},
        "stranger's": {"sessionKey": f"agent:main:telegram:direct:{STRANGER}"},
        "stranger's, in a group": {
            "sessionKey": f"agent:main:telegram:group:{GROUP}",
            "createdActor": {"type": "human", "source": "channel", "id": str(STRANGER)},
        },
        "watcher": {"trigger": {"script": "x"}},
    }
    for name, more in refused.items():
        claw.job(name, DAILY, **more)
    plan, _, left = planned(claw)
    assert [name for name in refused if f"The job {name!r}" not in left] == []
    daily, hourly, once = plan.jobs.carried
    address = daily.destination.address
    assert (daily.due_at % 86400, daily.paused, address.chat, address.thread) == (23 * 3600, True, str(GROUP), "7")
    assert (hourly.due_at, hourly.destination.user, hourly.role) == (now + 3500, str(ME), "admin")
    assert (once.due_at, once.destination.user, once.role, once.text) == (2208988800, str(OTHER), "guest", "[SILENT]")


def test_the_files_of_an_earlier_release_are_read(claw):
    claw.configure(agents={"defaults": {"model": "xai/grok"}, "list": [{"id": "a"}, {"id": "b", "default": True}]})
    claw.write("credentials/telegram-allowFrom.json", {"version": 1, "allowFrom": [str(OTHER)]})
    profile = {"type": "api_key", "provider": "xai", "key": KEY}
    claw.write("agents/main/agent/auth-profiles.json", {"profiles": {"xai:default": profile}})
    job = {"id": "a", "schedule": DAILY, "payload": {"message": "Hi"}, "delivery": {"channel": "telegram", "to": ME}}
    claw.write("cron/jobs.json", {"version": 1, "jobs": [job]})
    plan, drafted, _ = planned(claw)
    assert (plan.people.guests, len(plan.jobs.carried)) == ([("telegram", str(OTHER))], 1)
    assert (drafted.xai_api_key.get_secret_value(), list(drafted.turnkeeper_agents)) == (KEY, ["a"])


def test_no_link_is_followed_out_of_the_workspace(claw):
    claw.write("workspace/USER.md", "Keeps bees.")
    (claw.folder / "workspace/SOUL.md").symlink_to(claw.folder / "openclaw.json")
    plan, _, left = planned(claw)
    assert [path.name for path in plan.files.copies] == ["USER.md"]
    assert "SOUL.md: it is a link" in left


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_memory_is_an_entry_with_its_headings(line_end):
    text = """# USER.md

- **Name:** Sam
- **Pronouns:** _(optional)_

## Directives

<!-- observed: 2026-01-01 | status: superseded -->

- Prefer long answers.

<!-- observed: 2026-02-01 | status: active -->

- Prefer short answers.
- Never call. <!-- status: superseded -->

## Garden
### Bees
1. Two hives:
   - one is new

## Car
Is blue.
"""
    assert list(markdown.memories(text.replace("\n", line_end))) == [
        "**Name:** Sam",
        "Prefer short answers.",
        "Garden: Bees: Two hives: - one is new",
        "Car: Is blue.",
    ]


MATRIX = {"homeserver": "https://hs.test", "accessToken": "syt-0123456789", "dm": {"allowFrom": ["@me:hs.test", "Me"]}}


def test_matrix_comes_over_with_its_people_as_a_new_device_that_answers_in_no_room(claw):
    login = {"userId": "@bot:hs.test", "password": SHOP_KEY}
    claw.configure(channels={"matrix": MATRIX | login}, commands={"ownerAllowFrom": ["matrix:@me:hs.test"]})
    assert "Me on matrix: only ids" in run(claw)
    loaded = settings.load()
    assert (loaded.matrix_homeserver, loaded.matrix_user) == ("https://hs.test", "@bot:hs.test")
    assert (loaded.matrix_password.get_secret_value(), bool(loaded.matrix_access_token)) == (SHOP_KEY, False)
    assert (loaded.matrix_admins, loaded.turnkeeper_group_users["matrix"]) == (("@me:hs.test",), ())
    assert "The matrix bot" not in run(claw)


def test_a_matrix_token_and_a_linked_whatsapp_stay_behind_with_what_to_do(claw):
    claw.configure(channels={"matrix": MATRIX, "whatsapp": {"allowFrom": ["+15550100"]}})
    _, drafted, left = planned(claw)
    assert (bool(drafted.matrix_homeserver), drafted.whatsapp_allowed_users) == (False, ())
    assert "The matrix bot: its token belongs to a device" in left
    assert "The whatsapp channel: a linked device cannot be used here" in left
