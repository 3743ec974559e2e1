"""One set of patterns finds credentials in comments, tags, commits and errors, and leaves ordinary text alone."""

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lakelore
from lakelore.storage.secrets import has_credential, is_secret_name, mask_credentials, scrub

from support.lakes import commit, write
from support.output import all_text

# Put together here, so that no scanner takes this file for a leak.
BODY = "Qzx7" * 9
PREFIXES = """ghp_ ghs_ github_pat_ glpat- sk_live_ rk_test_ whsec_ xoxb-12- xapp-1- sk- sk-proj- sk-ant-api03- dapi
    AIza GOCSPX- ya29. hf_ npm_ pypi-AgE shpat_ hvs. $2b$12$"""
TOKENS = [
    *(prefix + BODY for prefix in PREFIXES.split()),
    "AKIA" + "QZX7" * 4,
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
    f"SG.{BODY}.{BODY}",
    f"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n{BODY}\n-----END RSA PRIVATE KEY-----",
]
MASKED = {
    "password: qzxqzx for the admin": "password: *** for the admin",
    "Password = qzx!,qzx&qzx;qzx next": "Password = *** next",
    "Server=db;Pwd={qzx;a=qzx};Encrypt=yes": "Server=db;Pwd=***;Encrypt=yes",
    "Server=db;Password=qzx;User Id=me": "Server=db;Password=***;User Id=me",
    "DB_PASS=qzx PGPASSWORD=qzx pw: qzx pass: qzx": "DB_PASS=*** PGPASSWORD=*** pw: *** pass: ***",
    '{"password":"qzx \\"qzx","user":"me"}': '{"password":"***","user":"me"}',
    '{\\"apiKey\\": \\"qzx\\"}': '{\\"apiKey\\": \\"***\\"}',
    "{'client_secret': b'qzx qzx'}": "{'client_secret': b'***'}",
    "**Password:** `qzx qzx`": "**Password:** `***`",
    "passphrase => 'the qzx'": "passphrase => '***'",
    "Passwort: qzx, mot de passe : qzx, contraseña: qzx": "Passwort: ***, mot de passe : ***, contraseña: ***",
    "The password is qzxqzx. Keep it.": "The password is *** Keep it.",
    "the password is qzxqzx7 now": "the password is *** now",
    "user me, password Qzx7qzx": "user me, password ***",
    "CREATE USER a WITH PASSWORD 'qzx'": "CREATE USER a WITH PASSWORD '***'",
    "IDENTIFIED BY 'qzx'": "IDENTIFIED BY '***'",
    '.option("password", "qzx")': '.option("password", "***")',
    "load --db-password qzx --fast": "load --db-password *** --fast",
    "mysql -u me -pqzx shop": "mysql -u me -p*** shop",
    "curl -s -u me:qzx https://h": "curl -s -u me:*** https://h",
    "<password>qzx qzx</password>": "<password>***</password>",
    "Password is: qzx, pwd -> qzxqzx!7": "Password is: ***, pwd -> ***",
    "password:\n  qzx\nuser: me": "password:\n  ***\nuser: me",
    f"api token {BODY}": "api token ***",
    "at me:qzx@db:5432/shop": "at ***@db:5432/shop",
    "webhook_url: https://example.com/in/qzx": "webhook_url: https://example.com/***",
    "Cookie: a=qzx; b=qzx": "Cookie: ***",
    "API key: qzx7": "API key: ***",
    "X-Api-Key: qzx7": "X-Api-Key: ***",
    "fs.azure.account.key.a.dfs.core.windows.net=qzx==": "fs.azure.account.key.a.dfs.core.windows.net=***",
    "https://h/f?sv=1&sig=qzx%3D&se=2": "https://h/f?sv=1&sig=***&se=2",
    "https://h/f?token=qzx&page=2": "https://h/f?token=***&page=2",
    "next=a%3Fpassword%3Dqzx": "next=a%3Fpassword%3D***",
    "mysql://me:qzx/@qzx@db/shop": "mysql://***@db/shop",
    "redis://:qzx@db": "redis://***@db",
    f"https://{BODY}@host/1": "https://***@host/1",
    "jdbc:oracle:thin:me/qzx@db": "jdbc:oracle:thin:***@db",
    "Authorization: Basic cXp4OnF6eA==": "Authorization: Basic ***",
    "{'authorization': 'bearer qzx'}": "{'authorization': '***'}",
    "Authorization: qzx7": "Authorization: ***",
    "sent Basic dXNlcjpwYXNz and Bearer qzx7qzx7": "sent Basic *** and Bearer ***",
    "https://hooks.slack.com/services/T0/B0/qzx": "https://hooks.slack.com/services/***",
    "(https://discord.com/api/webhooks/1/qzx)": "(https://discord.com/api/webhooks/***)",
    "https://a.webhook.office.com/webhookb2/a@b/IncomingWebhook/qzx/c": "https://a.webhook.office.com/webhookb2/***",
    f"https://chat.example.com/hooks/{BODY}": "https://chat.example.com/hooks/***",
    "https://api.telegram.org/bot1:qzx/send": "https://api.telegram.org/bot***",
}
ORDINARY = [
    "token count: 5",
    "token_count=5, max_tokens: 4096, tokens=12",
    "password must be changed yearly",
    "Password: must be changed yearly",
    "Token: the smallest unit of text",
    "The password is incorrect. The password is mandatory. The password is case-sensitive.",
    "The password is hashed, and the token is base64-encoded.",
    "password_changed_at: when it was last set",
    "password_policy: strict",
    "Password: SHA-256 hash of it",
    "Access key: identifies the caller. Session cookie: marks a visit",
    "token_id=42, contact:ann@example.com",
    "tokenizer: wordpiece",
    "Secretary: minutes",
    "secret: false",
    "Primary key: order_id, sort key=day",
    "pass: 3, fail: 2, bypass=never, compass: north",
    "Basic information about Bearer securities",
    "Basic PostgreSQL settings",
    "Columns 'password', 'email' and 'token'",
    "sk_customer_dimension_key joins to risk-assessment-for-2024-q1",
    "See https://example.com/docs/webhooks/overview and http://host:8080/users/@me",
    "abfss://container@account.dfs.core.windows.net/tokens/day=1",
    "dapibus doses_administered_in_the_last_12_months",
    "arn:aws:secretsmanager:eu-west-1:1:secret",
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:9])
def test_a_token_is_known_by_its_shape(token):
    assert scrub(f"use {token} here") == "use *** here"
    assert has_credential(token)
    assert mask_credentials(f"'{token} ", "?") == "'? "


@pytest.mark.parametrize(("text", "masked"), MASKED.items())
def test_only_the_credential_is_masked(text, masked):
    assert scrub(text) == scrub(masked) == masked


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_stays(text):
    assert (scrub(text), has_credential(text)) == (text, False)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*TOKENS, *MASKED, *ORDINARY]), max_size=6), st.sampled_from([" ", "\n", " ; "]))
def test_no_neighbour_shields_a_credential(texts, between):
    assert "qzx" not in scrub(between.join(texts)).lower()


def test_names_of_secrets():
    secret = "aws_secret_access_key s3.session-token DB_PASS azure_storage_sas_key SLACK_WEBHOOK_URL passphrase"
    assert [name for name in secret.split() if not is_secret_name(name)] == []
    assert list(filter(is_secret_name, ["tokenizer", "token_count", "bypass", "secretary", "sort_key"])) == []


def test_every_place_in_a_catalog_is_masked(lake, out):
    text = " ; ".join([*TOKENS, *MASKED])
    tags = {"comment": text, "note": text, f"ghp_{BODY}": "x"}
    rows = pa.table({"x": [1]}, pa.schema([pa.field("x", pa.int64(), metadata=tags)]))
    commit(write(lake / "t", rows, description=text), userMetadata=text, operationParameters={"description": text})
    lakelore.generate(lake, out, values="all")
    (out / "style.css").unlink()  # Its font spells anything.
    assert ("qzx" in all_text(out).lower(), "hooks.slack.com/services/***" in all_text(out)) == (False, True)
