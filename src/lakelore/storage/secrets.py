"""Keeps credentials out of every output and message.

Each pattern takes time linear in the text: a repeat is bounded, or consumes what it scans, or stops where the next
attempt would start.
"""

import re
from collections.abc import Iterator
from functools import cache

HIDDEN = "***"

_PASSWORD = r"pass(?:w(?:or)?d|wort|[ _-]?phrase|code)|pwd|kennwort|contrase[ñn]a|wachtwoord|mot[ _-]de[ _-]passe"
_PASSWORD_HINTS = ("pass", "pw", "kennwort", "contrase", "wachtwoord", "senha")
_KEY = (
    r"(?:access|account|api|app|auth|client|encryption|license|master|private|sas|secret|shared|signing|subscription)"
    r"[ ._-]?key"
)
_SECRET_WORD = (
    rf"{_PASSWORD}|{_KEY}|secret(?!ar|smanager)|credential|connection.?string"
    r"|token(?!i[sz]|[._-]?(?:id|address|symbol)\b)"
)
# These are also parts of other words, or plain English, so they count only as a name's last word.
_SHORT_WORD = r"(?<![a-z])(?:pw|senha|sas|authorization|cookie)|(?<=[_.-])pass"
# An ending that makes a name one about a secret, as in `token_count`.
_ABOUT = (
    r"[._-]?(?:count|type|kind|length|len|size|limit|policy|expir[a-z]{1,5}|ttl|enabled|required|used|at|date|name)\b"
)
_NAME = rf"(?:{_SECRET_WORD})s?(?!s?{_ABOUT})"
_NAME_HINTS = (*_PASSWORD_HINTS, "key", "secret", "token", "credential", "connection", "sas", "authorization", "cookie")

_QUOTE = r"""\\{0,3}["'`]"""
_QUOTED_VALUE = r"""(?:(?<=")(?:[^"\\\n]|\\++"(?![,}\s]|\Z)|\\++(?!"))++|(?<=')(?:[^'\n]|'')++|(?<=`)[^`\n]++)"""
# Punctuation belongs to a password, unless it ends it or begins the next setting.
_BARE_VALUE = (
    r"""(?:[^\s&;,"')]|[,)]++(?=[^\s&;"'])|&(?![\w.-]{1,40}=)(?=\S)|;(?![\w.-]{1,40}+(?: \w{1,20})?=)(?=\S))++"""
)
_VALUE = rf"(?:{_QUOTE})?+(?P<secret>{_QUOTED_VALUE}|\{{[^{{}}\n]++\}}|{_BARE_VALUE})"
# After a colon, these words begin a description and not a value.
_PROSE = (
    r"(?:an?|the|this|that|its?|is|are|was|must|should|may|can|cannot|will|has|not|no|never|always|only|one|see|use|ask"
    r"|in|of|for|to|from|if|when|at|by|as|all|any|each|min|max|yes|true|false|null|none|n/a|unknown|empty|missing"
    r"|optional|required|unique|invalid|expired|hashed|salted|encrypted|masked|redacted|stored|used|set|changed"
    r"|rotated|generated|managed|provided|number|string|text|hash|bcrypt|sha-?\d{1,3}|md5|internal)"
    r"[.,;:]?(?:\s|\Z)"
)
# What else ends a sentence that begins "the password is".
_OF_A_PASSWORD = (
    r"(?:[a-z]{1,30}(?:ed|ing|ble|ive|ory|ary|ial|own)|(?:in)?correct|wrong|right|valid|weak|strong|short|long|blank"
    r"|secret|private|public|(?:in)?secure|hidden|reset|sent|kept|lost|present|absent|random|different|here|below|above)\b"
)
# In a sentence, a value is told from a word by a digit or a symbol.
_NO_WORD = r"(?=\S{6})(?!(?:sha|aes|base|utf|argon|pbkdf)-?\d)(?=\S{0,40}?[\d!@#$%^&*_+](?![.,]?\s)|\S{0,40}?\d)"

# Each service's prefixes, with what follows them.
_TOKENS = {
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_": r"\w{10,}",  # GitHub
    "glpat- gldt- glrt- glptt-": r"[\w.-]{16,}",  # GitLab
    "sk_live_ sk_test_ rk_live_ rk_test_ whsec_": r"\w{6,}",  # Stripe
    "xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-": r"[\w-]{10,}",  # Slack
    "sk-proj- sk-ant- sk-svcacct- sk-admin-": r"[\w-]{16,}",  # OpenAI, Anthropic
    "sk-": r"(?=[a-z_-]{0,40}[A-Z0-9])[\w-]{16,}",
    "dapi dose": r"(?=[a-z]{0,31}[A-Z0-9])[A-Za-z0-9]{24,}(?:-\d+)?",  # Databricks
    "AIza GOCSPX-": r"[\w-]{20,}",  # Google
    "ya29.": r"[\w.-]{20,}",
    "1//0": r"[\w-]{30,}",
    "AKIA ASIA": r"[A-Z0-9]{16}\b",  # AWS
    "hf_ npm_ gsk_ shpat_ shpss_ shpca_ dop_v1_ lin_api_": r"[A-Za-z0-9]{30,}",
    "pypi-AgE dckr_pat_ glsa_ hvs. ATATT3 sq0atp- sq0csp- AGE-SECRET-KEY-": r"[\w=-]{20,}",
    "SG.": r"[\w-]{16,}+\.[\w-]{16,}",  # SendGrid
    "eyJ": r"[\w-]{6,}+\.[\w-]{2,}+\.[\w.-]*",  # JSON Web Tokens
    "$2a$ $2b$ $2y$ $argon2": r"\S{20,}",  # Hashes of passwords
}
_REST_OF_URL = r"""(?P<secret>[^\s"'<>)\]]++)"""

# Each pattern, after its hints: every match holds one of them, in lower case. The group `secret` is masked.
_PATTERNS: tuple[tuple[tuple[str, ...], str], ...] = (
    (
        ("private key",),
        r"(?P<secret>-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?s:.*?)(?:-----END [A-Z0-9 ]{0,40}-----|\Z))",
    ),
    *(
        (
            tuple(prefixes.lower().split()),
            # A token may follow an escape, as in a URL or in JSON.
            rf"(?:(?<![\w-])|(?<=%3D|%20)|(?<=\\n))(?P<secret>(?:{'|'.join(map(re.escape, prefixes.split()))}){rest})",
        )
        for prefixes, rest in _TOKENS.items()
    ),
    (
        ("hook", "ifttt", "api.telegram", "pagerduty", "hc-ping"),
        r"(?i)(?:hooks\.(?:slack(?:-gov)?|zapier)\.com/\w{1,20}/|discord(?:app)?\.com/api/(?:v\d\d?/)?webhooks/"
        r"|\.office(?:365)?\.com/webhook(?:b2)?/|maker\.ifttt\.com/|api\.telegram\.org/bot|hc-ping\.com/"
        r"|pagerduty\.com/integration/|hook\.(?:\w{1,9}\.)?make\.com/"
        rf"|/(?:web)?hooks?/(?=[\w/-]{{0,80}}?(?:[a-z0-9]{{20}}|[0-9a-f]{{8}}-[0-9a-f]{{4}}-))){_REST_OF_URL}",
    ),
    # A password in a URL may hold any character. Digits before a slash are a port.
    (("@",), r"://(?P<secret>[^/\s:@]*+:(?!\d++(?:/|\s|\Z))(?:(?!://)\S)*)(?=@)"),
    (("@",), r"(?i)https?://(?P<secret>[a-z0-9]{20,}+)(?=@(?![\w-]{1,63}\.(?:dfs|blob)\.))"),
    (("@",), r"(?<![^\s'\"(=])(?P<secret>\w{1,64}+:[^\s@/]{1,128}+)(?=@[\w.-]{1,253}+(?::\d{2,5}\b|/\w))"),
    (("webhook",), rf"(?i)webhook[\w ]{{0,9}}(?:{_QUOTE})?[ ]?[:=][ ]?(?:{_QUOTE})?https?://[\w.:-]++/{_REST_OF_URL}"),
    (("cookie",), r"(?i)\bcookie: (?P<secret>[\w.-]{1,80}+=[^\s;]*+(?:; [\w.-]{1,80}+=[^\s;]*+)*+)"),
    (("jdbc:oracle",), r"(?i)jdbc:oracle:\w{1,9}:(?P<secret>[^/\s:@]++/[^\s:@]++)(?=@)"),
    (
        ("authorization",),
        rf"(?i)authorization(?:{_QUOTE})?[ \t]{{0,3}}[:=,][ \t]{{0,3}}(?:b?{_QUOTE})?"
        r"(?:basic|bearer|token|api-?key|negotiate|ntlm|sharedkey|ssws|splunk)[ ](?P<secret>[\w.~+/=:-]++)",
    ),
    (("bearer",), r"(?i)\bbearer(?:[ ]{1,3}|%20)(?!(?-i:[A-Z]?[a-z-]{1,19})\b)(?P<secret>[\w.~+/=-]{8,}+)"),
    # Base 64 of `user:password`. A word has no capital within it.
    (("basic ",), r"\b(?i:basic) (?=\w{0,40}?[a-z0-9][A-Z]\w{0,40}?[a-z0-9][A-Z])(?P<secret>[A-Za-z0-9+/]{8,}+={0,2})"),
    (
        ("sig", "key=", "code=", "auth="),
        r"(?i)(?:\bsig|signature|[?&](?:key|code|auth))(?:=|%3D)(?P<secret>[^\s&;,\"')]++)",
    ),
    (
        _NAME_HINTS,
        rf"(?i)(?:(?=(?P<chosen>{_PASSWORD}|secret|pw|senha|pass\b))|)"
        rf"(?:{_NAME}[\w.-]{{0,80}}+|{_SHORT_WORD}|\bpass(?!\W{{1,3}}\d{{1,5}}\b))(?:{_QUOTE}\]?|\*\*)?"
        rf"(?:[ \t]{{0,20}}(?:=>|:=|=|%3D)[ \t]{{0,20}}(?!(?:true|false|null|none)\b)"
        rf"|[ \t]{{0,3}}:(?![/:])(?:\*\*(?= ))?[ \t]{{0,20}}+(?!{_PROSE}|(?:basic|bearer|token) \*)"
        # Only a secret that a person chose can be a word, so any other word with more after it is prose.
        r"(?(chosen)|(?!(?-i:[A-Z]?[a-z]{1,15} [a-z]{1,15}\b))))"
        rf"(?!(?<=s[:=])\d{{1,7}}\b|(?<=s[:=] )\d{{1,7}}\b)(?:b(?=['\"]))?{_VALUE}",
    ),
    (
        (*_NAME_HINTS, "identified by"),
        rf"(?i)(?:(?<![\w-])--[\w-]{{0,40}}?(?:{_SECRET_WORD}|pass)[ ](?!-|{_PROSE})"
        rf"|(?:{_PASSWORD}|identified[ ]by)[ ](?=['\"])"
        rf"|(?:{_SECRET_WORD})['\"],[ ]?(?=['\"][^'\"\n]{{1,200}}['\"]\))"
        rf"|(?:{_PASSWORD}|{_KEY}|\bsecret|\btoken)[ ](?:is|was|ist|es|est|-|->)"
        rf"(?::[ ](?!{_PROSE})|[ ](?:(?=['\"])|{_NO_WORD}))"
        rf"|password[ ]is[ ](?!{_PROSE}|{_OF_A_PASSWORD})(?=[a-z]{{4,40}}+[.!]?(?:\n|\Z|(?<=[.!])[ ]))"
        rf"|(?:{_KEY}|secret|token)[ ](?=[\w+/=-]{{16}})(?=[a-z_+/-]{{0,40}}\d)"
        rf"|(?:{_PASSWORD}):[ ]?\r?\n[ \t]{{0,20}}(?=[^\s:]{{1,200}}+[ \r]?(?:\n|\Z))"
        rf"|(?:{_PASSWORD}|identified[ ]by)[ ]{_NO_WORD}){_VALUE}",
    ),
    (_NAME_HINTS, rf"(?i)<\w{{0,40}}?(?:{_SECRET_WORD})>(?P<secret>[^<]++)(?=</)"),
    (
        ("curl", "mysql", "sshpass"),
        r"\b(?:curl\b[^\n]{0,200}? (?:-u|--user)[ =]?['\"]?[^\s:]{1,80}:|mysql\w{0,5}\b[^\n]{0,200}? -p|sshpass -p ?)"
        rf"(?!\s){_VALUE}",
    ),
)
CREDENTIAL_HINTS = tuple(dict.fromkeys(hint for hints, _ in _PATTERNS for hint in hints))
"""Every text with a credential holds one of these, once it is in lower case."""

_SHORTEST_SECRET = 6

_in_use: set[str] = set()


def is_secret_name(name: str) -> bool:
    """Returns whether a setting, tag or variable of this name holds a credential."""
    pattern = rf"(?i){_NAME}|(?:{_SHORT_WORD}|webhook(?:[._-]?ur[il])?)\Z|(?:^|[._-])sas[._-]"
    return _compiled(pattern).search(name) is not None


def remember(*values: str | None) -> None:
    """Registers secrets, so that `scrub` hides them from now on."""
    _in_use.update([value for value in values if value and len(value) >= _SHORTEST_SECRET])


def scrub(text: str) -> str:
    """Returns the text with the credentials in use hidden, along with anything that looks like one."""
    # The longest goes first, as it may hold another. Another thread may be adding one.
    for secret in sorted(_in_use.copy(), key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return mask_credentials(text)


def has_credential(text: str) -> bool:
    return any(pattern.search(text) for pattern in _possible_patterns(text))


def mask_credentials(text: str, mask: str = HIDDEN) -> str:
    """Masks whatever is written like a credential."""
    masked = text
    for pattern in _possible_patterns(text):
        masked = pattern.sub(lambda found: found[0][: found.start("secret") - found.start()] + HIDDEN, masked)
    # Some patterns know what an earlier one has masked by its stars.
    return text if masked == text else masked.replace(HIDDEN, mask)


def _possible_patterns(text: str) -> Iterator[re.Pattern[str]]:
    """Most texts have no hint, so most runs compile no pattern."""
    lower = text.lower()
    if any(map(lower.__contains__, CREDENTIAL_HINTS)):
        yield from (_compiled(pattern) for hints, pattern in _PATTERNS if any(map(lower.__contains__, hints)))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)
