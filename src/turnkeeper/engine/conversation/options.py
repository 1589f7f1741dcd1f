"""What the settings decide for the engine. `app.wiring` fills it in, so the engine imports no settings."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace

from turnkeeper.core import limits
from turnkeeper.core.channel import Role
from turnkeeper.core.chat_settings import SettingsByChat
from turnkeeper.core.push import Hook
from turnkeeper.core.speech import Speak
from turnkeeper.core.text import Mask
from turnkeeper.core.tool_facts import FactsByTool
from turnkeeper.core.turn_agent import BUILTIN, Builtin, TurnAgent
from turnkeeper.plumbing.prices import PriceList

Examine = Callable[[str, str, bytes], Awaitable[str]]  # a file's name, type and bytes, to its transcript if any
Measure = tuple[str, str, float]  # what, of which sort, and how much


@dataclass(frozen=True)
class NamedOptions:
    """What a named agent has in place of the `Options` of the same names. By default it has nothing."""

    model: str = ""
    fallbacks: tuple[str, ...] = ()
    persona: str = ""
    agents: Mapping[str, str] = field(default_factory=dict)
    workspace: str = ""
    folders: tuple[str, ...] = ()
    skill: Callable[[str], str] = lambda _: ""
    skills: Callable[[], str] = lambda: "There are no skills."
    warning_about: Callable[[str, str], str] = lambda _command, _folder: ""


@dataclass(frozen=True)
class Options:
    """The options as the usual built-in agent has them. `of` gives those of a named one."""

    model: str  # empty if only ACP agents are set up
    fallbacks: tuple[str, ...] = ()
    chats: SettingsByChat = field(default_factory=SettingsByChat)
    my_chat: str = ""  # the name of the chat that "me" stands for, if the settings give it
    named_chats: frozenset[str] = frozenset()  # the others that the settings name, besides those in `chats`
    hooks: tuple[Hook, ...] = ()
    context_tokens: int | None = None  # None follows each model's window
    window: Callable[[str], int | None] = lambda _: None  # returns a model's context window in tokens, if known
    is_window_pending: Callable[[str], bool] = lambda _: False  # until a model that is known by name has been loaded
    roles: Mapping[tuple[str, str], Role] = field(default_factory=dict)  # by channel and the person's id on it
    # Given a channel's name and its words about a fault, it returns them with that account's own variables.
    reword: Callable[[str, str], str] = lambda _channel, fault: fault
    objection: Callable[[str], str | None] = lambda _: None  # returns why a model cannot be used, and the fix
    providers: tuple[str, ...] = ()  # that the settings give a key or an address
    # Asks a provider for its models' names. It gives None if there is no such list, and raises `Failed`.
    models_of: Callable[[str], Awaitable[list[str] | None]] | None = None
    guest_grants: frozenset[str] = frozenset()
    agent: str = BUILTIN
    agents: Mapping[str, str] = field(default_factory=dict)  # each ACP agent's folder, by the agent's name
    named: Mapping[str, NamedOptions] = field(default_factory=dict)
    persona: str = ""  # in place of SOUL.md
    tools: FactsByTool = field(default_factory=dict)  # from the built-in tools' declarations
    workspace: str = ""
    folders: tuple[str, ...] = ()  # that /cwd allows
    fetch_allow: tuple[str, ...] = ()  # the private addresses at which a push service may be
    approval_s: float = 12 * 3600
    job_command_s: float = 12 * 3600  # for which a command may run as a job
    mask: Mask = field(default_factory=Mask)
    observe: Callable[[Measure], None] = lambda _: None  # is given each measure once it is committed
    zone: str = ""  # for those who have set none; empty is the machine's
    daily_tokens: int = 0  # for each person; 0 is no cap
    daily_cost: float = 0  # the same, in US dollars
    prices: PriceList = field(default_factory=PriceList)
    skill: Callable[[str], str] = lambda _: ""  # what /name adds to a message, if there is such a skill
    skills: Callable[[], str] = lambda: "There are no skills."
    # Given an unconfined command and its folder, it returns a warning if that runs a file which the agent can change.
    warning_about: Callable[[str, str], str] = lambda _command, _folder: ""
    hears: bool = False  # `examine` can transcribe
    examine: Examine | None = None
    speak: Speak | None = None
    # Given the ids of messages and of turns, it removes their files from the workspaces.
    remove_received: Callable[[set[int], set[int]], None] = lambda _messages, _turns: None
    remove_outputs: Callable[[set[str]], None] = lambda _names: None  # from the workspaces' `.output/`
    node_timeout_s: float = 15  # after this much silence, a node's work goes to the others
    sweep_s: float = 0.8

    @property
    def builtins(self) -> tuple[str, ...]:
        """The names of the built-in agents."""
        return BUILTIN, *self.named

    def of(self, name: str) -> "Options":
        """Returns the options of that built-in agent. One that is no longer set up gets nothing of another's."""
        return self if name == BUILTIN else replace(self, **vars(self.named.get(name, NamedOptions())))

    def context_budget(self, model: str) -> int:
        """Returns the tokens past which a session with that model is summarised."""
        if self.context_tokens:
            return self.context_tokens
        window = self.window(model)
        return int(window * limits.WINDOW_SHARE) if window else limits.CONTEXT_TOKENS

    def is_budget_pending(self, model: str) -> bool:
        """Returns whether `context_budget` is only a guess, since that model has not been loaded yet."""
        return not self.context_tokens and self.is_window_pending(model)

    def chain(self, agent: TurnAgent) -> list[str]:
        """Returns the labels of what to try for that agent, in order. Only a built-in agent has fallbacks."""
        return list(dict.fromkeys((agent.model, *self.fallbacks))) if isinstance(agent, Builtin) else [agent.label]
