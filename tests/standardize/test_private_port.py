"""The embedded engine answers only the process that started it."""

import socket
import time

import psutil
import pytest

import lakelore
from lakelore.standardize.config.model import Settings
from lakelore.standardize.engines import embedded
from lakelore.standardize.engines.private_port import refuse_other_clients, stop_listening


def listening():
    return {each.laddr for each in psutil.Process().net_connections() if each.status == "LISTEN"}


def test_no_port_is_open_while_the_engine_works_and_its_connection_is_never_idle(monkeypatch):
    pings, ping = [], embedded.EmbeddedEngine.ping
    monkeypatch.setattr(embedded.EmbeddedEngine, "ping", lambda engine: pings.append(ping(engine)))
    monkeypatch.setattr(embedded, "_PING_SECONDS", 0.01)
    before = listening()
    with embedded.embedded_engine(Settings()) as engine:
        assert listening() <= before
        deadline = time.monotonic() + 30
        while len(pings) < 3:
            assert engine.fetch(engine.define("SELECT 7 AS n"), 1)["n"].to_pylist() == [7]
            assert time.monotonic() < deadline
            time.sleep(0.01)


def test_a_client_from_outside_this_process_stops_the_run():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        with socket.create_connection(address) as client, server.accept()[0]:
            stop_listening(address)
            refuse_other_clients(address)
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(address)
            client.close()  # Now, as with another process's connection, only the server's end is here.
            with pytest.raises(lakelore.StandardizationError, match="Another program connected"):
                refuse_other_clients(address)
