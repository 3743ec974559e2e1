"""to_number, for the formats in which amounts are usually written."""

import re
from functools import partial

import pyarrow as pa

from lakelore.standardize.sail.casts import cast, expect
from lakelore.standardize.sail.number_text import matches
from lakelore.standardize.sail.registry import function
from lakelore.standardize.sail.steps import RefusalError, Steps, Value, literal_of
from lakelore.standardize.sql.types import MAX_PRECISION, STRING

_FORMAT = re.compile(r"(S|MI)?(\$)?(9+(?:,9+)*)(?:\.([09]+))?")


def _to_number(lenient: bool, steps: Steps, value: Value, layout: Value) -> Value:
    form = _FORMAT.fullmatch(literal_of(layout, str).upper().replace("G", ",").replace("D", "."))
    if not form or (digits := form[3].count("9") + len(form[4] or "")) > MAX_PRECISION:
        raise RefusalError("its format has more than a leading sign, a $, nines, commas and a point")
    value = expect(steps, value, STRING)
    groups, places = list(map(len, form[3].split(","))), len(form[4] or "")
    wholes = [
        f"[0-9]{{1,{size}}}" + "".join(f",[0-9]{{{rest}}}" for rest in groups[at + 1 :])
        for at, size in enumerate(groups)
    ]
    opening = {"S": "[+-]?", "MI": "-?", None: ""}[form[1]] + (r"\$" if form[2] else "")
    valid = matches(value, f"{opening}(?:{'|'.join(wholes)})" + (rf"(?:\.[0-9]{{1,{places}}})?" if places else ""))
    plain = steps.let(f"CASE WHEN {valid} THEN translate({value}, ',$', '') END", STRING)
    result = cast(steps, plain, pa.decimal128(digits, places), lenient=True)
    # Spark tolerates some spaces, commas and points that the format does not have.
    loose = matches(value, r"[0-9,.\s$+-]*") + " AND " + matches(value, r"(?s).*[,\s].*|[^0-9]*\..*|.*\.")
    result = steps.refusing(f"NOT {valid} AND {loose}", result, value)
    return (
        result if lenient else steps.required(result, [value], f"The text '{{}}' is not a number of the form {form[0]}")
    )


function("to_number")(partial(_to_number, False))
function("try_to_number")(partial(_to_number, True))
