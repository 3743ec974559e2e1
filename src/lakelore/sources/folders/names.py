"""What the names of files and folders tell."""

import re
from typing import Literal

from lakelore.sources.plain.partitions import is_hive_folder
from lakelore.sources.text.files import is_text_file, text_format, text_stem

Segments = tuple[str, ...]
"""The names along a path below a root."""

Kind = Literal["parquet", "orc", "csv", "jsonl"]

_COLUMNAR: dict[str, Kind] = {"parquet": "parquet", "parq": "parquet", "pq": "parquet", "orc": "orc"}
_CODECS = {"snappy", "zstd", "zlib", "gz", "gzip", "lz4", "br", "brotli"}
_MARKERS = {"_metadata", "_common_metadata", ".DS_Store", ".keep", ".gitkeep", ".gitignore", "Thumbs.db"}
_MARKER_STARTS = ("_SUCCESS", "_started_", "_committed_", ".lakelore", "lakelore.yaml", "lakelore-files.json")
_MARKER_ENDS = (".crc", ".md5", ".sha1", ".sha256", ".sha512", "_$folder$")
_UNFINISHED_ENDS = (".tmp", ".temp", "._copying_", ".pending", ".part", ".partial", ".filepart", ".crdownload")
_BACKUP_ENDS = (".bak", ".old", ".orig", "~")
_UUID = r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"
_SERIAL = re.compile(rf"(?i){_UUID}|(?<![a-z])(?=[a-f]*\d)[0-9a-f]{{12,}}|\d+")
_MONTH = (
    r"(?i)(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
_GENERIC = {"part", "data", "file", "chunk", "batch", "out", "output", "export", "table", "shard", "tid", "block"}
# In turn: Spark and Hadoop, Hive, Athena and Trino, Glue, Redshift, and writers that use an id.
_WRITERS_NAME = re.compile(
    r"(?i)part[-_.]?(?:[mr]-)?\d|\d{6}_\d+(?:_copy_\d+)?$|\d{8}_\d{6}_\d{5}_\w{5}[_-]|run-.*-part-|\d{4}_part_\d\d"
    rf"|{_UUID}(?!.*[a-z]{{3}})"
)
_WRITERS_FOLDER = re.compile(r"HIVE_UNION_SUBDIR_\d+|-ext-\d+|HIVE_DEFAULT_LIST_BUCKETING_DIR_NAME")
_PLACE = re.compile(r"(?i)(?:env|environment|stage|layer|catalog|db|database|schema|namespace|dataset|table)=")


def kind_named(name: str) -> Kind | None:
    start, _, extension = name.rpartition(".")
    if start and (kind := _COLUMNAR.get(extension.lower())):
        return kind
    if is_text_file(name):
        return "jsonl" if text_format(name) == "jsonl" else "csv"
    return None


def stem(name: str) -> str:
    start, _, extension = name.rpartition(".")
    if not start or extension.lower() not in _COLUMNAR:
        return text_stem(name)
    rest, _, codec = start.rpartition(".")
    return rest if rest and codec.lower() in _CODECS else start


def series(name: str) -> str:
    """Returns a stem without its numbers and ids: `sales` for `sales_2024_01`."""
    return _SERIAL.sub("", name).strip("-_. ")


def without_wildcards(name: str) -> str:
    return re.sub(r"[*?]|\[.+?\]", "", name)


def words(name: str) -> list[str]:
    """Returns the words of a stem that say what it holds. Numbers, ids and months say only which part of it."""
    if len(re.findall(r"[a-z][A-Z]|\d[A-Za-z]", name)) > 2:
        return []  # DataFusion names its files with random letters and digits.
    found = re.findall(r"[^\W\d_]+", re.sub(_MONTH, " ", _SERIAL.sub(" ", name)).lower())
    return [word for word in found if word not in _GENERIC and not (len(word) == 1 and word.isascii())]


def is_marker(name: str) -> bool:
    """Recognizes the files that writers and systems leave beside data, and that nobody misses."""
    return name in _MARKERS or name.startswith(_MARKER_STARTS) or name.endswith(_MARKER_ENDS)


def describes_data(name: str) -> bool:
    """Recognizes a JSON file such as `schema.json` or `v1.metadata.json`."""
    return (
        re.search(r"(?i)(?:metadata|manifest|schema|config|configuration|settings|package)[\d._-]*$", stem(name))
        is not None
    )


def is_hidden(name: str) -> bool:
    return name.startswith((".", "_", "~"))


def is_unfinished(name: str) -> bool:
    """Recognizes a file that is still being written or copied, or a backup."""
    return name.lower().endswith(_UNFINISHED_ENDS + _BACKUP_ENDS) or (".inprogress" in name and not kind_named(name))


def is_staging_folder(name: str) -> bool:
    return not is_hive_folder(name) and (name.startswith("_") or name.endswith((".tmp", ".inprogress")))


def is_named_by_writer(name: str) -> bool:
    """Recognizes the stems that engines give to the parts of a table."""
    return _WRITERS_NAME.match(name) is not None


def is_part(name: str) -> bool:
    """Returns whether a stem is a writer's, or only a number or a date."""
    return is_named_by_writer(name) or re.fullmatch(r"(?i)[0-9a-f_-]*\d[0-9a-f_-]*", name) is not None


def is_generic(name: str) -> bool:
    """Returns whether a stem, such as `data_0`, says nothing of what the file holds."""
    found = re.findall(r"[^\W\d_]+", _SERIAL.sub(" ", name).lower())
    return is_named_by_writer(name) or all(len(word) == 1 or word in _GENERIC for word in found)


def letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def is_partition(name: str) -> bool:
    """Returns whether a folder is certain to be a partition. `env=prod` may instead be the home of tables."""
    return re.match(r"[\w %.$@#-]+=", name) is not None and not _PLACE.match(name)


def may_be_partition(name: str) -> bool:
    """Also recognizes the bare `2024/05` that some tools write, and Hive's own subfolders."""
    return is_hive_folder(name) or bool(re.fullmatch(r"\d[\d_-]*", name) or _WRITERS_FOLDER.fullmatch(name))


def without_value(name: str) -> str:
    """Replaces a partition's value by a hash, which keeps names apart and the same from run to run."""
    if not is_partition(name):
        return name
    import hashlib

    key, _, value = name.partition("=")
    return f"{key}-{hashlib.sha256(value.encode(errors='surrogateescape')).hexdigest()[:6]}"
