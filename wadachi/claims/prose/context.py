"""What a reference's sentence and section make of it: a claim, an example or a piece of history."""

import re
from collections.abc import Iterator

from wadachi.claims.prose.documents import Cue, Document, Reference, is_page, words_of
from wadachi.claims.prose.markup import Block, headings_in
from wadachi.records.markdown import sections_under

_WORDS_AROUND = 4
# A line that is no heading, and the start of one that carries on its sentence.
_WRAPPED = re.compile(r"[ \t>]*+(?!#+ |```).+\n[ \t>]*+(?![-*+] |\d+[.)] |#+ |```)[^|]")
_SENTENCE_END = re.compile(r"(?<!e\.g)\. ")

_GONE = "(?:removed|deleted|dropped|renamed|replaced|retired|gone)"
# Words just before a reference, and just after it, which say that it is gone or should go.
_ASKS_REMOVAL = re.compile(
    r"\b(?:(?:remov|delet|dropp?|renam|replac|retir)(?:e|ed|ing)?(?: the)?(?: old| legacy)?[ `*]+"
    r"|(?:no|never an?) [`*]+"
    r"|(?:instead of|rather than|(?:migrated|renamed) from|formerly|previously|no longer|used to)"
    r"\b[^.,;:`|]*`?)$"
)
_STATES_REMOVAL = re.compile(
    r"[()`*]*+(?:(?:,| and|, and| /) `[^`]+`)* +"
    rf"(?:(?:is|are|was|were|ha\w+ been|will be)(?: \w+ly| now| all| both)? {_GONE}"
    r"|no longer exists?)\b"
)
_OF_THE_PAST = re.compile(
    rf"\b(?:{_GONE}|no longer|any ?more|former(?:ly)?|previous(?:ly)?|used to|once|old|legacy|was"
    r"|were|moved|deprecated|obsolete|instead|not|never|no|don.t|migrat\w+|supersed\w+|e\.g"
    r"|histor\w+|example|creat\w+|generat\w+|replacing)\b|→|->|\[[x ]\]"
    r"|^\W*(?:added|changed|fixed|implemented|introduced|refactored|updated)\b"
    r"|(?=\w)[^\0-\u036f]"  # in another script, there is no telling
)
_BEFORE_EXAMPLE = re.compile(
    r"\b(?:e\.g\.|ex(?=\.?:)|for example|examples?(?: \w+)?(?=\W*:)|such as|like|saved?|create)"
    r"\W(?:(?!\. ).)*$|\byour (?:\S+ )?[`*]*$"
)
_BEFORE_NEW_FILE = re.compile(
    r"\b(?:create|save(?: \w+){0,3} (?:as|to|in)|add an?)(?: (?:an?|the|new|empty|your|own))*"
    r"(?:(?: \w+)? (?:file|module|script|folder|directory),?(?: (?:called|named|at))?)?:? [`*]*$"
)
_OF_THE_READER = re.compile(r"\byour (?:own|\w* ?(?:project|app|application|repo\w*|site))\b")
_SENDS_READER = re.compile(r"\b(?:read|see|follow|consult|refer|review|check|\w+ed in)\b")
_CLAIMS_NOTHING = re.compile(
    r"(?:upgrad|migrat)\w+ (?:guide|notes|from|to v?\d|v?\d)|\d (?:upgrade|migration)"
    r"|^\W*(?:upgrading|migrating|breaking changes|changelog|release notes|what.s new.*)$"
    r"|\b(?:(?:rejected|considered) (?:alternatives|approaches|options)"
    r"|(?:alternatives|approaches|options) (?:we )?(?:rejected|considered))\b"
)
_ON_SOME_WORK = re.compile(
    r"(?<![a-z])(?:plan|roadmap|proposal|rfc|task list|phase \d|progress|completed|20[12]\d"
    r"|(?:re(?:port|sult|search|factor(?:ing)?|trospective)|spike|investigation|post-?mortem)s?)(?![a-z])"
)
_FORBIDS = re.compile(r"\b(?:don.t|do not|never|avoid)\b(?!.*(?:; | instead| use ))")
_ON_NAMING = re.compile(r"\b(?:naming|suffix|prefix|(?:camel|pascal|snake_|kebab-)case)\b")


def special_sections(
    blocks: list[Block], document: Document
) -> tuple[set[int], set[int], set[int]]:
    """The lines that claim nothing, a page's plans and reports of work, and rules on naming.

    The first are on upgrading, on the ways that were not taken, and on what led to a decision.
    """
    written, count = list(headings_in(blocks)), blocks[-1].lines.stop
    silent, dated, on_naming = set[int](), set[int](), set[int]()
    if document.role == "page" and _ON_SOME_WORK.search(document.path.lower()):
        dated.update(range(count))
    # A first-level heading counts as second-level, since the next of either ends it.
    headings = [heading._replace(level=max(heading.level, 2)) for heading in written]
    for heading, end in sections_under(headings, count):
        name = heading.text.strip(": ").lower()
        is_title = heading is headings[0] and written[0].level == 1
        if name in ("alternatives", "context") and document.role in ("adr", "decision"):
            silent.update(range(heading.start, end) if heading.level == 2 else ())
        elif _CLAIMS_NOTHING.search(name):
            silent.update(range(heading.start, count if is_title else end))
        elif document.role == "page" and _ON_SOME_WORK.search(name):
            dated.update(range(heading.start, count if is_title else end))
        elif re.search(r"\bnaming\b", name):
            on_naming.update(range(heading.start, end))
    return silent, dated, on_naming


def in_context(
    found: Reference, document: Document, lines: list[str], *, is_prose: bool
) -> Iterator[Reference]:
    """The reference as its sentence and its document mean it, unless they say that it goes."""
    above, line, below = (lines[at] for at in range(found.line - 2, found.line + 1))
    end = found.column + len(found.text)
    before, after = line[max(found.column - 200, 0) : found.column], line[end : end + 200]
    words = words_of((before + line[found.column : end] + after).encode())
    first = max(len(words_of(before.encode())) - _WORDS_AROUND - 1, 0)
    last = len(words) - max(len(words_of(after.encode())) - _WORDS_AROUND, 0)
    # A sentence means the same wherever its lines are broken.
    if is_prose and len(before) < 200 and _WRAPPED.match(f"{above[:200]}\n{line[:200]}"):
        before = _SENTENCE_END.split(f"{above[-200:].rstrip()} ")[-1] + before.lstrip(" >")
    if is_prose and ". " not in f"{after} " and _WRAPPED.match(f"{line[:200]}\n{below[:200]}"):
        after = f"{after.rstrip()} {below[:200].lstrip(' >')}".partition(". ")[0]
    before, after = before.lower(), after.lower()
    if _ASKS_REMOVAL.search(before[-70:]) or _STATES_REMOVAL.match(after):
        return
    cue = found.cue or _cue(found, before, f"{before} {after}")
    is_usage = found.kind == "version" if document.id else cue == "usage" and not document.is_guide
    is_sample = found.is_sample or is_usage or _is_sample(found, before)
    yield found._replace(
        document=document.path,
        wording=b" ".join(words[first:last]).decode(),
        tells_of_past=found.tells_of_past or bool(_OF_THE_PAST.search(f"{before} {after}")),
        is_sample=is_sample or document.role == "adr",
        cue=cue,
        reach="link" if cue == document.role == "import" else found.reach,
    )


def _cue(found: Reference, before: str, sentence: str) -> Cue:
    if found.kind != "path" or found.is_tentative:
        return ""
    if _BEFORE_NEW_FILE.search(before[-80:]) and not found.text.endswith("/"):
        return "create"
    if _OF_THE_READER.search(sentence):
        return "usage"
    return "read" if is_page(found.name) and _SENDS_READER.search(sentence) else ""


def _is_sample(found: Reference, before: str) -> bool:
    """After "e.g.", a file's bare name may be made up, as may one in a ban or a rule on naming."""
    if found.runner or found.reach != "loose" or "/" in found.text:
        return False
    is_on_naming = _ON_NAMING.search(before)
    may_be_made_up = found.kind == "path" or is_on_naming or _FORBIDS.search(before)
    is_example = may_be_made_up and _BEFORE_EXAMPLE.search(before[-100:])
    return bool(is_example or (is_on_naming and "naming" in before))
