"""What the fields of the reports on one table hold."""

from lakelore.model import reports
from lakelore.privacy.decisions.content import ADMITTED, BOUND, COMMENT, FACT, METADATA, RECORDS, Decisions

DECISIONS: Decisions = {
    reports.TableRef: {METADATA: "catalog schema table uri"},
    reports.Overview: {
        RECORDS: "table",
        FACT: """object_type object_type_raw format owner created last_modified size_bytes num_files
            avg_file_size_bytes num_rows num_columns num_fields_nested partition_columns clustering_columns
            change_data_feed log_retention deleted_file_retention history_first_commit history_last_commit
            history_num_commits history_operations columns version protocol features metadata_file file_sizes
            partitions deleted_rows commits_since_checkpoint""",
        COMMENT: "comment",
    },
    reports.ColumnInfo: {METADATA: "name position data_type nullable", COMMENT: "comment"},
    reports.FileSizes: {METADATA: "min p25 median p75 max"},
    reports.Partition: {METADATA: "files rows size_bytes", ADMITTED: "values"},
    reports.ColumnAnalysis: {
        METADATA: "time_zone",
        RECORDS: "table keys comparison",
        FACT: "primary_key",
        ADMITTED: "timestamps",
    },
    reports.KeyAnalysis: {
        METADATA: "columns",
        FACT: """total_rows rows_with_null_key distinct_keys duplicate_keys rows_in_duplicate_keys max_rows_per_key
            median_rows_per_key keys_with_1_row keys_with_2_10_rows keys_with_11_100_rows keys_with_over_100_rows""",
    },
    reports.TimestampAnalysis: {
        METADATA: "column data_type days notes",
        FACT: """total_rows null_rows null_share future_values distinct_dates min_gap_days median_gap_days
            mean_gap_days max_gap_days window_first_day window_last_day rows_per_day_min rows_per_day_median
            rows_per_day_mean rows_per_day_max""",
        BOUND: "min_value max_value rows_per_day far_dates",
    },
    reports.DayCount: {METADATA: "rows", BOUND: "day"},
    reports.ComparisonAnalysis: {
        METADATA: "first_column second_column first_data_type second_data_type",
        FACT: "second_after_first second_equal_first second_before_first either_null",
    },
    reports.HistoryAnalysis: {
        METADATA: "limit notes",
        RECORDS: "table",
        FACT: """time_zone first_commit last_commit num_commits num_days commits_per_day_median commits_per_day_min
            commits_per_day_max commits_per_hour operations row_stats""",
    },
    reports.HourCount: {METADATA: "hour commits"},
    reports.RowStats: {METADATA: "operation kind commits commits_with_metric sum median max"},
}
