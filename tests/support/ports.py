"""A port for a server that is killed and started again, and cannot be handed a socket."""

import socket
import sys


class ReservedPort:
    """The system chooses the number. It gives it to nobody else until `close`, even while the server is down."""

    def __init__(self):
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind(("127.0.0.1", 0))
        self.number = self._socket.getsockname()[1]
        if sys.platform != "linux":  # only Linux lets a server bind beside a socket that does not listen
            self.close()

    def close(self):
        self._socket.close()
