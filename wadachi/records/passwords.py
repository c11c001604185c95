"""Finds passwords in text. One has no shape of its own, so it is known by where it stands.

Every hook's reply passes through here, so an expression is compiled only once a text has one of
the words that it needs.
"""

import re
from collections.abc import Iterator
from functools import cache

from wadachi.value import NamedTuple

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
_USER = r"""[ =]?(?P<opening>\\?["'])?(?P<user>[^\s:"'/]{0,80})[:%]"""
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
    # One in base64 may hold a slash. So does the path after a port.
    _Place("://", r"(?P<sentence>://)[\w.-]{0,80}:(?!\d+/)(?P<value>[\w+/=-]{3,200})@", topic="@"),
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
        rf"{_BOTH_CASES}(?=\\?[\"'`]?[a-z\d!@#%^&+$]++(?![-_/\]]|\.\w)){_VALUE}",
    ),
    _Place(  # an assignment, in most languages and in connection strings
        ":,=,：",
        rf"""(?i){_NAME}(?:\\?["'`]\]?|\*\*|: (?:str|string)(?= =))?"""
        rf"(?P<sign>[ \t]{{0,8}}(?::=|=>|[=:]|：)(?:\*\*)?[ \t]{{0,8}}){_VALUE}",
        is_labelled=True,
    ),
    _Place(  # an XML element, or a name and its value in XML or YAML
        "</,value",
        rf"""(?i){_NAME}(?:\\?["'])?(?:(?: \w+=\\?"[^"<>]*")*"""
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


def may_name_a_password(label: str) -> bool:
    return _has_any(label.lower(), _NAME_WORDS)


def passwords_in(text: str) -> Iterator[tuple[int, int]]:
    """Where each starts and ends. They come in no order, and may overlap."""
    # Frontmatter and JSON escape white space. Two characters for each escape keep every offset.
    unescaped = text.replace("\\r\\n", "  \r\n").replace("\\n", "\r\n").replace("\\t", "  ")
    readings, read = dict.fromkeys((text, unescaped)), set()
    for match, name, is_sure in (found for one in readings for found in _candidates(one)):
        start, value = match.start("value"), match["value"]
        if not match.groupdict().get("quote"):
            value = value.partition("]]>")[0].rstrip(".,)]}")
        if start not in read and _is_password(match, name, value, is_sure):
            yield start, _end_of(match, start + len(value))
        if is_sure:  # In `https://token:TOKEN@host`, the URL's reading is the right one.
            read.add(start)


def _end_of(match: re.Match[str], end: int) -> int:
    """A password is judged by its first word, but it runs on to its closing quote or tag."""
    found, text = match.groupdict(), match.string
    rests = [r"(?:[\w+/=-]|\\[$!#&*]){0,2000}+"]  # What is judged stops at a length or an escape.
    if quote := re.escape(found.get("quote") or found.get("opening") or ""):
        rests.insert(0, rf"(?:''(?=\w)|(?!{quote})\\?.){{0,500}}+(?={quote}(?!\w))")
    elif text.endswith(">", 0, match.start("value")):
        rests.insert(0, r"[^<>\r\n]{0,500}+(?=</)")
    rest = re.compile("|".join(rests)).match(text, end)
    return rest.end() if rest else end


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


def _has_any(text: str, words: str) -> bool:
    return any(map(text.__contains__, _each_of(words)))


@cache
def _each_of(words: str) -> set[str]:
    return set(words.split(","))
