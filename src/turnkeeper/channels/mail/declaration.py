"""Declares e-mail: how its channel is built, who is let in, and how a mailbox is set up."""

from collections.abc import Mapping

from turnkeeper.channels.mail.settings import LABEL, MailSettings
from turnkeeper.config.channel_declaration import (
    AllowedPeople,
    ChannelDeclaration,
    Findings,
    Guide,
    Platform,
    import_in_thread,
)
from turnkeeper.config.refusal import Refused
from turnkeeper.core.errors import SetupError

_STEPS = (
    "Make a mailbox for the bot alone, switch IMAP on for it, and make an app password if the provider has those.",
    "Look up the provider's IMAP and SMTP servers, such as imap.gmail.com and smtp.gmail.com.",
    "Send the mailbox a mail from another provider, and open its source. The verifier is the first word of the "
    "topmost Authentication-Results header, such as mx.google.com.",
    "Strangers get no reply. List yourself in MAIL_ADMINS, or mail the first admin's code to the bot. "
    "Guests go in MAIL_ALLOWED_USERS.",
)
_FIELDS = {
    "MAIL_ADDRESS": "Address",
    "MAIL_PASSWORD": "Password",
    "MAIL_IMAP_SERVER": "IMAP server",
    "MAIL_SMTP_SERVER": "SMTP server",
    "MAIL_VERIFIERS": "Verifier",
}


def _missing(settings: MailSettings) -> list[str]:
    return [name for name in _FIELDS if not getattr(settings, name.lower())]


def _build(name: str, settings: MailSettings, commands: Mapping[str, str]) -> Platform:
    if missing := _missing(settings):
        raise SetupError(f"E-mail also needs {', '.join(missing)}. `turnkeeper setup` tells where to find each.")
    from turnkeeper.channels.mail.channel import Mail

    return Mail(name, settings, frozenset(commands))


async def _ask(settings: MailSettings) -> Findings:
    if missing := _missing(settings):
        raise Refused(f"E-mail needs {', '.join(missing)}.", missing[0])
    await import_in_thread("turnkeeper.channels.mail.checks")
    from turnkeeper.channels.mail import checks

    return await checks.ask(settings)


MAIL = ChannelDeclaration(
    name="mail",
    settings=MailSettings,
    is_configured=lambda settings: bool(settings.mail_address),
    build=_build,
    allowed_people=lambda settings: AllowedPeople(settings.mail_allowed_users, settings.mail_admins),
    guide=Guide(LABEL, _STEPS, _FIELDS, _ask),
    own_variables=("MAIL_VERIFIERS",),
    first_user_is_admin=False,  # a mailbox is often opened for other people, and an admin can run commands
)
