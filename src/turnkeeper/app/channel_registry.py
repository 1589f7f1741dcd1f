"""Lists the chat platforms, in the order in which the set-up offers them."""

from typing import Any

from turnkeeper.channels.discord.declaration import DISCORD
from turnkeeper.channels.mail.declaration import MAIL
from turnkeeper.channels.matrix.declaration import MATRIX
from turnkeeper.channels.slack.declaration import SLACK
from turnkeeper.channels.telegram.declaration import TELEGRAM
from turnkeeper.channels.whatsapp.declaration import WHATSAPP
from turnkeeper.config.channel_declaration import ChannelDeclaration

PLATFORMS: tuple[ChannelDeclaration[Any], ...] = (TELEGRAM, DISCORD, SLACK, MATRIX, MAIL, WHATSAPP)
