"""What the fields of a column's statistics hold."""

from lakelore.model import statistics
from lakelore.privacy.decisions.content import ADMITTED, BOUND, ERROR, METADATA, RECORDS, VALUE, Decisions

DECISIONS: Decisions = {
    statistics.TableProfile: {
        METADATA: "timestamp row_count row_count_source column_count sampled_rows",
        ERROR: "unavailable",
        ADMITTED: "column_profile",
    },
    statistics.ColumnProfile: {
        METADATA: """name path timestamp values_count null_count distinct_count unique_count nan_count infinite_count
            empty_count min_length max_length pattern freq values_left_out personal verdict reason
            coarsened withheld""",
        ERROR: "unavailable",
        VALUE: "mean stddev first_quartile median third_quartile top top_values histogram",
        BOUND: "min max distribution",
        RECORDS: "inside",
    },
    # The names of paths in JSON are those that `object_keys` has told from data.
    statistics.PathProfile: {METADATA: "data_type types present_count object_count bucketing", RECORDS: "sql"},
    statistics.Inside: {METADATA: "document_types paths_left_out", RECORDS: "lengths paths"},
    statistics.ListLengths: {METADATA: "min median mean max empty_count"},
    statistics.PathSql: {METADATA: "duckdb spark"},
    statistics.TopValue: {METADATA: "count", VALUE: "value"},
    statistics.Histogram: {METADATA: "frequencies", VALUE: "boundaries"},
    statistics.Distribution: {
        METADATA: "grain bucketing days_with_data missing_days weekday hour",
        RECORDS: "rows_per_day same_as unlisted",
        BOUND: "partial_day partial_month largest_gap gaps year month day far_dates",
    },
    statistics.Gap: {METADATA: "count", BOUND: "start end"},
    statistics.LargestGap: {METADATA: "days", BOUND: "start end"},
    statistics.RowsPerDay: {METADATA: "min p5 median p95 max"},
    statistics.Unlisted: {METADATA: "entries total"},
    statistics.SameAs: {METADATA: "column relation"},
    statistics.SampleData: {METADATA: "columns withheld_columns", ADMITTED: "rows"},
}
