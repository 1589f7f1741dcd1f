"""Logging is set up here, once, by the command that is running."""

import json
import logging
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from turnkeeper.config.settings import Settings
from turnkeeper.core.text import Mask, local
from turnkeeper.engine.runtime.node import WORKING_ON

QUIET_S = 300  # for which a warning or an error that has been written is only counted
KINDS = 500  # that are counted at once


class _Line(logging.Formatter):
    def __init__(self, mask: Mask, *, as_json: bool) -> None:
        super().__init__()
        self._mask, self._as_json = mask, as_json

    def format(self, record: logging.LogRecord) -> str:
        message, (conversation, turn) = self._mask(super().format(record)), getattr(record, "about", WORKING_ON.get())
        known = {"conversation": conversation, "turn": turn, "repeats": getattr(record, "repeats", None)}
        fields: dict[str, Any] = {name: value for name, value in known.items() if value}
        if self._as_json:
            at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            return json.dumps({"time": at, "level": record.levelname.lower(), "message": message, **fields})
        about = "".join(f"{name}={value} " for name, value in fields.items())
        return f"{local(record.created):%Y-%m-%d %H:%M:%S} {record.levelname} {about}{message}"


@dataclass
class _Seen:
    record: logging.LogRecord
    repeats: int = 0


class _Counting(logging.Handler):
    """Writes a fault once, and later how often it came again. That goes out with the next line, or at the end."""

    def __init__(self, target: logging.Handler) -> None:
        super().__init__()
        self._target = target
        self._seen: dict[tuple[str, ...], _Seen] = {}  # oldest first

    def emit(self, record: logging.LogRecord) -> None:
        while self._seen and (
            len(self._seen) > KINDS or next(iter(self._seen.values())).record.created < record.created - QUIET_S
        ):
            self._sum_up()
        if record.levelno >= logging.WARNING:
            kind = record.getMessage(), repr(record.exc_info[1]) if record.exc_info else ""
            if kind in self._seen:
                self._seen[kind].repeats += 1
                return
            self._seen[kind] = _Seen(
                logging.makeLogRecord({"msg": kind[0], "levelname": record.levelname, "created": record.created})
            )
        self._target.handle(record)

    def close(self) -> None:
        while self._seen:
            self._sum_up()
        super().close()

    def _sum_up(self) -> None:
        seen = self._seen.pop(next(iter(self._seen)))
        if seen.repeats:
            counted = {"msg": seen.record.msg, "levelname": seen.record.levelname, "repeats": seen.repeats}
            self._target.handle(logging.makeLogRecord({**counted, "about": (None, None)}))


def to_standard_error(settings: Settings) -> None:
    set_up(logging.StreamHandler(), settings)


def set_up(handler: logging.Handler, settings: Settings) -> None:
    """It replaces any handler from before."""
    handler.setFormatter(_Line(settings.mask, as_json=settings.turnkeeper_log_format == "json"))
    logging.raiseExceptions = False  # on a full disk, a lost line is no reason for a traceback
    logging.captureWarnings(True)  # a model's library warns of a setting that it ignores, for instance
    logging.basicConfig(handlers=[_Counting(handler)], level=logging.WARNING, force=True)
    logging.getLogger("turnkeeper").setLevel(settings.turnkeeper_log_level.upper())
    logging.getLogger("telegram").setLevel(logging.CRITICAL)  # we report each of its faults in our own words
