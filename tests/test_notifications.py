"""`check --notify`, against a webhook and a mail server on loopback."""

import json
import logging
import socket
import sys
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from aiosmtpd.controller import Controller
from click.testing import CliRunner

import lakelore
from lakelore.cli.main import cli
from lakelore.model.checks import Finding
from lakelore.model.documents import Catalog
from lakelore.render.exports.messages import messages

from support.lakes import write
from support.output import contents

SECRET = "s3cr3tT0ken"


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if server.status == 200:
                server.received.append(body["message"])
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.received = 200, []
        server.url = f"json://user:{SECRET}@127.0.0.1:{server.server_port}/hooks/{SECRET}"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def mail():
    class Handler:
        async def handle_DATA(self, _server, _session, envelope):  # noqa: N802 - aiosmtpd's name
            server.received.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = Controller(Handler(), "127.0.0.1", port, server_hostname="localhost")
    server.received, server.url = [], f"mailto://127.0.0.1:{port}?from=lake@example.com&to=a@example.com,b@example.com"
    server.start()
    yield server
    server.stop()


@pytest.fixture
def notify(lake, out, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)

    def notified(*addresses):
        monkeypatch.setenv("LAKELORE_NOTIFY", "\n".join(addresses))
        result = CliRunner().invoke(cli, ["check", str(out), "--notify", "--json"], catch_exceptions=False)
        logged = [record.getMessage() for record in caplog.records if record.name != "mail.log"]  # The server's own.
        told = [result.stdout, result.stderr, *logged, *map(str, contents(out).values())]
        assert not any(secret in text for text in told for secret in (SECRET, "127.0.0.1", "example.com"))
        return result

    return notified


@pytest.fixture
def add_column(lake, out):
    columns = {"n": [1]}

    def added(name):
        columns[name] = [1]
        write(lake / "t", columns, schema_mode="merge")
        lakelore.generate(lake, out, base_url="https://docs.test/lake")

    write(lake / "t", columns)
    lakelore.generate(lake, out)
    return added


def test_only_what_is_new_is_sent(lake, out, webhook, mail, notify, add_column):
    assert (notify(webhook.url, mail.url).exit_code, webhook.received) == (0, [])
    add_column("<b>first")
    result = notify(webhook.url, mail.url)
    report = json.loads(result.stdout)
    assert (result.exit_code, report["notified"]) == (1, {"sent": 1, "failed": []})
    (message,) = webhook.received
    for part in ("t: [schema] Column <b>first was added", report["findings"][0]["id"], "docs.test/lake/tables/t.html"):
        assert part in message
    assert sorted(each["To"] for each in mail.received) == ["a@example.com", "b@example.com"]
    assert mail.received[0]["Subject"] == "lakelore: 1 new finding"
    assert mail.received[0].get_content_type() == "text/plain"
    assert "Column <b>first was added" in mail.received[0].get_content()
    assert (notify(webhook.url, mail.url).exit_code, len(webhook.received), len(mail.received)) == (1, 1, 2)
    add_column("second")
    add_column("third")
    notify(webhook.url)
    assert [name for name in ("first", "second", "third") if name in webhook.received[1]] == ["second", "third"]


def test_a_lasting_finding_is_sent_once(lake, out, tmp_path, webhook, notify):
    (tmp_path / "keys.yaml").write_text("primary_keys: {t: id}")
    for ids in ([1, 1], [2, 3], [4, 5]):
        write(lake / "t", {"id": ids})
        lakelore.generate(lake, out, keys=tmp_path / "keys.yaml")
        assert notify(webhook.url).exit_code == 1
    assert len(webhook.received) == 1


def test_what_could_not_be_sent_is_sent_later_even_if_it_has_closed(lake, out, webhook, mail, notify, add_column):
    add_column("first")
    with pytest.raises(ValueError, match="no input"), lakelore.tracked_run("nightly"):
        raise ValueError("no input")
    webhook.status = 500
    assert "Sending to address 1 (json) failed" in notify(webhook.url, mail.url).stderr
    write(lake / "t", {"n": [1], "first": [1]})
    with lakelore.tracked_run("nightly"):
        lakelore.generate(lake, out)
    result = notify(webhook.url, mail.url)
    assert (result.exit_code, json.loads(result.stdout)["findings"]) == (1, [])
    webhook.status = 200
    assert [notify(webhook.url, mail.url).exit_code for _ in range(2)] == [0, 0]
    (message,) = webhook.received
    assert ("Column first was added" in message, "job nightly: [run]" in message, len(mail.received)) == (True, True, 2)


def test_bad_addresses_and_a_missing_library_are_named(webhook, notify, add_column, monkeypatch):
    add_column("first")
    for addresses, error in {(): "Set LAKELORE_NOTIFY", (webhook.url, f"nonsense://{SECRET}"): "Address 2 in"}.items():
        assert ((result := notify(*addresses)).exit_code, error in result.stderr) == (2, True)
    with monkeypatch.context() as patched:
        patched.setitem(sys.modules, "apprise", None)
        assert "pip install 'lakelore[notify]'" in notify(webhook.url).stderr
    assert webhook.received == []
    notify(webhook.url)
    assert len(webhook.received) == 1


@pytest.mark.parametrize(("number", "length", "sent"), [(3, 2000, 1), (30, 1000, 3), (5000, 2000, 10), (2, 160, 2)])
def test_messages_fit_the_service_and_call_nobody(number, length, sent):
    catalog = Catalog(generated_at="", complete=True, sources=[], base_url=None, tables=[], failures=[])
    finding = Finding("schema", "Column <!channel> @everyone was added.", "t", id="f-1", first_seen="2027-01-01T00:00")
    result = list(messages([finding] * number, catalog, length))
    assert (len(result), sum(each.findings for each in result)) == (sent, number)
    assert max(len(each.title) + len(each.body) for each in result) < length
    assert not any(call in each.body for each in result for call in ("<!channel", "@everyone"))
