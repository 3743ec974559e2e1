"""What all tables of plain files have in common, whatever the files' format."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from lakelore.lazy import lazy
from lakelore.sources.file_table import FileTable, fingerprint
from lakelore.sources.plain import partitions
from lakelore.sources.table import DataFile, Snapshot
from lakelore.storage.location import FileInfo, Location

if TYPE_CHECKING:
    import pyarrow as pa

    from lakelore.sources.plain.footers import Footer, KnownFooters


@dataclass(frozen=True)
class Declared:
    """What a catalog says of a table, in place of what its files and folders suggest."""

    read_schema: Callable[[], "pa.Schema"]
    """Returns all columns, partition columns included. It must survive pickling."""
    partition_columns: Sequence[str] = ()
    partition_values: Mapping[str, Sequence[str | None]] | None = None
    """Each file's values, unescaped, by the file's URI. If None, they come from the names of its folders."""


class Contents(NamedTuple):
    """What a table's files hold."""

    fields: Sequence["pa.Field"]
    files: Sequence[DataFile]
    """The files that were asked about, in the same order, with their row counts if those are known."""
    names: Sequence[Collection[str]] | None = None
    """The names of each file's own columns. None if every file has them all."""
    notes: Sequence[str] = ()


class PlainTable(FileTable):
    """Files in Hive-style folders. The root is their folder, the only file, or a glob."""

    def __init__(self, root: Location, files: Sequence[Location], declared: Declared | None = None) -> None:
        super().__init__(root)
        self._files = sorted(files, key=lambda file: file.uri)
        self._declared = declared
        self.left_out: Sequence[str] = ()
        """Notes on the files in its folders that are not part of it."""

    @abstractmethod
    def _read_contents(self, files: list[DataFile], declared: list["pa.Field"] | None) -> Contents:
        """Reads what the files hold. `declared` are a catalog's columns, without the partition columns.

        There may be no files if the columns are declared.
        """

    def read_fingerprint(self) -> str:
        files = [(file.uri, *info) for file, info in zip(self._files, self._infos, strict=True)]
        declared = self._declared and (self._declared.partition_columns, self._declared.partition_values)
        return fingerprint(files, declared)

    def _assumptions(self) -> object:
        # Hive's ORC files name no columns, so a catalog's are found by their positions.
        by_position = self._declared and self.format == "orc"
        return self.timezone, by_position and (self._snapshot.schema.names, self._snapshot.partition_columns)

    def read_listed_bytes(self) -> int:
        """Returns the size of the files, without opening one."""
        return sum(info.size for info in self._infos)

    def read_listed_files(self) -> list[DataFile]:
        """Returns the files with their sizes and times, without opening one."""
        listed = zip(self._files, self._infos, strict=True)
        return [DataFile(file, info.size, revision=tuple(info)) for file, info in listed]

    @lazy
    def _infos(self) -> list[FileInfo]:
        return [file.stat() for file in self._files]

    def _read_snapshot(self) -> Snapshot:
        files = self.read_listed_files()
        filled = [file for file in files if file.size]  # An empty file among others is only a marker.
        snapshot = self._as_declared(filled, self._declared) if self._declared else self._as_found(filled or files)
        modified = max((info.modified for info in self._infos), default=None)
        modified_at = None if modified is None else datetime.fromtimestamp(modified, UTC)
        return replace(snapshot, modified_at=modified_at, notes=[*snapshot.notes, *self.left_out])

    def _as_found(self, files: list[DataFile]) -> Snapshot:
        import pyarrow as pa

        contents = self._read_contents(files, None)
        fields = list(contents.fields)
        stored = {field.name.lower(): at for at, field in enumerate(fields)}
        constant: list[dict[str, pa.Scalar]] = [{} for _ in files]
        derived: list[dict[str, object]] = [{} for _ in files]
        partition_columns = []
        for key, texts in self._folder_values(files).items():
            if (at := stored.get(key.lower())) is None:
                values, lacking = partitions.inferred(key, texts), list(range(len(files)))
                fields.append(pa.field(key, values.type))
            else:
                # A file that has the column keeps its own values, and the folder's value fills the others.
                key, lacking = fields[at].name, _files_without(key, contents)
                if lacking and pa.types.is_null(fields[at].type):
                    fields[at] = fields[at].with_type(partitions.inferred(key, texts).type)
                values = partitions.typed(key, [texts[index] for index in lacking], fields[at].type) if lacking else []
            for index, value in zip(lacking, values, strict=True):
                constant[index][key] = value
            if len(lacking) < len(files):
                for index, label in enumerate(partitions.typed(key, texts, pa.large_string()).to_pylist()):
                    if key not in constant[index]:
                        derived[index][key] = label
            partition_columns.append(key)
        return Snapshot(
            schema=pa.schema(fields),
            files=[
                replace(file, partition=own, derived_partition=others)
                for file, own, others in zip(contents.files, constant, derived, strict=True)
            ],
            partition_columns=partition_columns,
            notes=contents.notes,
        )

    def _as_declared(self, files: list[DataFile], declared: Declared) -> Snapshot:
        import pyarrow as pa

        schema, keys = declared.read_schema(), declared.partition_columns
        contents = self._read_contents(files, [field for field in schema if field.name not in keys])
        texts: list[list[str | None]]
        if (given := declared.partition_values) is not None:
            texts = [[given[file.location.uri][at] for file in files] for at in range(len(keys))]
        else:
            found = {key.lower(): values for key, values in self._folder_values(files).items()}
            texts = [found.get(key.lower(), [None] * len(files)) for key in keys]
        values = {key: partitions.typed(key, texts[at], schema.field(key).type) for at, key in enumerate(keys)}
        read = {field.name: field for field in contents.fields}
        return Snapshot(
            schema=pa.schema(read.get(field.name, field) for field in schema),
            files=[
                replace(file, partition={key: values[key][index] for key in keys})
                for index, file in enumerate(contents.files)
            ],
            partition_columns=list(keys),
            notes=contents.notes,
        )

    def _folder_values(self, files: list[DataFile]) -> dict[str, list[str | None]]:
        """Returns each key's value for each file. Keys that differ only in letter case are one."""
        spellings: dict[str, str] = {}
        values: dict[str, list[str | None]] = {}
        for index, file in enumerate(files):
            for key, value in partitions.values_in_path(self.uri, file.location.uri).items():
                if (name := spellings.setdefault(key.lower(), key)) not in values:
                    values[name] = [None] * len(files)
                values[name][index] = value
        return values


class FooterTable(PlainTable):
    """Plain files that state their schema and their rows, as Parquet and ORC files do."""

    known_footers: "KnownFooters | None" = None
    """Set it to what an earlier run knew, and reading the snapshot brings it up to date."""
    common_schema: "pa.Schema | None" = None
    """The schema as stored, if every file has the same one. Reading the snapshot sets it."""

    @property
    def listed_files(self) -> int:
        return len(self._files)

    @abstractmethod
    def _read_footers(self, files: Sequence[DataFile]) -> Iterable["Footer"]: ...

    def _read_contents(self, files: list[DataFile], declared: list["pa.Field"] | None) -> Contents:
        from lakelore.sources.plain.footers import read_footers
        from lakelore.sources.schema_merging import unified_fields

        if self.known_footers is None:
            footers = list(self._read_footers(files))
        else:
            footers, self.known_footers = read_footers(files, self._read_footers, self.known_footers)
        schemas = [schema for schema, _ in footers]
        if schemas and all(schema is schemas[0] or schema.equals(schemas[0]) for schema in schemas):
            self.common_schema = schemas[0]
        return Contents(
            unified_fields(schemas, files) if declared is None else declared,
            [replace(file, rows=rows) for file, (_, rows) in zip(files, footers, strict=True)],
            [schema.names for schema in schemas],
        )


def _files_without(column: str, contents: Contents) -> list[int]:
    return [index for index, names in enumerate(contents.names or ()) if column.lower() not in map(str.lower, names)]
