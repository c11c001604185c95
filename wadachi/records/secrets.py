"""Recognises credentials in text, and masks them. What is refused and what is masked is the same.

A credential is a password, or a token in one of the formats below. A format's expression is
compiled only once a text has its first letters, since every hook's reply passes through here.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from wadachi.records.passwords import may_name_a_password, passwords_in
from wadachi.value import NamedTuple

MASK = "[secret]"
STORED_MASK = "(secret-withheld)"  # In frontmatter, YAML would read square brackets as a list.
PASSWORD = "a password"

_BASE64 = "[A-Za-z0-9/+]"
_GAP = r"""(?:[\s>"',-]|\+(?=\s)|\\[nr])*+"""  # between a key's lines, also in a quotation or JSON
_KEY_BODY = (
    rf"(?:{_GAP}(?:{_BASE64}{{20,}}=*|(?<=\n){_BASE64}+=*(?=\r?\n|\Z)"
    r"|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*))*+"
    r"(?:[\s\w+/=\\>]{0,80}-----END [A-Z0-9 ]*-----)?"
)
# Each row has a kind, the words that it can start with, and what follows. These are only the
# formats that services give their secrets, so no hash or id is taken for one.
_TOKENS = (
    ("a private key", "-----BEGIN", rf" [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----{_KEY_BODY}"),
    ("a private key", "PuTTY-User-Key-File-", r"\d: (?s:.{0,9000}?Private-MAC: \w+)?"),
    ("a private key", "AGE-SECRET-KEY-1", "[0-9A-Z]{50,}"),
    ("an AWS access key", "AKIA ASIA", "[0-9A-Z]{16}(?![0-9A-Za-z])"),
    ("an AWS secret key", "aws_secret_ AWS_SECRET_", rf"(?i:key)\W{{1,6}}{_BASE64}{{40,}}"),
    ("an AWS secret key", "secret Secret SECRET", rf"(?i:.?access.?key)\W{{1,6}}{_BASE64}{{40,}}"),
    ("an Azure key", "AccountKey= SharedAccessKey=", f"{_BASE64}{{40,}}"),
    ("a Google credential", "AIza ya29.", r"[\w-]{35,}"),
    ("a Google credential", "GOCSPX-", r"[\w-]{24,}"),
    ("a DigitalOcean token", "doo_v1_ dop_v1_ dor_v1_", "[0-9a-f]{64,}"),
    ("a Databricks token", "dapi", "[0-9a-f]{32,}"),
    ("a Vault token", "hvs. hvb.", r"[\w-]{24,}"),
    ("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", "[A-Za-z0-9]{30,}"),
    ("a GitHub token", "github_pat_", r"\w{40,}"),
    ("a GitLab token", "glpat- glrt- gldt- glptt-", r"[\w-]{20,}"),
    ("an Atlassian token", "ATATT3", r"[\w=-]{60,}"),
    ("a Slack token", "xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp-", r"\d[\w-]{15,}"),
    ("a Slack token", "hooks.slack.com/services/", r"T\w+/B\w+/\w{20,}"),
    ("a Discord webhook", "discord.com/ discordapp.com/", r"api/webhooks/\d+/[\w-]{60,}"),
    ("a Stripe key", "sk_live_ sk_test_ rk_live_", "[A-Za-z0-9]{16,}"),
    ("a Stripe key", "whsec_", "[A-Za-z0-9]{32,}"),
    ("a Shopify token", "shpat_ shpss_ shpca_ shppa_", "[0-9a-fA-F]{32,}"),
    ("a SendGrid key", "SG.", r"[\w-]{22}\.[\w-]{40,}"),
    ("an API key", "sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-v1-", r"[\w-]{24,}"),
    ("an API key", "sk- gsk_ xai- lin_api_", "[A-Za-z0-9]{32,}"),
    ("a package registry token", "npm_ hf_ rubygems_", "[A-Za-z0-9]{34,}"),
    ("a package registry token", "pypi-AgE dckr_pat_", r"[\w-]{27,}"),
    ("a signed web token", "eyJ", r"(?:(?![-_]eyJ)[\w-]){10,}+\.eyJ[\w-]{10,}+\.[\w-]{20,}"),
)
_STARTS = [(start, kind, rest) for kind, starts, rest in _TOKENS for start in starts.split()]
# A token starts a word, or follows an escape: frontmatter spells a line break `\n`, a URL `%0A`.
_BEFORE_A_TOKEN = r"(?:^|[^A-Za-z0-9]|\\[a-zLNP0]|%[0-9A-F]{2})\Z"


class Secret(NamedTuple):
    """`text` is for comparing. A message names only the kind and the line."""

    kind: str
    line: int
    text: str


class _Span(NamedTuple):
    start: int
    end: int
    kind: str


def added_secrets(new: bytes, old: bytes | None = None) -> list[Secret]:
    """Returns the credentials in `new` that `old` lacks."""
    found = list(_secrets(new))
    known = {secret.text for secret in _secrets(old)} if found and old else set()
    return [secret for secret in found if secret.text not in known]


def redacted(text: str) -> str:
    """The text with a mask for each credential. Cut a text after this, and never before."""
    for span in reversed(_spans(text)):
        text = f"{text[: span.start]}{MASK}{text[span.end :]}"
    return _without_remains(text)


def redacted_part(part: str, *wholes: str) -> str:
    """For lines out of longer texts, which may lack the header or label that marks a credential."""
    for whole in wholes:
        for piece in _credential_lines(whole):
            part = part.replace(piece, MASK)
    return redacted(part)


@lru_cache(maxsize=32)
def _credential_lines(text: str) -> list[str]:
    lines = (
        line.strip() for span in _spans(text) for line in text[span.start : span.end].split("\n")
    )
    return sorted({line for line in lines if len(line) > 3}, key=len, reverse=True)


def redacted_in(value: Any, key: str = "") -> Any:
    """A JSON value with every text in it redacted. A key such as `password` counts too."""
    if isinstance(value, str):
        return _redacted_under(key, value)
    if isinstance(value, dict):
        labels = {"value": value.get("name") or value.get("key")}  # as in a list of variables
        return {
            redacted_in(name): redacted_in(item, str(labels.get(name) or name))
            for name, item in value.items()
        }
    return [redacted_in(item, key) for item in value] if isinstance(value, (list, tuple)) else value


@lru_cache(maxsize=512)  # A long list of results repeats its keys, and many of its values.
def _redacted_under(key: str, value: str) -> str:
    if may_name_a_password(key):
        label = f'{key}: "'
        if (masked := redacted(f'{label}{value}"')).startswith(label) and masked.endswith('"'):
            return masked[len(label) : -1]
    return redacted(value)


def withheld(data: bytes, secrets: list[Secret] | None = None) -> bytes:
    """A file's content with a mask for each of `secrets`, or for every credential in it."""
    texts = None if secrets is None else {secret.text for secret in secrets}
    text = _searchable(data)
    spans = [s for s in _spans(text) if texts is None or _essence(text[s.start : s.end]) in texts]
    if not spans:
        return data
    places = [at for at, byte in enumerate(data) if byte] if b"\0" in data else range(len(data))
    for span in reversed(spans):
        first, stop = len(_bytes(text[: span.start])), len(_bytes(text[: span.end]))
        start, end = places[first], places[stop - 1] + 1
        padding = data[start + 1 : places[first + 1]]  # the NUL bytes of UTF-16
        mask = padding.join(letter.encode() for letter in STORED_MASK)
        data = data[:start] + mask + data[end:]
    return data


def restored(masked: bytes, present: bytes | None) -> bytes:
    """Undoes `withheld` as far as `present` still has the credentials, on lines that are alike."""
    if STORED_MASK.encode() not in masked or not present or b"\0" in masked + present:
        return masked
    from difflib import get_close_matches

    text = _searchable(present)
    values = [text[span.start : span.end] for span in _spans(text)]
    for span in reversed(_spans(text)):
        text = f"{text[: span.start]}\0{text[span.end :]}"  # The long mask would make lines alike.
    lines = _searchable(masked).replace(STORED_MASK, "\0").split("\n")
    held = [line.rstrip() for line in text.split("\n") if "\0" in line]
    for line in held:
        own, values = values[: line.count("\0")], values[line.count("\0") :]
        waiting = {one.rstrip(): at for at, one in reversed(list(enumerate(lines))) if "\0" in one}
        edited = [one for one in waiting if one == line or one not in held]
        for alike in get_close_matches(line, edited, 1, 0.5):
            for value in own:
                lines[waiting[alike]] = lines[waiting[alike]].replace("\0", value, 1)
    return _bytes("\n".join(lines).replace("\0", STORED_MASK))


def restored_in(value: Any, present: Any, key: str = "") -> Any:
    """Undoes `redacted_in`, for a value that someone was shown and has handed back edited."""
    if isinstance(value, dict) and isinstance(present, dict):
        return {name: restored_in(item, present.get(name), name) for name, item in value.items()}
    if isinstance(value, list) and isinstance(present, (list, tuple)):
        originals: dict[str, list[Any]] = {}  # Items that were shown alike keep their order.
        for item in present:
            originals.setdefault(str(redacted_in(item, key)), []).append(item)
        return [(originals.get(str(item)) or [item]).pop(0) for item in value]
    if not (isinstance(value, str) and isinstance(present, str) and MASK in value):
        return value
    if value == MASK:  # Only its key gave it away.
        return present
    text, had = (t.encode(errors="replace") for t in (value.replace(MASK, STORED_MASK), present))
    return restored(text, had).decode(errors="replace").replace(STORED_MASK, MASK)


def _secrets(data: bytes) -> Iterator[Secret]:
    text, line, counted_to = _searchable(data), 1, 0
    for start, end, kind in _spans(text):
        line, counted_to = line + text.count("\n", counted_to, start), start
        yield Secret(kind, line, _essence(text[start:end]))


def _searchable(data: bytes) -> str:
    """Dropping NUL bytes lets the search see ASCII in a file that was saved as UTF-16."""
    return data.replace(b"\0", b"").decode(errors="surrogateescape")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _essence(secret: str) -> str:
    """Removes white space and escapes, so that a reformatted secret is recognised."""
    return re.sub(r"\s|\\[nr]|\\(?=_)", "", secret)


def _spans(text: str) -> list[_Span]:
    """The credentials in order. Those that overlap are joined, and a token names the kind."""
    if len(text) < 12:
        return []
    joined: list[_Span] = []
    passwords = (_Span(start, end, PASSWORD) for start, end in passwords_in(text))
    for span in sorted([*_tokens(text), *passwords], key=lambda span: span.start):
        if joined and span.start < (last := joined[-1]).end:
            kind = span.kind if last.kind == PASSWORD else last.kind
            joined[-1] = _Span(last.start, max(last.end, span.end), kind)
        else:
            joined.append(span)
    return joined


def _tokens(text: str) -> Iterator[_Span]:
    # Formatters of markdown escape underscores. Two of them keep every offset as it is.
    bare, text = text.replace("\\_", "_"), text.replace("\\_", "__")
    has_long_word = max(map(len, text.split()), default=0) >= 20
    for start, kind, rest in _STARTS if has_long_word or "-----" in text else ():
        if start in bare:
            for match in re.finditer(re.escape(start).replace("_", "__?") + rest, text, re.ASCII):
                before = text[max(match.start() - 3, 0) : match.start()]
                is_placeholder = re.search(r"(?i)x{12}|\byour[-_]", match[0][:60])
                if (start[0] == "-" or re.search(_BEFORE_A_TOKEN, before)) and not is_placeholder:
                    yield _Span(*match.span(), kind)


def _without_remains(text: str) -> str:
    """Masks what is left of a credential that was cut short, or made into a file's name."""
    for start, _, _ in _STARTS if "…" in text else ():
        if start in text:
            text = re.sub(rf"\b{re.escape(start)}(?=[\w-]{{0,30}}\d)[\w.-]{{8,200}}…", MASK, text)
    if ".md" in text:  # The first release named a file after its title, in lower case.
        random = r"(?![0-9a-f]{10,12}-)(?=(?:[a-z]*\d+[a-z]){2}[a-z]*\d)[a-z0-9]{10,48}"
        text = re.sub(rf"(?<=-){random}(?=[a-z0-9-]{{0,48}}-[a-z0-9]{{6}}\.md)", MASK, text)
    return text
