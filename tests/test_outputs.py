"""A catalog in a bucket, on a disk that fills up, and in the preview server."""

import resource
import shutil
import signal
import subprocess
import time
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import psutil
import pytest

import lakelore
from lakelore.catalog.progress import Progress
from lakelore.model.record import from_json
from lakelore.output import lease
from lakelore.output.folder import OutputFolder

from support.lakes import write
from support.output import COMMAND, contents, read_docs, run

ODD = "a #%41&+ é[1]"


@pytest.fixture
def tables(lake):
    write(lake / "db/orders", {"n": [1, 2]})
    write(lake / "db/odd", {"n": [3]}).rename(lake / "db" / ODD)
    return lake


@pytest.fixture
def short_lease(monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.3)


def stored(bucket, prefix="docs/"):
    keys = [item["Key"] for item in bucket.client.list_objects_v2(Bucket=bucket.name).get("Contents", ())]
    return {key.removeprefix(prefix): bucket.client.get_object(Bucket=bucket.name, Key=key) for key in keys}


def test_a_bucket_gets_the_same_files_with_their_content_types(tables, out, bucket):
    process = run("generate", tables, "-o", f"{bucket.uri}/docs/")
    assert process.stdout.endswith(f"Open {bucket.uri}/docs/index.html\n")
    lakelore.generate(tables, out)
    objects = stored(bucket)
    assert objects.keys() == contents(out).keys() - {".lakelore.lock"}
    assert {(name.rpartition(".")[2], item["ContentType"]) for name, item in objects.items()} == {
        ("html", "text/html; charset=utf-8"),
        ("css", "text/css; charset=utf-8"),
        ("js", "text/javascript; charset=utf-8"),
        ("md", "text/markdown; charset=utf-8"),
        ("txt", "text/plain; charset=utf-8"),
        ("svg", "image/svg+xml"),
        ("json", "application/json"),
    }


def test_a_bucket_is_reused_tidied_and_published(tables, bucket):
    bucket.client.put_object(Bucket=bucket.name, Key="tables/db/notes.md", Body=b"mine")
    lakelore.generate(tables, bucket.uri)
    shutil.rmtree(tables / "db" / ODD)
    assert lakelore.generate(tables, bucket.uri).unchanged == ["db.orders"]
    bucket.client.delete_object(Bucket=bucket.name, Key="tables/db/orders.html")
    assert run("publish", "-o", bucket.uri).returncode == 0
    left = [name.removeprefix("tables/db/") for name in stored(bucket) if name.startswith("tables/")]
    assert left == ["notes.md", "orders.html", "orders.json", "orders.md"]


def test_a_user_s_object_is_never_overwritten(tables, bucket):
    bucket.client.put_object(Bucket=bucket.name, Key="docs/tables/db/orders.md", Body=b"mine")
    with pytest.raises(lakelore.OutputError, match=r"orders\.md, which lakelore did not write"):
        lakelore.generate(tables, f"{bucket.uri}/docs")
    assert list(stored(bucket)) == ["tables/db/orders.md"]


def test_a_missing_bucket_is_a_clear_error(tables, bucket):
    process = run("generate", tables, "-o", "s3://no-such-bucket/docs")
    assert (process.returncode, "Traceback" in process.stderr, bucket.SECRET in process.stderr) == (2, False, False)
    assert "s3://no-such-bucket/docs: NoSuchBucket" in process.stderr


def test_azure_takes_a_catalog_where_a_killed_run_left_its_lock(tables, azure, tmp_path, short_lease):
    (tmp_path / "left").mkdir()
    (tmp_path / "left/.lakelore.lock").write_text("a killed run")
    azure.upload(tmp_path / "left", "docs")
    for _ in range(2):
        result = lakelore.generate(tables, f"{azure.uri}/docs", storage_options=azure.options)
    assert len(result.unchanged) == 2


def test_a_second_run_on_one_bucket_is_turned_away(tables, bucket, short_lease):
    class Meanwhile(Progress):
        def found(self, _):
            with pytest.raises(lakelore.OutputError, match="Another lakelore run"):
                lakelore.generate(tables, bucket.uri)

    assert len(lakelore.generate(tables, bucket.uri, progress=Meanwhile()).scanned) == 2


def test_a_run_that_lost_its_lock_stops_writing(bucket, short_lease):
    folder = OutputFolder(bucket.uri)
    with folder.locked():
        folder.claim(["a.txt"])
        bucket.client.put_object(Bucket=bucket.name, Key=".lakelore.lock", Body=b"a successor")
        time.sleep(5 * lease.RENEW_SECONDS)
        with pytest.raises(lakelore.OutputError, match="Another lakelore run"):
            folder.write("a.txt", b"late")
    assert stored(bucket)[".lakelore.lock"]["Body"].read() == b"a successor"


def test_a_killed_run_leaves_a_valid_catalog_in_a_bucket(tables, bucket, short_lease):
    output = f"{bucket.uri}/docs"
    lakelore.generate(tables, output)
    for number in range(30):
        shutil.copytree(tables / "db/orders", tables / f"t{number}")
    with subprocess.Popen([*COMMAND, "generate", tables, "-o", output], stderr=subprocess.PIPE) as process:
        for _ in range(12):
            process.stderr.readline()
        process.kill()
    objects = stored(bucket)
    entries = from_json(objects["catalog.json"]["Body"].read(), dict)["tables"]
    assert (".lakelore.lock" in objects, len(entries) >= 2) == (True, True)
    assert all(from_json(objects[entry["docPath"]]["Body"].read(), dict)["columns"] for entry in entries)
    assert len(lakelore.generate(tables, output).tables) == 32
    assert ".lakelore.lock" not in stored(bucket)


@pytest.mark.parametrize("room", [0, 20_000, 150_000])
def test_a_disk_without_room_leaves_the_last_catalog_whole(tables, out, room):
    """A limit on the size of files fails a write halfway, as a full disk does."""
    lakelore.generate(tables, out)
    before = contents(out)
    write(tables / "wide", {f"c{number}": [1.5, 2.5] for number in range(300)})
    process = run(
        "generate", tables, "-o", out, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    assert (process.returncode, "Traceback" in process.stderr) == (2, False)
    assert f"Cannot write {out}/" in process.stderr
    assert "Free some space" in process.stderr
    after = contents(out)
    assert after.keys() == before.keys()
    assert all(after[name] == data for name, data in before.items() if not name.endswith(".json"))
    assert len(read_docs(out)) == 2
    assert len(lakelore.generate(tables, out).tables) == 3


def test_serve_shows_only_the_catalog_and_only_on_loopback(tables, out):
    lakelore.generate(tables, out)
    (out / "secret.txt").write_text("mine")
    with subprocess.Popen([*COMMAND, "serve", "-o", out, "--port", "0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = urlsplit(process.stdout.readline().strip())

            def get(path, **headers):
                connection = HTTPConnection(url.netloc)
                connection.request("GET", path, headers=headers)
                reply = connection.getresponse()
                return reply.status, reply.headers["Content-Type"], reply.read()

            assert get("/?q=x") == (200, "text/html; charset=utf-8", (out / "index.html").read_bytes())
            assert get(quote(f"/tables/db/{ODD}.md"))[:2] == (200, "text/markdown; charset=utf-8")
            assert [get(path)[0] for path in ("/secret.txt", "/../out/index.html", "/tables/")] == [404] * 3
            assert get("/", Host="elsewhere.example")[0] == 403
            listening = [found for found in psutil.Process(process.pid).net_connections() if found.status == "LISTEN"]
            assert [found.laddr.ip for found in listening] == ["127.0.0.1"]
            assert "Choose another with --port" in run("serve", "-o", out, "--port", url.port).stderr
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_serve_needs_a_catalog(out):
    process = run("serve", "-o", out)
    assert (process.returncode, "holds no catalog" in process.stderr) == (2, True)
