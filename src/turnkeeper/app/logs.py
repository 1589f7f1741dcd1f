"""Sets up logging, for the command that is running: secrets are masked, and a repeated fault is only counted."""

import json
import logging
from dataclasses import dataclass
from datetime import UTC, datetime

from turnkeeper.config.settings import Settings
from turnkeeper.core.text import Mask, local
from turnkeeper.engine.runtime.node import WORKING_ON

QUIET_S = 300  # for which a warning or an error that has been written is only counted
KINDS = 500  # that are counted at once


class Formatter(logging.Formatter):
    """Writes a record as text or as JSON, with the conversation and the turn that it is about."""

    def __init__(self, mask: Mask, *, as_json: bool) -> None:
        super().__init__()
        self._mask = mask
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        message = self._mask(super().format(record))
        fields = _fields(record)
        if self._as_json:
            at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            return json.dumps({"time": at, "level": record.levelname.lower(), "message": message, **fields})
        about = "".join(f"{name}={value} " for name, value in fields.items())
        return f"{local(record.created):%Y-%m-%d %H:%M:%S} {record.levelname} {about}{message}"


def _fields(record: logging.LogRecord) -> dict[str, int]:
    if repeats := getattr(record, "repeats", 0):  # a count is not about the work during which it is written
        return {"repeats": repeats}
    conversation, turn = WORKING_ON.get()
    return {name: value for name, value in {"conversation": conversation, "turn": turn}.items() if value}


@dataclass
class _Seen:
    message: str
    level_name: str
    first_at: float
    repeats: int = 0


class _Counting(logging.Handler):
    """Writes a fault once, and later how often it came again. That goes out with the next line, or at the end."""

    def __init__(self, target: logging.Handler) -> None:
        super().__init__()
        self._target = target
        self._seen: dict[tuple[str, str], _Seen] = {}  # by message and exception, oldest first

    def emit(self, record: logging.LogRecord) -> None:
        while self._oldest_is_due(record.created):
            self._sum_up_oldest()
        if record.levelno >= logging.WARNING:
            message = record.getMessage()
            exception = repr(record.exc_info[1]) if record.exc_info else ""
            if seen := self._seen.get((message, exception)):
                seen.repeats += 1
                return
            self._seen[message, exception] = _Seen(message, record.levelname, record.created)
        self._target.handle(record)

    def close(self) -> None:
        while self._seen:
            self._sum_up_oldest()
        super().close()

    def _oldest_is_due(self, now: float) -> bool:
        oldest = next(iter(self._seen.values()), None)
        return oldest is not None and (len(self._seen) > KINDS or oldest.first_at < now - QUIET_S)

    def _sum_up_oldest(self) -> None:
        seen = self._seen.pop(next(iter(self._seen)))
        if seen.repeats:
            counted = {"msg": seen.message, "levelname": seen.level_name, "repeats": seen.repeats}
            self._target.handle(logging.makeLogRecord(counted))


def differ(one: Settings, other: Settings) -> bool:
    """Returns whether the log has to be set up anew, to go from these settings to those."""
    return any(getattr(one, name) != getattr(other, name) for name in ("turnkeeper_log_level", "turnkeeper_log_format"))


def to_standard_error(settings: Settings) -> None:
    set_up(logging.StreamHandler(), settings)


def set_up(handler: logging.Handler, settings: Settings) -> None:
    """Sends the log to that handler, in place of any from before."""
    handler.setFormatter(Formatter(settings.mask, as_json=settings.turnkeeper_log_format == "json"))
    logging.raiseExceptions = False  # on a full disk, a lost line is no reason for a traceback
    logging.captureWarnings(True)  # a model's library warns of a setting that it ignores, for instance
    logging.basicConfig(handlers=[_Counting(handler)], level=logging.WARNING, force=True)
    logging.getLogger("turnkeeper").setLevel(settings.turnkeeper_log_level.upper())
