"""The program that an ACP agent starts as its MCP server. It joins its standard streams to the gateway's socket.

It runs once for each agent, so it uses only the standard library. Its argument is the socket's address.
"""

import os
import socket
import sys
import threading
from contextlib import suppress

PIECE_BYTES = 2**16


def _pass_on_input(gateway: socket.socket) -> None:
    with suppress(OSError):
        while data := os.read(sys.stdin.fileno(), PIECE_BYTES):
            gateway.sendall(data)
        gateway.shutdown(socket.SHUT_WR)


def main(address: str) -> None:
    gateway = socket.socket(socket.AF_UNIX)
    try:
        gateway.connect(f"\0{address[1:]}" if address.startswith("@") else address)
        threading.Thread(target=_pass_on_input, args=[gateway], daemon=True).start()
        while data := gateway.recv(PIECE_BYTES):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
    except OSError as error:
        sys.exit(f"Turnkeeper's tools cannot be reached: {error}")


if __name__ == "__main__":
    main(sys.argv[1])
