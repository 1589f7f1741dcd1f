"""Runs the checks of `turnkeeper doctor`. Each returns what it found, or raises an error with the cause and its fix."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import partial
from tempfile import TemporaryFile
from threading import Thread
from typing import NamedTuple

from turnkeeper.agents.builtin.mcp.results import LIST_RESOURCES, READ_RESOURCE, ServerError, SignInNeeded
from turnkeeper.agents.builtin.mcp.server import START_S, Server
from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.agents.builtin.sandbox import planning, probe
from turnkeeper.app import mcp_servers, mcp_sign_ins, media, platforms, storage, wiring
from turnkeeper.app.agents import Agents
from turnkeeper.app.installed_platforms import PLUGINS
from turnkeeper.app.platform_account import PlatformAccount
from turnkeeper.app.settings import load
from turnkeeper.app.setup import providers
from turnkeeper.app.tool_settings import browsers, instructions, tool_settings
from turnkeeper.config import acp_agents, address, home, named_agents
from turnkeeper.config.endpoints import endpoints
from turnkeeper.config.refusal import Refused
from turnkeeper.config.settings import Settings
from turnkeeper.core.acp import AcpSession
from turnkeeper.core.agent import Rights
from turnkeeper.core.errors import SetupError
from turnkeeper.core.failure import Failed
from turnkeeper.core.text import Mask, count
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.gateway import OperatorGateway
from turnkeeper.ops import hook_checks
from turnkeeper.store.sign_ins import StoredKeyring

CHECK_S = 60

_UNCONFINED = "Every command asks as unconfined: it needs your approval, and then runs outside the sandbox."


class Caution(Exception):
    """A check found something that is worth knowing, but is no failure."""


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[], str]
    patience_s: float = 0  # what the settings allow it, on top of CHECK_S


class Mark(StrEnum):
    OK = auto()
    WARNING = auto()
    FAILED = auto()


class Outcome(NamedTuple):
    mark: Mark
    text: str


def checks(settings: Settings | None) -> Iterator[Check]:
    """Yields the checks that these settings call for. Without settings, which could not be read, only two can run."""
    yield Check("settings", _settings)
    yield Check("home", _home)
    if settings is None:
        return
    yield Check("store", _store)
    yield Check("workspace", partial(_workspace, settings))
    yield Check("address", partial(_address, settings))
    if settings.turnkeeper_model or settings.turnkeeper_agent == BUILTIN:
        yield Check("model", partial(_model, settings, settings.turnkeeper_model), settings.turnkeeper_model_timeout)
    for model in settings.turnkeeper_fallback_models:
        yield Check("fallback", partial(_model, settings, model), settings.turnkeeper_model_timeout)
    for name in _agent_names(settings):
        yield Check("agent", partial(_agent, settings, name), settings.turnkeeper_agent_start_timeout)
    yield from _named_agents_checks(settings)
    yield from _tool_checks(settings)
    if PLUGINS.working or PLUGINS.faults:
        yield Check("plug-in", partial(_plugins, settings))
    yield from _accounts_checks(settings)
    yield Check("admin", partial(_admin, settings))
    if settings.turnkeeper_my_chat:
        yield Check("me", partial(hook_checks.my_chat, settings))
    for name in settings.turnkeeper_hooks:
        yield Check("hook", partial(_hook, settings, name))


def _accounts_checks(settings: Settings) -> Iterator[Check]:
    seen: dict[tuple[str, str], str] = {}
    for account in platforms.in_use(settings):
        yield Check(account.name, partial(_bot, account, seen))
    for name, sentence in platforms.switched_off(settings).items():
        yield Check(name, partial(_caution, sentence))


def _named_agents_checks(settings: Settings) -> Iterator[Check]:
    checked = {settings.turnkeeper_model, *settings.turnkeeper_fallback_models, ""}
    with suppress(SetupError):  # the settings' check reports it
        for agent in named_agents.read(settings).values():
            yield Check("agent", partial(_named_agent, settings, agent))
            for model in (agent.model, *agent.fallbacks):
                if model not in checked:
                    checked.add(model)
                    yield Check("model", partial(_model, settings, model), settings.turnkeeper_model_timeout)


def _tool_checks(settings: Settings) -> Iterator[Check]:
    yield Check("shell", partial(_shell, settings))
    if settings.turnkeeper_speech:
        yield Check("speech", partial(_speech, settings))
    if settings.turnkeeper_browser:
        yield Check("browser", partial(_browser, settings), START_S)
    yield Check("skills", partial(_instructions, settings))
    with suppress(SetupError):  # the settings' check reports it
        for server in mcp_servers.servers(settings) or ():
            yield Check("mcp", partial(_mcp, settings, server), START_S)


def run() -> bool:
    """Prints a line for each check, and returns whether none failed."""
    logging.getLogger().addHandler(logging.NullHandler())  # a library's own words may hold a key
    settings = None
    with suppress(SetupError):  # the first check reports it
        settings = load()
    mask = Mask(settings.secrets if settings else ())
    failures = set()
    for check in checks(settings):
        mark, text = _outcome(check)
        if text in failures:  # it needs something that has failed already
            continue
        if mark is Mark.FAILED:
            failures.add(text)
        line = "".join(filter(str.isprintable, " ".join(mask(text).split())))
        print(f"{mark:<8} {check.name:<10} {line}", flush=True)
    return not failures


def _outcome(check: Check) -> Outcome:
    """Runs a check on a thread that can be left behind, since a hung disk cannot be interrupted."""
    done: Future[Outcome] = Future()

    def attempt() -> None:
        try:
            done.set_result(Outcome(Mark.OK, check.run()))
        except Caution as caution:
            done.set_result(Outcome(Mark.WARNING, str(caution)))
        except SetupError as error:
            done.set_result(Outcome(Mark.FAILED, str(error)))
        except Exception as error:
            done.set_result(Outcome(Mark.FAILED, f"The {check.name} check broke: {error!r}. Please report this."))

    Thread(target=attempt, daemon=True).start()
    seconds = CHECK_S + check.patience_s
    try:
        return done.result(seconds)
    except TimeoutError:
        return Outcome(Mark.FAILED, f"The {check.name} check took over {seconds:g} s. Check the disk and the network.")


def _settings() -> str:
    settings = load()
    endpoints(settings)
    acp_agents.default(settings)
    acp_agents.folders(settings)
    if named_agents.read(settings) or platforms.further_accounts(settings):
        wiring.options(settings, wiring.models(settings))
    if platforms.further_accounts(settings):
        platforms.channels(settings)  # which refuses accounts that clash
    acp_agents.specs(settings, home.prepare())
    tool_settings(settings)
    media.examiner(settings)
    media.speaker(settings)
    return "All are valid."


def _home() -> str:
    return _writable(str(home.prepare()), "TURNKEEPER_HOME")


def _workspace(settings: Settings) -> str:
    return _writable(str(home.workspace(settings)), "TURNKEEPER_WORKSPACE")


def _writable(folder: str, setting: str) -> str:
    try:
        with TemporaryFile(buffering=0, dir=folder) as file:
            file.write(b"x")
    except OSError as error:
        raise SetupError(
            f"Cannot write in {folder}: {error.strerror}. Correct its permissions or free some space, or set {setting}."
        ) from None
    return f"{folder} can be written."


def _store() -> str:
    with storage.open_store() as store:
        store.database.check()
    return f"{store.database.name} is undamaged."


def _address(settings: Settings) -> str:
    where = f"Port {settings.turnkeeper_port} on {settings.turnkeeper_host}"
    try:
        address.bind(settings, or_another=False).close()
    except SetupError:
        with suppress(SetupError), storage.open_store() as store:  # the store's check reports that
            if storage.is_serving(store):
                return f"{where} is in use, and `turnkeeper serve` is running."
        raise
    return f"{where} is free." if settings.turnkeeper_port else "A free port is picked at each start."


def _model(settings: Settings, model: str) -> str:
    if not model:
        raise SetupError("No model is set. Run `turnkeeper setup`, or open the page of `turnkeeper serve`.")
    try:
        asyncio.run(providers.test(settings, model))
    except Refused as refusal:
        if refusal.field == "key":
            setting = endpoints(settings)[model.partition(":")[0]].key_setting
            raise SetupError(f"{refusal} Set it as {setting}.") from None
        raise
    return f"{model} answers."


def _agent_names(settings: Settings) -> list[str]:
    """Returns the ACP agents to check. A preset that nobody has chosen or configured need not be installed."""
    names = list(settings.turnkeeper_agents)
    builtins = [BUILTIN, *(name for name, table in settings.turnkeeper_agents.items() if table.builtin_keys)]
    with suppress(SetupError):  # the settings' check reports it
        names.insert(0, acp_agents.default(settings))
    return [name for name in dict.fromkeys(names) if name not in builtins]


def _agent(settings: Settings, name: str) -> str:
    folder = acp_agents.specs(settings, home.workspace(settings))[name].folder

    async def start() -> None:
        agent = await Agents(settings, Models({}, wiring.timeouts(settings), time.time)).acp()
        await agent.check(AcpSession(name, str(folder)))

    try:
        asyncio.run(start())
    except Failed as failed:
        fix = failed.failure.fix or "Run its command in a terminal to see more."
        raise SetupError(f"{failed.failure.describe(name)}. {fix}") from None
    return f"{name} starts, and opens a session."


def _named_agent(settings: Settings, agent: named_agents.NamedAgent) -> str:
    where = f"under [agents.{agent.name}]"
    if not agent.model:
        raise SetupError(f"The agent {agent.name} has no model. Set model {where}, or TURNKEEPER_MODEL.")
    _writable(str(agent.workspace), f"workspace {where}")
    tools = tool_settings(settings, agent.name)
    skills = count(len(tools.instructions.skills.scan().skills), "skill")
    servers = f", and the MCP servers {tools.mcp}" if tools.mcp else ""
    found = f"{agent.name} has {agent.model}, the workspace {agent.workspace}, {skills}{servers}."
    if faults := tools.instructions.read(agent.workspace).faults + tools.instructions.skills.obstacles():
        raise Caution(" ".join([found, *faults]))
    with suppress(probe.NoSandbox):  # the shell's check reports it
        if "shell" not in tools.disabled and (obstacle := _obstacle(settings, probe.find(), agent.name)):
            raise Caution(f"{found} None of its commands can run in a sandbox, since {obstacle}.")
    return found


def _shell(settings: Settings) -> str:
    if "shell" in settings.turnkeeper_disabled_tools:
        return "The shell tool is disabled."
    keys_exposed = f"{_UNCONFINED} It can also read the keys and the store in {home.prepare()}."
    if settings.turnkeeper_sandbox == "off":
        raise Caution(f"TURNKEEPER_SANDBOX is off. {keys_exposed}")
    try:
        sandbox = probe.find()
    except probe.NoSandbox as error:
        raise _without_sandbox(settings, str(error), keys_exposed) from None
    if obstacle := _obstacle(settings, sandbox):
        raise _without_sandbox(settings, obstacle, _UNCONFINED)
    if sandbox.mechanism == "Landlock":
        cause = probe.fault(probe.candidates()[0])
        return f"Landlock confines commands, less closely than bubblewrap would, since {cause}. {probe.cure()}"
    return f"{sandbox.mechanism} confines commands."


def _without_sandbox(settings: Settings, cause: str, consequence: str) -> SetupError | Caution:
    """Returns a failure if the settings demand a sandbox, and otherwise a warning."""
    if settings.turnkeeper_sandbox == "workspace":
        return SetupError(f"No command can run with TURNKEEPER_SANDBOX=workspace, since {cause}. {probe.cure()}")
    return Caution(f"No command can run in a sandbox, since {cause}. {consequence} {probe.cure()}")


def _obstacle(settings: Settings, sandbox: planning.Sandbox, name: str = BUILTIN) -> str:
    tools = tool_settings(settings, name)
    workspace = tools.workspace(named_agents.workspaces(settings)[name], Rights(None))
    return planning.obstacle(sandbox, planning.Scope(tools.instructions, workspace, {}, guest=False))


def _speech(settings: Settings) -> str:
    model, speak = settings.turnkeeper_speech, media.speaker(settings)

    async def ending() -> str:
        speech = await speak("Hello.") if speak else None
        assert speech
        return speech.file_name.rpartition(".")[2]

    try:
        found = asyncio.run(ending())
    except Failed as failed:
        raise SetupError(f"{failed.failure.describe(model)}. {failed.failure.fix or 'Check its server.'}") from None
    speaks = f"{model} speaks as {settings.turnkeeper_speech_voice}."
    if not settings.turnkeeper_transcriber:
        raise Caution(f"{speaks} But voice notes cannot be understood until TURNKEEPER_TRANSCRIBER is set.")
    if found != "ogg":
        raise Caution(f"{speaks} It makes {found} and not Opus, so an answer may arrive as an audio file.")
    return speaks


def _instructions(settings: Settings) -> str:
    home.prepare()
    found = instructions(settings)
    faults = found.read(home.workspace(settings)).faults + found.skills.obstacles()
    shelves = {agent: instructions(settings, agent).skills for agent in named_agents.workspaces(settings)}
    unknown = settings.turnkeeper_skills.keys() - {name for shelf in shelves.values() for name in shelf.scan().skills}
    faults += (f"There is a table [skills.{name}], but no such skill." for name in sorted(unknown))
    for name, table in settings.turnkeeper_skills.items():
        strangers = (agent for agent in table.agents if agent not in shelves)
        faults += (f"agents under [skills.{name}]: there is no built-in agent {agent}." for agent in strangers)
    if faults:
        raise Caution(" ".join(faults))
    return f"The agent's instructions can be read, with {count(len(found.skills.scan().skills), 'skill')}."


def _mcp(settings: Settings, server: Server) -> str:
    async def start() -> str:
        try:
            names = [tool.name.removeprefix(f"{server.name}.") for tool in await server.tools(START_S + 5)]
        finally:
            await server.close()
        tools = count(len(set(names) - {LIST_RESOURCES, READ_RESOURCE}), "tool")
        signed_in = "is signed in, and " if server.sign_ins and await server.sign_ins.has_tokens(server.name) else ""
        return f"{server.name} {signed_in}offers {tools}{' and resources' if LIST_RESOURCES in names else ''}."

    try:
        if not server.entry.may_sign_in:
            return asyncio.run(start())
        with storage.open_store() as store:
            mcp_sign_ins.attach([server], settings, StoredKeyring.open_now(store, settings.mask))
            return asyncio.run(start())
    except SignInNeeded as error:
        raise Caution(f"{server.name} {error.need}. Run `turnkeeper mcp login {server.name}`.") from None
    except ServerError as error:
        raise SetupError(f"{error}. Check its entry in mcp.json or config.toml.") from None


def _browser(settings: Settings) -> str:
    from turnkeeper.agents.builtin.browser import checking

    return asyncio.run(checking.check(browsers(settings).launch))


def _plugins(settings: Settings) -> str:
    accounts = [account for account in platforms.in_use(settings) if account.platform in PLUGINS.working]
    if faults := platforms.bots(accounts).plugin_faults:
        raise SetupError(" ".join(faults))
    return f"Other packages add {', '.join(platform.name for platform in PLUGINS.working)}."


def _caution(sentence: str) -> str:
    raise Caution(sentence)


def _bot(account: PlatformAccount, seen: dict[tuple[str, str], str]) -> str:
    """Checks an account's bot. `seen` has the accounts that were checked before, by what their platforms said."""
    name = account.name
    try:
        found = asyncio.run(account.check())
    except Refused as refusal:  # two accounts may fail in the same words, and each must get its line
        raise SetupError(f"{account.table}: {refusal}" if account.table_name else str(refusal)) from None
    if found.link and (twin := seen.setdefault((found.bot, found.link), name)) != name:  # two bots may share a name
        raise SetupError(f"{twin} and {name} are the same bot, {found.bot}. Give {account.table} one of its own.")
    with storage.open_store() as store:
        faults = OperatorGateway(store).faults_of(name)
        if faults and storage.is_serving(store):
            raise SetupError(f"{found.bot} is accepted, but the running `serve` says: {faults[0]}")
    if found.warnings:
        raise Caution(" ".join([f"{found.bot} is accepted.", *found.warnings]))
    return f"{found.bot} is accepted."


def _hook(settings: Settings, name: str) -> str:
    found, warnings = hook_checks.hook(settings, name)
    if warnings:
        raise Caution(" ".join([found, *warnings]))
    return found


def _admin(settings: Settings) -> str:
    if not (names := platforms.configured(settings)):
        return "No bot is set. `turnkeeper setup` can add one."
    with storage.open_store() as store:
        lacking = OperatorGateway(store).without_admin(platforms.roles(settings), names)
    if lacking:
        admins = next(one.variable("admins") for one in platforms.in_use(settings) if one.name == lacking[0])
        fix = f"Send the bot the code that `turnkeeper serve` prints, or set {admins}."
        raise Caution(f"Nobody is admin on {lacking[0]} yet. {fix}")
    return " ".join(["Each bot that needs an admin has one.", *platforms.implied_admins(settings)])
