"""Credentials are refused without being repeated. The samples are put together here, so that no
scanner takes this file for a leak."""

import hashlib
import json
import uuid

import pytest

from wadachi.errors import InvalidInput
from wadachi.records.editor import new_text
from wadachi.records.ids import derived_id
from wadachi.records.secrets import added_secrets, redacted

pytestmark = pytest.mark.usefixtures("forked_everywhere")


def filler(length, alphabet="q7Zk2Lm9Xw4Rb"):
    return (alphabet * length)[:length]


def private_key(kind="RSA ", body=None):
    fence = f"{kind}PRIVATE KEY-----"
    return f"-----BEGIN {fence}\n{body or filler(64)}\n{filler(64)}\n-----END {fence}"


TOKEN = "ghp_" + filler(36)
CREDENTIALS = {
    **{f"{kind}key": private_key(kind) for kind in ("", "RSA ", "OPENSSH ", "ENCRYPTED ")},
    "aws id": "AKIA" + filler(16).upper(),
    "aws ini": "aws_secret_access_key = " + filler(40),
    "aws env": "AWS_SECRET_ACCESS_KEY=" + filler(40),
    "aws json": json.dumps({"SecretAccessKey": filler(40)}),
    "azure": "AccountKey=" + filler(86) + "==",
    "google": "AIza" + filler(35),
    "github": TOKEN,
    "github fine-grained": "github_pat_" + filler(22) + "_" + filler(59),
    "gitlab": "glpat-" + filler(20),
    "slack": "xoxb-" + "123456789012-" * 2 + filler(24),
    "stripe": "sk_live_" + filler(24),
    "anthropic": "sk-ant-api03-" + filler(93),
    "openai": "sk-proj-" + filler(120),
    "npm": "npm_" + filler(36),
    "pypi": "pypi-AgE" + filler(120),
    "hugging face": "hf_" + filler(34),
    "vault": "hvs." + filler(90),
    "jwt": f"eyJ{filler(33)}.eyJ{filler(60)}.{filler(43)}",
}


@pytest.mark.parametrize("name", CREDENTIALS)
def test_a_credential_is_found_wherever_it_stands(name):
    for before in ("", "Use ", "export KEY=", "first line\n", "a\t", "KEY_", "https://x:", "鍵"):
        text = before + CREDENTIALS[name]
        for place in ({"body": text}, {"title": text}, {"state": {"notes": [text]}}):
            data, _ = new_text("track", "t.md", {"id": "t-1", "title": "T", "name": "t", **place})
            assert added_secrets(data), (before, place.keys())
        assert filler(13).lower() not in redacted(f"{text!r} is wrong").lower()


@pytest.mark.parametrize(
    "text",
    [
        *(hashlib.new(name, b"x").hexdigest() for name in ("md5", "sha1", "sha256", "sha512")),
        *(derived_id(kind, "x") for kind in ("memory", "decision", "progress", "track")),
        str(uuid.UUID(int=2**127 + 12345)),
        "integrity sha512-" + filler(86) + "==",
        "task-" + hashlib.sha1(b"x").hexdigest(),
        "risk-proj-assessment-of-the-billing-service",
        "Tokens start with ghp_, AKIA or sk-ant-; never commit one.",
        "aws_secret_access_key = ${AWS_SECRET_ACCESS_KEY}",
        "hf_hub_download and npm_config_registry",
        "-----BEGIN PUBLIC KEY-----\n" + filler(64),
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5" + filler(48),
    ],
)
def test_hashes_ids_and_talk_of_secrets_are_not_secrets(text):
    assert added_secrets(text.encode()) == []


@pytest.mark.parametrize("name", ["github", "github fine-grained", "stripe"])
def test_a_token_is_found_though_a_formatter_escaped_its_underscores(name):
    assert redacted(CREDENTIALS[name].replace("_", "\\_") + " a\\_b") == "[secret] a\\_b"


def test_allowing_one_secret_allows_no_other():
    key = private_key().encode()
    assert added_secrets(b"Edited\r\n" + key.replace(b"\n", b"\r\n"), key) == []
    assert [s[:2] for s in added_secrets(private_key(body="A" * 64).encode(), key)] == [
        ("a private key", 1)
    ]
    assert [s[:2] for s in added_secrets(key + b"\n" + TOKEN.encode(), key)] == [
        ("a GitHub token", 5)
    ]


WRITES = [
    ("memory", "store", "--title", TOKEN, "--content", "x"),
    ("memory", "update", "1", "--tags", TOKEN),
    ("memory", "flag-stale", "1", "--reason", f"Leaked:\n{TOKEN}"),
    ("memory", "merge", "1", "2", "--title", "T", "--content", TOKEN),
    ("decision", "log", "--summary", "S", "--alternatives", TOKEN),
    ("pattern", "log", "--name", "N", "--description", "D", "--check", TOKEN),
    ("progress", "log", "--status", "Done", "--description", TOKEN),
    ("active-context", "update", "--patch", json.dumps({"env": {"dump": f"A=1\n{TOKEN}"}})),
    ("product-context", "update", "--set", f"key={TOKEN}"),
    ("link", "add", "memory:1", "refines", "memory:2", "--description", TOKEN),
    ("pr", "add", "memory:1", f"https://{TOKEN}@example.com/pull/1"),
    ("batch",),
    ("edit", "memory:1"),
]


@pytest.mark.parametrize("words", WRITES, ids=lambda words: "-".join(words[:2]))
def test_every_write_refuses_one_unless_told(repo, words, tmp_path):
    repo.store.create_many([{"title": "One"}, {"title": "Two"}])
    options = {
        "input": json.dumps({"title": "T", "body": TOKEN}),
        "env": {"EDITOR": f"""sh -c 'echo {TOKEN} >> "$0"'""", "TMPDIR": str(tmp_path)},
    }
    before = repo.snapshot(), repo.snapshot(".git/wadachi/journal.git")
    done = repo.run(*words, status=1, **options)
    assert "GitHub token" in done.stderr and TOKEN not in done.stdout + done.stderr
    assert (repo.snapshot(), repo.snapshot(".git/wadachi/journal.git")) == before

    repo.run(*words, "--allow-secret", **options)
    assert any(TOKEN.encode() in data for data in repo.snapshot().values())


@pytest.mark.parametrize("flag", ["--status", "--commit", "--supersedes", "--anchor", "--no-such"])
def test_another_error_does_not_repeat_one_either(repo, flag):
    done = repo.call("wadachi", "decision", "log", "--summary", "S", f"{flag}={TOKEN}")
    assert done.returncode and TOKEN not in done.stdout + done.stderr


def test_a_secret_is_refused_before_a_name_loses_its_case(repo):
    with pytest.raises(InvalidInput, match="AWS access key"):
        repo.store.update_track(CREDENTIALS["aws id"], patch={"a": 1})


def test_a_record_that_holds_an_allowed_secret_can_still_be_changed(repo):
    repo.run("memory", "store", "--title", "Example", "--content", TOKEN, "--allow-secret")
    assert repo.store.update("memory:1", importance=9).body == TOKEN
