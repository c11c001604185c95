"""Recognises credentials in text, and masks them. What is refused and what is masked is the same.

Every hook's reply passes through here, so an expression is compiled only once a text has one of
the words that it needs.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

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

# A password has no shape of its own, so it is known by where it stands.
_TRANSLATED = "kennwort|contraseña|senha|mot de passe|wachtwoord|пароль|密码|パスワード|비밀번호"
_NAME = (
    r"(?P<name>(?<!1)pass(?:wor[dt]|wd|phrase)|(?:(?<![a-z])|(?<=ssh))(?<!--- )"
    r"(?<!tests )(?<!checks )(?:pass|pwd?)|secret|\btoken"
    rf"|(?:secret|api|access|auth)[_ -]?(?:key(?:_base)?|token)|{_TRANSLATED})"
)
_NAME_WORDS = "pass,pw,secret,token,key," + _TRANSLATED.replace("|", ",")
_LABEL = (
    rf"(?:pass(?:wor[dt]|wd|phrase)?|pwd?|secret|token|key(?:_base)?|{_TRANSLATED})"
    r"(?:[^\w .,]|\s+(?:[:=|]|\w+=))"
)
_QUOTE = r"""(?P<quote>\\?["'`])?"""
_VALUE = _QUOTE + r"""(?P<value>(?(quote)[^\s"'`\\]|(?!&\w+=|</|。|，)[^\s"'`\\;]){4,200})"""
# The rest of one shell command, up to an option.
_OPTIONS = r"""\b(?>\\\r?\n|"[^"\n]{0,200}"|'[^'\n]{0,200}'|[^\n|;&`]|&(?!&)){0,200}?\s"""
_USER = r"""[ =]?\\?["']?(?P<user>[^\s:"'/]{0,80})[:%]"""
_CELL = r"[ \t*]*+" + _QUOTE + r"""(?P<value>[^\s|"'`]{4,200}?)["'`*]*[ \t]*(?=\||\r?$)"""
_PGPASS = r":(?:\d{4,5}|\*):(?:[A-Za-z_][\w-]*|\*):(?P<user>[A-Za-z_][\w.@-]*|\*):"
_LOGIN_WORDS = "login,log in,logon,log on,sign in,sign-in,creds,credential,account"
_LOGIN_TOPIC = f"{_LOGIN_WORDS},user,admin,root"
_LOGIN = r"(?i:log ?[io]ns?|sign.?in|cred(?:ential)?s?|account)(?: is| are| as| with)?[:*]* +"
_SURELY_A_USER = r"(?:\b[Aa]dmin\w*|\w@[\w.-]{1,80})[`*]*"
_BOTH_CASES = r"(?-i:(?=\S*[a-z])(?=\S*[A-Z]))"
# What follows a user's name must have a digit, and be no path, file, commit or record's id.
_AFTER_A_USER = r"""(?=["'`]?(?![0-9a-f]+\b|[a-z]-)(?=\S*\d)[\w!@#%^&+$*?-]++(?![/(:=]|\.\w))"""
_WORD = r"\w[\w!@#%^&+-]*+"
_PHRASE = (
    r"(?im)(?P<flag>--[\w-]{0,30}?)?(?P<name>pass(?:word|wd| ?phrase)|(?:seed|recovery).?phrase)"
    r"""(?: for(?: [\w.-]+){1,4}?)?[\\"'`*]{0,2}"""
    r"(?P<sign>(?: is| was):? | ?[:=|]\** *|(?(flag) |(?!)))"
    rf"{_QUOTE}(?P<value>{_WORD}(?: {_WORD}){{1,23}})"
    r"""(?=(?(quote)[.?]?(?P=quote)|(?:\. |\.? *(?:[|"]|\\[nr]|\r?$))))"""  # the end of the phrase
)


class _Place(NamedTuple):
    words: str  # Commas part them. The text must hold one, in any case.
    pattern: str
    is_sure: bool = False  # Nothing but a password stands here, so even a plain word is one.
    is_labelled: bool = False  # It needs a `_LABEL`, which is quicker to rule out.
    topic: str = ""  # The text must hold one of these words too.


_PLACES = (
    _Place("@", r"://(?P<user>[^\s:/@]{0,80}):(?P<value>[^\s/]{3,200})@[\w\[$<{]", True),
    _Place("@", r"\b(?P<user>\w{1,80}):(?P<value>[^\s/]{3,200})@(?:tcp\(|[\w.-]{1,80}:\d\d)"),
    _Place("oracle:,sqlplus", r"(?:thin:|sqlplus +)(?P<user>\w+)/(?P<value>[^\s/@]{3,200})@", True),
    _Place(
        "curl", rf"\bcurl{_OPTIONS}(?:-[a-zA-Z]{{0,5}}?[uU]|--(?:proxy-)?user){_USER}{_VALUE}", True
    ),
    _Place("smbclient,lftp", rf"\b(?:smbclient|lftp){_OPTIONS}-[uU]{_USER}{_VALUE}", True),
    _Place(" -a ,--auth", rf"\b(?:https?|xh)(?= ){_OPTIONS}(?:-a|--auth){_USER}{_VALUE}", True),
    _Place("mysql,mariadb", rf"\b(?:mysql|mariadb)[a-z]*{_OPTIONS}-p{_VALUE}", True),
    _Place("mysql", rf"\bmysql[a-z]*{_OPTIONS}(?P<sentence>-p|password) +{_VALUE}"),
    _Place("sshpass", rf"\bsshpass +-p *{_VALUE}(?=\S* +(?:ssh|scp|sftp|rsync)\b)", True),
    _Place(" -p", rf"\b(?:sshpass|mongo[a-z]*|login|cqlsh|7z){_OPTIONS}-p *{_VALUE}"),
    _Place("-cli ", rf"\b(?:redis|valkey)-cli{_OPTIONS}(?:-a|AUTH|auth) +{_VALUE}"),
    _Place("openssl", rf"\bopenssl{_OPTIONS}-k +{_VALUE}"),
    _Place(" -p", rf"\b(?:sqlcmd|bcp|zip|unzip|ipmitool|mosquitto_\w+){_OPTIONS}-P *{_VALUE}"),
    _Place("ldap", rf"\bldap[a-z]+{_OPTIONS}-w +{_VALUE}"),
    _Place("htpasswd", rf"\bhtpasswd +-\w*b\w* +(?:\S+ +){{1,2}}{_VALUE}(?![^`\n]* )"),
    _Place(
        "--password-stdin,sudo -s,chpasswd",
        rf"\becho +{_VALUE}\S? *\|[^\n]{{0,200}}(?:--password-stdin|sudo -S|chpasswd)",
    ),
    _Place("securestring", rf"ConvertTo-SecureString +(?:-String +)?{_VALUE}"),
    _Place(  # a call that takes a user and then a password
        "auth(,auth=(,login(",
        rf"""(?i)(?:auth=?|login)\(\\?["'][^\s"']{{1,80}}["'](?P<sentence>,) *"""
        rf"""(?=\\?["']){_VALUE}""",
    ),
    _Place("storepass,keypass,requirepass", rf"(?:\s-(?:store|key)|\brequire)pass +{_VALUE}"),
    _Place("pgpass,:543,432:", _PGPASS + _VALUE, True),
    _Place(  # On another port, only the host tells such a line from a cache's key.
        ":*:,host:,.com:,.net:,.org:,.io:,.internal:,.local:",
        rf"(?:\.[\w-]{{1,63}}|host|\*)(?P<sentence>{_PGPASS}){_VALUE}",
    ),
    _Place(" / ", rf"{_SURELY_A_USER} / {_AFTER_A_USER}{_VALUE}"),
    _Place(" / ", rf"(?P<sentence> / ){_BOTH_CASES}{_AFTER_A_USER}{_VALUE}", topic=_LOGIN_TOPIC),
    _Place(_LOGIN_WORDS, rf"{_LOGIN}[^\s/:]{{1,80}}(?P<sentence>[/:]| / ){_AFTER_A_USER}{_VALUE}"),
    _Place("password,passwd,phrase", _PHRASE),
    _Place("password", rf"\slogin \S+\s+password +{_VALUE}"),
    _Place(
        "password ,passwd ,passphrase ,-pass ,_pass ,-secret ,_secret ,-token ,_token ,-key ,_key ",
        rf"(?i)(?:--[\w-]{{0,30}}?|\bENV \w{{0,30}}?){_NAME} +(?!-){_VALUE}",
    ),
    _Place(
        "identified,password",
        rf"(?:(?i:identified (?:with \w+ )?by|with password)|PASSWORD) (?=\\?'){_VALUE}",
    ),
    _Place("identified by", rf"(?P<sentence>IDENTIFIED BY) {_VALUE}"),
    _Place(
        "authorization", rf"(?i)(?P<name>authorization)\W{{1,5}}(?:bearer|basic|token) {_VALUE}"
    ),
    _Place(
        "password,passphrase",
        rf"(?i)pass(?:word|phrase)(?: for(?: [\w.-]+){{1,4}}?)?(?P<sentence>:| is| was):? {_VALUE}",
    ),
    _Place(  # Only marks part the word from the value, as in a call, a table or the next line.
        "password",
        r"(?i)(?<!1)passwords?(?: \(\w+\))?"
        r"(?P<sentence>(?:</?t[dh]>|[\s*:=?|>,(\[\]：-]|[\"'`](?!\w)){1,20}+)"
        rf"{_BOTH_CASES}(?=[\"'`]?[a-z\d!@#%^&+$]++(?![-_/\]]|\.\w)){_VALUE}",
    ),
    _Place(  # an assignment, in most languages and in connection strings
        ":,=,：",
        rf"""(?i){_NAME}(?:\\?["'`]\]?|\*\*|: (?:str|string)(?= =))?"""
        rf"(?P<sign>[ \t]{{0,8}}(?::=|=>|[=:]|：)(?:\*\*)?[ \t]{{0,8}}){_VALUE}",
        is_labelled=True,
    ),
    _Place(  # an XML element, or a name and its value in XML or YAML
        "</,value",
        rf"""(?i){_NAME}(?:\\?["'])?(?:(?: \w+="[^"<>]*")*"""
        rf"""(?:><!\[CDATA\[|>(?=[^<>]{{4,300}}</)\s*)"""
        rf"|(?:</\w+>|[,\s])\s{{0,80}}(?:value=|\W?value\W?: *|<value>)){_VALUE}",
        is_labelled=True,
    ),
    _Place("value=", rf"""(?i)value={_VALUE}\S+ (?:name|key)=\S{{0,80}}?{_NAME}\\?["']"""),
    _Place("|", rf"(?im){_NAME}[`*:]*[ \t]*\|{_CELL}", is_labelled=True),  # a table's row
)
# Most texts have no label and none of these words, so no place has to be tried.
_LEADS = ",".join(place.words for place in _PLACES if not place.is_labelled)
_PLACEHOLDER = (
    r"(?i)^[$%<{\[(*=:&/~.|]|[<{].*[>}]|\$[{(]|[a-z]{3}\d?[(\[]|://|\.\.\.|…|•"
    r"|^#\{|^@[a-z._]+@$"
    r"|(.)\1{3}|^abc(?:123|def)|example|sample|change.?(?:me|it|this)|replace|your|placeholder"
    r"|redacted|dummy|fake|xxx|random|^my[_-]|[_-](?:here|encoded|encrypted|hashed)$"
    r"|^[a-z]+\|[a-z]+\b|^utf-?\d|^[a-z_]+(?:\.[a-z_]\w*)+$|^(?-i:[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)$"
    r"|^(?:arn|vault|ssm):|/secrets/|^(?:var)?char\d|^(?-i:[A-Z]{2,5})-\d+$"
)
# A value that is made of these words alone stands for a password, or is one that everybody knows.
_STAND_INS = (
    r"(?i)(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|user(?:name)?|admin|root|guest|test|dev"
    r"|local|demo|default|postgres|mysql|redis|db|app|api|my|the|some|new|old|super|strong|secure"
    r"|foo|bar|baz|true|false|none|null|string|value|todo|required|optional|top|very|access"
    r"|current|client|id|\d(?!\d)|123[4-9]*|argon2\w*|bcrypt|pbkdf2|sha\d+|base64"
    r"|hmac|ed25519|hidden|masked|encrypted|hashed|[_:-])++"
)
_IDENTIFIER = (
    r"(?:(?:[A-Z]{0,5}[a-z]{2,}+|[A-Z]{2,5}|[a-z]\d+[a-z]?|v\d)\d{0,4}[-_./:]?+|\d+[-_.]?)++"
)
_WORD_AND_YEAR = r"[A-Z][a-z]{3,}(?:19|20)\d\d"  # a favourite form of password, and a rare name
# A phrase with one of these words is a prompt, a message or a remark about a password.
_ABOUT_PASSWORDS = (
    r"(?i)\b(?:pass\w*|phrase|words?|char\w*|enter|type|confirm|must|should|cannot|not|no|too"
    r"|required|optional|invalid|incorrect|wrong|missing|empty|same|see|ask|vault|env\w*|here)\b"
)
# Words that were picked at random make no sentence.
_GRAMMAR = (
    r"(?i)^\w{3,}(?:ed|ly|ing)\b|\b(?:an?|the|is|are|was|be|has|have|of|to|in|on|at|by|as|or|and"
    r"|for|from|with|via|per|if|when|it|its|this|that|only|never|always|now|use[sd]?|can|will)\b"
)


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
        return {redacted_in(name): redacted_in(item, str(name)) for name, item in value.items()}
    return [redacted_in(item) for item in value] if isinstance(value, (list, tuple)) else value


@lru_cache(maxsize=512)  # A long list of results repeats its keys, and many of its values.
def _redacted_under(key: str, value: str) -> str:
    if _has_any(key.lower(), _NAME_WORDS):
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


def restored_in(value: Any, present: Any) -> Any:
    """Undoes `redacted_in`, for a value that someone was shown and has handed back edited."""
    if isinstance(value, dict) and isinstance(present, dict):
        return {key: restored_in(item, present.get(key)) for key, item in value.items()}
    if isinstance(value, list) and isinstance(present, (list, tuple)):
        originals = {str(redacted_in(item)): item for item in present}
        return [originals.get(str(item), item) for item in value]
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


def _has_any(text: str, words: str) -> bool:
    return any(map(text.__contains__, _each_of(words)))


@cache
def _each_of(words: str) -> set[str]:
    return set(words.split(","))


def _spans(text: str) -> list[_Span]:
    """The credentials in order. Those that overlap are joined, and a token names the kind."""
    if len(text) < 12:
        return []
    joined: list[_Span] = []
    for span in sorted([*_tokens(text), *_passwords(text)], key=lambda span: span.start):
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


def _passwords(text: str) -> Iterator[_Span]:
    read = set()
    for match, name, is_sure in _candidates(text):
        start, value = match.start("value"), match["value"]
        if not match.groupdict().get("quote"):
            value = value.partition("]]>")[0].rstrip(".,)]}")
        if start not in read and _is_password(match, name, value, is_sure):
            yield _Span(start, start + len(value), PASSWORD)
        if is_sure:  # In `https://token:TOKEN@host`, the URL's reading is the right one.
            read.add(start)


def _candidates(text: str) -> Iterator[tuple[re.Match[str], str, bool]]:
    """Each value in a password's place, with the name that it has there and `is_sure`."""
    lower = text.lower()
    is_named = _has_any(lower, _NAME_WORDS)
    has_label = is_named and re.search(_LABEL, lower)
    places = _PLACES if has_label or _has_any(lower, _LEADS) else ()
    for words, pattern, is_sure, is_labelled, topic in places:
        is_possible = has_label if is_labelled else is_named or _NAME not in pattern
        if is_possible and _has_any(lower, words) and _has_any(lower, topic):
            for match in re.finditer(pattern, text):
                yield match, match.groupdict().get("name", "password"), is_sure
    if is_named and "|" in text and _has_any(text, "-|,|-,- |,| -,:|,-+"):
        yield from ((cell, name, False) for cell, name in _cells_under_a_heading(text))
    if is_named and "</th>" in lower:
        yield from ((cell, name, False) for cell, name in _html_cells_under_a_heading(text))


def _cells_under_a_heading(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """The cells of a markdown table's columns that are headed "Password" or the like."""
    for table in re.finditer(r"(?m)^(.*)\n[ \t>|:+]*-[-:|+ \t]*\r?\n((?:.*\|.*\n?)+)", text):
        for column, heading in enumerate(table[1].split("|")):
            if named := re.search(rf"(?i){_NAME}(?: \(.*)?\W*$", heading):
                row = re.compile(rf"(?m)^(?:[^|\n]*\|){{{column}}}{_CELL}")
                yield from ((cell, named["name"]) for cell in row.finditer(text, *table.span(2)))


def _html_cells_under_a_heading(text: str) -> Iterator[tuple[re.Match[str], str]]:
    for table in re.finditer(r"(?is)<table.*?(?:</table>|\Z)", text):
        for column, heading in enumerate(re.findall(r"(?i)<th\b[^<>]*>([^<]*)", table[0])):
            if named := re.search(rf"(?i){_NAME}\W*$", heading):
                skipped = rf"(?:\s*<td(?>.*?</td>)){{{column}}}"
                row = re.compile(rf"(?is)<tr[^<>]*>{skipped}(?:\s*<\w[^<>]*>)++\s*{_VALUE}")
                yield from ((cell, named["name"]) for cell in row.finditer(text, *table.span()))


def _is_password(match: re.Match[str], label: str, value: str, is_sure: bool) -> bool:
    found, name = match.groupdict(), label.lower()
    user = (found.get("user") or "").lower()
    if value.lower() in (name, user) or re.fullmatch(_STAND_INS, value):
        return False
    if len(value) < 3 or re.search(_PLACEHOLDER, value) or match["value"].endswith("..."):
        return False
    if re.fullmatch(r"(?i)[a-z_-]*(?:password|passwd|secret|(?<!com)pass$)[a-z_-]*", value):
        return False
    if " " in value:
        return _is_passphrase(match)
    if is_sure:
        return not re.fullmatch(r"[\d:]{1,11}", value)  # That is a port, as in ssh://host:22@jump.
    is_mixed = bool(re.search(r"\d|\w[!@#%^&+]\w", value) and re.search("[A-Za-z]", value))
    if not (name.isascii() or value.isascii()):  # It is prose, which may have no spaces.
        return False
    if found.get("sentence") or re.search("secret|token|key|auth", name):
        # These words have other meanings, so the value must look made up by a machine.
        shortest = 8 if found.get("sentence") else 12
        is_name = re.fullmatch(_IDENTIFIER, value) and not re.fullmatch(_WORD_AND_YEAR, value)
        return is_mixed and len(value) >= shortest and not is_name
    # A word with no digit may be prose or a variable, unless it is quoted or set as in a shell.
    after = match.string[match.end() : match.end() + 1]
    if found.get("quote"):
        is_literal = after != " " and (found["quote"] != "`" or bool(found.get("sign")))
    elif found.get("sign") == "=":
        is_literal = label.isupper() or after == ";" or (value.isalnum() and len(value) > 11)
    else:
        is_literal = after == "<"
    is_literal = is_literal and (name.startswith(("passw", "passp", "pwd")) or label.isupper())
    is_run_together = bool(re.fullmatch("[a-z]{16,}", value))
    return len(value) >= 6 and (is_mixed or is_literal or is_run_together)


def _is_passphrase(match: re.Match[str]) -> bool:
    """Tells a password of several words from the prose that more often follows its label."""
    phrase, words = match["value"], match["value"].split()
    plain_words = [word for word in words if re.fullmatch(_STAND_INS, word)]
    if len(phrase) < 12 or plain_words == words or re.search(_ABOUT_PASSWORDS, phrase):
        return False
    # After `PASSWORD=` a command may follow, and `"password": "..."` may be a program's message.
    sign = "" if "phrase" in match["name"].lower() else match["sign"]
    if sign == "=" or (match["quote"] and sign not in (": ", " = ")):
        return bool(match["quote"])
    is_sentence = re.search(_GRAMMAR, phrase) or not (phrase[0].islower() or phrase.istitle())
    return len(words) >= (3 if match["quote"] else 4) and not (is_sentence or plain_words)


def _without_remains(text: str) -> str:
    """Masks what is left of a credential that was cut short, or made into a file's name."""
    for start, _, _ in _STARTS if "…" in text else ():
        if start in text:
            text = re.sub(rf"\b{re.escape(start)}(?=[\w-]{{0,30}}\d)[\w.-]{{8,200}}…", MASK, text)
    if ".md" in text:  # The first release named a file after its title, in lower case.
        random = r"(?![0-9a-f]{10,12}-)(?=(?:[a-z]*\d+[a-z]){2}[a-z]*\d)[a-z0-9]{10,48}"
        text = re.sub(rf"(?<=-){random}(?=[a-z0-9-]{{0,48}}-[a-z0-9]{{6}}\.md)", MASK, text)
    return text
