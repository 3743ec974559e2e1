"""Constants, with the types that Spark gives them."""

from decimal import Decimal

import pyarrow as pa

from lakelore.standardize.errors import SqlError
from lakelore.standardize.sail.steps import Value, integer
from lakelore.standardize.sql.types import BOOLEAN, DOUBLE, MAX_PRECISION, type_name


def boolean(truth: bool) -> Value:
    return Value(str(truth).lower(), BOOLEAN, truth)


def numeric(digits: str) -> Value:
    if "e" in digits.lower():
        return Value(f"CAST('{digits}' AS DOUBLE)", DOUBLE, float(digits))
    if "." not in digits and -(2**63) <= int(digits) < 2**63:
        return integer(int(digits))
    number = Decimal(digits)
    scale = len(digits.partition(".")[2])
    precision = max(len(number.as_tuple().digits), scale)
    if precision > MAX_PRECISION:
        raise SqlError(f"{digits} has more than {MAX_PRECISION} digits")
    kind = pa.decimal128(precision, scale)
    return Value(f"CAST('{number:f}' AS {type_name(kind)})", kind, number)
