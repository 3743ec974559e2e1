import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import lakelore
from lakelore.cli.main import cli

from support.lakes import write
from support.output import COMMAND, read_json, run


def test_results_go_to_stdout_and_plain_progress_to_stderr(lake, tmp_path):
    write(lake / "t", {"n": [1, 2]})
    process = run("generate", lake, "--json", cwd=tmp_path)
    assert json.loads(process.stdout) == read_json(tmp_path / "datalake-docs/catalog.json")
    assert re.fullmatch(r"Found 1 table.\n\[1/1\] t: done \(2 rows, [\d.]+ s\)\n", process.stderr)
    assert run("publish", cwd=tmp_path).stdout.endswith(f"Open {tmp_path}/datalake-docs/index.html\n")


def test_a_name_cannot_steer_the_terminal(lake, out):
    (lake / "t\x1b]0;x\x07/_delta_log").mkdir(parents=True)
    stderr = run("generate", lake, "-o", out).stderr
    assert "t\\x1b]0;x\\x07: [error]" in stderr
    assert "\x1b" not in stderr


def test_a_terminal_gets_a_bar(lake, out):
    write(lake / "t", {"n": [1]})
    ours, theirs = pty.openpty()
    screen = b""
    with subprocess.Popen([*COMMAND, "generate", lake, "-o", out], stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        with suppress(OSError):
            while data := os.read(ours, 4096):
                screen += data
    os.close(ours)
    assert "━" in screen.decode()
    assert b"1/1" in screen


@pytest.mark.parametrize("code", ["import lakelore", "from lakelore.cli.main import cli", "rerun"])
def test_no_engine_is_loaded_before_it_is_needed(lake, out, document, code):
    if code == "rerun":
        document({"n": [1]})
        code = f"import lakelore; lakelore.generate({str(lake)!r}, {str(out)!r})"
    check = "import sys; print({'numpy', 'pyarrow', 'polars', 'deltalake'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", f"{code}; {check}"], text=True) == "set()\n"


def test_a_result_shows_itself(lake, out, capsys):
    write(lake / "<b>", {"n": range(1200)})
    result = lakelore.generate(lake, out)
    result.show()
    assert re.search(r"<b> +1,200 +1 ", capsys.readouterr().out)
    assert ">&lt;b&gt;</td>" in result._repr_html_()


def test_the_docs_name_every_command_and_option():
    manual = "".join(page.read_text() for page in (Path(__file__).parents[1] / "docs").glob("*.md"))

    def words(command, prefix):
        yield prefix
        yield from (option for parameter in command.params for option in parameter.opts if option.startswith("--"))
        for name, inner in getattr(command, "commands", {}).items():
            yield from words(inner, f"{prefix} {name}")

    assert [word for word in words(cli, "lakelore") if word not in manual] == []
