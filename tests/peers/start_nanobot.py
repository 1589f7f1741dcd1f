"""Starts nanobot on the stand-in Telegram. This file runs in nanobot's environment, and not in ours.

nanobot has no setting for the Bot API's address, so its Telegram library is given one. Nothing else is changed.
"""

import os
import sys
from importlib.metadata import entry_points

from telegram.ext import Application

url = os.environ["STAND_IN_TELEGRAM_URL"]
plain_builder = Application.builder
Application.builder = staticmethod(lambda: plain_builder().base_url(f"{url}/bot").base_file_url(f"{url}/file/bot"))

(command,) = entry_points(group="console_scripts", name="nanobot")
sys.argv[0] = "nanobot"
sys.exit(command.load()())
