"""The stored documents: `catalog.json` and one JSON file for each table."""

from typing import Literal

from lakelore.model.addresses import Address, Library
from lakelore.model.annotations import Origin, OwnMetadata, TableAnnotation
from lakelore.model.commits import Commit, Freshness
from lakelore.model.keys import DeclaredForeignKey, PrimaryKey
from lakelore.model.record import Record
from lakelore.model.schema import Column
from lakelore.model.statistics import SampleData, TableProfile

FORMAT_VERSION = 1

ValuesPolicy = Literal["safe", "all", "none"]
DEFAULT_POLICY: ValuesPolicy = "safe"


class ColumnRule(Record, frozen=True):
    """What the settings, a contract or dbt say about the columns that match a name or a glob."""

    columns: str
    personal: bool | None = None
    values: ValuesPolicy | None = None
    origin: Origin = "settings"
    or_nearest: bool = False
    """Whether, in a table without such a column, it holds for one whose name is nearly the same."""


class ScanOptions(Record, frozen=True):
    """Every option that shapes a table's document."""

    values: ValuesPolicy = "safe"
    timezone: str = "UTC"
    sample_data_count: int = 0
    history_limit: int = 100
    metadata_only: bool = False
    sample_rows: int | None = None
    relations: bool = False
    column_rules: tuple[ColumnRule, ...] = ()
    """Where two rules disagree, the later one wins."""


class Scan(Record, frozen=True):
    """The inputs that a document was made from. The document is reused for as long as they stay the same."""

    snapshot: str
    options: ScanOptions
    lakelore_version: str


class Extension(Record, frozen=True):
    delta_history: list[Commit]


class OutOfDate(Record, frozen=True):
    """Marks a table that could not be seen. What the catalog says of it comes from an earlier run."""

    since: str
    """The time of the first run that could not see it."""
    cause: str


class TableDoc(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    name: str
    fully_qualified_name: str
    uri: str
    updated_at: str
    out_of_date: OutOfDate | None = None
    description: str | None
    format: str
    version: int | None
    size_bytes: int | None
    file_count: int | None
    object_type: str | None
    owner: str | None
    metadata_file: str | None
    found_primary_key: PrimaryKey | None = None
    declared_primary_key: list[str]
    declared_foreign_keys: list[DeclaredForeignKey]
    columns: list[Column]
    table_profile: TableProfile
    sample_data: SampleData | None
    extension: Extension | None
    partition_columns: list[str]
    commit_count: int | None
    freshness: Freshness | None
    files_modified_at: str | None = None
    """For a table without a history, the time of its newest file. A copy may have reset it, so `check` ignores it."""
    notes: tuple[str, ...] = ()
    """What had to be assumed in order to read the table."""
    annotations: TableAnnotation | None = None
    """What the team says. Its descriptions, owner, keys and columns' tags are also laid over the fields above."""
    address: Address | None = None
    """None if `uri` is all that it takes to find the table's files."""
    libraries: tuple[Library, ...] = ()
    """Other libraries that read those files, by one plain call, as lakelore does."""
    own_metadata: OwnMetadata | None = None
    scan: Scan

    @property
    def commits(self) -> list[Commit]:
        """The commits, newest first."""
        return self.extension.delta_history if self.extension else []


class CatalogEntry(Record, frozen=True, omit_defaults=True):
    fully_qualified_name: str
    name: str
    uri: str
    doc_path: str
    updated_at: str
    row_count: int | None
    column_count: int
    description: str | None
    freshness: Freshness | None
    format: str
    version: int | None
    size_bytes: int | None
    file_count: int | None
    sampled_rows: int | None
    out_of_date: OutOfDate | None = None
    files_modified_at: str | None = None
    folder_id: str | None = None
    """On a disk, the inode of the folder around the table. It tells a dropped table from a lost mount."""
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    deprecated: bool = False
    description_is_markdown: bool = False
    name_parts: tuple[str, ...] = ()
    """Stored only if a part has a dot, so that the qualified name does not tell them."""

    @property
    def parts(self) -> tuple[str, ...]:
        """The table's folders or namespaces, and then its own name."""
        return self.name_parts or tuple(self.fully_qualified_name.split("."))

    @property
    def owner(self) -> str | None:
        return ", ".join(self.owners) or None

    @property
    def group(self) -> str:
        """The qualified name without the table's own name."""
        return ".".join(self.parts[:-1])

    def path(self, suffix: str) -> str:
        """Returns the path of the table's `.json`, `.md` or `.html` file within the output folder."""
        return self.doc_path.removesuffix(".json") + suffix


class Failure(Record, frozen=True, omit_defaults=True):
    fully_qualified_name: str
    uri: str
    error: str
    name_parts: tuple[str, ...] = ()

    @property
    def parts(self) -> tuple[str, ...]:
        return self.name_parts or tuple(self.fully_qualified_name.split("."))


class Skipped(Record, frozen=True):
    """A folder or some files under a root that are in no table."""

    uri: str
    reason: str
    files: int | None = None
    """None for a folder that was not looked into."""
    places: int = 1
    """Above 1, the entry sums up so many places below `uri`, which were too many to name."""


class Catalog(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    generated_at: str
    complete: bool
    sources: list[str]
    base_url: str | None
    tables: list[CatalogEntry]
    failures: list[Failure]
    skipped: tuple[Skipped, ...] = ()
