"""Opens the address that HTTP is served on."""

import errno
import ipaddress
import logging
import socket

from turnkeeper.config.settings import Settings
from turnkeeper.core.errors import SetupError

log = logging.getLogger(__name__)


def bind(settings: Settings, *, or_another: bool = True) -> socket.socket:
    """Returns a listening socket. With `or_another`, a free port stands in for the default one while that is in use."""
    host = settings.turnkeeper_host.strip("[]")
    port = settings.turnkeeper_port
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            if or_another and "turnkeeper_port" not in settings.model_fields_set:  # so two homes can share a machine
                log.warning("Port %s is in use, so a free one is taken. TURNKEEPER_PORT sets a lasting one.", port)
                return bind(settings.model_copy(update={"turnkeeper_port": 0}))
            fix = "Stop the program that has it, or set TURNKEEPER_PORT to another (0 picks a free one)."
            raise SetupError(f"Port {port} is in use on {host}. {fix}") from None
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise SetupError(
            f"Cannot listen on {host}:{port}: {cause}. Check TURNKEEPER_HOST and TURNKEEPER_PORT."
        ) from None


def url(listener: socket.socket) -> str:
    """Returns the address at which a browser on this machine reaches the socket."""
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
