"""Tries a mailbox for `setup` and `doctor`. It sends nothing, and leaves the mail as it is."""

from turnkeeper.channels.mail import imap, screening, smtp
from turnkeeper.channels.mail.account import Account, LoginRefused
from turnkeeper.channels.mail.mime import Mail
from turnkeeper.channels.mail.settings import MailSettings
from turnkeeper.config.channel_declaration import Findings
from turnkeeper.config.refusal import Refused
from turnkeeper.core.channel import TryLater
from turnkeeper.core.errors import SetupError

LATEST = 20  # mails that are looked at


async def ask(settings: MailSettings) -> Findings:
    try:
        account = Account.of(settings)
        async with imap.connect(account) as connection:
            await connection.open_folder()
            latest = await connection.headers((await connection.search("ALL"))[-LATEST:])
        async with smtp.connect(account):
            pass
    except LoginRefused as error:
        raise Refused(str(error), "MAIL_PASSWORD") from None
    except (SetupError, TryLater) as error:
        raise Refused(f"The mailbox cannot be used: {str(error).removesuffix('.')}.") from None
    mails = [headers.parsed() for headers in latest]
    people = {*settings.mail_allowed_users, *settings.mail_admins}
    warnings = [*_about_verifiers(mails, account), *_about_people(mails, account, people)]
    return Findings(account.address, tuple(warnings), f"mailto:{account.address}")


def _about_verifiers(mails: list[Mail], account: Account) -> list[str]:
    seen = set(map(screening.verifier, mails)) - {""}
    if seen & account.verifiers:
        return []
    if seen:
        names = ", ".join(sorted(ascii(name[:80]) for name in seen)[:5])
        return [f"MAIL_VERIFIERS has none of the names on the latest mails ({names}), so nobody would be answered."]
    return [
        "No mail in the folder shows that the provider checks senders. Send the bot a mail from another provider, "
        "and check again. Without an Authentication-Results header, nobody is answered."
    ]


def _about_people(mails: list[Mail], account: Account, people: set[str]) -> list[str]:
    """Returns a warning for each listed person whose latest mail could not be told from a forged one."""
    latest = {author.address: mail for mail in mails if (author := screening.claimed_author(mail))}
    warnings = []
    for address in sorted(people & latest.keys()):
        try:
            screening.author(latest[address], account)
        except screening.Unproven as reason:
            warnings.append(f"The latest mail that says it is from {address} gets no reply, since {reason}.")
        except screening.PassedOver:
            pass
    return warnings
