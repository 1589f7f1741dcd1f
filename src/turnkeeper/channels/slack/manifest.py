"""The manifest from which a person makes the Slack app, and the scopes that it asks for."""

import json

NEEDED_SCOPES = ("chat:write", "im:history")
# The other scopes, by what is lost without them.
WANTED_SCOPES = {
    "public channels": ("channels:history",),
    "private channels": ("groups:history",),
    "group DMs": ("mpim:history",),
    "catching up on new chats": ("channels:read", "groups:read", "im:read", "mpim:read"),
    "people's names": ("users:read",),
    "receipts": ("reactions:write",),
    "reading files": ("files:read",),
    "sending files": ("files:write",),
}
ALL_SCOPES = (*NEEDED_SCOPES, *(scope for scopes in WANTED_SCOPES.values() for scope in scopes))

_EVENTS = ("message.im", "message.mpim", "message.channels", "message.groups", "app_uninstalled", "tokens_revoked")

MANIFEST = json.dumps(
    {
        "display_information": {"name": "Turnkeeper"},
        "features": {
            "bot_user": {"display_name": "Turnkeeper", "always_online": True},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
        },
        "oauth_config": {"scopes": {"bot": sorted(ALL_SCOPES)}},
        "settings": {
            "socket_mode_enabled": True,
            "token_rotation_enabled": False,
            "interactivity": {"is_enabled": True},
            "event_subscriptions": {"bot_events": _EVENTS},
        },
    },
    indent=2,
)
