"""Holds what it takes to reach a mailbox."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path

from turnkeeper.channels.mail.settings import MailSettings, Server, server
from turnkeeper.core.errors import SetupError

TIMEOUT_S = 60  # for which a server may be silent
LOGIN_FIX = "Check MAIL_PASSWORD and MAIL_LOGIN. Most providers want an app password."


class LoginRefused(SetupError):
    """The server has turned the password down."""


@dataclass(frozen=True)
class Account:
    address: str
    login: str
    password: str = field(repr=False)
    imap: Server
    smtp: Server
    folder: str
    verifiers: frozenset[str]
    tls: ssl.SSLContext

    @classmethod
    def of(cls, settings: MailSettings) -> "Account":
        return cls(
            settings.mail_address,
            settings.mail_login or settings.mail_address,
            settings.mail_password.get_secret_value(),
            server(settings.mail_imap_server, "imap"),
            server(settings.mail_smtp_server, "smtp"),
            settings.mail_folder,
            frozenset(name.lower() for name in settings.mail_verifiers),
            _tls(settings.mail_ca_file),
        )


def _tls(ca_file: str) -> ssl.SSLContext:
    """Returns a context that checks the server's certificate and its name."""
    if not ca_file:
        import httpx2  # its context knows the certificates of macOS's keychain too, which OpenSSL does not

        return httpx2.create_ssl_context()
    try:
        return ssl.create_default_context(cafile=Path(ca_file).expanduser())
    except OSError as error:
        raise SetupError(f"MAIL_CA_FILE cannot be read as a PEM file of certificates: {error}") from None
