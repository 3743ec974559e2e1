"""Profiles the paths within one column: the members of lists and maps, and what JSON text and variants hold."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from dataclasses import replace as replace_fields
from typing import Any

import pyarrow as pa
from msgspec.structs import asdict, replace

from lakelore.facts.judged_counts import Judged, revision
from lakelore.facts.path_counts import PathCounts
from lakelore.facts.path_limit import MAX_JSON_PATHS, PathLimit
from lakelore.model.paths import Member, Path, Step, as_struct, is_document, json_member, members_of, step_to, steps_of
from lakelore.model.statistics import ColumnProfile, Inside, ListLengths, PathProfile
from lakelore.privacy import rarity
from lakelore.privacy.object_keys import ObjectKeys
from lakelore.privacy.personal_names import holding_of, text_column
from lakelore.privacy.verdicts import Judge
from lakelore.render.wording.path_sql import path_sql
from lakelore.sources.columns import column_type
from lakelore.sources.json_scalars import counted_as
from lakelore.sources.nesting import type_at

MAX_JSON_DEPTH = 16

_TOO_MANY = f"a column lists at most {MAX_JSON_PATHS} paths in JSON, the most often present first"
_TOO_DEEP = f"JSON is followed {MAX_JSON_DEPTH} levels deep"
_TOO_RARE = "too few objects have them to tell them from data"
_BY_KEY = "the name of a key suggests personal data"

_Types = dict[str, int]


@dataclass(frozen=True)
class _Scope:
    """What the containers around a path say about it."""

    counts: PathCounts
    most_per_row: int = 1
    json_depth: int = 0
    present: int = sys.maxsize
    """How often the rarest of them is present."""

    @property
    def judge(self) -> Judge:
        return self.counts.judging.judge

    def judged_by(self, judge: Judge) -> "_Scope":
        return replace_fields(self, counts=replace_fields(self.counts, judging=self.counts.judging.under(judge)))

    def within(self, lengths: ListLengths | None) -> "_Scope":
        return replace_fields(self, most_per_row=self.most_per_row * (lengths.max if lengths else 1))


class PathProfiler:
    """Asks all that the answers so far lead to. Its result is complete once no question is open."""

    def __init__(self, schema: pa.Schema, counts: PathCounts, is_guess: bool = False) -> None:
        self._schema, self._scope, self._is_guess = schema, _Scope(counts), is_guess
        self._limit = PathLimit()

    def inside(self, path: Path, holds_json: bool) -> Inside | None:
        return self._limit.within_limit(lambda: self._inside(path, self._scope, holds_json))

    def _inside(self, path: Path, scope: _Scope, holds_json: bool) -> Inside | None:
        column = path[-1]
        if holds_json or is_document(column):
            return self._documents(path, scope)
        if not (members := members_of(column)):
            return None
        if column.data_type == "STRUCT":
            scope = scope.judged_by(scope.judge.among(members))
            return Inside(paths=_known(self._typed((*path, member), scope) for member in members))
        lengths = scope.counts.lengths(path)
        if column.data_type == "ARRAY":
            return Inside(lengths, paths=_known([self._typed((*path, members[0]), scope.within(lengths))]))
        return Inside(lengths, paths=self._entries(path, members, scope, lengths))

    def _entries(
        self, path: Path, members: Sequence[Member], scope: _Scope, lengths: ListLengths | None
    ) -> list[PathProfile]:
        """The keys come first, since they say what the values are. No key is twice in one map."""
        key, value = members
        is_json = scope.json_depth > 0
        kind = pa.large_string() if is_json else type_at(self._schema, steps_of((*path, key)))
        if not (keys := scope.counts.values((*path, key), kind)):
            return []
        key_profile = self._counted((*path, key), kind, scope)
        scope = scope.within(lengths).judged_by(scope.judge.of_people() if keys.profile.personal else scope.judge)
        if is_json:
            return _known([key_profile, self._json((*path, value), scope, keys=keys)])
        return _known([key_profile, self._typed((*path, _named_by(keys, value)), scope)])

    def _typed(self, path: Path, scope: _Scope) -> PathProfile | None:
        return self._counted(path, type_at(self._schema, steps_of(path)), scope)

    def _counted(
        self, path: Path, kind: pa.DataType, scope: _Scope, opened: Inside | None = None
    ) -> PathProfile | None:
        judged = scope.counts.values(path, kind)
        inside = opened or self._inside(path, scope, bool(judged and judged.holds_json))
        if not judged:
            return None
        judged_as, listable = revision(judged, path, inside) if judged.holds_json and not opened else (path, None)
        if listable is None and self._may_be_rare(judged, path, scope):
            enough = scope.counts.held_by_enough_rows(path, kind)
            is_rare = enough is not None and any(item.value not in enough for item in judged.profile.top_values or ())
            listable = enough if is_rare else None
        if judged_as is not path or listable is not None:
            judged = scope.counts.values(judged_as, kind, listable) or judged
        return self._profile(judged.profile, path, inside)

    def _may_be_rare(self, judged: Judged, path: Path, scope: _Scope) -> bool:
        """One row's list can hold a value many times, and the rule on rare values is about rows."""
        top = judged.profile.top_values
        is_doubtful = top and top[-1].count <= (rarity.MIN_ROWS - 1) * scope.most_per_row
        return bool(is_doubtful) and not self._is_guess and not scope.counts.judging.gate.shows_rare(path)

    def _documents(self, path: Path, scope: _Scope) -> Inside | None:
        types, is_variant = scope.counts.types(path, parses=True), path[-1].data_type == "VARIANT"
        if not types or not (is_variant or types.keys() & {"object", "array"}):
            return None
        inside = self._opened(path, types, scope, parses=True) or Inside()
        if is_variant and (kind := counted_as(types)):
            own = (*as_struct(path), json_member(path[-1], Step("scalar", parses=True), column_type(kind)))
            inside = replace(inside, paths=_known([*inside.paths, self._counted(own, kind, scope)]))
        return replace(inside, document_types=types)

    def _json(
        self, path: Path, scope: _Scope, objects: int | None = None, keys: Judged | None = None
    ) -> PathProfile | None:
        if not (types := scope.counts.types(path, parses=False)):
            return None
        kind = counted_as(types)
        column = json_member(path[-2], step_to(path[-1]), column_type(kind) if kind else None)
        path = (*path[:-1], _named_by(keys, column) if keys else column)
        opened = self._opened(path, types, scope, parses=False)
        if kind:
            found = self._counted(path, kind, scope, opened)
        else:
            judging = scope.counts.judging
            blank = judging.gate.profile(scope.counts.blank(path), path, judging.judge.by_counts(path, None))
            found = self._profile(blank, path, opened)
        present, nulls = sum(types.values()), types.get("null", 0)
        figures = {"values_count": present - nulls, "null_count": nulls, "present_count": present}
        return found and replace(found, types=types, object_count=objects, **figures)

    def _opened(self, path: Path, types: _Types, scope: _Scope, parses: bool) -> Inside | None:
        """Returns what the objects and the arrays among the values at a path hold."""
        if not types.keys() & {"object", "array"}:
            return None
        counts, outer = scope.counts, as_struct(path)
        lengths = counts.lengths(path, parses) if "array" in types else None
        keys = (counts.keys(path, parses) if "object" in types else None) or ObjectKeys({})
        wanted = {Step("field", key, parses): present for key, present in keys.fields.items()}
        if lengths and lengths.max:
            wanted[Step("element", parses=parses)] = types["array"]
        if keys.are_others_data:
            wanted[Step("value", parses=parses, skipped=tuple(sorted(keys.fields)))] = types["object"]
        is_too_deep = scope.json_depth == MAX_JSON_DEPTH
        offered = ((json_member(outer[-1], step), min(present, scope.present)) for step, present in wanted.items())
        members = [each for each in offered if not is_too_deep and self._limit.admits((*outer, each[0]), each[1])]
        among = scope.judge.among(map(text_column, keys.fields))
        paths: list[PathProfile | None] = []
        for member, present in members:
            inner = replace_fields(scope, json_depth=scope.json_depth + 1, present=present)
            if member.step.kind == "field":
                paths.append(self._json((*outer, member), inner.judged_by(among), types["object"]))
            elif member.step.kind == "element":
                paths.append(self._json((*outer, member), inner.within(lengths)))
            else:
                key = json_member(outer[-1], member.step._replace(kind="key"), ("STRING", "string"))
                paths += self._entries(outer, [key, member], inner, counts.lengths(path, parses, of_objects=True))
        left_out = {
            _TOO_DEEP if is_too_deep else _TOO_MANY: len(wanted) - len(members) + keys.unread,
            _TOO_RARE: 0 if keys.are_others_data else keys.others,
        }
        return Inside(lengths, paths=_known(paths), paths_left_out={why: n for why, n in left_out.items() if n})

    def _profile(self, profile: ColumnProfile, path: Path, inside: Inside | None) -> PathProfile | None:
        if self._is_guess or self._scope.counts.questions.open:  # It would only be thrown away.
            return None
        fields: dict[str, Any] = asdict(profile) | {"distribution": None, "inside": inside}
        bucketing = profile.distribution.bucketing if profile.distribution else None
        return PathProfile(**fields, data_type=path[-1].data_type_display, sql=path_sql(path), bucketing=bucketing)


def _named_by(keys: Judged, value: Member) -> Member:
    """A key names its value as a column's name would."""
    holdings = keys.personal_holdings
    is_personal = holding_of(value) in holdings or (holdings and value.data_type == "STRUCT")
    return replace(value, evidence=_BY_KEY) if is_personal else value


def _known(profiles: Iterable[PathProfile | None]) -> list[PathProfile]:
    return [profile for profile in profiles if profile]
