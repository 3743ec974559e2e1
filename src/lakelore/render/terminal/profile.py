"""A table's statistics, one line for each column."""

from collections.abc import Sequence
from itertools import combinations

from lakelore.model.profiles import Profile
from lakelore.model.statistics import ColumnProfile, PathProfile, with_paths
from lakelore.render.series import outlier_bins, shape_of
from lakelore.render.terminal.text_report import Block, TextReport
from lakelore.render.wording import tables as wording
from lakelore.render.wording.calendars import far_dates, far_days
from lakelore.render.wording.columns import figures, null_share, outliers, unit_of
from lakelore.render.wording.figures import UNKNOWN, count, counted, left_out, share, shortened
from lakelore.render.wording.paths import path_facts, path_type, paths_left_out
from lakelore.render.wording.values import ValueFormat
from lakelore.stats.integers import ceil_div

_BARS = " ▁▂▃▄▅▆▇█"
_MAX_BARS = 20
_PAIRS_SHOWN = 20


def bars(counts: Sequence[int], most: int = _MAX_BARS) -> str:
    """Draws a small histogram in one line of text. A bar with any rows stays visible."""
    step = ceil_div(len(counts), most) or 1
    parts = [counts[start : start + step] for start in range(0, len(counts), step)]
    heights = [sum(part) / len(part) for part in parts]
    return "".join(_BARS[max(1, round(8 * height / max(heights))) if height else 0] for height in heights)


def profile_report(profile: Profile) -> TextReport:
    measured = profile.table_profile
    rows, is_sample = [], measured.sampled_rows is not None
    for column, stats in wording.profiled_columns(profile):
        rows.append(_row(stats, "struct" if column.data_type == "STRUCT" else column.data_type_display, is_sample))
        rows += [_row(path, path_type(path), is_sample) for path in stats.inner_paths()]
    blocks = [Block("", rows, ("Column", "Type", "Nulls", "Distinct", "Shape", "Values"), right=(2, 3))]
    if matrix := profile.correlations:
        pairs = [(a, b, value) for a, b in combinations(matrix, 2) if (value := matrix[a][b]) is not None]
        strongest = sorted(pairs, key=lambda pair: -abs(pair[2]))[:_PAIRS_SHOWN]
        title = f"CORRELATIONS  (Pearson; the strongest {len(strongest)} of {counted(len(pairs), 'pair')})"
        blocks.append(Block(title, [(a, b, f"{value:.3f}") for a, b, value in strongest], right=(2,)))
    everything = list(with_paths(measured.column_profile))
    withheld = wording.withheld_columns(everything)
    notes = [wording.sample_notice(measured), measured.unavailable, *profile.notes]
    notes += [f"{reason} Columns: {shortened(', '.join(names), 200)}." for reason, names in withheld.items()]
    notes += paths_left_out(everything)
    if len(everything) > len(measured.column_profile):
        notes.append("A path within a column counts its own values, not rows. The JSON has the SQL that reaches it.")
    facts = [profile.format + ("" if profile.version is None else f" version {profile.version}")]
    if measured.row_count is not None:
        facts.append(counted(measured.row_count, "row"))
    return TextReport(f"{profile.name}   ({', '.join(facts)})", blocks, list(filter(None, notes)))


def _row(stats: ColumnProfile, kind: str, is_sample: bool) -> tuple[str, ...]:
    unit, nulls = unit_of(stats, is_sample), null_share(stats) or UNKNOWN
    if stats.null_count:
        nulls += f" of {unit}s"
    values = _values(stats, ValueFormat(stats, kind.upper()), unit)
    return stats.name, shortened(kind, 24), nulls, count(stats.distinct_count), _shape(stats), values


def _shape(stats: ColumnProfile) -> str:
    """A dotted line sets an outlier bin apart."""
    drawn = list(bars(shape_of(stats)))
    for at in outlier_bins(stats):
        drawn[at] = f"┊{drawn[at]}" if at else f"{drawn[at]}┊"
    return "".join(drawn)


def _values(stats: ColumnProfile, values: ValueFormat, unit: str) -> str:
    parts = [f"{label.lower()} {value}" for label, value in path_facts(stats)]
    if isinstance(stats, PathProfile) and stats.object_count and stats.present_count == stats.object_count:
        parts[0] = "always present"
    if isinstance(stats, PathProfile) and not stats.object_count:
        parts.insert(0, counted(stats.values_count or 0, "value"))
    if stats.min is not None:
        parts += [" to ".join(values.range()) + (", coarsened" if stats.coarsened else ""), *outliers(stats, values)]
    if stats.distribution and stats.distribution.far_dates:
        parts.append(f"far from the rest: {far_dates(far_days(stats.distribution))}")
    shown = dict(figures(stats, values))
    if stats.mean is not None:
        labels = {"median": "Median", "mean": "Mean", "deviation": "Standard deviation"}
        parts.append(", ".join(f"{word} {shown[label]}" for word, label in labels.items() if label in shown))
    if stats.top is not None:
        top = (stats.top_values or [])[:3]
        shares = [f"{values.exact(v.value, 24, in_list=True)} {share(v.count, stats.values_count or 0)}" for v in top]
        whole = f"non-null {unit}s" if stats.null_count else f"{unit}s"
        if top:
            parts.append(f"{', '.join(shares)} of {whole}")
        parts += filter(None, [left_out(stats, len(top))])
    elif stats.withheld and not stats.coarsened:
        parts.append(f"{counted(stats.distinct_count, 'value')} withheld" if stats.distinct_count else "withheld")
    wanted = ["NaN", "Infinite", "Empty", "Pattern"]
    if stats.top is None:
        wanted.append("Length")
    return "; ".join(parts + [f"{label.lower()} {shown[label]}" for label in shown if label in wanted])
