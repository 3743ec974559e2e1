"""A lake whose figures are easy to misread."""

import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

import lakelore

ROWS = 400
BLANKS = ["", " ", "a", "a ", "a\tb", "a\nb", "\xa0", "a\u200b", "(blank)", "null"]
COMMENT = "What was charged, before tax. " * 60 + "The end."
START = datetime(2024, 3, 1, 23, 30, tzinfo=UTC)


def _repeated(*values):
    return [values[row % len(values)] for row in range(ROWS)]


def odd_table():
    columns = {
        "order_id": range(1_000_000, 1_000_000 + ROWS),
        "amount": [*(0.5 + row / 4 for row in range(ROWS - 2)), 5e8, 9.9e8],
        "revenue": [row * 10_000 for row in range(ROWS)],
        "built": _repeated(*range(1990, 2025)),
        "tight": _repeated(123.456, 123.457, 123.458),
        "third": _repeated(1 / 3, 2 / 3),
        "single": pa.array(_repeated(0.1, 9.7), pa.float32()),
        "limits": _repeated(-(2**63), 2**63 - 1),
        "digits": _repeated(*(Decimal(f"12345678901234567890123456.12345678901{last}") for last in "12")),
        "took": _repeated(timedelta(seconds=1.5), timedelta(seconds=1_727_136_050)),
        "clock": _repeated(time(1, 2, 3, 456789), time(23, 59, 59, 999999)),
        "at": [START + timedelta(hours=row) for row in range(ROWS)],
        "valid_to": _repeated(date.max, *(date(2024, 1, day) for day in (1, 2, 3, 4, 5, 8, 9))),
        "label": _repeated(*BLANKS),
        "flag": _repeated(True, True, False, None),
        "email": [f"user{row}@example.com" for row in range(ROWS)],
        "tags": _repeated(["a", None], ["a", "b"]),
        "stops": _repeated([{"at": START}]),
        "payload": _repeated(json.dumps({f"{letter}_count": 1 for letter in "abcdefghijklmnop"})),
    }
    table = pa.table(columns)
    return table.cast(table.schema.set(1, table.field("amount").with_metadata({"comment": COMMENT})))


def odd_site(folder):
    (folder / "lake").mkdir(parents=True)
    pq.write_table(odd_table(), folder / "lake/odd.parquet")
    lakelore.generate(folder / "lake", folder / "out", timezone="Asia/Tokyo", sample_data_count=10)
    return folder / "out"
