"""What the fields of trends and findings hold."""

from lakelore.model import checks, trends
from lakelore.privacy.decisions.content import ADMITTED, COMMENT, METADATA, RECORDS, VALUE, Decisions

DECISIONS: Decisions = {
    trends.Trends: {METADATA: "format_version", RECORDS: "last_recovery", ADMITTED: "tables"},
    trends.Recovery: {METADATA: "at message"},
    trends.TableTrend: {
        METADATA: "snapshot has_values gone_at hours",
        RECORDS: "points keys incidents",
        ADMITTED: "columns changes",
    },
    trends.Point: {METADATA: "seen_millis rows size_bytes basis version written_millis writes"},
    trends.ColumnTrend: {METADATA: "type nulls", VALUE: "medians quartiles shares"},
    trends.ChangeSet: {METADATA: "at since omitted", RECORDS: "changes"},
    trends.Change: {METADATA: "kind columns exact", ADMITTED: "before after subject"},
    trends.KeyState: {
        METADATA: "columns snapshot declared faults parent parent_columns parent_snapshot faults_when_sound"
    },
    checks.CheckReport: {
        METADATA: "format_version generated_at tables jobs notes",
        RECORDS: "findings accepted notified",
    },
    checks.Finding: {
        METADATA: "kind table columns job id severity first_seen version closed_at",
        COMMENT: "accepted",
        ADMITTED: "message",
    },
    checks.Findings: {METADATA: "format_version generated_at due ignored_jobs", RECORDS: "open past"},
    checks.Notifications: {METADATA: "format_version through open", RECORDS: "unsent"},
    checks.Unsent: {METADATA: "id kind severity first_seen table_digest job"},
    checks.Notified: {METADATA: "sent failed"},
    checks.Incidents: {METADATA: "format_version", ADMITTED: "tables"},
    checks.Incident: {METADATA: "id first_seen version closed_at", RECORDS: "alerts ended"},
    checks.Alert: {
        METADATA: "kind rule columns severity version lasts subject without_values share",
        ADMITTED: "message",
    },
}

# The kinds of change that tell of a table's shape or counts. Any other tells of a column's values.
CHANGES_WITHOUT_VALUES = (*trends.SCHEMA_CHANGES, *trends.KEY_CHANGES, "restored", "rows", "nulls")
