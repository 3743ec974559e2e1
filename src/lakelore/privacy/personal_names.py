"""Recognises personal and secret columns by their names and tags."""

import re
from collections.abc import Sequence
from functools import lru_cache

from lakelore.model.schema import Column


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PERSONAL = _set(
    """email emails mailto phone phones telephone tel mobile cellphone fax msisdn imei
    firstname lastname middlename fullname givenname familyname maidenname surname forename nickname username
    birthdate birthday birthyear dateofbirth dob address addresses addr street ip ipv ipaddr
    ssn socialsecurity nationalid nationalinsurance nino passport passportid taxid taxnumber driverslicense
    driverlicense drivinglicence iban accountnumber accountno bankaccount routingnumber creditcard cardnumber cardno
    ccnumber ccnum cvv cvc salary password passwd pwd passphrase passcode secret token apikey accesskey secretkey
    privatekey credential credentials cookie authorization"""
)
# These are found even at the end of a longer word, as in "customeremail".
_RUN_TOGETHER = ("email", "emailaddress", "password", "firstname", "lastname", "phonenumber", "ipaddress", "birthdate")
_PEOPLE = _set(
    """customer client user employee person people patient member contact staff student subscriber applicant
    passenger guest recipient sender owner holder cardholder buyer driver manager"""
)
# A last word that leaves the meaning as it is: "phone_number".
_QUALIFIERS = _set("number no num nr hash last line raw value home work primary secondary")
# A last word that makes the column something about the value, not the value: "email_status".
_ABOUT = _set(
    """id ids key sk fk count type kind flag status verified valid at date time domain provider brand model os
    country region city state category campaign template source method format version policy"""
)
_PRIVATE_TAGS = _set("pii sensitive phi personal confidential secret")
_DENIALS = _set("false no non not none")


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """Returns a name's words in lower case, however they were joined. Digits only separate words."""
    name = re.sub(r"(?i)ipv[46]", "_ipv_", name)
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name))


def text_column(name: str) -> Column:
    """Stands in for a column of which only the name is known. Text is judged most strictly."""
    return Column(name, "STRING", "string", True, 1)


def personal_reason(path: Sequence[Column], table_name: str) -> str | None:
    """Returns why the last column of the path, or a struct that it lies in, is personal."""
    owner = table_name
    for column in path:
        if any(_marks_private(key, value) for key, value in column.tags.items()):
            return "it is tagged as personal or sensitive"
        if _is_personal_name(column.name, column.data_type, _names_people(owner)):
            return "its name suggests personal or secret data"
        owner = owner if column.name == "element" else column.name
    return None


def _marks_private(key: str, value: object) -> bool:
    said = words_of(str(value))
    if not value or str(value) == "0" or _DENIALS.intersection(said[:2]):
        return False
    return not _PRIVATE_TAGS.isdisjoint(words_of(key)) or (len(said) < 6 and not _PRIVATE_TAGS.isdisjoint(said))


def _names_people(name: str) -> bool:
    return any(word.removesuffix("s") in _PEOPLE for word in words_of(name))


@lru_cache(maxsize=4096)
def _is_personal_name(name: str, data_type: str, about_people: bool) -> bool:
    words = words_of(name)
    if not words or data_type == "BOOLEAN":
        return False
    if words[-1] == "name":
        # "customer_name" is personal anywhere. "name", "display_name" and "c_name" are so in a table of people.
        bare = len(words) == 1 or len(words[-2]) <= 2 or words[-2] in ("display", "legal", "preferred")
        if (about_people and bare) or (len(words) > 1 and words[-2] in _PEOPLE):
            return True
    ends = [
        end
        for end in range(1, len(words) + 1)
        if words[end - 1].endswith(_RUN_TOGETHER)
        or any("".join(words[max(0, end - span) : end]) in _PERSONAL for span in (1, 2, 3))
    ]
    if any(_QUALIFIERS.issuperset(words[end:]) for end in ends):
        return True
    # In doubt text is personal ("email_billing"), and a number or a time is not ("email_opens").
    return bool(ends) and data_type in ("STRING", "BINARY", "STRUCT", "ARRAY", "MAP") and words[-1] not in _ABOUT
