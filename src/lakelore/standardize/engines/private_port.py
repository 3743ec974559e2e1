"""Keeps a server in this process to this process.

Sail listens only on TCP, asks for no password, and runs any SQL with this user's rights. It cannot be told to stop
listening, so its listening socket is closed once lakelore has connected.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from lakelore.standardize.errors import StandardizationError

Address = tuple[str, int]


class _Socket(NamedTuple):
    descriptor: int
    address: Address
    peer: Address | None


def stop_listening(address: Address) -> None:
    """Connections that are open stay so."""
    for each in _own_sockets():
        if each.address == address and not each.peer:
            # The server closes its descriptor later, so that number must not pass to another file meanwhile.
            with socket.socket() as unbound:
                os.dup2(unbound.fileno(), each.descriptor, inheritable=False)


def refuse_other_clients(address: Address) -> None:
    """Another process may have connected in the moment before `stop_listening`."""
    sockets = list(_own_sockets())
    clients = {each.address for each in sockets if each.peer == address}
    if any(each.address == address and each.peer not in clients for each in sockets):
        raise StandardizationError("Another program connected to the embedded engine as it started. Run again.")


def _own_sockets() -> Iterator[_Socket]:
    for descriptor in map(int, os.listdir("/dev/fd")) if os.name == "posix" else ():
        with suppress(OSError):  # It is no socket, or has been closed.
            # Without SOCK_NONBLOCK here, a default timeout would make Python change the socket's blocking mode.
            borrowed = socket.socket(type=socket.SOCK_STREAM | getattr(socket, "SOCK_NONBLOCK", 0), fileno=descriptor)
            try:
                yield _Socket(descriptor, borrowed.getsockname(), _peer_of(borrowed))
            finally:
                borrowed.detach()


def _peer_of(connection: socket.socket) -> Address | None:
    try:
        peer: Address = connection.getpeername()
    except OSError:
        return None
    return peer
