"""What the fields of the record of loads hold."""

from lakelore.model import loads
from lakelore.privacy.decisions.content import ADMITTED, BOUND, ERROR, METADATA, RECORDS, VALUE, Decisions

DECISIONS: Decisions = {
    loads.LoadHistory: {
        METADATA: "format_version is_backfilled",
        RECORDS: "position",
        ERROR: "error",
        ADMITTED: "loads",
    },
    loads.Position: {METADATA: "rows marker version written files"},
    loads.Load: {
        METADATA: """written_millis seen_millis version commits mode added removed copied repeated partition_count
            from_document""",
        ADMITTED: "columns removed_columns partitions signals",
    },
    loads.LoadColumn: {
        METADATA: "kind values nulls blanks distinct commonest length forms negatives relative_size is_rough",
        VALUE: "zeros size deciles deviation common",
        BOUND: "days",
    },
    loads.Days: {BOUND: "early median late latest"},
    loads.Signal: {METADATA: "rule column gross in_growth", VALUE: "value low high subject"},
}

# The rules whose figures are counts. Those of any other tell of a column's values, or of its dates.
RULES_WITHOUT_VALUES = (
    "deleted",
    "restated",
    "repeats",
    "volume",
    "nulls",
    "blanks",
    "negatives",
    "relative_size",
    "commonest",
    "form",
    "length",
)
RULES_ON_DATES = ("future", "old", "ahead", "missing")
