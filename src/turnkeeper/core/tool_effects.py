"""What a tool asks of the gateway itself. Each is done in the commit that records its result, so exactly once."""

from dataclasses import dataclass

from turnkeeper.core.shell import Command, CommandLine


@dataclass(frozen=True)
class Remember:
    text: str
    forget: tuple[int, ...]


@dataclass(frozen=True)
class SearchHistory:
    query: str
    around: int | None = None  # the number of a message to open, in place of a search


@dataclass(frozen=True)
class SendFile:
    name: str
    path: str
    data: bytes
    caption: str


@dataclass(frozen=True)
class SendTo:
    chat: str
    text: str


@dataclass(frozen=True)
class CreateSchedule:
    when: str
    text: str
    reminder: bool  # its text is sent as it is, with no model
    check: CommandLine | None = None


@dataclass(frozen=True)
class EditSchedule:
    """Changes those parts of a schedule that are given."""

    number: int
    when: str = ""
    text: str = ""
    check: CommandLine | None = None


@dataclass(frozen=True)
class RunSchedule:
    number: int


@dataclass(frozen=True)
class RemoveCheck:
    number: int


@dataclass(frozen=True)
class SetZone:
    name: str


@dataclass(frozen=True)
class RemoveSchedule:
    number: int


@dataclass(frozen=True)
class ListSchedules:
    pass


@dataclass(frozen=True)
class KeepRunning:
    """Makes a command a job. The engine has the command from now on, and ends it if no job comes of it."""

    text: str
    command: Command
    was_waited_for: bool = False  # it ran in the foreground, until a follow-up came
    ran_s: float = 0  # for how long it has run already
    note: str = ""  # what else the model should know of it


@dataclass(frozen=True)
class Delegate:
    task: str
    agent: str = ""  # empty is the built-in one that asks
    model: str = ""
    folder: str = ""  # of an ACP agent, by its name or its path; empty is the chat's, or else the agent's own


@dataclass(frozen=True)
class ReadJob:
    number: int
    wait_s: float = 0
    output_now: str | None = None  # the engine fills it in from the process, which is ahead of the rows


@dataclass(frozen=True)
class StopJob:
    number: int


@dataclass(frozen=True)
class ListJobs:
    pass


ScheduleEffect = CreateSchedule | EditSchedule | RunSchedule | RemoveSchedule | RemoveCheck | ListSchedules | SetZone
JobEffect = KeepRunning | Delegate | ReadJob | StopJob | ListJobs
ToolEffect = Remember | SearchHistory | SendFile | SendTo | ScheduleEffect | JobEffect
