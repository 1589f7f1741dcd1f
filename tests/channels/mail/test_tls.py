"""Both ways of encrypting, through a front that holds a certificate of its own and passes on to the real servers."""

import asyncio
import ssl
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.channels.mail.test_on_dovecot import check, start, texts, variables
from tests.support.dovecot import HOST
from turnkeeper.channels.mail import listener
from turnkeeper.config.refusal import Refused


@pytest.fixture
def certificate(tmp_path):
    """A file with a key and a certificate for the name localhost."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (file := tmp_path / "server.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return file


async def offer_starttls(reader, writer, protocol):
    writer.write(b"* OK Ready\r\n" if protocol == "imap" else b"220 Ready\r\n")
    while b"STARTTLS" not in (line := await reader.readuntil()):
        offer = b"* CAPABILITY IMAP4rev1 STARTTLS\r\n%s OK Done\r\n" % line.split()[0]
        writer.write(offer if protocol == "imap" else b"250-localhost\r\n250 STARTTLS\r\n")
    writer.write(b"%s OK Begin\r\n" % line.split()[0] if protocol == "imap" else b"220 Begin\r\n")


async def copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
    writer.close()


@asynccontextmanager
async def front(certificate, scheme, port):
    """Yields the port at which that scheme is served."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    at_once = scheme.endswith("s")

    async def serve(reader, writer):
        with suppress(OSError, EOFError):
            if not at_once:
                await offer_starttls(reader, writer, scheme)
                await writer.start_tls(context)
            from_server, to_server = await asyncio.open_connection(HOST, port)
            if not at_once:
                await from_server.readline()  # its greeting
            await asyncio.gather(copy(reader, to_server), copy(from_server, writer))

    server = await asyncio.start_server(serve, HOST, 0, ssl=context if at_once else None)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()


@pytest.mark.parametrize("s", ["s", ""], ids=["tls", "starttls"])
async def test_a_certificate_is_checked_and_mail_flows_with_a_trusted_one(dovecot, world, certificate, monkeypatch, s):
    bot, me = dovecot.person("bot"), dovecot.person("me")
    async with (
        front(certificate, f"imap{s}", dovecot.imap_port) as imap_port,
        front(certificate, f"smtp{s}", dovecot.smtp_port) as smtp_port,
    ):
        servers = {
            "MAIL_IMAP_SERVER": f"imap{s}://localhost:{imap_port}",
            "MAIL_SMTP_SERVER": f"smtp{s}://localhost:{smtp_port}",
        }
        trusted = {"MAIL_CA_FILE": str(certificate)}
        for name, server in servers.items():
            for changes in ({name: server}, {name: server.replace("localhost", HOST)} | trusted):
                with pytest.raises(Refused, match=f"is not trusted.*{name}"):
                    await check(dovecot, bot, me, **changes)
        monkeypatch.setattr(listener, "IDLE_POLL_S", 3600)
        world.configure(TELEGRAM_BOT_TOKEN="", **variables(dovecot, bot, me) | servers | trusted)
        await start(world)
        await me.send(bot.address, "Q1")
        assert await texts(world, me, 1) == ["A1"]
