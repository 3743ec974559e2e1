"""Checks the arguments that several functions share, before anything is read."""

from difflib import get_close_matches
from typing import get_args
from zoneinfo import ZoneInfo, available_timezones

from msgspec.structs import replace

from lakelore.errors import InputError, LakeloreError
from lakelore.model.documents import ScanOptions, ValuesPolicy
from lakelore.sources.table import SessionTable, Table


def check_whole_number(name: str, number: object, least: int, optional: bool = False) -> None:
    if optional and number is None:
        return
    if isinstance(number, bool) or not isinstance(number, int) or number < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {number!r}.")


def checked_options(options: ScanOptions) -> ScanOptions:
    if options.values not in get_args(ValuesPolicy):
        raise InputError(f"values must be safe, all or none, not {options.values!r}.")
    check_whole_number("sample_data_count", options.sample_data_count, 0)
    check_whole_number("history_limit", options.history_limit, 0)
    check_whole_number("sample_rows", options.sample_rows, 1, optional=True)
    if options.metadata_only and (options.sample_data_count or options.sample_rows):
        raise InputError(
            "Sample rows come from data files, and a metadata-only run reads none. Ask for one of the two."
        )
    return replace(options, timezone=time_zone(options.timezone))


def zone_for(table: Table, given: str | None) -> str:
    """Returns the zone that the user gave, or else the Spark session's, or else UTC."""
    if given:
        return given
    if not isinstance(table, SessionTable):
        return "UTC"
    try:
        return time_zone(table.read_time_zone())
    except LakeloreError:  # Spark also takes bare offsets.
        return "UTC"


def time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        zones = {zone.lower(): zone for zone in available_timezones()}
    if name.lower() in zones:
        return zones[name.lower()]
    near = get_close_matches(name.lower(), zones, n=1)
    raise InputError(
        f"Unknown time zone {name!r}. Use an IANA name, such as {zones[near[0]] if near else 'Europe/Oslo'}."
    )
