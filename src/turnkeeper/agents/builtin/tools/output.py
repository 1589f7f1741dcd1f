"""Text from outside, made fit to show: output for the model, and a call for whoever approves it."""

import re
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from turnkeeper.agents.builtin.tools.base import OUTPUT_CHARS, Kit
from turnkeeper.agents.media import pictures
from turnkeeper.agents.workspace import Workspace
from turnkeeper.core.record import File

FOLDER = ".output"
FILES = 20
PICTURE_FILES = 200
FILE_CHARS = 5_000_000

# Unicode counts these fillers and selectors as printable.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def visible(text: str) -> str:
    return "".join(
        letter if letter in "\n\t" or (letter.isprintable() and not _BLANK.match(letter)) else f"<U+{ord(letter):04X}>"
        for letter in text
    )


def capped(text: str, kit: Kit) -> str:
    """Its head and its tail, with the whole in a file. It is masked first, since a cut could halve a secret."""
    text, half = kit.equipment.mask.content(text), OUTPUT_CHARS // 2 - 200
    if len(text) <= OUTPUT_CHARS:
        return text
    try:
        where = f"read_file has them in {_keep(text[:FILE_CHARS], kit.workspace)}"
    except OSError as error:
        where = f"they could not be kept: {error.strerror or error}"
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters are left out; {where}]\n{text[-half:]}"


def keep_picture(drawn: bytes, workspace: Workspace) -> File:
    """Saves a picture under its digest, so that later requests show what this one did even if its source changes."""
    media_type = pictures.media_type(drawn)
    path = f"{FOLDER}/picture-{sha256(drawn).hexdigest()[:24]}.{media_type.removeprefix('image/')}"
    folder = _folder(workspace)
    if (workspace.root / path).is_symlink():
        raise PermissionError(f"{path} has been replaced by a link")
    workspace.write(path, drawn)
    with suppress(FileNotFoundError):  # a call beside this one is deleting them too
        for old in sorted(folder.glob("picture-*"), key=lambda file: file.lstat().st_mtime_ns)[:-PICTURE_FILES]:
            old.unlink()
    return File(path, media_type)


def _keep(text: str, workspace: Workspace) -> str:
    path = f"{FOLDER}/{time.time_ns()}.txt"
    for old in sorted(_folder(workspace).glob("[0-9]*.txt"))[: 1 - FILES]:
        old.unlink(missing_ok=True)
    workspace.write(path, text.encode())
    return path


def _folder(workspace: Workspace) -> Path:
    folder = workspace.root / FOLDER
    if any(place.is_symlink() for place in (folder, folder / ".gitignore")):
        raise PermissionError(f"{FOLDER} has been replaced by a link")
    workspace.write(f"{FOLDER}/.gitignore", b"*\n")
    return folder
