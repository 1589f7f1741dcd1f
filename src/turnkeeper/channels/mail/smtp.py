"""Hands one mail to the SMTP server, and says whether a failure may have let it through."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiosmtplib import SMTP, SMTPAuthenticationError, SMTPException, SMTPRecipientRefused, SMTPResponseException

from turnkeeper.channels.mail.account import LOGIN_FIX, TIMEOUT_S, Account
from turnkeeper.channels.mail.settings import Security
from turnkeeper.core.channel import OutcomeUnknown, Rejected, SendError, TryLater

DATA_TIMEOUT_S = 600  # as RFC 5321 asks, since giving up early makes a repeat
QUIT_TIMEOUT_S = 1


class TooLarge(Rejected):
    def __init__(self) -> None:
        super().__init__("the mail is larger than the server takes")


@asynccontextmanager
async def connect(account: Account) -> AsyncIterator[SMTP]:
    """Logs in, or raises `TryLater`. A refused password is no reason to give a mail up, since it can be mended."""
    server = account.smtp
    client = SMTP(
        hostname=server.host,
        port=server.port,
        local_hostname=account.address.partition("@")[2],  # the machine's own name would stand in each mail
        use_tls=server.security is Security.TLS,
        start_tls=server.security is Security.STARTTLS,
        tls_context=account.tls,
        timeout=TIMEOUT_S,
    )
    try:
        try:
            await client.connect()
            await client.login(account.login, account.password)
        except (SMTPException, OSError, ValueError) as error:  # the last is for a greeting that cannot be read
            raise _unreachable(account, error) from None
        yield client
        with suppress(SMTPException, OSError):
            await client.quit(timeout=QUIT_TIMEOUT_S)
    finally:
        client.close()


async def send(client: SMTP, account: Account, recipient: str, mail: bytes) -> None:
    most_bytes = client.esmtp_extensions.get("size", "")
    if most_bytes.isdecimal() and 0 < int(most_bytes) < len(mail):
        raise TooLarge
    try:
        await client.mail(account.address)
        await client.rcpt(recipient)
    except SMTPRecipientRefused as error:
        raise _refusal(account, error) from None
    except (SMTPException, OSError) as error:
        raise _unreachable(account, error) from None
    try:
        await client.data(mail, timeout=DATA_TIMEOUT_S)
    except (SMTPException, OSError) as error:
        if isinstance(error, SMTPResponseException) and 400 <= error.code < 600:
            raise (TooLarge() if _is_about_size(error) else _refusal(account, error)) from None
        raise OutcomeUnknown(f"{account.smtp} did not say whether it took the mail ({error})") from None


def _is_about_size(error: SMTPResponseException) -> bool:
    return error.message.startswith(("5.3.4", "5.2.3")) or (error.code == 552 and not error.message[:1].isdigit())


def _refusal(account: Account, error: SMTPResponseException) -> SendError:
    cause = f"{account.smtp} answered {error.code} {error.message}"
    is_quota = error.message.startswith("5.4.5")  # Gmail's daily limit, which passes
    return TryLater(cause) if error.code < 500 or is_quota else Rejected(cause)


def _unreachable(account: Account, error: Exception) -> TryLater:
    if isinstance(error, SMTPAuthenticationError) and error.code >= 500:
        return TryLater(f"{account.smtp} refused the login. {LOGIN_FIX.removesuffix('.')}")
    if isinstance(cause := error.__cause__ or error, ssl.SSLCertVerificationError):
        fix = "Check MAIL_SMTP_SERVER, or set MAIL_CA_FILE for a server of your own"
        return TryLater(f"the certificate of {account.smtp} is not trusted ({cause.verify_message}). {fix}")
    return TryLater(f"nothing can be sent through {account.smtp} ({error})")
