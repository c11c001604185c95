"""File names, track names, and the handles by which one record refers to another."""

import posixpath
import re
import unicodedata

from wadachi.errors import InvalidInput
from wadachi.records.model import Record
from wadachi.records.types import TYPES, type_named

ID_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"  # Crockford's base 32
ID_LENGTH = 10
ID_PATTERN = f"[mdpgit]-[{ID_ALPHABET}]{{{ID_LENGTH}}}"

# What stands before the number of a decision record: ADR-7, ADR 7, SHOP-ADR-UI-0007 or DR-7.
ADR_PREFIX = (
    r"(?:(?:[A-Z][A-Z0-9]{1,9}-)?(?i:m?adr(?:-[a-z]{1,12}(?=-))?)[-_ :#]{0,2}|(?:[A-Z]?DR|DEC)-)"
)

ADR_FOLDER_NAMES = (
    *("adr", "adrs", "ADR", "ADRs", "decisions", "decision-records"),
    *("architecture-decisions", "architecture-decision-records"),
)
# The files and folders in which coding agents keep their rules.
RULE_PLACES = (
    *(".cursor/rules", ".cursorrules", ".claude/rules", ".kiro/steering"),
    *(".github/instructions", ".github/copilot-instructions.md"),
    *(".clinerules", ".roo/rules", ".windsurf/rules", ".windsurfrules"),
)

NOT_RECORDS = frozenset({"schema.md", "readme.md", "index.md", "log.md"})
TEMP_PREFIXES = (".", "#", "~")
WINDOWS_DEVICE = r"(con|conin\$|conout\$|prn|aux|nul|(?:com|lpt)[\d¹²³]|git~1)(?= *(?:\.|$))"
UNPORTABLE = r'[<>:"\\|?*\x00-\x1f\x7f]'


def is_record_name(name: str) -> bool:
    lower = name.lower()
    return lower.endswith(".md") and lower not in NOT_RECORDS and name[0] not in TEMP_PREFIXES


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip().lower()


def file_name(type_name: str, number: int | None, title: str, record_id: str) -> str:
    """A store-relative path that is valid on Windows and unique on case-insensitive disks."""
    from wadachi.records.secrets import redacted  # Reads import this module, and name no file.

    title = redacted(title)
    plain = unicodedata.normalize("NFKD", title.casefold()).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall("[a-z0-9]+", plain))[:48].strip("-")
    parts = (f"{number:04}" if number is not None else "", slug, record_id[2:8])
    return f"{TYPES[type_name].folder}/{'-'.join(filter(None, parts))}.md"


def track_name(text: str) -> str:
    name = folded(text)
    usable = all(
        part and part[0] not in (*TEMP_PREFIXES, "-", " ") and part[-1] not in ". "
        for part in name.split("/")
    )
    if not usable or re.search(UNPORTABLE, name) or len(name.encode(errors="replace")) > 200:
        raise InvalidInput(
            f"{text!r} can't be a hand-off's name, which is also its file's name.",
            "Use letters, digits, '-' and '_', as in billing-api.",
        )
    return name


def track_name_from(text: str) -> str:
    """The nearest valid track name, for a branch or an imported name."""
    parts = re.sub(UNPORTABLE, "-", folded(text)).split("/")
    name = "/".join(re.sub(r"^[-.#~\s]+|[-.#~\s]+$", "", part) or "_" for part in parts)
    return re.sub(r"[/.\s]+$", "", name.encode(errors="replace")[:200].decode(errors="ignore"))


def track_file(name: str) -> str:
    path = "/".join(re.sub(f"^{WINDOWS_DEVICE}", r"\1_", part) for part in name.split("/"))
    reserved = f"{posixpath.basename(path)}.md" in NOT_RECORDS
    return f"tracks/{path}_.md" if reserved else f"tracks/{path}.md"


def handle_for(ref: str, number_type: str | None = None) -> str:
    """Returns the key for looking up a reference. A bare number means a record of `number_type`."""
    text = folded(ref).removeprefix("[[").removesuffix("]]").partition("|")[0].strip()
    if numbered := re.fullmatch(r"([a-z_ -]{0,20}?)[: #]{0,9}(\d{1,18})", text):
        word, number = numbered.groups()
        by_letter = next((kind.name for kind in TYPES.values() if kind.letter == word), None)
        if type_name := (by_letter or type_named(word) if word else number_type):
            return f"{type_name}:{int(number)}"
    prefix, colon, name = text.partition(":")
    if colon and type_named(prefix) == "track":
        return f"track:{name.strip()}"
    return posixpath.basename(text.partition("#")[0]).removesuffix(".md")


def handles_of(record: Record) -> set[str]:
    """Every key that `handle_for` may give for this record."""
    handles = {folded(record.id), folded(posixpath.basename(record.path))[: -len(".md")]}
    if record.type == "track" or record.number is not None:
        handles.add(record.handle)
    # Decision records that were copied in cite each other by the numbers in their files' names.
    is_named_by_hand = record.type == "decision" and record.id[2:8] not in record.path
    if is_named_by_hand and (found := adr_number(record.path)):
        handles.add(f"adr-{found[1]}")
    return handles


def adr_number(path: str) -> tuple[str, int] | None:
    """The prefix and the number in a decision record's file name. A date there is no number."""
    name = re.sub(r"(?i)/(readme|_?index)\.\w+$", "", path).rpartition("/")[2]
    found = re.match(rf"({ADR_PREFIX}|(?i:decision)[-_ ]?)?(\d{{1,6}})(?:[-_ .]|$)", name)
    if not found or re.match(r"(?:19|20)\d\d[-_.]\d", name[found.start(2) :]):
        return None
    return found[1] or "", int(found[2])


def import_mark(tool: str) -> str:
    """The frontmatter key of a record that was imported from `tool`."""
    return f"imported_from_{tool}"


def document_key(path: str) -> str:
    """What the id of an imported markdown file derives from. `path` is relative to the source."""
    return f"document/{path}"
