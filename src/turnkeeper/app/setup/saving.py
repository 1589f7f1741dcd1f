"""Changes `.env`: all of a change or none of it, and only if the next start would read it back."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dotenv.parser import parse_stream
from pydantic import SecretStr, ValidationError

from turnkeeper.app import wiring
from turnkeeper.app.settings import AllSettings, load
from turnkeeper.config.home import prepare
from turnkeeper.config.refusal import Refused
from turnkeeper.config.settings import Settings, home

_BOM = "\ufeff"
_ASSIGNMENT = re.compile(r"(?P<before>[^=]*=).*?(?P<after>(?:[ \t]+#[^\r\n]*)?\s*)", re.DOTALL)


def file() -> Path:
    return home() / ".env"


def preview(values: Mapping[str, str]) -> Settings:
    """Returns the settings as they would be with these values saved. An empty value unsets its name."""
    with _draft(values) as draft:
        return _read_back(draft, values)


def save(values: Mapping[str, str]) -> None:
    with _draft(values) as draft:
        wiring.models(_read_back(draft, values))  # it raises for the other faults that would stop a start
        draft.replace(file().resolve())


@contextmanager
def _draft(values: Mapping[str, str]) -> Iterator[Path]:
    """Gives a private copy of `.env` with these values set, on the same disk."""
    prepare()
    load()  # so that a fault which is there already is not blamed on these values
    target = file().resolve()  # a link stays a link
    try:
        text = with_values(target.read_bytes().decode() if target.exists() else "", values)
        with TemporaryDirectory(prefix=".env-", dir=target.parent) as folder:
            draft = Path(folder) / "draft"
            draft.touch(0o600)
            with draft.open("wb") as stream:
                stream.write(text.encode(errors="replace"))
                stream.flush()
                os.fsync(stream.fileno())
            yield draft
    except OSError as error:
        raise Refused(f"Cannot write {target}: {error.strerror}. Check its folder and its disk.") from None


def with_values(text: str, values: Mapping[str, str]) -> str:
    """Returns the text of a `.env` with these values set.

    `dotenv.set_key` would drop the BOM, the line ends and what is round a value, and it minds a name's case.
    """
    newline = "\r\n" if "\r\n" in text else "\n"
    edited = ""
    missing = dict(values)
    for line in parse_stream(StringIO(text.removeprefix(_BOM))):
        name = (line.key or "").upper()
        original = line.original.string
        if name in values and (parts := _ASSIGNMENT.fullmatch(original)):
            original = parts["before"] + _quoted(values[name]) + parts["after"]
            missing.pop(name, None)
        edited += original
    if edited and not edited.endswith("\n"):
        edited += newline
    edited += "".join(f"{name}={_quoted(value)}{newline}" for name, value in missing.items() if value)
    return _BOM + edited if text.startswith(_BOM) else edited


def _quoted(value: str) -> str:
    # The reader expands ${NAME} even inside single quotes, and has no escape. ${:-$} expands to a plain $.
    return "'" + re.sub(r"['\\]", r"\\\g<0>", value).replace("${", "${:-$}{") + "'"


def _read_back(draft: Path, values: Mapping[str, str]) -> Settings:
    """Reads the settings with the draft as `.env`, and refuses a value that is invalid or would not take effect."""
    try:
        settings = AllSettings(_env_file=draft)
    except ValidationError as error:
        fault = error.errors()[0]  # never its input, which may be a key
        what = str(fault["loc"][-1]).rpartition("_")[2]  # key, token or url
        raise Refused(f"That {what} cannot be used: {fault['msg'].removeprefix('Value error, ')}.", what) from None
    for name, value in values.items():
        is_setting = name.partition("__")[0].lower() in AllSettings.model_fields  # and not a skill's variable
        if is_setting and _value(settings, name) != value:
            names = (name, name.partition("__")[0])
            if any(variable.upper() in names and set_to for variable, set_to in os.environ.items()):
                raise Refused(
                    f"The environment sets {name} to something else, so saving it would have no effect. "
                    "Unset it there, and start Turnkeeper again."
                )
            raise Refused(f"{name} is also set in {home() / 'config.toml'}, and would stay. Remove it there.")
    return settings


def _value(settings: Settings, name: str) -> str:
    found: Any = settings
    for part in name.lower().split("__"):
        found = found.get(part) if isinstance(found, dict) else getattr(found, part, None)
    return found.get_secret_value() if isinstance(found, SecretStr) else found or ""
