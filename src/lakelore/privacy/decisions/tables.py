"""What the fields of the catalog and its tables' documents hold."""

from lakelore.model import addresses, commits, documents
from lakelore.model.profiles import Profile
from lakelore.model.schema import Column
from lakelore.privacy.decisions.content import (
    ADMITTED,
    COMMENT,
    ERROR,
    MESSAGE,
    METADATA,
    PARAMETERS,
    PATH,
    RECORDS,
    TAGS,
    URI,
    Decisions,
)

DECISIONS: Decisions = {
    documents.Catalog: {
        METADATA: "format_version generated_at complete sources base_url",
        RECORDS: "skipped",
        ADMITTED: "tables failures",
    },
    documents.Skipped: {METADATA: "files places", PATH: "uri", ERROR: "reason"},
    documents.OutOfDate: {METADATA: "since", ERROR: "cause"},
    documents.CatalogEntry: {
        METADATA: """fully_qualified_name name doc_path updated_at row_count column_count format version
            size_bytes file_count sampled_rows folder_id owners tags deprecated description_is_markdown name_parts
            files_modified_at""",
        COMMENT: "description",
        URI: "uri",
        RECORDS: "freshness out_of_date",
    },
    documents.Failure: {METADATA: "fully_qualified_name name_parts", URI: "uri", ERROR: "error"},
    documents.TableDoc: {
        METADATA: """format_version name fully_qualified_name updated_at format version size_bytes file_count
            object_type owner declared_primary_key partition_columns commit_count notes libraries files_modified_at""",
        COMMENT: "description",
        URI: "uri metadata_file",
        RECORDS: """found_primary_key declared_foreign_keys columns table_profile extension freshness scan out_of_date
            annotations own_metadata address""",
        ADMITTED: "sample_data",
    },
    addresses.Address: {METADATA: "catalog name has_strays", RECORDS: "roots folders"},
    addresses.SearchRoot: {URI: "uri"},
    addresses.FolderRule: {METADATA: "layout", PATH: "glob"},
    documents.Scan: {METADATA: "snapshot lakelore_version", RECORDS: "options"},
    documents.ScanOptions: {
        METADATA: "values timezone sample_data_count history_limit metadata_only sample_rows relations",
        RECORDS: "column_rules",
    },
    documents.ColumnRule: {METADATA: "columns personal values origin or_nearest"},
    documents.Extension: {RECORDS: "delta_history"},
    commits.Commit: {
        METADATA: "version timestamp operation data_change metrics rows",
        PARAMETERS: "parameters",
        MESSAGE: "description engine_info",
    },
    commits.Freshness: {
        METADATA: """last_write seconds_since_last_write typical_interval_seconds interval_gaps burst_gap_seconds
            data_commits ratio"""
    },
    Column: {
        METADATA: "name data_type data_type_display nullable ordinal_position precision scale partitioned",
        COMMENT: "description",
        TAGS: "tags",
        RECORDS: "children",
    },
    Profile: {METADATA: "name uri format version correlations notes", RECORDS: "columns table_profile"},
}
