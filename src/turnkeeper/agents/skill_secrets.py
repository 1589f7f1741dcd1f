"""Says which of a skill's files a guest may not read. Skills often keep a key or a sign-in beside their scripts."""

import re
from pathlib import PurePath

_PROSE_AND_CODE = {".md", ".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".html", ".css"}
_KEYS = {".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".jks", ".kdbx", ".gpg", ".ppk", ".pickle", ".session"}
_SETTINGS = {".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".properties", ".db", ".sqlite", ".sqlite3"}
_FOR_THE_MODEL = {"assets", "references", "templates"}  # the folders in which a skill keeps what it shows
_SECRET_NAME = re.compile(
    r"(?<![a-z])(env|secrets?|credentials?|creds|passw(or)?ds?|tokens?|cookies?|(api)?keys?|o?auth)(?![a-z])|^id_"
)
# Code is told by its whole name, since `get_token.py` or `auth.py` is a part of the skill's program.
_ONLY_KEYS = re.compile(r"(\w+[_-])?(secrets?|credentials?|creds|passwords?)|(api[_-]?)?(keys?|tokens?)|cookies")


def is_secret(path: PurePath) -> bool:
    """Returns whether a file may hold a key. The path is within the folder of the skills, or within a skill's own."""
    parts = [part.casefold() for part in path.parts]
    suffix = path.suffix.casefold()
    if suffix in _KEYS or any(part.startswith(".") for part in parts):
        return True
    if suffix == ".md" or not parts:
        return False
    if suffix in _PROSE_AND_CODE:
        name = parts[-1].partition(".")[0]
        return name in ("config", "settings", "env") or any(map(_ONLY_KEYS.fullmatch, (*parts[:-1], name)))
    if suffix in _SETTINGS and not _FOR_THE_MODEL.intersection(parts):
        return True
    return any(_SECRET_NAME.search(part) for part in parts)
