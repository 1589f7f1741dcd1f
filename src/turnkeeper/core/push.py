"""What a program pushes into a chat: by `turnkeeper send`, by its HTTP route, or through a hook."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256

from turnkeeper.core import limits
from turnkeeper.core.channel import Attachment

ME = "me"
# A chat, and perhaps a thread. An id that begins with ! or @ may hold colons, so its thread's begins with $.
# Any other may be a mail address.
IN_CHANNEL = r"(?:(:[\w+'=&#$~.-]+@[\w.-]+|:[\w.-]+)(:[\w.-]+)?|:[!@][!-#%-~]+(:\$[!-~]+)?)"
CHAT_NAME = rf"[a-z][a-z0-9_-]*{IN_CHANNEL}"
ID = r"[A-Za-z0-9_.:-]{1,128}"
TEMPLATE_FIELD = re.compile(r"\{\s*(@?[\w-]+(?:\.[\w-]+)*)\s*\}")  # as in "{issue.title}" or "{@body}"


@dataclass(frozen=True)
class Hook:
    """An address at which another service may push into one chat."""

    name: str
    secret: str = field(repr=False)
    chat: str
    prompt: str = ""  # the task of each delivery's run
    template: str = ""  # or else the text that each delivery fills in
    person: str = ""  # whose runs they are
    agent: str = ""  # that does them; empty is the chat's


class PushRefused(ValueError):
    """Nothing was stored. The text says why, and `about` names the value that was wrong."""

    def __init__(self, text: str, about: str | None = None) -> None:
        super().__init__(text)
        self.about = about


class NoSuchChat(PushRefused):
    """The name leads to no chat, or to more than one."""


class IdReused(PushRefused):
    """Something else was pushed under that id."""


class TooLarge(PushRefused):
    """The text or the files are past a limit."""


class TooMany(PushRefused):
    """Too much is waiting. The same push may work later."""


@dataclass(frozen=True)
class PushedFile:
    name: str
    media_type: str
    data: bytes

    @property
    def attachment(self) -> Attachment:
        return Attachment("", self.name, self.media_type, len(self.data))


@dataclass(frozen=True)
class Push:
    """A text for a chat, or a task whose answer goes there. One that can never be stored raises `PushRefused`."""

    chat: str  # "me", or a name such as "telegram:1001"
    ids: tuple[str, ...]  # it is stored only if none of these has come before
    text: str
    files: tuple[PushedFile, ...] = ()
    run: bool = False  # the text is a task for the agent
    material: str = ""  # outside text that the task is about
    person: str = ""  # whose run it is, as in "telegram:1001"; empty for the chat's own person
    hook: str = ""  # the name of the hook that it came through, if any. Each has ids of its own

    def __post_init__(self) -> None:
        if self.run and not self.text.strip():
            raise PushRefused("A run needs a text that says what the agent is to do.", "text")
        if not self.text.strip() and not self.files:
            raise PushRefused("There is nothing to send: the text is empty, and there is no file.", "text")
        if not self.run and (self.material or self.person):
            raise PushRefused("Only a run takes an input or a person.", "run")
        for about, text in (("text", self.text), ("input", self.material)):
            # A hook's sender could not shorten it, so there it is cut, with a word about that.
            if len(text) > limits.PUSH_CHARS and not self.hook:
                raise TooLarge(f"The {about} is over {limits.PUSH_CHARS:,} characters. Send it as a file.", about)
        if len(self.files) > limits.PUSH_FILES:
            raise TooLarge(f"There are more than {limits.PUSH_FILES} files.", "files")
        if sum(len(file.data) for file in self.files) > limits.ATTACHMENT_BYTES:
            raise TooLarge(f"The files are over {limits.ATTACHMENT_BYTES >> 20} MB together.", "files")
        if empty := [file.name for file in self.files if not file.data]:
            raise PushRefused(f"The file {empty[0]} is empty, and chat platforms refuse such a file.", "files")

    @property
    def origin(self) -> str:
        """What a chat calls whoever pushed it."""
        return f"hook {self.hook}" if self.hook else "a program"

    @property
    def keys(self) -> list[str]:
        """The keys under which its ids are remembered."""
        return [json.dumps(["push", self.hook, one]) for one in self.ids]

    @cached_property
    def digest(self) -> str:
        """Tells its content from any other. It reads all of the files, so ask for it first outside a transaction."""
        files = [(file.name, sha256(file.data).hexdigest()) for file in self.files]
        return sha256(json.dumps([self.text, files, self.run, self.material, self.person]).encode()).hexdigest()


@dataclass(frozen=True)
class Pushed:
    """Says that a push is stored."""

    chat: str  # its full name, even if it was given as "me"
    conversation: int  # the chat's number, as `turnkeeper why` takes it
    message: int | None  # the post's number there, unless it is a run
    job: int | None  # the run's number
    is_new: bool  # false if its id had come before, so that nothing was stored now


def chat_and_thread(name: str) -> tuple[str, str]:
    """Divides what follows the channel in a chat's name. See `IN_CHANNEL`."""
    chat, mark, thread = name.partition(":$" if name.startswith(("!", "@")) else ":")
    return chat, mark[1:] + thread
