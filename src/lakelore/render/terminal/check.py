"""What `check` prints."""

from lakelore.model.checks import CheckReport, Finding
from lakelore.render.terminal.text_report import Block, TextReport
from lakelore.render.wording.figures import counted, moment, printable


def check_lines(report: CheckReport) -> str:
    return "\n".join(printable(f"{_affected_name(each)}: [{each.kind}] {each.message}") for each in report.findings)


def check_report(report: CheckReport) -> TextReport:
    rows = [(_affected_name(each), each.kind, each.message) for each in report.findings]
    return TextReport(_headline(report), [Block("", rows)], report.notes)


def check_summary(report: CheckReport) -> str:
    return "\n".join(map(printable, [*report.notes, _headline(report)]))


def _headline(report: CheckReport) -> str:
    found = counted(len(report.findings), "finding") if report.findings else "No findings"
    jobs = f" and {counted(report.jobs, 'job')}" if report.jobs else ""
    return f"{found} in {counted(report.tables, 'table')}{jobs}, as of {moment(report.generated_at)}."


def _affected_name(finding: Finding) -> str:
    return finding.table or (f"job {finding.job}" if finding.job else "catalog")
