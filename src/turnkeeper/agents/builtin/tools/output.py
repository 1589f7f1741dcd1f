"""Text from outside, made fit to show: output for the model, and a call for whoever approves it."""

import re
import time

from turnkeeper.agents.builtin.tools.base import OUTPUT_CHARS, Kit
from turnkeeper.agents.workspace import Workspace

FOLDER = ".output"
FILES = 20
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


def _keep(text: str, workspace: Workspace) -> str:
    folder, path = workspace.root / FOLDER, f"{FOLDER}/{time.time_ns()}.txt"
    if any(place.is_symlink() for place in (folder, folder / ".gitignore")):
        raise PermissionError(f"{FOLDER} has been replaced by a link")
    for old in sorted(folder.glob("[0-9]*.txt"))[: 1 - FILES]:
        old.unlink(missing_ok=True)
    workspace.write(f"{FOLDER}/.gitignore", b"*\n")
    workspace.write(path, text.encode())
    return path
