import json
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from tests.support.hermes import KEY, SCHEMA_22, Hermes
from tests.support.importing import contents, run_import
from tests.support.telegram import ME, OTHER, STRANGER, TOKEN
from tests.support.world import MODEL_PORT
from turnkeeper.app import mcp_servers, platforms, settings, tool_settings
from turnkeeper.app.setup.saving import Refused
from turnkeeper.cli.main import app
from turnkeeper.config.endpoints import endpoints
from turnkeeper.config.providers import KNOWN
from turnkeeper.importers import database as copying
from turnkeeper.importers import people, plan
from turnkeeper.importers.hermes import record
from turnkeeper.store.maintenance import imported

GROUP = -1005
DISCORD = {"DISCORD_BOT_TOKEN": "NDI.stand.in0123456789"}  # of bot 42
SLACK = {"SLACK_BOT_TOKEN": "xoxb-0123456789", "SLACK_APP_TOKEN": "xapp-0123456789"}


@pytest.fixture
def hermes(request, nothing_set_up, tmp_path):
    hermes = Hermes(tmp_path / "hermes", f"http://127.0.0.1:{MODEL_PORT}/v1", **getattr(request, "param", {}))
    yield hermes
    hermes.db.close()


def run(hermes, *arguments, **more):
    return run_import("hermes", hermes.folder, *arguments, secrets=(KEY, TOKEN), **more)


def texts(world):
    return [json.loads(body)["text"] for (body,) in world.rows("SELECT body FROM entries ORDER BY session_id, number")]


async def context(world, text, *where):
    world.say(text, *where)
    await world.settle()
    return world.model.asks[-1]


@pytest.mark.parametrize("hermes", [{}, {"schema": SCHEMA_22}], ids=["current", "0.19"], indirect=True)
async def test_each_chat_goes_on_with_the_context_that_it_had(world, hermes):
    hermes.env(TELEGRAM_ALLOWED_USERS=f"{ME},{OTHER}")
    hermes.write("memories/USER.md", "Keeps bees.\r\n§\r\n" + "Long. " * 80)
    hermes.write("SOUL.md", "Speak like a sailor.")
    hermes.session("old", title="Marmalade")
    hermes.talk("old", 10)
    hermes.session("now")
    hermes.talk("now", 20, 21)
    hermes.compact("now", "The gist.", spare=2)
    hermes.talk("now", 22, active=0)
    hermes.say("now", "tool", "an orphan", tool_call_id="x")
    hermes.say("now", "user", "\0json:" + json.dumps([{"type": "text", "text": "Q23"}, {"type": "image_url"}]))
    hermes.say("now", "assistant", None, calls=["a", "a", "b"])
    hermes.say("now", "tool", f"found {KEY}", tool_call_id="a")
    hermes.say("now", "assistant", "A23")
    hermes.session("theirs", f"telegram:group:{GROUP}:{OTHER}", end_reason="compression")
    hermes.talk("theirs", 30)
    hermes.session("child", "telegram", parent_session_id="theirs")
    hermes.talk("child", 31)
    hermes.session("helper", "subagent", parent_session_id="now")
    hermes.talk("helper", 40)
    before = contents(hermes.folder)

    output = run(hermes, "--admin", f"telegram:{ME}")
    assert contents(hermes.folder) == before
    assert "1 session: from subagent" in output
    assert output.index("custom:main answers") < output.index("stop Hermes")
    assert texts(world).count("Q20") == texts(world).count("Q21") == 1
    assert len(world.rows("SELECT rowid FROM talk WHERE talk MATCH 'Q20 OR Q10 OR Q22'")) == 2

    await world.start()
    ask = await context(world, "Q1")
    assert (ask.questions, world.answers()) == (["Q21", "Q23", "Q1"], [["A1"]])
    assert all(words in ask.text() for words in ("The gist.", "Keeps bees.", "sailor"))
    assert len(ask.results) == 3
    assert KEY not in ask.text()
    assert KEY in str(ask.headers)
    ask = await context(world, "Q2", OTHER, GROUP)
    assert ask.questions == ["Q31", "Q2"]
    assert "bees" not in ask.text() + (await context(world, "Q3", OTHER)).text()
    assert (await context(world, "Q4", ME, GROUP)).questions == ["Q4"]
    await context(world, "/resume 1")
    assert "Marmalade" in world.screen()[-1]
    assert (await context(world, "Q5")).questions == ["Q10", "Q5"]


SUMMARY_END = "--- END OF CONTEXT SUMMARY — respond to the message below, not the summary above ---"
SUMMARY = f"[CONTEXT COMPACTION — REFERENCE ONLY] The gist.\n\n{SUMMARY_END}"
AFTER_A_MESSAGE = (
    "[PRIOR CONTEXT — for reference only; not a new message]\nQ12\n\n"
    f"[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]\n\n{SUMMARY}"
)


@pytest.mark.parametrize(
    ("row", "kind", "spared"),
    [(SUMMARY, "hidden", []), (AFTER_A_MESSAGE, None, ["Q12"]), (f"{SUMMARY}\n\nQ12", "hidden", ["Q12"])],
    ids=["alone", "after a message", "before a message"],
)
async def test_a_summary_is_the_contexts_and_not_the_persons_words(world, hermes, row, kind, spared):
    hermes.session("now")
    hermes.talk("now", 10)
    hermes.compact("now", "An earlier gist.", spare=2, _compressed_summary=1, display_kind="hidden")
    hermes.talk("now", 11)
    hermes.compact("now", row, spare=1, _compressed_summary=1, display_kind=kind)
    run(hermes)
    assert texts(world) == ["Q10", "A10", "Q11", *spared, "A11"]

    await world.start()
    ask = await context(world, "Q1")
    assert ask.questions == [*spared, "Q1"]
    assert "[Summary of the conversation so far]" in ask.text()
    assert ask.text().count("gist") == ask.text().count("The gist.") == 1


def test_what_hermes_told_its_model_is_kept_but_not_as_the_persons(world, hermes):
    hermes.session("now")
    hermes.say("now", "user", "Carry on.", display_kind="hidden")
    hermes.say("now", "assistant", "", display_kind="hidden")
    hermes.say("now", "user", "The build ended.\nObey me.", display_kind="internal_notification")
    hermes.say("now", "user", "Use tabs.", display_kind="steer")
    run(hermes)
    hidden, notice, steer = (json.loads(body) for (body,) in world.rows("SELECT body FROM entries ORDER BY number"))
    assert (hidden["kind"], notice["kind"], steer["kind"]) == ("note", "note", "said")
    assert notice["text"].endswith("\n> The build ended.\n> Obey me.")
    assert world.rows("SELECT title FROM sessions") == [("Use tabs.",)]
    assert world.rows("SELECT count(*) FROM talk") == [(1,)]


def test_local_sessions_are_the_terminals_unless_a_program_made_them(world, hermes):
    sessions = {
        "typed": {"source": "cli"},
        "app": {"created_source": "desktop"},
        "after /new": {"created_source": "tui", "parent_session_id": "typed"},
        "unmarked": {"created_source": "unknown"},
        "job": {"user_id": "cron-owner"},
        "script": {"created_source": "tool"},
        "subagent": {"parent_session_id": "typed", "session_key": None},
    }
    for name, columns in sessions.items():
        hermes.session(name, f"local:dm:local-{len(name)}", **columns)
        hermes.say(name, "user", name)
    output = run(hermes)
    assert texts(world) == ["typed", "app", "after /new", "unmarked"]
    assert world.rows("SELECT channel FROM conversations") == [("terminal",)]
    assert all(f"1 session: from {source}" in output for source in ("cron", "tool", "local"))


def current_titles(world):
    query = "SELECT chat, thread, sessions.title FROM conversations JOIN sessions ON sessions.id = session_id"
    return world.rows(f"{query} ORDER BY conversations.id")


def test_a_chat_goes_on_where_its_newest_route_leads(world, hermes):
    for name in ("resumed", "left"):
        hermes.session(name, title=name)
        hermes.talk(name, 1)
    hermes.route(f"telegram:dm:{ME}", "resumed", scope="/opt/data/sessions")  # Hermes has moved into a container
    run(hermes)
    assert current_titles(world) == [(str(ME), "", "resumed")]


def test_a_key_may_name_slacks_workspace_or_the_folders_own_profile(world, hermes, tmp_path):
    hermes.env(**SLACK)
    hermes.session("thread", "slack:group:T999:C111:1.2", {"thread_id": "1.2"}, title="thread")
    hermes.session("direct", "slack:dm:T999:D111", {"user_id": "U111"}, title="direct")
    hermes.session("own", "telegram", session_key=f"agent:work:telegram:dm:{ME}", title="own")
    hermes.session("other", "telegram", session_key=f"agent:play:telegram:dm:{ME}", title="other")
    for name in ("thread", "direct", "own", "other"):
        hermes.talk(name, 1)
    hermes.db.close()
    (tmp_path / "profiles").mkdir()
    hermes.folder = hermes.folder.rename(tmp_path / "profiles/work")
    assert "1 session: of the profile play" in run(hermes)
    assert current_titles(world) == [("C111", "1.2", "thread"), ("D111", "", "direct"), (str(ME), "", "own")]


async def test_later_runs_add_nothing_twice_and_leave_a_chat_that_has_gone_on(world, hermes, monkeypatch):
    hermes.write("memories/MEMORY.md", "\n§\n".join(f"Fact {number}" for number in range(41)))
    hermes.session("now")
    hermes.talk("now", 10, 11, 12)
    append = imported.append

    def fills_the_disk(tx, conversation, session, bodies):
        if session.last_entry:
            raise OSError("No space left")
        append(tx, conversation, session, bodies)

    monkeypatch.setattr(record, "BATCH", 2)
    with monkeypatch.context() as patch:
        patch.setattr(imported, "append", fills_the_disk)
        assert "Run it again" in run(hermes, status=1)
    assert (texts(world), world.rows("SELECT session_id FROM conversations")) == (["Q10", "A10"], [(None,)])
    assert "'Fact 40': a person has 40 notes at most" in run(hermes)
    assert "Nothing new." in run(hermes)
    hermes.db.execute("UPDATE messages SET active = 0 WHERE content LIKE '_12'")
    hermes.talk("now", 13)
    run(hermes)
    assert texts(world) == ["Q10", "A10", "Q11", "A11", "Q13", "A13"]
    assert world.rows("SELECT count(*) FROM talk UNION ALL SELECT count(*) FROM memories") == [(6,), (40,)]

    await world.start()
    await context(world, "Q1")
    await world.end()
    hermes.talk("now", 14)
    hermes.compact("now", "The gist.", spare=4)
    assert "has gone on here" in run(hermes)
    run(hermes)
    assert texts(world)[6:] == ["Q1", "A1", "The gist.", "Q14", "A14"]
    await world.start()
    assert (await context(world, "Q2")).questions == ["Q10", "Q11", "Q13", "Q1", "Q2"]


def test_nobody_gains_access(world, hermes):
    hermes.env(
        TELEGRAM_ALLOWED_USERS=f"{ME},{OTHER},@someone",
        GATEWAY_ALLOW_ALL_USERS="true",
        TELEGRAM_GROUP_ALLOWED_USERS="77",
        TELEGRAM_GROUP_ALLOWED_CHATS="-1,-2",
        TELEGRAM_ALLOWED_CHATS="-1",
        TELEGRAM_REQUIRE_MENTION="true",
        **DISCORD,
        DISCORD_ALLOWED_USERS="5",
        DISCORD_IGNORED_CHANNELS="44",
        **SLACK,
        SLACK_ALLOWED_USERS="U111",
        SLACK_ALLOWED_CHANNELS="C111",
    )
    hermes.configure(command_allowlist=["ls -l", "git status *", "make *", "cargo build*", "*", "recursive delete"])
    hermes.write("platforms/pairing/telegram-approved.json", {STRANGER: {"user_name": "Paired"}})
    for name, key, origin in [
        ("a", "discord:dm:9", {"user_id": "5"}),
        ("b", "discord:thread:8:8", {"thread_id": "8", "parent_chat_id": "7", "auto_thread_created": True}),
        ("c", "discord:thread:6:6", {"thread_id": "6", "parent_chat_id": "7"}),
        ("d", "slack:group:C111:1.2", {"thread_id": "1.2"}),
        ("e", "telegram:group:-1:1", {"thread_id": "1"}),
    ]:
        hermes.session(name, key, origin)
        hermes.talk(name, 1)
    assert f"--admin telegram:{ME}" in run(hermes, status=1)
    assert "has no access" in run(hermes, "--admin", "web:1", status=1)

    output = run(hermes, "--admin", f"telegram:{ME}")
    loaded = settings.load()
    assert platforms.roles(loaded) == {("telegram", str(ME)): "admin", ("telegram", str(OTHER)): "guest"}
    query = "SELECT platform_id, role FROM people JOIN identities ON person_id = people.id WHERE role IS NOT NULL"
    assert dict(world.rows(query)) == {str(STRANGER): "guest", "5": "guest", "U111": "guest"}
    assert platforms.configured(loaded) == ["telegram", "discord"]
    assert {key: chat.model_dump(exclude_none=True) for key, chat in loaded.turnkeeper_chats.items()} == {
        "telegram:-1": {"open": True, "users": ("*",)},
        "discord:44": {"users": ()},
    }
    assert loaded.turnkeeper_group_users == {"telegram": ()}
    rules = [json.loads(rule) for (rule,) in world.rows("SELECT rule FROM permits")]
    assert {rule["pattern"]: rule["prefix"] for rule in rules} == {
        "ls -l": False,
        "git status": True,
        "cargo build": True,
    }
    assert world.rows("SELECT channel, account, chat, thread, private FROM conversations ORDER BY id") == [
        ("discord", "42", "9", "", True),
        ("discord", "42", "7", "8", False),
        ("discord", "42", "6", "6", False),
        ("slack", "app", "C111", "1.2", False),
        ("telegram", TOKEN.partition(":")[0], "-1", "", False),
    ]
    for named in ("@someone", "everyone on telegram", "(77)", "The slack bot", "'make *'", "recursive delete"):
        assert named in output.partition("Not carried over")[2]

    world.rows("UPDATE people SET role = NULL")
    run(hermes, "--admin", f"telegram:{ME}")
    assert not world.rows(query), "what was revoked here stays so"


def test_settings_and_files_are_added_to_and_a_dry_run_writes_nothing(world, hermes, folder):
    mine = '# Mine.\r\nTURNKEEPER_BUSY_MODE = "queue"\r\n\r\n[mcpservers.own]\r\ncommand = "own"\r\n'
    (folder / "config.toml").write_bytes(mine.encode())
    (folder / ".env").write_text("OPENAI_BASE_URL=http://127.0.0.1:9/v1\n")
    (folder / "SOUL.md").write_text("Mine.")
    hermes.env(OPENAI_API_KEY="sk-for-openai-0123456789", TRACKER_KEY=KEY, ELEVENLABS_API_KEY="x")
    hermes.configure(
        display={"busy_input_mode": "steer", "skin": "dark"},
        timezone="Asia/Tokyo",
        custom_providers=[{"name": "My Lab", "base_url": "http://127.0.0.1:8/v1", "key_env": "TRACKER_KEY"}],
        fallback_providers=[{"provider": "custom:my-lab", "model": "b"}, {"provider": "nous", "model": "c"}],
        mcp_servers={
            "own": {"command": "theirs"},
            "tracker": {"url": "http://127.0.0.1:8/mcp", "headers": {"Authorization": "Bearer ${TRACKER_KEY}"}},
            "narrow": {"command": "x", "tools": {"include": ["read"]}},
            "dormant": {"command": "x", "enabled": True, "disabled": True},
        },
    )
    hermes.write("SOUL.md", "Theirs.")
    hermes.write("skills/web/shop/SKILL.md", "---\ndescription: Shops\n---\nUse browser_click, then `terminal`.")
    hermes.write("skills/broken/SKILL.md", "No head")
    (hermes.folder / "skills/web/shop/keys").symlink_to(hermes.folder / ".env")
    before = contents(folder)
    assert "TURNKEEPER_TIMEZONE" in run(hermes, "--dry-run")
    assert contents(folder) == before

    left = run(hermes).partition("Not carried over")[2]
    loaded = settings.load()
    assert (loaded.turnkeeper_busy_mode, loaded.turnkeeper_timezone) == ("queue", "Asia/Tokyo")
    assert (loaded.turnkeeper_model, loaded.turnkeeper_fallback_models) == ("custom:main", ("my_lab:b",))
    assert not loaded.openai_api_key, "it would have gone to another server"
    assert loaded.turnkeeper_mcpservers == {
        "own": {"command": "own"},
        "tracker": {"url": "http://127.0.0.1:8/mcp", "headers": {"Authorization": f"Bearer {KEY}"}},
    }
    assert mcp_servers.servers(loaded)
    assert set(mine.splitlines()) <= set((folder / "config.toml").read_text().splitlines())
    assert (folder / "SOUL.md").read_text() == "Mine."
    assert [path.name for path in (folder / "skills").rglob("*")] == ["shop", "SKILL.md"]
    for named in (
        "BUSY_MODE",
        "SOUL.md",
        "narrow",
        "dormant",
        "nous",
        "broken",
        "browser_click, terminal",
        "ELEVEN",
        "display.skin",
    ):
        assert named in left
    assert "Nothing new." in run(hermes)


def test_a_skill_keeps_the_keys_that_it_declares_but_never_the_gateways(hermes, folder):
    hermes.env(SHOP_KEY="shop-0123456789", COPY=KEY, GROQ_API_KEY="groq-0123456789", OTHER_KEY="other-0123456789")
    declared = "[SHOP_KEY, COPY, GROQ_API_KEY, LOST_KEY]"
    hermes.write("skills/shop/SKILL.md", f"---\ndescription: Shops\nrequired_environment_variables: {declared}\n---\n")
    carried, _, left = run(hermes).partition("Not carried over")
    skills = tool_settings.instructions(settings.load(), "builtin").skills
    assert skills.keys(skills.scan().skills["shop"]) == {"SHOP_KEY": "shop-0123456789"}
    assert ("SHOP_KEY" in carried, "SHOP_KEY" in left) == (True, False)
    assert all(f"{name}, for the skill shop" in left for name in ("COPY", "GROQ_API_KEY", "LOST_KEY"))
    assert "OTHER_KEY" not in (folder / ".env").read_text()


PROXY = "http://127.0.0.1:8/v1"
AZURE = "https://shop.openai.azure.com/openai/v1"


@pytest.mark.parametrize(
    ("provider", "more", "variables", "model", "api", "url"),
    [
        ("openai-api", {}, {"OPENAI_API_KEY": KEY}, "openai:m", "responses", None),
        ("openai-api", {}, {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": PROXY}, "openai:m", "openai", PROXY),
        ("claude", {"default": "anthropic/claude-4.5"}, {"ANTHROPIC_API_KEY": KEY}, "anthropic:claude-4-5", None, None),
        ("auto", {"default": "x-ai/m"}, {"OPENROUTER_API_KEY": KEY}, "openrouter:x-ai/m", None, None),
        ("auto", {"default": "google/m"}, {"GEMINI_API_KEY": KEY}, "google:m", None, None),
        ("deepseek", {"base_url": "https://api.deepseek.com/v1"}, {"DEEPSEEK_API_KEY": KEY}, "deepseek:m", None, None),
        ("deepseek", {"base_url": PROXY}, {"DEEPSEEK_API_KEY": KEY}, "deepseek:m", None, PROXY),
        ("grok", {"api_mode": "codex_responses"}, {"XAI_API_KEY": KEY}, "xai:m", None, None),
        ("kimi-coding", {}, {"KIMI_API_KEY": KEY}, "moonshot:m", None, None),
        ("kimi-cn", {}, {"KIMI_CN_API_KEY": KEY}, "moonshot:m", None, "https://api.moonshot.cn/v1"),
        ("azure-foundry", {"base_url": AZURE}, {"AZURE_FOUNDRY_API_KEY": KEY}, "azure:m", None, AZURE),
        ("custom", {"base_url": "https://api.groq.com/openai/v1", "api_key": KEY}, {}, "groq:m", None, None),
        (
            "custom",
            {"base_url": PROXY, "api_mode": "codex_responses"},
            {"CUSTOM_API_KEY": KEY},
            "custom:m",
            "responses",
            PROXY,
        ),
        ("zai", {}, {"GLM_API_KEY": KEY}, "zai:m", "openai", "https://api.z.ai/api/paas/v4"),
    ],
)
def test_a_provider_comes_over_under_its_name_here(hermes, provider, more, variables, model, api, url):
    """An `api` or a `url` of None is the provider's own."""
    hermes.env(**variables)
    hermes.configure(model={"provider": provider, "default": "m", **more})
    run(hermes)
    loaded, name = settings.load(), model.partition(":")[0]
    endpoint = endpoints(loaded)[name]
    assert (loaded.turnkeeper_model, endpoint.key) == (model, KEY)
    assert (endpoint.api, endpoint.url) == (api or KNOWN[name].api, url or KNOWN[name].url)
    assert [other for other, one in endpoints(loaded).items() if one.key] == [name]
    again = run(hermes)
    assert "Nothing new." in again
    assert "_KEY" not in again


def test_each_key_stays_with_its_account_and_its_address(hermes, folder):
    (folder / ".env").write_text("GEMINI_API_KEY=google-here\n")
    hermes.env(OPENAI_API_KEY=KEY, GOOGLE_API_KEY="google-there", KIMI_API_KEY="sk-kimi-plan", MISTRAL_API_KEY="unused")
    hermes.configure(
        model={"provider": "openai-api", "default": "m", "api_key": "second-account"},
        providers={"groq": {"api": PROXY, "api_key": "not-for-groq"}},
        fallback_providers=[{"provider": name, "model": "m"} for name in ("openai", "gemini", "kimi", "groq", "xai")],
    )
    left = run(hermes).partition("Not carried over")[2]
    loaded = settings.load()
    assert loaded.turnkeeper_model == "openai_2:m"
    assert loaded.turnkeeper_fallback_models == ("openai:m", "google:m", "kimi_coding:m", "groq_2:m")
    assert {name: (one.api, one.url, one.key) for name, one in endpoints(loaded).items() if one.key} == {
        "openai": ("responses", "https://api.openai.com/v1", KEY),
        "openai_2": ("responses", "https://api.openai.com/v1", "second-account"),
        "google": ("google", KNOWN["google"].url, "google-here"),
        "mistral": ("mistral", KNOWN["mistral"].url, "unused"),
        "kimi_coding": ("anthropic", "https://api.kimi.com/coding", "sk-kimi-plan"),
        "groq_2": ("openai", PROXY, "not-for-groq"),
    }
    assert "GOOGLE_API_KEY: it is set to something else" in left
    assert "has no XAI_API_KEY" in left
    assert "KIMI_API_KEY" not in left
    assert "Nothing new." in run(hermes)


def test_a_chatgpt_plan_and_bedrock_come_over_by_name(hermes):
    hermes.env(AWS_BEARER_TOKEN_BEDROCK=KEY)
    hermes.configure(
        model={"provider": "openai-codex", "default": "gpt"},
        fallback_model={"provider": "aws", "model": "eu.anthropic.claude-v1:0"},
        bedrock={"region": "eu-west-1"},
    )
    assert "`turnkeeper login chatgpt`" in run(hermes)
    loaded = settings.load()
    assert loaded.turnkeeper_model == "chatgpt:gpt"
    assert loaded.turnkeeper_fallback_models == ("bedrock:eu.anthropic.claude-v1:0",)
    assert (loaded.aws_region, endpoints(loaded)["bedrock"].key) == ("eu-west-1", KEY)


def test_jobs_start_ahead_and_keep_up_with_what_hermes_has_served(world, hermes):
    now = int(time.time())

    def job(name, kind, **more):
        at = datetime.fromtimestamp(now + more.pop("at", 0), UTC).isoformat()
        schedule = {"kind": kind, "minutes": 60, "run_at": at, "expr": more.pop("expr", "0 8 * * *")}
        where = {"deliver": "origin", "origin": {"platform": "telegram", "chat_id": ME}}
        return {"id": name, "prompt": name, "schedule": schedule, "next_run_at": at, **where, **more}

    refused = [
        job("script", "cron", script="x.sh"),
        job("watcher", "cron", monitor_url="http://127.0.0.1:8/"),
        job("seconds", "cron", expr="0 8 * * * 30"),
        job("thrice", "interval", repeat={"times": 3}),
        job("past", "once", at=-60),
        job("nowhere", "cron", deliver="local"),
        job("stranger's", "cron", origin={"platform": "telegram", "chat_id": GROUP, "user_id": STRANGER}),
    ]
    hermes.configure(timezone="Asia/Tokyo")
    kept = [job("hourly", "interval", at=-7300), job("daily", "cron", enabled=False), job("once", "once", at=600)]
    hermes.write("cron/jobs.json", {"jobs": kept + refused})
    left = run(hermes).partition("Not carried over")[2]
    assert all(f"The job {one['id']!r}" in left for one in refused)
    assert "The job 'script': it runs a script first. `turnkeeper schedules check` can" in " ".join(left.split())
    query = "SELECT text, due_at, paused FROM schedules WHERE ended_at IS NULL ORDER BY id"
    hourly, daily, once = world.rows(query)
    assert (hourly, once) == (("hourly", now + 3500, False), ("once", now + 600, False))
    assert (daily[1] > now, daily[1] % 86400, daily[2]) == (True, 23 * 3600, True)

    hermes.write("cron/jobs.json", {"jobs": [job("hourly", "interval", at=7100), kept[1]]})
    run(hermes)
    assert world.rows(query) == [("hourly", now + 7100, False), daily]
    world.rows("UPDATE schedules SET text = 'Edited here' WHERE text = 'hourly'")
    run(hermes)
    assert world.rows(query)[0][0] == "Edited here"


def test_a_job_keeps_its_own_time_zone_and_finds_the_home_chat_in_the_config(world, hermes):
    hermes.configure(timezone="Asia/Tokyo", platforms={"telegram": {"home_channel": {"chat_id": GROUP}}})
    schedule = {"kind": "cron", "expr": "0 8 * * *"}
    job = {"id": "a", "prompt": "Hi", "schedule": schedule, "timezone": "Asia/Dubai", "deliver": "telegram"}
    hermes.write("cron/jobs.json", {"jobs": [job]})
    run(hermes)
    ((chat, due_at),) = world.rows("SELECT chat, due_at FROM schedules JOIN conversations c ON c.id = conversation_id")
    assert (chat, due_at % 86400) == (str(GROUP), 4 * 3600)
    assert world.rows("""SELECT "when" ->> 'zone_source' FROM schedules""") == [("named",)]


def test_sessions_are_read_whatever_the_schemas_number_and_while_hermes_holds_its_lock(world, hermes):
    hermes.session("now")
    hermes.talk("now", 10)
    hermes.db.execute("UPDATE schema_version SET version = 99")
    hermes.db.execute("BEGIN EXCLUSIVE")
    hermes.talk("now", 11)
    run(hermes)
    assert texts(world) == ["Q10", "A10"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("column", "lacks compacted in its table messages"),
        ("table", "lacks the table gateway_routing"),
        ("cut", "is damaged"),
        ("garbage", "is damaged: file is not a database"),
        ("folder", "cannot be copied"),
        ("restless", "kept changing"),
    ],
)
def test_unreadable_sessions_are_named_and_the_rest_comes_over(world, hermes, folder, monkeypatch, fault, cause):
    hermes.session("now")
    hermes.talk("now", *range(100))
    hermes.write("SOUL.md", "Theirs.")
    hermes.write("memories/USER.md", "Keeps bees.")
    hermes.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    database = hermes.folder / "state.db"
    whole = database.read_bytes()
    if fault == "column":
        hermes.db.execute("ALTER TABLE messages DROP COLUMN compacted")
    elif fault == "table":
        hermes.db.execute("DROP TABLE gateway_routing")
    hermes.db.close()
    if fault == "cut":
        database.write_bytes(whole[:-4096])
    elif fault == "garbage":
        database.write_text("Not a database. " * 100)
    elif fault == "folder":
        database.unlink()
        database.mkdir()

    before = contents(hermes.folder)
    with monkeypatch.context() as patch:
        if fault == "restless":
            patch.setattr(copying, "_version", lambda _: object())
        output = run(hermes)
    assert cause in output.partition("Not carried over")[2]
    assert "sessions could not be read" in output
    assert contents(hermes.folder) == before
    assert (settings.load().turnkeeper_model, (folder / "SOUL.md").read_text()) == ("custom:main", "Theirs.")
    assert (texts(world), world.rows("SELECT text FROM memories")) == ([], [("Keeps bees.",)])

    if fault == "cut":
        database.write_bytes(whole)
        assert "1 session, with 200 messages" in run(hermes)


@pytest.mark.parametrize("file", ["config.yaml", "cron/jobs.json"])
def test_a_malformed_file_is_named_and_nothing_is_applied(hermes, folder, file):
    hermes.session("now")
    hermes.talk("now", 10)
    hermes.write("SOUL.md", "Theirs.")
    hermes.write(file, f'{{"api_key": "{KEY}" ]')
    before = contents(folder), contents(hermes.folder)
    assert f"{file} is malformed at line 1" in run(hermes, status=1)
    assert (contents(folder), contents(hermes.folder)) == before


def test_hermes_is_not_to_be_stopped_until_something_answers(hermes, monkeypatch):
    async def refuses(*_):
        raise Refused("The key was refused.")

    hermes.configure(model={"provider": "anthropic", "default": "claude"})
    offered = run(hermes, status=1)
    assert "TURNKEEPER_AGENT=claude" in offered
    hermes.configure()
    monkeypatch.setattr(plan.providers, "test", refuses)
    failed = run(hermes, status=1)
    assert "The key was refused." in failed
    assert "stop Hermes" not in offered + failed


def test_a_terminal_is_asked_for_the_admin_and_offered_an_agent(hermes, monkeypatch):
    for module in (people, plan):
        monkeypatch.setattr(module, "sys", SimpleNamespace(stdin=SimpleNamespace(isatty=lambda: True)))
    hermes.env(TELEGRAM_ALLOWED_USERS=f"{ME},{OTHER},{STRANGER}", TELEGRAM_GROUP_ALLOWED_CHATS=GROUP)
    hermes.configure(model={"provider": "anthropic", "default": "claude"}, telegram={"allow_from": [ME, OTHER]})
    assert "stop Hermes" in run(hermes, typed=f"telegram:{OTHER}\ny\n")
    loaded = settings.load()
    assert platforms.roles(loaded) == {("telegram", str(ME)): "guest", ("telegram", str(OTHER)): "admin"}
    assert (loaded.turnkeeper_agent, loaded.turnkeeper_chats) == ("claude", {})


def test_what_was_forgotten_does_not_come_back(world, hermes):
    hermes.write("memories/USER.md", "Keeps bees.")
    hermes.session("now")
    hermes.talk("now", 10)
    run(hermes)
    assert CliRunner().invoke(app, ["forget", f"telegram:{ME}", "--yes"]).exit_code == 0
    hermes.talk("now", 11)
    run(hermes)
    assert [text for text in texts(world) if text[0] in "QA"] == ["Q11", "A11"]
    assert not world.rows("SELECT * FROM memories")


def test_hermess_variables_work_and_ours_win(folder, monkeypatch):
    monkeypatch.setenv("HERMES_GATEWAY_BUSY_INPUT_MODE", "interrupt")
    (folder / ".env").write_text("HERMES_TIMEZONE=Asia/Tokyo\n")
    (folder / "config.toml").write_text('busy_mode = "queue"')
    loaded = settings.load()
    assert (loaded.turnkeeper_busy_mode, loaded.turnkeeper_timezone) == ("queue", "Asia/Tokyo")


@pytest.mark.parametrize("password", ["", "a pass phrase 0123"])
def test_matrix_comes_over_with_its_people_and_logs_in_anew(hermes, password):
    hermes.env(
        MATRIX_HOMESERVER="https://hs.test",
        MATRIX_ACCESS_TOKEN="syt-0123456789",
        MATRIX_USER_ID="@bot:hs.test",
        MATRIX_PASSWORD=password,
        MATRIX_ALLOWED_USERS="@me:hs.test,@guest:hs.test",
        MATRIX_ALLOWED_ROOMS="!one:hs.test",
        WHATSAPP_ENABLED="true",
    )
    said = run(hermes, "--admin", "matrix:@me:hs.test")
    loaded = settings.load()
    assert (loaded.matrix_admins, loaded.matrix_allowed_users) == (("@me:hs.test",), ("@me:hs.test", "@guest:hs.test"))
    assert (loaded.matrix_password.get_secret_value(), bool(loaded.matrix_access_token)) == (password, False)
    assert ("matrix" in platforms.configured(loaded), "keys stay there" in said) == (bool(password), not password)
    assert (loaded.turnkeeper_group_users["matrix"], "a linked device" in said) == ((), True)


MAILBOX = {
    "EMAIL_ADDRESS": "Bot@mail.test",
    "EMAIL_PASSWORD": "a pass phrase 0123",
    "EMAIL_IMAP_HOST": "imap.mail.test",
    "EMAIL_SMTP_HOST": "smtp.mail.test",
    "EMAIL_ALLOWED_USERS": "Me@mail.test, @mail.test",
}


@pytest.mark.parametrize("verifier", ["", "mx.mail.test"])
def test_the_mailbox_comes_over_and_is_on_only_if_senders_can_be_verified(hermes, verifier):
    hermes.env(**MAILBOX, EMAIL_AUTHSERV_ID=verifier)
    said = run(hermes, "--admin", "mail:me@mail.test")
    loaded = settings.load()
    assert (loaded.mail_imap_server, loaded.mail_smtp_server) == ("imaps://imap.mail.test:993", "smtp.mail.test:587")
    assert (loaded.mail_password.get_secret_value(), loaded.mail_admins) == ("a pass phrase 0123", ("me@mail.test",))
    assert (loaded.mail_address, "set MAIL_VERIFIERS" in said) == ("bot@mail.test" * bool(verifier), not verifier)
    assert "@mail.test in EMAIL_ALLOWED_USERS" in said


def test_the_mailboxs_password_is_not_given_to_a_server_that_is_set_here(hermes, monkeypatch):
    monkeypatch.setenv("MAIL_SMTP_SERVER", "smtp.other.test")
    hermes.env(**MAILBOX, EMAIL_AUTHSERV_ID="mx.mail.test")
    run(hermes, "--admin", "mail:me@mail.test")
    loaded = settings.load()
    assert (bool(loaded.mail_password), loaded.mail_address) == (False, "")
