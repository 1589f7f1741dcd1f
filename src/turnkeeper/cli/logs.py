"""Logging is set up here, once, by the command that is running."""

import logging

from turnkeeper.cli.settings import Settings
from turnkeeper.core.text import Mask


class _Masking(logging.Formatter):
    def __init__(self, mask: Mask) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._mask = mask

    def format(self, record: logging.LogRecord) -> str:
        return self._mask(super().format(record))


def to_standard_error(settings: Settings) -> None:
    set_up(logging.StreamHandler(), settings)


def set_up(handler: logging.Handler, settings: Settings) -> None:
    """It replaces any handler from before."""
    handler.setFormatter(_Masking(Mask(settings.secrets)))
    logging.raiseExceptions = False  # on a full disk, a lost line is no reason for a traceback
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("turnkeeper").setLevel(settings.turnkeeper_log_level.upper())
    logging.getLogger("telegram").setLevel(logging.CRITICAL)  # we report each of its faults in our own words
