import os
import socket
from contextlib import suppress
from itertools import cycle

# Below the range from which the system gives out ports, so that no server on port 0 takes one before it is used.
_FIRST = 10_000 + os.getpid() % 40 * 500
_PORTS = cycle(range(_FIRST, _FIRST + 500))


def free_port():
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", next(_PORTS))) as listener:
            return listener.getsockname()[1]
