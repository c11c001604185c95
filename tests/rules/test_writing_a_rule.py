import json

import pytest

from wadachi.errors import InvalidInput

LOG = ("pattern", "log", "--name", "No print", "--description", "Use the logger.")
CHECK = ("--on", "code", "--check", r"print\(", "--severity", "error", "--anchor", "src/")


def test_the_answer_says_how_the_check_fares(repo):
    for text in ("print(1)\n", "x = 1\nprint(1)\n# print(2)\n", "print(1)\nprint(1)\n"):
        repo.write("src/a.py", text)
        repo.commit()
    said = repo.run(*LOG, *CHECK, "--bad", "print(a, b)", "--good", "# print(1)").stdout
    assert said == (
        "Logged pattern:1. 2 places do this already, and only new ones count. "
        "It would have stopped 2 of the last 5 commits.\n"
    )
    answer = repo.json("pattern", "update", "1", "--with", "docs/")
    assert answer["existing"] == [{"path": "src/a.py", "line": line} for line in (1, 2)]
    assert (answer["would_have_fired"], answer["bad"]) == (2, ["print(a, b)"])
    item = {"type": "pattern", "title": "T", "on": "message", "check": "^Add", "require": True}
    assert repo.json("batch", input=json.dumps(item))["records"][0]["would_have_fired"] == 3
    assert not repo.json("pattern", "update", "2", "--no-require")["require"]
    assert "bad: print(a, b)\n" in repo.run("show", "pattern:1").stdout


def test_a_check_that_could_never_work_is_refused(repo):
    before = repo.snapshot()
    for reason, fields in {
        "`prnt()` doesn't break": {"check": "print", "bad": ["print()", "prnt()"]},
        "`pprint()` breaks": {"check": "print", "good": "pprint()"},
        "`# print` doesn't": {"check": "print", "on": "code", "bad": "# print"},
        "`b/c` doesn't": {"on": "file", "anchors": ["src/"], "bad": "b/c"},
        "takes no `check`": {"on": "file", "anchors": ["src/"], "check": "a"},
        "needs an anchor": {"on": "file"},
        "no `check`": {"on": "command"},
        "`bad` is set": {"bad": "a"},
        "only for a check on a message": {"check": "a", "require": True},
        "needs a commit": {"check": "a", "on": "command", "with": ["a"]},
        "needs a pipe": {"check": r"curl.*\|\s*sh", "on": "command"},
        "or a redirection": {"check": "> */etc/", "on": "command"},
        "NAME=value": {"check": "^SKIP=.* git", "on": "command"},
        "only a lookaround": {"check": "^(?!#)"},
        "not a regular expression": {"check": "(", "on": "message"},
        "not one of": {"check": "a", "on": "comand", "force": True},
    }.items():
        with pytest.raises(InvalidInput) as refusal:
            repo.store.create("pattern", title="T", **fields)
        assert reason in refusal.value.message
    assert repo.snapshot() == before


def test_only_a_plain_check_has_the_key_that_the_last_release_reads(repo):
    record = repo.store.create("pattern", title="T", check="a", bad="a")
    for change, key in [
        ({"on": "command"}, "regex"),
        ({"on": None}, "check"),
        ({"with": "b"}, "regex"),
    ]:
        assert repo.store.update(record.id, **change).fields["check"] == "a"
        assert [k for k in ("check", "regex") if f"\n{k}:" in repo.read(record.path)] == [key]
    with pytest.raises(InvalidInput, match="doesn't break"):
        repo.store.update(record.id, check="z")
    cleared = repo.store.update(record.id, check="")
    assert not any(cleared.fields[name] for name in ("check", "with", "bad"))


def test_doctor_names_each_dead_check(repo):
    dead = {
        "not a regular expression": "check: 'a('",
        "`chek` should be `check`": "chek: a",
        "belongs under `check`": "regex: a",
        "'comand'": "check: a\non: comand",
        "'eror'": "check: a\nseverity: eror",
        "backspace": 'check: "\\bprint"',
        "match no file": "check: a\nanchors: [lib/*.py]",
        "no file that it can check": "regex: a\non: code\nanchors: [docs/]",
        "nothing can break it": "on: file\nanchors: [src/]\nwith: ['**/*.py']",
        "doesn't break": "regex: ^npm\non: command\nbad: [pnpm i]",
    }
    repo.write("docs/guide.md", "Only prose.\n")
    for number, text in enumerate([*dead.values(), "check: ^npm\non: command\nbad: npm i"]):
        repo.write(f".wadachi/patterns/{number}.md", f"---\ntitle: T{number}\n{text}\n---\n")
    found = repo.json("doctor", status=1)["broken_checks"]
    assert [f["title"] for f in sorted(found, key=lambda f: f["title"])] == [
        f"T{n}" for n in range(10)
    ]
    assert all(list(dead)[int(f["title"][1])] in f["message"] for f in found)
    repo.commit()
    assert repo.json("doctor", "--base", "HEAD")["broken_checks"] == []


def test_a_file_that_must_not_exist_is_no_missing_anchor(repo, rule, broken):
    rule(on="file", anchors=["npm.lock"], bad=["npm.lock"])
    typo = rule(on="file", anchors=["scr/"])
    assert [f["id"] for f in repo.json("doctor", status=1)["missing_anchor_paths"]] == [typo.id]
    repo.write("npm.lock", "")
    assert broken() == ["npm.lock"]


def test_a_companion_that_matches_no_file_is_named(repo, rule, broken):
    repo.write("CHANGELOG.md", "")
    repo.write("notes/released.md", "One.\n")
    repo.commit()
    repo.git("rm", "-qr", "notes")
    repo.commit()
    rule(on="file", anchors=["src/"], with_=["./CHANGELOG.md", "notes\\*.md"])
    assert repo.store.warnings() == [] and repo.store.doctor().ok
    repo.write("src/new.py", "")
    repo.write("CHANGELOG.md", "New.\n")
    assert broken() == []
    typo = rule(on="file", anchors=["src/"], with_=["CHANGLOG.md"])
    (warning,) = repo.store.warnings()
    assert "CHANGLOG.md, which matches no file (nearest: CHANGELOG.md)" in warning
    assert [f["id"] for f in repo.store.doctor().to_json()["broken_checks"]] == [typo.id]


def test_a_companion_that_is_still_to_come_only_draws_a_warning(repo, rule):
    repo.write("migrations.py", "")
    repo.write(".changeset/config.json", "{}")
    rule(on="file", anchors=["src/"], with_=["migrations/", ".changeset/*.md"])
    assert len(repo.store.warnings()) == 2 and repo.store.doctor().ok
    typo = rule(on="file", anchors=["src/"], with_=[".changesets/*.md"])
    assert [f["id"] for f in repo.store.doctor().to_json()["broken_checks"]] == [typo.id]


def test_a_check_that_can_hardly_match_draws_a_warning(repo, rule):
    for said, fields in {
        "a comment": {"check": r"#\s*type: ignore", "on": "code"},
        "line's end": {"check": r"\r\n"},
        "never runs": {"on": "file", "anchors": [".wadachi/"]},
    }.items():
        rule(**fields)
        assert said in "".join(repo.store.warnings())
    rule(r"#\[allow", on="code")
    assert repo.store.warnings() == []
    with pytest.raises(InvalidInput, match="a pipe"):
        rule(r"^curl .*\|sh", on="command")
