"""Whether a decision record is in force, and which records it replaces or is replaced by."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

from wadachi import dates
from wadachi.records import relations
from wadachi.records.adr import ties, vocabulary
from wadachi.records.adr.layout import Layout, role_of
from wadachi.records.adr.ties import Tie
from wadachi.records.adr.vocabulary import STATUS, VERB
from wadachi.records.markdown import plain
from wadachi.records.names import ADR_PREFIX, adr_number, handle_for
from wadachi.records.relations import Stated
from wadachi.records.types import FIELDS, canonical_key

UNREAD = "unread"
WOULD_SUPERSEDE = "would supersede it"
UNDECIDED = ("proposed", "draft", "rejected")
# A record moves through these in order, so the latest one that it names counts.
_LIFE = ("draft", "proposed", "active", "revisited", "deprecated", "rejected", "superseded")
_ENDINGS = _LIFE[-3:]
_ARROWS = ("→", "->", "-->", "=>")
_NOT_A_SENTENCE = re.compile(r"\W*$|\s*[^\w\s]|\s+(?:by\b(?!:)|on|as of|since|in (?:\d|favo)|\d)")
_LONGEST_STATUS = 40
_TOO_SHORT = 200  # characters, to tell a text's language by
_ANY_LABEL = re.compile(r"[\s>*_+-]*((?:[^\s:：|\[`]++ ?){1,4})[:：](?!//)[*_]*\s*(\S.*)")
_SET_APART = re.compile(
    r"[\[(（【](?P<bracketed>[^\[\]()（）【】]+)[\])）】]"
    r"|^(?P<first>[^\[(:：]+?)(?=[:：]| [–—|-] )|(?:[:：]| [–—|-] )(?P<last>[^\[(:：–—|-]+)$"
)
_BADGE = re.compile(
    r"\[?!\[([^\]]*)\]\(([^()]*)\)(?:\]\([^()]*\))?|<img\b()[^>]*?src=\"([^\"]*)\"[^>]*>"
)
_LEAD_IN = re.compile(vocabulary.LEAD_IN)


class Outcome(NamedTuple):
    status: str  # one of `vocabulary.STATUSES`, else the record's own few words, else UNREAD
    ties: list[Tie]
    lines: list[str]  # the lines that state the status; none if the record has no status

    @property
    def is_understood(self) -> bool:
        return self.status in _LIFE

    @property
    def is_unfilled(self) -> bool:
        """Whether the status is still a template's list of choices."""
        return self.status == UNREAD and any(map(_is_unfilled, self.lines))


def read_outcome(layout: Layout, fields: Mapping[str, Any], folder: str = "") -> Outcome:
    """`fields` is the record's frontmatter. Its folder may be named for a status, as `rejected`.

    A record is active if it says so, or if we can read enough of it to know that it has no status.
    """
    facts = [(key, line) for key, values in layout.facts.items() for line in values]
    facts += [(key, text) for key, value in fields.items() for text in _texts(value)]
    stated = (_reworded(line) for key, line in facts if role_of(key) == "status")
    title = " ".join(_texts(fields.get("title"))) or layout.title
    lines = [*filter(None, stated), *_banners(layout.header), *_marks(layout.title, folder)]
    guesses = [] if lines else list(dict.fromkeys(_under_other_names(layout, fields)))
    maybe = guesses or ([] if lines else sorted(_set_apart(title, layout.prose), key=len))
    lines = lines or [text for text in maybe if _is_only_a_status(text)][:1] or maybe[:1]
    filled = [line for line in lines if not _is_unfilled(line)]
    labelled = (f"{re.sub('[_-]', ' ', key)}: {line}" for key, line in facts if VERB.search(key))
    others = map(_reworded, [*layout.header, *labelled, *_lines_below(layout)])
    claims = [*_with_successors(filled), *filter(_opens_with_verb, others)]
    found = list(dict.fromkeys(tie for line in claims for tie in ties.ties_in(line)))
    status = _status(filled) if filled else UNREAD if lines else "active"
    if status != "rejected" and any(tie.rel == "superseded_by" for tie in found):
        status = "superseded"
    elif len(guesses) > 1 and status not in _ENDINGS:
        status = UNREAD  # Any of them may be the status.
    elif not lines and (lines := _illegible(layout, fields)):
        status = UNREAD
    return Outcome(status, found, lines)


def read_copied(body: str, fields: Mapping[str, Any], path: str) -> tuple[str, list[Stated]]:
    """The status and the supersessions of a decision record that was copied into the store.

    They count as citations: they change with the text, and may name a file that was not copied.
    """
    # In a file that is not another tool's, the other keys are the team's own.
    is_foreign = adr_number(path) and "type" not in fields
    own = {k: v for k, v in fields.items() if is_foreign or (v and role_of(k) == "status")}
    own = {key: value for key, value in own.items() if not VERB.search(key)}  # read as links
    outcome = read_outcome(Layout(body), own, path.rpartition("/")[0].rpartition("/")[2])
    edges = []
    for label, other, note in outcome.ties:
        rel, swapped = relations.canonical(label)
        name = re.sub(r"\.(html|rst|adoc)$", "", other.name or unquote(other.path or ""))
        if rel not in ("supersedes", "refines") or "://" in name:
            continue
        if label == "supersedes" and outcome.status in UNDECIDED:
            rel, note = "relates_to", WOULD_SUPERSEDE
        if name or other.number is not None:
            handle = handle_for(name, "decision") if name else f"adr-{other.number}"
            edges.append(Stated(rel, handle, swapped, note, cited=True))
    return outcome.status, list(dict.fromkeys(edges))


def _texts(value: Any) -> list[str]:
    """An unquoted `[[link]]` reads as a list in a list."""
    if isinstance(value, list):
        return [text for inner in value for text in _texts(inner)]
    return [] if value is None or str(value) in ("", "null", "~") else [str(value)[:1000]]


def _banners(header: list[str]) -> Iterator[str]:
    """A status under the title with no label: a badge, or a notice that the record has ended."""
    for typed in header:
        words = _after_lead_in(line := _reworded(typed))
        if found := STATUS.match(words):
            rest = words[found.end() :]
            is_alone = _BADGE.search(typed) or not re.search(r"[^\W\d]", rest)
            is_notice = typed.lstrip().startswith(">") or _is_about_itself(line)
            is_ending = found.lastgroup in _ENDINGS and _NOT_A_SENTENCE.match(rest)
            if is_alone or (is_notice and is_ending):
                yield line


def _marks(title: str, folder: str) -> Iterator[str]:
    """A status in the title, as in `[DEPRECATED] Use X`, or as the name of the record's folder."""
    for mark in [*re.findall(r"(?<=[\[(])[^\[\]()]+(?=[\])])|\b[A-Z]{7,}(?=:|$)", title), folder]:
        found = STATUS.match(mark)
        if found and found.lastgroup != "active" and re.fullmatch("| by .*", mark[found.end() :]):
            yield mark


def _under_other_names(layout: Layout, fields: Mapping[str, Any]) -> Iterator[str]:
    """Whatever stands where a status could, under a name that we don't know or under none."""
    facts = [(key, values[0]) for key, values in layout.facts.items()]
    facts += [(key, value) for key, value in fields.items() if isinstance(value, str)]
    facts += [(found[1], found[2]) for found in map(_ANY_LABEL.match, layout.header) if found]
    is_a_record = layout.has("rationale") or layout.has("context")
    for section in layout.sections:
        first, *more = layout.lines_in(section) or [""]
        # Under a heading, a status may have a date, a link or a full stop after it.
        words = re.sub(r"(?:\s*[(\[\d,].*|\.)$", "", first)
        is_short = is_a_record and len(more) < 2 and _is_brief(words)
        is_at_top = section is layout.sections[0] and _is_only_a_status(first)
        if is_short or is_at_top:
            facts.append((section.heading.text, first))
    has_outcome = any(re.fullmatch(vocabulary.MAYBE_STATUS, key) for key, _ in facts)
    for key, typed in facts:
        name, value = plain(key).strip("*_ ").lower(), _reworded(typed).strip("*_ ")
        if re.fullmatch(vocabulary.MAYBE_STATUS, name) and _is_only_a_status(value):
            yield value
        elif _is_known(name) or name[-1:].isdigit() or not _may_be_a_status(value):
            continue  # A number, as in "Step 4: Add indexes", counts things and names no status.
        elif not (has_outcome and _is_only_a_status(value)):  # as "Redis: rejected" is an option
            yield value
    for line in layout.header if layout.sections else ():
        stands_out = re.fullmatch(r"[\s>]*(?:[*_]+.*[*_]|\S+)|\s*>.*", line) or _BADGE.search(line)
        if stands_out and _is_brief(words := _reworded(line).strip("*_>[] ")):
            yield words


def _set_apart(title: str, prose: str) -> Iterator[str]:
    """The few words that a title sets apart may be a status, unless the text speaks of them.

    English titles often name a topic, as in `Billing: use Stripe`. So in an English text, a word
    that we don't know counts only in capitals, or alone in brackets.
    """
    text = prose.replace(title, "").lower()
    words = re.sub(rf"^\[?(?:{ADR_PREFIX})?\d+\]?[\s.:)–—-]*|`[^`]*`", "", title)
    for found in _SET_APART.finditer(words) if re.search(r"\w", text) else ():
        mark = found[found.lastgroup or 0].strip()
        stands_out = mark.isupper() or (found["bracketed"] and " " not in mark)
        is_a_topic = mark.isascii() and _is_english(prose) and not stands_out
        is_a_name = mark.lower() in text or re.fullmatch(r"[A-Z]{1,5}s?", mark)
        may_be = _is_brief(mark) and _may_be_a_status(mark) and not (is_a_topic or is_a_name)
        if may_be or _is_only_a_status(mark):
            yield mark
    if re.search("~~|[❌✗✘✖🚫⛔]", title):  # struck out, or crossed
        yield UNREAD


def _is_known(label: str) -> bool:
    return bool(
        role_of(label)
        or canonical_key(label) in FIELDS["decision"]
        or re.search(vocabulary.OTHER_FACTS, label.replace("_", " "))
        or VERB.search(label)
        or STATUS.match(label)
        or re.fullmatch(vocabulary.MAYBE_STATUS, label)
    )


def _may_be_a_status(value: str) -> bool:
    """A date, a number, a path, a switch and an English sentence are none."""
    if re.fullmatch(rf"(?i)true|false|tbd|(?:{vocabulary.NOTHING})\.?|\S*[/@\d]\S*", value):
        return False
    is_words = re.match(r"\W{0,4}[^\W\d]", value) and not value.startswith(("[", "`"))
    return bool(is_words) and (_is_brief(value) or not _is_english(value))


def _is_english(text: str) -> bool:
    words = re.findall(r"[^\W\d]+", text.lower())
    return 20 * sum(word in vocabulary.ENGLISH for word in words) >= len(words)


def _is_only_a_status(text: str) -> bool:
    found = STATUS.match(words := _bare(text))
    return bool(found and _NOT_A_SENTENCE.match(words[found.end() :]))


def _is_brief(text: str) -> bool:
    """Whether it is a few words, and not a sentence, a list, a link or a date."""
    return bool(re.fullmatch(r"[*_]*[^\W\d][^\s.。,:]{0,19}(?: [^\s.,:]+){0,2}", text.strip()))


def _illegible(layout: Layout, fields: Mapping[str, Any]) -> list[str]:
    """A status that is blank, a symbol or struck out, or a record in a language we don't know."""
    if layout.names_a_status() or "status" in map(role_of, fields):
        return ["it has no words"]
    names = [plain(section.heading.text) for section in layout.sections]
    unknown = [name for name in names if not _is_known(name.lower())]
    if len(names) < 2 or _is_english(layout.prose):
        return []
    if not layout.has("rationale"):
        return unknown[:1]
    # The headings of an English template don't show that we can read what was filled in.
    is_template = any(re.fullmatch(vocabulary.ROLES["rationale"][0], n.lower()) for n in names)
    return [layout.title or UNREAD] if is_template and len(layout.prose) > _TOO_SHORT else []


def _lines_below(layout: Layout) -> Iterator[str]:
    """The lines below the header that may tie the record to another."""
    for section in layout.sections:
        heading, lines = plain(section.heading.text).strip(":"), layout.lines_in(section)
        if section.role is None and VERB.fullmatch(heading):
            yield from (f"{heading}: {line}" for line in lines)
        elif section.role == "links":
            yield from lines
        else:
            sentences = (part for line in lines for part in re.split(r"(?<=\.) (?=This )", line))
            yield from filter(_is_about_itself, sentences)


def _with_successors(lines: list[str]) -> Iterator[str]:
    """In `Superseded (see ADR-3)`, the record that follows is the successor. It gets its verb."""
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        found = STATUS.match(_after_lead_in(line))
        if found and found.lastgroup == "superseded" and not VERB.search(ties.without_links(line)):
            rest = re.split(re.escape(found[0]), line, maxsplit=1, flags=re.IGNORECASE)[-1]
            if not re.search(ties.MENTION, rest) and re.match(
                r"(?i)\W*(see|by|m?adr)\b|\[", following
            ):
                rest = following
            line = "superseded by " + re.sub(r"^[^\w\[]*(?:\d{4}-\d\d-\d\d[^\w\[]*)?", "", rest)
        yield line


def _status(lines: list[str]) -> str:
    """With a date on every status the last one counts, and otherwise the one latest in `_LIFE`."""
    found: list[tuple[tuple[int, ...], int]] = []
    own_words = ""  # what stands before the first known status
    for line in lines:
        days = (date[:3] for date in dates.written_in(line) if date.form == "year first")
        day = max(days, default=())
        found += [(day, _LIFE.index(name)) for name in _statuses_in(line, is_first=not found)]
        is_a_date = not _bare(line) or role_of(re.split("[:：]", line)[0]) == "date"
        if not (found or own_words or is_a_date or _is_on_another_record(line)):
            own_words = plain(line).strip("*_`.-> ")
    is_short = 0 < len(own_words) <= _LONGEST_STATUS and own_words[0] not in "[<|"
    if not found:
        if not own_words:  # Only what it says of other records leaves it in force.
            return "active" if any(map(_is_on_another_record, lines)) else UNREAD
        return own_words if is_short else UNREAD
    last = max(rank for _, rank in found)
    is_dated = all(day for day, _ in found) and _LIFE[last] != "superseded"
    status = _LIFE[max(found)[1] if is_dated else last]
    # In "On hold", followed by "Accepted in 2020", the unknown first line is the status.
    return own_words if status == "active" and is_short and ":" not in own_words else status


def _statuses_in(line: str, *, is_first: bool) -> Iterator[str]:
    """After the first status, `Rejected options are below` is only a sentence.

    A later clause counts if it ends the record's life or follows an arrow. What comes after the
    name of another record may describe that one, and doesn't count.
    """
    own = ties.without_links(ties.up_to_first_record(line))
    _, *parts = re.split(r"(→|-+>|=>|[.,;(|—–]| - | but )", own)
    for at, (separator, clause) in enumerate(
        [("→", line), *zip(parts[::2], parts[1::2], strict=True)]
    ):
        words = _after_lead_in(clause)
        if not (found := STATUS.match(words)):
            continue
        name, rest = found.lastgroup or "", words[found.end() :]
        is_plain = _NOT_A_SENTENCE.match(rest) or VERB.match(words) or "no longer" in found[0]
        lists_options = name == "rejected" and rest.startswith(":")
        if (at or not is_first) and (not is_plain or lists_options):
            continue
        if name in _ENDINGS and ties.ends_in_part(line, max(line.lower().find(found[0]), 0)):
            yield "active"
        elif name in _ENDINGS or separator in _ARROWS:
            yield name


def _is_on_another_record(line: str) -> bool:
    """Whether a line among the statuses is a link to another record, or a partial ending."""
    return bool(
        _opens_with_verb(line)
        or re.fullmatch(r"[A-Za-z ]{3,30} \[\d+\. .*\)", line)
        or re.match(rf"(?:{vocabulary.IN_PART}) (?:{vocabulary.REPLACED})", _bare(line))
    )


def _reworded(line: str) -> str:
    """The line with badges as words, and without what is struck out, unticked or left empty."""
    line = re.sub(r"~~.*?~~|<(del|s)>.*?</\1>|(?<!\S):[a-z_]+:(?!\S)", "", line)
    if re.match(r"(?:\w+: )?\W*?(?:\[ \]|[☐⬜])", line):
        return ""
    line = _BADGE.sub(_badge_words, re.sub(r"\[[xX]\](?![(\[])", "", " ".join(line.split())))
    for pattern, english in vocabulary.REWORDINGS:
        line = re.sub(pattern, english, line, flags=re.IGNORECASE)
    label, colon, value = plain(line).lower().partition(":")
    is_empty = re.fullmatch(rf"[\W_]*(?:(?:{vocabulary.NOTHING})\b.*)?", value)
    if colon and is_empty and VERB.search(label):
        return ""
    chosen = re.findall(r"\*\*(.+?)\*\*", line)
    return chosen[0] if len(chosen) == 1 and _is_unfilled(line) else line.strip()


def _bare(line: str) -> str:
    """The lowercase words, without a list marker, a leading date, an emoji or a `Status:` label."""
    words = plain(line).lower().replace("_", " ")
    words = re.sub(rf"^[\W\d]*(?:{vocabulary.MONTH} (?:\d+,? )?\d{{4}}\W+)?", "", words)
    label, _, value = words.replace("：", ":").partition(":")
    return re.sub(r"^[\W\d]*", "", value) if role_of(label) == "status" else words


def _after_lead_in(line: str) -> str:
    """The bare words that follow an opening such as "This decision has been"."""
    return _LEAD_IN.sub("", _bare(line), count=1)


def _is_about_itself(sentence: str) -> bool:
    found = _LEAD_IN.match(re.sub(r"^\W+|\*", "", sentence[:100].lower()))
    return bool(found and found["subject"])


def _opens_with_verb(line: str) -> bool:
    words = re.sub(rf"^(?:{vocabulary.IN_PART}) *", "", _after_lead_in(line))
    return bool(VERB.match(words)) and not _is_unfilled(line.partition(":")[2])


def _is_unfilled(line: str) -> bool:
    """A template's list of choices, such as `[proposed | rejected | superseded by ADR-0005]`."""
    choices = re.split(r"[|/]|,(?!.*\d)", re.sub(r"\]\([^()]*\)", "]", line))
    is_placeholder = re.fullmatch(r"\s*(?:\{.*\}|<[^<>]*>)\s*", line)
    known = {found.lastgroup for choice in choices if (found := STATUS.match(_bare(choice)))}
    return len(known) > 2 or bool(is_placeholder)


def _badge_words(badge: re.Match[str]) -> str:
    """A badge's address holds its text, as in `badge/status-accepted-green`."""
    address = re.sub(r"^\w+://[^/]*", "", unquote(badge[2] or badge[4] or ""))
    for words in (re.sub(r"[_+]|--", " ", address), badge[1] or ""):
        for word in re.finditer(r"\b\w", words):
            if STATUS.match(words, word.start()):
                return re.split(r"[/&?]|-(?=[a-z.]+$|[0-9a-f]{6})", words[word.start() :])[0]
    return "[badge]"
