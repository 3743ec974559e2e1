"""The wording about what lies within columns, which all outputs share."""

from collections.abc import Iterable, Iterator, Mapping

from lakelore.model.statistics import ColumnProfile, PathProfile
from lakelore.render.wording.figures import count, counted, rounded, share


def path_type(path: PathProfile) -> str:
    """A path in JSON has the types of its values."""
    if path.types:
        return " or ".join(name for name in path.types if name != "null") or "null"
    return "struct" if path.data_type.startswith("struct<") else path.data_type


def path_facts(profile: ColumnProfile) -> list[tuple[str, str]]:
    """Returns how often a path is present, the types in JSON, and the lengths of lists and maps."""
    facts, inside = [], profile.inside
    if isinstance(profile, PathProfile):
        if profile.present_count is not None and profile.object_count:
            objects = counted(profile.object_count, "object")
            facts.append(("Present", f"in {share(profile.present_count, profile.object_count)} of {objects}"))
        if profile.types and len(profile.types) > 1:
            facts.append(("Types", _shares(profile.types)))
    if inside and inside.document_types:
        facts.append(("Documents", _shares(inside.document_types)))
    if inside and (lengths := inside.lengths):
        text = " to ".join(map(count, dict.fromkeys((lengths.min, lengths.max))))
        text += " member" if lengths.max == 1 else " members"
        text += f", mean {rounded(round(lengths.mean, 2))}" if lengths.min < lengths.max else ""
        text += f", {count(lengths.empty_count)} empty" if lengths.empty_count else ""
        facts.append(("Size", text))
    return facts


def paths_left_out(profiles: Iterable[ColumnProfile]) -> Iterator[str]:
    """Yields a sentence for each reason."""
    found: dict[str, dict[str, int]] = {}
    for profile in profiles:
        for reason, paths in profile.inside.paths_left_out.items() if profile.inside else ():
            found.setdefault(reason, {})[profile.name] = paths
    for reason, within in found.items():
        yield f"Not listed in {', '.join(within)}: {counted(sum(within.values()), 'path')}, since {reason}."


def _shares(types: Mapping[str, int]) -> str:
    total = sum(types.values())
    shares = ", ".join(f"{name} {share(values, total)}" for name, values in types.items())
    return f"{shares} of {counted(total, 'value')}"
