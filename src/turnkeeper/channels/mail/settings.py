"""Declares e-mail's settings."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr
from pydantic_settings import NoDecode

from turnkeeper.config.declarations import NO_SECRET, About, DeclaredSettings
from turnkeeper.config.values import Listed, Lower, Names

LABEL = "E-mail"
# It leaves out the rare characters by which one address can be made to read like another, or be routed to one.
ADDRESS = r"[A-Za-z0-9_+'=&#$~.-]{1,64}@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*"

_TLS_PORTS = {"imap": 993, "smtp": 465}
_STARTTLS_PORTS = {"imap": 143, "smtp": 587}


class Security(Enum):
    TLS = auto()
    STARTTLS = auto()  # which is required, so a server that does not offer it is never sent the password
    NONE = auto()


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    security: Security

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def server(value: str, protocol: str) -> Server:
    """Reads a server's setting. `protocol` is "imap" or "smtp". Raises `ValueError`."""
    url = urlsplit(value if "://" in value else f"//{value}")
    schemes = {f"{protocol}s": Security.TLS, protocol: Security.STARTTLS, f"{protocol}+plain": Security.NONE}
    is_host = re.fullmatch(r"[\w:-]{1,63}(\.[\w-]{1,63})*\.?", url.hostname or "")
    if not (url.hostname and is_host) or url.username or url.path.strip("/") or url.scheme not in ("", *schemes):
        raise ValueError(f"the {protocol.upper()} server should be a host such as {protocol}.example.org, or HOST:PORT")
    by_port = Security.TLS if url.port in (None, _TLS_PORTS[protocol]) else Security.STARTTLS
    security = schemes.get(url.scheme, by_port)
    if security is Security.NONE and not _is_this_machine(url.hostname):
        raise ValueError(f"{protocol}+plain:// would send the password unencrypted, so it is only for localhost")
    usual_ports = _TLS_PORTS if security is Security.TLS else _STARTTLS_PORTS
    return Server(url.hostname, url.port or usual_ports[protocol], security)


def _is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _server_of(protocol: str) -> AfterValidator:
    def check(value: str) -> str:
        if value:
            server(value, protocol)
        return value

    return AfterValidator(check)


def _address(value: str) -> str:
    if value and not re.fullmatch(ADDRESS, value):
        raise ValueError(f"{value!r} is not a bare address such as name@example.org")
    return value


MailAddress = Annotated[str, Lower, AfterValidator(_address)]
MailAddresses = Annotated[tuple[MailAddress, ...], NoDecode, Listed]
_SERVER_FORMS = "The connection is encrypted, and the server's certificate is checked."


class MailSettings(DeclaredSettings):
    mail_address: Annotated[
        MailAddress, About(LABEL, "The bot's own address. With MAIL_VERIFIERS, it switches e-mail on.")
    ] = ""
    mail_password: Annotated[
        SecretStr, About(LABEL, "The mailbox's password. Most providers want an app password.", secret=True)
    ] = NO_SECRET
    mail_login: Annotated[str, About(LABEL, "The name to log in with, if that is not the address.")] = ""
    mail_imap_server: Annotated[
        str, _server_of("imap"), About(LABEL, f"The server to read from, as HOST or HOST:PORT. {_SERVER_FORMS}")
    ] = ""
    mail_smtp_server: Annotated[
        str, _server_of("smtp"), About(LABEL, f"The server to send through, as HOST or HOST:PORT. {_SERVER_FORMS}")
    ] = ""
    mail_verifiers: Annotated[
        Names,
        About(
            LABEL,
            "The names under which your provider checks senders, such as mx.google.com. Each is the first word of "
            "the topmost Authentication-Results header of a mail that it has received.",
        ),
    ] = ()
    mail_allowed_users: Annotated[MailAddresses, About(LABEL, "The addresses of the people who may write.")] = ()
    mail_admins: Annotated[
        MailAddresses, About(LABEL, "The addresses of the admins. Everyone else who is allowed is a guest.")
    ] = ()
    mail_folder: Annotated[str, Field(min_length=1), About(LABEL, "The folder that is read.")] = "INBOX"
    mail_ca_file: Annotated[
        str, About(LABEL, "A PEM file with the certificates to trust in place of the system's, for your own server.")
    ] = ""
    mail_thread_limit: Annotated[
        int,
        Field(ge=1),
        About(LABEL, "The mails that are read in one thread in an hour. Five times as many are read in 30 days."),
    ] = 20
    mail_daily_limit: Annotated[
        int,
        Field(ge=1),
        About(
            LABEL,
            "The mails that are read from one person in 24 hours, in a row without a reply to the bot, or in a row in "
            "one thread without a command.",
        ),
    ] = 200
