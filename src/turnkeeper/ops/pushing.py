"""Carries out `turnkeeper send`. It only stores, and a running `serve` notices that within a second."""

import mimetypes
import os
import re
import select
import stat
import sys
from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

from turnkeeper.agents.media.text import Binary, decode
from turnkeeper.app import pushing, storage
from turnkeeper.app.settings import load
from turnkeeper.core import limits
from turnkeeper.core.errors import NoRoom, SetupError
from turnkeeper.core.push import ID, Push, Pushed, PushedFile, PushRefused
from turnkeeper.core.text import printable, well_formed
from turnkeeper.engine.gateway import OperatorGateway

PATIENCE_S = 5  # after which we say that we are waiting for standard input


def send(
    chat: str, text: str | None, *, push_id: str | None, paths: Sequence[Path], stdin: bool, run: bool, person: str
) -> None:
    if push_id is not None and not re.fullmatch(ID, push_id):
        raise SetupError("An id has 1 to 128 letters, digits, dots, colons, hyphens or underscores.")
    if text == "-":
        text, stdin = None, True
    if run and not text:
        raise SetupError("--run needs the task as an argument. What is piped in is only what the task is about.")
    stdin = stdin or (text is None and not paths) or (run and _is_piped())
    settings, files = load(), tuple(map(_read_file, paths))
    piped = _read_standard_input() if stdin else ""
    if stdin and not (text or files or piped.strip()):  # as from a job that prints only when it has news
        print("The input was empty, so nothing was sent.")
        return
    words = text or ""
    if not run:
        words, piped = "\n".join(filter(None, (words, piped))), ""
    try:
        push = Push(chat, (push_id or uuid4().hex,), words, files, run, piped, person)
        with storage.open_store() as store:
            pushed = OperatorGateway(store).push(push, pushing.options(settings), pushing.channels(settings))
            is_serving = storage.is_serving(store)
    except PushRefused as refusal:
        raise SetupError(str(refusal)) from None
    except NoRoom as error:
        raise SetupError(f"A file was refused, since {error}. Nothing was stored.") from None
    print(_what_became_of(pushed, is_serving=is_serving))
    if not stdin and _has_unread_input():
        print("turnkeeper: Standard input was not sent. --stdin sends it too.", file=sys.stderr)


def _what_became_of(pushed: Pushed, *, is_serving: bool) -> str:
    if pushed.job:
        what, will, follow = f"job {pushed.job} for {pushed.chat}", "run it", "`turnkeeper jobs` shows how it goes"
    else:
        what, will = f"message {pushed.message} for {pushed.chat}", "send it"
        follow = f"`turnkeeper why {pushed.conversation} {pushed.message}` tells whether it has arrived"
    if not pushed.is_new:
        return f"That id was stored before, as {what}, so nothing was added. {follow}."
    if is_serving:
        return f"Stored as {what}. The gateway will {will} now, and {follow}."
    return f"Only stored, as {what}. The gateway is not running, and will {will} when `turnkeeper serve` starts."


def _read_file(path: Path) -> PushedFile:
    try:
        with path.open("rb") as file:
            data = file.read(limits.ATTACHMENT_BYTES + 1)  # enough to know that it is too large
    except OSError as error:
        raise SetupError(f"Cannot read {printable(str(path))}: {error.strerror}. Nothing was stored.") from None
    media_type, compression = mimetypes.guess_type(path.name)
    return PushedFile(well_formed(path.name), (None if compression else media_type) or "application/octet-stream", data)


def _read_standard_input() -> str:
    if sys.stdin is None:  # it was closed
        return ""
    if sys.stdin.isatty():
        print("Type the text, and end it with Ctrl-D.", file=sys.stderr)
    elif _is_piped() and not select.select([sys.stdin], [], [], PATIENCE_S)[0]:
        print("turnkeeper: Waiting for standard input. If there is none, add </dev/null.", file=sys.stderr)
    most = 4 * (limits.PUSH_CHARS + 1)  # no character takes more, nor does a byte-order mark
    data = sys.stdin.buffer.read(most + 1)
    if len(data) > most:
        raise SetupError(f"The input is over {limits.PUSH_CHARS:,} characters. Send it with --file.")
    try:
        return decode(data).text.replace("\r\n", "\n")
    except Binary:
        raise SetupError("The input is not text. Send it with --file.") from None


def _is_piped() -> bool:
    """Returns whether standard input is a pipe or a file, and so not a terminal or /dev/null."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (AttributeError, OSError):
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode) or stat.S_ISSOCK(mode)


def _has_unread_input() -> bool:
    """Returns whether input is waiting. None is taken, since a loop in the caller's shell may be reading it."""
    import fcntl
    import termios

    return _is_piped() and any(fcntl.ioctl(sys.stdin, termios.FIONREAD, bytes(4)))
