"""Parses the JSON and YAML that users write, within limits, and names the slips that they make."""

import json
import re
from collections.abc import Iterable
from itertools import count
from typing import TypeAlias

from lakelore.errors import InputError

Plain: TypeAlias = "dict[str, Plain] | list[Plain] | str | bool | None"

LARGEST_FILE = 4 << 20
MAX_VALUES = 200_000
DEEPEST = 20
PLAIN_SPACE = "A colon needs a plain space after it, not a no-break space or none."


def parse(content: bytes, kind: str) -> Plain:
    """`kind` is json or yaml. A scalar is the text that was written, None, or in JSON a bool. Raises `InputError`."""
    if content.lstrip().startswith(b"```"):
        raise InputError("It starts with a Markdown fence. Remove the lines with ```.")
    try:
        return _load_json(content) if kind == "json" else _load_yaml(content)
    except RecursionError:
        raise InputError(f"It is nested more than {DEEPEST} levels deep.") from None


def _mapping(pairs: Iterable[tuple[str, Plain]]) -> dict[str, Plain]:
    mapping: dict[str, Plain] = {}
    for key, value in pairs:
        if key in mapping:
            raise InputError(f"The key {key} stands twice in one object. Keep one.")
        mapping[key] = value
    return mapping


def _load_json(content: bytes) -> Plain:
    try:
        data: Plain = json.loads(
            content, object_pairs_hook=_mapping, parse_int=str, parse_float=str, parse_constant=str
        )
        return data
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} is not UTF-8. Save the file as UTF-8.") from None
    except json.JSONDecodeError as error:
        found, before = error.doc[error.pos : error.pos + 1], error.doc[: error.pos].rstrip()
        hints = {
            "Remove the comma before it.": (before.endswith(",") and found in "]}") or found == ",",
            "JSON has no comments; YAML does.": found in ("/", "#"),
            "Write each backslash twice.": "escape" in error.msg,
            'Use plain double quotes (").': found in ("'", "\u201c", "\u201d"),
            "The file is empty.": not error.doc.strip(),
        }
        hint = next(
            (hint for hint, applies in reversed(hints.items()) if applies), f"Found {found!r}." if found else ""
        )
        raise InputError(
            f"Line {error.lineno}, column {error.colno} is not JSON: {error.msg}. {hint}".strip()
        ) from None


def _load_yaml(content: bytes) -> Plain:
    """Reads the node tree, because YAML's own typing would turn NO into false and 010 into 8."""
    import yaml

    class Loader(yaml.composer.Composer, yaml.CSafeLoader):
        """libyaml parses ten times as fast, but its own composer crashes on deep nesting."""

        def __init__(self, stream: bytes) -> None:
            yaml.CSafeLoader.__init__(self, stream)
            yaml.composer.Composer.__init__(self)

    values = count()

    def plain(node: yaml.Node, depth: int) -> Plain:
        if depth > DEEPEST:
            raise RecursionError
        if next(values) > MAX_VALUES:
            raise InputError(f"With its aliases expanded, it has more than {MAX_VALUES:,} values.")
        if not node.tag.startswith("tag:yaml.org,2002:"):
            raise InputError(f"Line {node.start_mark.line + 1} has the YAML tag {node.tag}. Put the value in quotes.")
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [plain(item, depth + 1) for item in node.value]
        own = _mapping((str(key.value), plain(value, depth + 1)) for key, value in node.value)
        merged = own.pop("<<", [])
        bases = [base for base in (merged if isinstance(merged, list) else [merged]) if isinstance(base, dict)]
        return {key: value for base in [*reversed(bases), own] for key, value in base.items()}

    try:
        root = yaml.compose(content, Loader)
    except yaml.MarkedYAMLError as error:
        place = (
            f"Line {error.problem_mark.line + 1}, column {error.problem_mark.column + 1}"
            if error.problem_mark
            else "It"
        )
        remedy = "Indent with spaces. Put text with quotes, colons, backticks or * in quotes, or in a block after |."
        if squeezed := re.search(b"[:-]\xc2\xa0", content):
            line = content.count(b"\n", 0, squeezed.start()) + 1
            remedy = f"Line {line} has a no-break space. {PLAIN_SPACE}"
        raise InputError(f"{place} is not YAML: {error.problem}. {remedy}") from None
    except yaml.YAMLError as error:
        raise InputError(f"It is not plain text in UTF-8: {' '.join(str(error).split())}. Save it as UTF-8.") from None
    return plain(root, 0) if root else None
