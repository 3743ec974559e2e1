"""What works in one command works in the others."""

import json
import subprocess
import urllib.request
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

import lakelore
from lakelore.cli.main import cli

from support.lakes import write
from support.output import COMMAND, run


def invoke(*words):
    return CliRunner().invoke(cli, list(map(str, words)))


@pytest.mark.parametrize("command", ["check", "publish"])
def test_the_catalog_may_be_named_with_or_without_the_option(document, out, command):
    document({"n": [1]})
    bare, with_option, twice = invoke(command, out), invoke(command, "-o", out), invoke(command, out, "-o", out)
    assert (bare.exit_code, with_option.exit_code, twice.exit_code) == (0, 0, 2)
    assert bare.output == with_option.output


def test_serve_takes_the_folder_alone(document, out):
    document({"n": [1]})
    with subprocess.Popen([*COMMAND, "serve", out, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            with urllib.request.urlopen(f"{server.stdout.readline().strip()}catalog.json") as reply:
                assert reply.read() == (out / "catalog.json").read_bytes()
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("since", "reaches_back"),
    [
        ("2h", True),
        ("1 day", True),
        ("1h 30m", True),
        ("2020-01-01", True),
        ("0s", False),
        ("2999-01-01T10:00+02:00", False),
    ],
)
def test_since_has_one_form(lake, out, catalog, since, reaches_back):
    with lakelore.tracked_run("load"):
        write(lake / "t", {"n": [1], "dropped": [1]})
    catalog()
    write(lake / "t", {"n": [1]}, mode="overwrite", schema_mode="overwrite")
    catalog()
    write(lake / "t", {"n": [2]})  # The next write closes the finding.
    catalog()
    findings = json.loads(invoke("check", out, "--since", since, "--json").stdout)["findings"]
    runs = json.loads(invoke("runs", "--since", since, "--json").stdout)
    assert (len(findings), len(runs)) == (reaches_back, reaches_back)


def test_a_wrong_since_has_one_message():
    results = [invoke(command, "--since", "lately") for command in ("check", "runs")]
    assert {(result.exit_code, result.stderr.splitlines()[-1][:50]) for result in results} == {
        (2, "Error: Invalid value for '--since': lately is no l")
    }


def test_export_dbt_takes_storage_options(lake, tmp_path, bucket, monkeypatch):
    lakelore.generate(write(lake / "t", {"n": [1]}), f"{bucket.uri}/site")
    monkeypatch.delenv("AWS_ENDPOINT_URL_S3")
    option = f"--storage-option=aws_endpoint_url={bucket.endpoint}"
    assert run("export", "dbt", f"{bucket.uri}/site", "-o", tmp_path / "models", option).returncode == 0
    assert "name: t" in (tmp_path / "models/sources.yml").read_text()


def test_runs_in_python(capsys):
    with lakelore.tracked_run("load"):
        lakelore.log_dataset_op("shop.orders", "write", row_count=3)
    with pytest.raises(ZeroDivisionError), lakelore.tracked_run("<report>"):
        1 / 0  # noqa: B018
    found = lakelore.runs()
    assert [(each.name, each.status) for each in found] == [("<report>", "failed"), ("load", "success")]
    assert json.loads(json.dumps(found.to_dict()["runs"])) == json.loads(invoke("runs", "--json").stdout)
    for wanted in ({"job": "lo*"}, {"status": "success"}, {"dataset": "shop.orders"}, {"run_id": found[1].id[:-2]}):
        assert [each.name for each in lakelore.runs(**wanted)] == ["load"]
    assert (len(newest := lakelore.runs(limit=1, since=timedelta(hours=1))), newest.total) == (1, 2)
    assert len(lakelore.runs(since=datetime.now(UTC))) == 0
    found.show()
    assert capsys.readouterr().out == invoke("runs").stdout
    assert "&lt;report&gt;" in found._repr_html_()
    with pytest.raises(lakelore.InputError, match="status must be"):
        lakelore.runs(status="done")


@pytest.mark.parametrize(
    "line",
    [
        "generate",
        "publish",
        "check",
        "relations",
        "profile",
        "inspect",
        "history",
        "analyze",
        "runs",
        "export dbt -o x",
    ],
)
def test_a_failure_is_json_too(tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    result = invoke(*line.split(), "./gone", "--json", *(["--key", "n"] if line == "analyze" else []))
    error = json.loads(result.stdout)["error"]
    assert (result.exit_code, result.stderr) == (2, f"Error: {error['message']}\n")
    assert error["type"].endswith("Error")
    assert "gone" in error["message"]
