"""Stamps that other versions made stay valid, and so do names that gain a namesake."""

import json

import pytest

import wadachi
from wadachi.claims.anchors.judge import Judge
from wadachi.records.anchor_spec import spec_of
from wadachi.storage.workspace import Workspace

FILES = {
    "ci.yml": "# Checks.\njobs:\n  test:\n    retries: 3\n",
    "guide.md": "# Guide\n\nRetry 3 times.\n",
    "run.sh": "set -e\n\nretry 3\n",
    "get.ts": "interface Get {\n  <K>(k: K): 1\n  <K>(k: K, d: 3): 1\n}\n",
    "pool.rs": "struct Pool { size: u8 }\nimpl Pool { fn size() { 3 } }\n",
}
# Release 2e28b32 made these for the files above. Never regenerate them.
STAMPS = [
    {"path": "ci.yml", "blob": "833cffcf22fb", "digest": "1:d1f7ce7bc48e"},
    {"path": "ci.yml", "lines": "4-4", "blob": "833cffcf22fb", "digest": "1:98d4d5da4001"},
    {"path": "guide.md", "blob": "3c311965c6a9", "digest": "1:70d5be59d1cd"},
    {"path": "guide.md", "lines": "3-3", "blob": "3c311965c6a9", "digest": "1:2047662b1001"},
    {"path": "run.sh", "lines": "3-3", "blob": "b88d1fdf0ffc", "digest": "1:942c4f93d001"},
    {"path": "get.ts", "blob": "9b91746824b8", "digest": "1:6d512542135a"},
    {"path": "get.ts", "lines": "3-3", "blob": "9b91746824b8", "digest": "1:305043ed1001"},
    {"path": "pool.rs", "symbol": "Pool.size", "blob": "09aaa053d5ac", "digest": "1:267ee00d8417"},
    {"path": "get.ts", "symbol": "Get", "blob": "9b91746824b8", "digest": "1:3daa6422e398"},
]
CUT_SHORT = "get.ts::Get"


def stamp(repo, anchors):
    repo.write(
        ".wadachi/decisions/old.md", f"---\nnumber: 1\nanchors: {json.dumps(anchors)}\n---\n# Old\n"
    )


def states(repo):
    with wadachi.open(repo.root) as store:
        record = store.get("decision:1")
    with Judge(Workspace.find(str(repo.root))) as judge:
        return {spec_of(a): judge.verdict(a, record.id).state for a in record.anchors}


def write_all(repo, edit):
    for path, text in FILES.items():
        repo.write(path, edit(text))


def test_released_stamps_are_recomputed_from_the_stamped_file(repo):
    write_all(repo, str)
    stamp(repo, STAMPS)
    repo.commit()
    write_all(repo, lambda text: "\n" + text.replace("# Checks.", "# Tests.").replace(" 3", "  3"))
    assert set(states(repo).values()) == {"fresh"}
    write_all(repo, lambda text: text.replace("3", "4"))
    assert set(states(repo).values()) == {"changed"}


def test_released_stamps_are_compared_without_the_stamped_file(repo):
    write_all(repo, lambda text: text.removesuffix("\n"))
    stamp(repo, STAMPS)
    repo.commit()
    assert states(repo) == dict.fromkeys(map(spec_of, STAMPS), "fresh") | {CUT_SHORT: "unknown"}
    repo.write("ci.yml", "on: push\n" + FILES["ci.yml"])
    assert (states(repo)["ci.yml"], states(repo)["ci.yml:4-4"]) == ("changed", "fresh")
    write_all(repo, lambda text: text.replace("3", "4"))
    assert states(repo) == dict.fromkeys(map(spec_of, STAMPS), "changed") | {CUT_SHORT: "unknown"}


@pytest.mark.parametrize("spec", ["a.go::F", "a.go:2", "a.go"])
def test_a_digest_from_another_version_of_a_grammar_raises_no_alarm(repo, spec):
    repo.write("a.go", 'package p\nfunc F() { g("a") }\n')
    repo.commit()
    record = repo.store.create("decision", title="Go", anchors=[spec])
    repo.replace(record.path, record.anchors[0]["digest"], "1:0123456789ab")
    repo.replace("a.go", "package p", "// Why.\npackage p")
    assert list(states(repo).values()) == ["fresh"]
    repo.replace("a.go", '"a"', '"b"')
    assert list(states(repo).values()) == ["changed"]


@pytest.mark.parametrize(
    ("spec", "text", "namesake"),
    [
        ("a.md::Setup", "# A\n## Setup\nOne.\n", "# B\n## Setup\nTwo.\n"),
        ("a.yml::port", "port: 1\n", "port: 2\n---\n"),
        ("a.rs::P.size", "struct P { size: u8 }\n", "impl P { fn size() {} }\n"),
    ],
)
def test_a_new_namesake_is_no_change(repo, spec, text, namesake):
    path = spec.partition("::")[0]
    repo.write(path, text)
    record = repo.store.create("decision", title="Name", anchors=[spec])
    repo.write(path, namesake + text)
    assert states(repo) == {spec: "fresh"}
    assert repo.json("confirm", record.id)["anchors"][0]["digest"] == record.anchors[0]["digest"]


def test_a_quote_is_not_looked_for_under_a_new_namesake(repo):
    repo.write("a.md", "# A\n## Setup\nUse apt.\n")
    repo.store.create("decision", title="Name", anchors=["a.md::Setup"], quotes=["Use apt"])
    repo.write("a.md", "# B\n## Setup\nUse brew.\n# A\n## Setup\nUse apt.\n")
    assert repo.store.audit().findings == []


def test_a_key_is_unknown_while_its_file_does_not_parse(repo):
    repo.write("a.json", '{"a": [{"name": "b"}]}')
    repo.store.create("decision", title="Key", anchors=["a.json::a[0]"])
    repo.write("a.json", '{"a": [{"name": "b"}]')
    assert states(repo) == {"a.json::a[b]": "unknown"}
    repo.write("a.json", '{"a": []}')
    assert states(repo) == {"a.json::a[b]": "missing"}
