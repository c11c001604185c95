"""How often a search finds what it should: recall@5, recall@10 and MRR.

Records, one a line:  {"id": "a", "title": "...", "body": "..."}, and any field that `batch` takes.
Queries, one a line:  {"query": "...", "relevant": ["a", ...]}
Lines with the same "corpus" value get a store of their own.

With no files it uses model-labelled queries over an export of stevebrownlee/engrams-cli.
"""

import argparse
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import wadachi
from wadachi.input_text import parse_object
from wadachi.records.model import headline
from wadachi.records.types import FIELDS, TYPES, require_type
from wadachi.storage.cache.search_text import STOP_WORDS
from wadachi.storage.workspace import Workspace
from wadachi.value import Json

_HERE = Path(__file__).resolve().parent
_EXPORT = _HERE.parents[1] / "shared" / "samples" / "engrams" / "engrams_export"
_QUERIES = _HERE / "data" / "engrams-queries.jsonl"
_DEPTH = 10
_NEEDS_OTHER_FILES = {"id", "number", "anchors", "links", "superseded_by", "parent", "commit"}

Search = Callable[[str], list[str]]  # from a query to ids, best first


class Query(NamedTuple):
    text: str
    relevant: set[str]


def read_lines(path: Path) -> Iterator[tuple[str, Json]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise wadachi.InvalidInput(f"{path} is not UTF-8.", "Save it as UTF-8.") from None
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            place = f"{path}:{number}"
            yield place, parse_object(line, place, "Give one JSON object a line.")


def _field(place: str, item: Json, *names: str) -> Any:
    for name in names:
        if item.get(name) is not None:
            return item[name]
    raise wadachi.InvalidInput(f'{place} has no "{names[0]}".', "See --help for the format.")


def read_records(path: Path) -> dict[str, dict[str, Json]]:
    """By corpus, then by id."""
    corpora: dict[str, dict[str, Json]] = defaultdict(dict)
    for place, item in read_lines(path):
        key, kind = str(_field(place, item, "id")), require_type(item.get("type", "memory"))
        text = str(_field(place, item, "body", "text", "content", "title"))
        known = {*FIELDS[kind], *TYPES[kind].sections} - _NEEDS_OTHER_FILES
        record = {name: value for name, value in item.items() if name in known}
        record |= {"type": kind, "title": item.get("title") or headline(text) or key}
        if key in (corpus := corpora[str(item.get("corpus", ""))]):
            raise wadachi.InvalidInput(f"{place} repeats the id {key}.", 'Set "corpus" on each.')
        corpus[key] = record | {"body": text}
    return corpora


def read_queries(path: Path, corpora: dict[str, dict[str, Json]]) -> dict[str, list[Query]]:
    """An id that no record has counts as a miss. A query with no relevant id can't be scored."""
    queries = defaultdict(list)
    for place, item in read_lines(path):
        corpus, ids = str(item.get("corpus", "")), _field(place, item, "relevant", "evidence")
        relevant = {str(key) for key in (ids if isinstance(ids, list) else [ids])}
        if unknown := relevant - corpora.get(corpus, {}).keys():
            print(f"warning: {place}: no record has the id {min(unknown)}", file=sys.stderr)
        if relevant:
            queries[corpus].append(Query(str(_field(place, item, "query", "question")), relevant))
        else:
            print(f"warning: {place}: left out, since nothing is relevant", file=sys.stderr)
    if not queries:
        raise wadachi.InvalidInput(f"{path} has no query to score.", "See --help for the format.")
    return queries


def engrams_records(export: Path) -> dict[str, Json]:
    if not export.is_dir():
        raise wadachi.NotFound(
            f"There is no engrams export at {export}.",
            "Pass --export with the folder engrams_export of stevebrownlee/engrams-cli, "
            "or give your own --records and --queries.",
        )
    records = {}
    for kind in ("decision", "pattern", "progress"):
        for file in sorted((export / TYPES[kind].folder).glob("*.md"), key=lambda f: int(f.stem)):
            fenced = file.read_text(encoding="utf-8").partition("```json")[2].rpartition("```")[0]
            row = json.loads(fenced)
            texts = (row.get(key) for key in ("description", "rationale", "implementation_details"))
            body = "\n\n".join(filter(None, texts))
            title = row.get("summary") or row.get("name") or headline(body)
            records[f"{kind}-{row['id']}"] = {
                "type": kind,
                "title": title,
                "body": "" if body == title else body,
                "tags": row.get("tags") or [],
                "created": row["timestamp"],
            }
    return records


@contextmanager
def searches(records: dict[str, Json], semantic: bool) -> Iterator[dict[str, Search]]:
    with tempfile.TemporaryDirectory() as root, closing(sqlite3.connect(":memory:")) as db:
        subprocess.run(["git", "init", "-q", root], check=True)
        wadachi.init(root).close()
        workspace = Workspace.find(root)
        workspace.allow_secrets = True
        with wadachi.Store(workspace) as store:
            made = store.create_many(records.values(), force=True)
            keys = {record.id: key for record, key in zip(made, records, strict=True)}
            for record_id in keys:  # or decay would move the figures as the records age
                workspace.local.note_read(record_id)

            def ours(by_meaning: bool) -> Search:
                return lambda text: [
                    keys[hit.record.id]
                    for hit in store.query(text, limit=_DEPTH, semantic=by_meaning)
                ]

            found = {"plain BM25": _plain_bm25(db, made, keys), "wadachi": ours(False)}
            yield found | ({"wadachi --semantic": ours(True)} if semantic else {})


def _plain_bm25(db: sqlite3.Connection, made: list[wadachi.Record], keys: dict[str, str]) -> Search:
    """The baseline: FTS5 as it comes, with stemming and without stop words."""
    db.execute("CREATE VIRTUAL TABLE texts USING fts5(key UNINDEXED, text, tokenize = porter)")
    rows = ((keys[r.id], " ".join([r.title, *r.tags, r.body])) for r in made)
    db.executemany("INSERT INTO texts VALUES (?, ?)", rows)

    def search(text: str) -> list[str]:
        words = (f'"{word}"' for word in re.findall(r"\w+", text.lower()) if word not in STOP_WORDS)
        sql = "SELECT key FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT ?"
        return [key for (key,) in db.execute(sql, (" OR ".join(words) or '""', _DEPTH))]

    return search


def scores(found: Sequence[str], relevant: set[str]) -> dict[str, float]:
    ranks = [rank for rank, key in enumerate(found, 1) if key in relevant]
    return {
        "recall@5": sum(rank <= 5 for rank in ranks) / len(relevant),
        "recall@10": sum(rank <= 10 for rank in ranks) / len(relevant),
        "MRR": 1 / ranks[0] if ranks else 0,
    }


def measure(
    corpora: dict[str, dict[str, Json]], queries: dict[str, list[Query]], semantic: bool
) -> dict[str, dict[str, float]]:
    results = defaultdict(list)
    for name, own in queries.items():
        with searches(corpora.get(name, {}), semantic) as methods:
            for method, search in methods.items():
                results[method] += [scores(search(query.text), query.relevant) for query in own]
    return {
        method: {key: round(fmean(row[key] for row in rows), 3) for key in rows[0]}
        for method, rows in results.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--records", type=Path, metavar="FILE")
    parser.add_argument("--queries", type=Path, metavar="FILE")
    parser.add_argument("--export", type=Path, default=_EXPORT, metavar="DIR")
    parser.add_argument("--semantic", action="store_true", help="measure search by meaning too")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args()
    if options.records and not options.queries:
        parser.error("--records needs --queries")
    try:
        own = options.records
        corpora = read_records(own) if own else {"": engrams_records(options.export)}
        queries = read_queries(options.queries or _QUERIES, corpora)
        with tempfile.TemporaryDirectory() as empty:
            os.environ["WADACHI_HOME"] = empty  # keeps a personal store out of the results
            figures = measure(corpora, queries, options.semantic)
    except wadachi.WadachiError as error:
        sys.exit(f"error: {error.message}\nhint: {error.hint}")
    except OSError as error:
        sys.exit(f"error: {error}")
    sizes = {"records": sum(map(len, corpora.values())), "queries": sum(map(len, queries.values()))}
    print(json.dumps(sizes | {"results": figures}) if options.json else _table(sizes, figures))


def _table(sizes: dict[str, int], figures: dict[str, dict[str, float]]) -> str:
    lines = [", ".join(f"{count:,} {name}" for name, count in sizes.items())]
    for method, own in figures.items():
        lines.append(
            f"{method:20}" + "   ".join(f"{key} {value:.3f}" for key, value in own.items())
        )
    return "\n".join(lines)


if __name__ == "__main__":
    main()
