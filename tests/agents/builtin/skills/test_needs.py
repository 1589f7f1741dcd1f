"""What a skill declares, and what becomes of one that lacks it."""

from pathlib import Path

import pytest

from tests.agents.builtin.skills.support import KEY, NEEDS_KEY, page, save, tea
from tests.support import tools
from turnkeeper.agents.builtin.skills import reading
from turnkeeper.config.skill_variables import is_secret
from turnkeeper.core.errors import SetupError

FILE = Path("/skills/tea/SKILL.md")


@pytest.mark.parametrize(
    ("head", "needs"),
    [
        (
            'metadata:\n  {\n    "openclaw": {"os": ["darwin"], "primaryEnv": "B",\n'
            '      "requires": {"bins": ["x"], "anyBins": ["y", "z"], "env": ["A"],},},\n  }',
            "macOS, x, y or z, A, B (optional)",
        ),
        ('metadata: {"nanobot":{"requires":{"bins":["x"]}}}', "x"),
        ("""metadata: '{"clawdbot": {"requires": {"env": ["A"]}}}'""", "A"),
        ("metadata: {openclaw: {always: true, requires: {bins: [x], env: [A]}}}", "A (optional)"),
        ("metadata: {openclaw: {requires: {config: [channels.slack, skills.tea]}}}", "OpenClaw's channels.slack"),
        ("metadata: {openclaw: {envVars: [{name: A, required: false}]}}", "A (optional)"),
        ("platforms: [macos, linux]\nprerequisites: {env_vars: [A], commands: x}", "macOS or Linux, x, A"),
        ("required_environment_variables: [A, {name: B, optional: true}, {name: C}, D=1]", "A, C, B (optional)"),
        ("setup: {collect_secrets: [{env_var: A}]}", "A"),
        ("metadata: [1]\nprerequisites: none\nplatforms:\nrequired_environment_variables: [[A], {}]", "A"),
    ],
)
def test_each_form_of_declaration_is_read(head, needs):
    assert str(reading.parse(page(head=head), FILE).needs) == needs


def test_a_head_is_read_as_loosely_as_other_gateways_read_it():
    skill = reading.parse("---\nname: here.now\ndescription: Use when: it's\n  time\n---\n", FILE)
    assert (skill.name, skill.description) == ("here-now", "Use when: it's time")


def test_a_head_is_read_with_other_spaces_and_line_ends():
    text = page(head="prerequisites:\n  env_vars: [A]").replace(" ", "\N{NO-BREAK SPACE}").replace("\n", "\r")
    assert reading.parse(text, FILE).needs.required == ("A",)


def test_the_folder_is_filled_in():
    skill = reading.parse(page(), FILE)
    places = ["{baseDir}", "${HERMES_SKILL_DIR}", "${CLAUDE_SKILL_DIR}", "SKILL_DIR", "$SKILL_DIR"]
    places += ["~/.hermes/skills/food/tea", "${HERMES_HOME:-$HOME/.hermes}/skills/tea", "~/.openclaw/skills/tea"]
    assert {skill.with_folder(f"{place}/x") for place in places} == {"/skills/tea/x"}
    others = "SKILL_DIR=1 MY_SKILL_DIR/x ~/.hermes/skills/tea-pot/x"
    assert skill.with_folder(others) == others


async def test_a_skill_is_offered_only_once_it_has_what_it_needs(world):
    folder = tea(world.folder)
    (world.folder / ".env").unlink()
    elsewhere = page("mail", "platforms: [windows]\nprerequisites: {commands: [no-such-program]}")
    quiet = page("quiet", "disable-model-invocation: true")
    save(world.folder / "skills", {"mail/SKILL.md": elsewhere, "quiet/SKILL.md": quiet})
    await world.start()
    assert (await world.command("/skills")).split("\n") == [
        "/quiet - Brews quiet.",
        "The skill mail cannot run here: it needs Windows, and the program no-such-program.",
        f"The skill tea cannot run here: it needs TEA_KEY in {world.folder}/.env.",
    ]
    await world.exchange("/tea {}")
    assert "Brews" not in world.model.asks[-1].text("system")
    assert "it needs TEA_KEY" in world.model.asks[-1].text("user")

    (world.folder / ".env").write_bytes(f'export TEA_KEY = "{KEY}"\r\n'.encode("utf-8-sig"))
    await world.command("/new")
    await world.exchange("/tea {}")
    assert world.model.asks[-1].text("system").count("Brews") == 1
    assert f"Run {folder}/scripts/brew.sh." in world.model.asks[-1].text("user")


async def test_the_model_reads_a_skill_with_its_folder_and_the_names_of_its_keys(process):
    folder = tea(process.folder)
    text = await tools.run(tools.kit(), "read_file", path=str(folder / "SKILL.md"))
    assert (f"Run {folder}/scripts/brew.sh." in text, "TEA_KEY=$TEA_KEY" in text, KEY in text) == (True, True, False)


def test_the_gateways_own_keys_are_given_only_by_name(process):
    own = ["GROQ_API_KEY", "groq_api_key", "TURNKEEPER_TOKEN", "COPY", "BRAVE_SEARCH_API_KEY", "PGPASSWORD"]
    tea(process.folder, NEEDS_KEY.replace("TEA_KEY", ", ".join(["TEA_KEY", *own])))
    lines = [f"TEA_KEY={KEY}", "GROQ_API_KEY=groq-1234567890123456", "COPY=Bearer ${GROQ_API_KEY}", "UNDECLARED=1"]
    save(process.folder, {".env": "\n".join([*lines, "BRAVE_SEARCH_API_KEY=brave-123", "PGPASSWORD=secret-1"])})

    def given():
        skills = tools.kit().settings.instructions.skills
        return list(skills.keys(skills.scan().skills["tea"])), skills.report()

    assert given()[0] == ["TEA_KEY"]
    assert 'keys = ["GROQ_API_KEY"] under [skills.tea]' in given()[1]
    save(process.folder, {"config.toml": '[skills.tea]\nkeys = ["GROQ_API_KEY", "UNDECLARED"]'})
    assert given()[0] == ["TEA_KEY", "GROQ_API_KEY", "UNDECLARED"]
    save(process.folder, {"config.toml": '[skills.tea]\nkeys = ["TURNKEEPER_TOKEN"]'})
    with pytest.raises(SetupError, match="none that begins with TURNKEEPER_"):
        given()


def test_only_what_is_plainly_no_secret_stays_unmasked():
    plain = ["BASE_URL=https://tea.test/api/v1", "MODEL_DIR=/models", "PATH=/bin:/usr/bin", "MAIL_USER=someone"]
    secret = ["URL=https://tea.test/a1b2", "DB_URL=x://a:b@c", "WEBHOOK_URL=https://a1.tea.test", "PASSWORD=/slash"]
    assert [line for line in plain + secret if is_secret(*line.split("="))] == secret
