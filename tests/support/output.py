"""Reads what lakelore wrote, the way a user's script would."""

import json
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

COMMAND = [sys.executable, "-m", "lakelore"]


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def read_json(path, exact=False):
    return json.loads(Path(path).read_bytes(), parse_constant=_refuse, parse_float=Decimal if exact else float)


def read_docs(out, exact=False):
    tables = read_json(out / "catalog.json")["tables"]
    return {entry["fullyQualifiedName"]: read_json(out / entry["docPath"], exact) for entry in tables}


def profiles(doc):
    return {profile["name"]: profile for profile in doc["tableProfile"]["columnProfile"]}


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def all_text(folder):
    return "\n".join(data.decode(errors="replace") for data in contents(folder).values())


def without_clock(value):
    """A document without what differs from run to run, and from place to place."""
    if isinstance(value, list):
        return [without_clock(item) for item in value]
    if not isinstance(value, dict):
        return value
    varying = ("timestamp", "updatedAt", "secondsSinceLastWrite", "ratio", "uri", "snapshot", "address", "libraries")
    varying += ("filesModifiedAt",)
    return {key: without_clock(item) for key, item in value.items() if key not in varying}
