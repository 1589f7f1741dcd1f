"""Makes outside text fit to show: a tool's output for the model, and a call for whoever approves it."""

import os
import time
from contextlib import suppress
from fnmatch import fnmatch
from hashlib import sha256
from pathlib import Path

from turnkeeper.agents import nofollow
from turnkeeper.agents.builtin.tools.base import OUTPUT_CHARS, ToolContext
from turnkeeper.agents.media import pictures
from turnkeeper.agents.workspace import OUTPUT, Workspace
from turnkeeper.core.record import File
from turnkeeper.core.text import BLANK

FILES = 20
PICTURE_FILES = 200
FILE_CHARS = 5_000_000


def visible(text: str) -> str:
    """Returns the text with each character that would not show spelt out, as in <U+200B>."""
    return "".join(
        letter if letter in "\n\t" or (letter.isprintable() and not BLANK.match(letter)) else f"<U+{ord(letter):04X}>"
        for letter in text
    )


def capped(text: str, context: ToolContext) -> str:
    """Returns a text that is short enough for the model. Of a long one that is its two ends, with the whole in a file.

    It is masked first, since a cut could halve a secret.
    """
    text = context.settings.mask.content(text)
    half = OUTPUT_CHARS // 2 - 200
    if len(text) <= OUTPUT_CHARS:
        return text
    try:
        where = f"read_file has them in {_keep_text(text[:FILE_CHARS], context.workspace)}"
    except OSError as error:
        where = f"they could not be kept: {error.strerror or error}"
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters are left out; {where}]\n{text[-half:]}"


def keep_picture(drawn: bytes, workspace: Workspace) -> File:
    """Saves a picture under its digest, so that later requests show what this one did even if its source changes."""
    media_type = pictures.media_type(drawn)
    name = f"picture-{sha256(drawn).hexdigest()[:24]}.{media_type.removeprefix('image/')}"
    _save(workspace, name, drawn, "picture-*", PICTURE_FILES)
    return File(f"{OUTPUT}/{name}", media_type)


def _keep_text(text: str, workspace: Workspace) -> str:
    name = f"{time.time_ns()}.txt"
    file = _save(workspace, name, text.encode(), "[0-9]*.txt", FILES)
    return f"{OUTPUT}/{name}" if workspace.folder == workspace.root else str(file)


def _save(workspace: Workspace, name: str, data: bytes, kind: str, most: int) -> Path:
    """Saves a file, and removes the oldest of its kind. It never goes to a group's folder, which guests can read."""
    if workspace.root != workspace.base:
        workspace.prepare()  # this may be a guest's first file
    folder = workspace.root / OUTPUT
    if any(place.is_symlink() for place in (folder, folder / ".gitignore", folder / name)):
        raise PermissionError(f"{OUTPUT} has been replaced by a link")
    nofollow.write(folder / ".gitignore", [b"*\n"])
    nofollow.write(folder / name, [data])
    # A call beside this one may be deleting them too.
    with suppress(FileNotFoundError), nofollow.folder(folder, listing=True) as opened, os.scandir(opened) as entries:
        found = [(one.stat(follow_symlinks=False).st_mtime_ns, one.name) for one in entries if fnmatch(one.name, kind)]
        for _, old in sorted(found)[:-most]:
            os.unlink(old, dir_fd=opened)
    return folder / name
