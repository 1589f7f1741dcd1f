"""Keeps restored settings pointing at the database and the workspace that were restored into."""

import re
import tomllib
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values

from turnkeeper.app.settings import AllSettings
from turnkeeper.config.dotenv_text import with_values
from turnkeeper.config.settings import PREFIX, Settings
from turnkeeper.core.errors import SetupError


def keep_places(folder: Path, settings: Settings) -> list[str]:
    """Changes the files in that folder. Returns the names of the settings that it changed."""
    places = {
        "TURNKEEPER_DATABASE_URL": settings.turnkeeper_database_url.get_secret_value(),
        "TURNKEEPER_WORKSPACE": str(settings.turnkeeper_workspace or ""),
    }
    try:
        saved = in_files(folder)
        wrong = {name: value for name, value in places.items() if Path(str(saved.get(name, ""))) != Path(value)}
        if wrong:
            dotenv = folder / ".env"
            dotenv.touch(mode=0o600)
            dotenv.write_bytes(with_values(dotenv.read_bytes().decode(), wrong).encode())
        for name in wrong:
            _comment_out(folder / "config.toml", name)
    except ValueError as error:
        raise SetupError(f"The backup's settings cannot be used: {error}. Nothing was changed.") from None
    return list(wrong)


def in_files(folder: Path) -> dict[str, object]:
    """Returns what `config.toml` and `.env` set, by the environment's names."""
    found = {_name(key): value for key, value in tomllib.loads(_text(folder / "config.toml")).items()}
    dotenv = dotenv_values(stream=StringIO(_text(folder / ".env")))
    return found | {key.upper(): value for key, value in dotenv.items() if value}


def _comment_out(path: Path, name: str) -> None:
    """Comments that setting out in `config.toml`, since an empty value in `.env` would not override it."""
    text = _text(path)
    before = tomllib.loads(text)
    wanted = {key: value for key, value in before.items() if _name(key) != name}
    for key in before.keys() - wanted.keys():
        for line in re.finditer(rf"^[ \t]*[\"']?{key}[\"']?[ \t]*=", text, re.M):
            edited = f"{text[: line.start()]}# {text[line.start() :]}"
            if key not in tomllib.loads(edited):  # else that line is in a table or a string
                text = edited
                path.write_bytes(text.encode())
                break
    if tomllib.loads(text) != wanted:
        raise ValueError(f"its config.toml sets {name} in a way that cannot be undone; set the same value here")


def _name(key: str) -> str:
    """Returns the environment's name for a key of `config.toml`."""
    return (key if key.lower() in AllSettings.model_fields else PREFIX + key).upper()


def _text(path: Path) -> str:
    return path.read_bytes().decode("utf-8-sig") if path.exists() else ""
