import random
import re

import pytest

from wadachi.code.outline import without_comments
from wadachi.rules.breaches import Edit, command_findings, edit_findings
from wadachi.storage.cache.literals import literals, may_match

COMMANDS = {
    r"^npm (i|install)\b": (
        [
            *[
                "npm i",
                "FOO=1 npm i",
                "cd web && npm install",
                "sudo -u a env X=1 npm i",
                'n"pm" i',
            ],
            *[
                "echo $(npm i)",
                "bash -c 'npm i'",
                "/usr/bin/npm i",
                "x | xargs npm i",
                "npm \\\n i",
            ],
            *[
                "for d in a b; do (cd $d; npm i); done",
                "sh <<E\nnpm i\nE",
                "npm i # wadachi: allow",
            ],
        ],
        ["pnpm i", "cat <<E\nnpm i\nE", "# npm i", "echo 'a; npm i'"],
    ),
    r"git push.* --force(?!-)": (
        ["git -C dir push --force", "git -c a=b push origin '--force'"],
        [
            *('git commit -m "never git push --force"', "echo git push --force"),
            *("grep -r 'git push --force' .", "git push --force-with-lease", "git push; x --force"),
            "wadachi pattern log --bad 'git push --force'",
            "python note.py 'do not git push --force'",
            "git commit -m \"$(cat <<'E'\nWhy not\ngit push --force\nE\n)\"",
        ],
    ),
    r"^git commit.*--no-verify": (
        ["git commit -m 'a b' --no-verify"],
        ["git commit -m 'Avoid --no-verify'"],
    ),
    r"^pytest": (["python -m pytest", "python3.12 -m pytest", "time pytest"], ["uv run pytest"]),
    r'^git commit -m "wip': (['a && git commit -m "wip on it"'], ['git commit -m "Not wip"']),
    r"""^psql -c ['"]DROP""": (["sudo psql -c 'DROP TABLE a'"], ["echo psql -c 'DROP TABLE a'"]),
    r"""^git .*['"]?--amend""": (["git commit '--amend'"], ["git commit -m 'Avoid --amend'"]),
    r"^yarn add": (
        ["yarn.cmd add a", "cmd /c yarn add a", "pwsh -NoProfile -Command 'cd web; yarn add a'"],
        ["pwsh -File yarn add", "cmd /c echo yarn add"],
    ),
    r"^sudo ": (["A=1 sudo make"], ["man sudo x"]),
    r"(?i)^psql .*drop table": (["psql -c 'select 1;\nDROP TABLE a'"], ["psql -c 'select 1'"]),
}


def test_a_command_is_matched_as_it_would_run(repo):
    for source, (bad, good) in COMMANDS.items():
        record = repo.store.create("pattern", title="No", on="command", check=source)
        view = repo.store.workspace.view()
        for line in bad + good:
            found = [f.rule for f in command_findings(view, line) if f.id == record.id]
            assert found == (["pattern"] if line in bad else []), line


def test_a_command_is_waived_only_by_a_comment_with_a_reason(repo, rule):
    record = rule("^npm ", on="command")
    for end, waived in {
        f"# wadachi: allow {record.id} the lockfile is npm's": True,
        "# wadachi: allow pattern:1 so": True,
        "# wadachi: allow pattern:12 so": False,
        "# wadachi: allow pattern:1": False,
        "# wadachi: allow pattern:1 <TEXT>": False,
        "'# wadachi: allow pattern:1 so'": False,
    }.items():
        (found,) = command_findings(repo.store.workspace.view(), f"npm i {end}")
        assert found.rule == ("waiver" if waived else "pattern"), end


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", '"""bad é"""\ndef f():\n    "bad"\n    return "# kept"  # noqa: bad\n'),
        ("a.ts", "/**\n * bad\n */\nconst a = '// kept'; // eslint-disable bad\n"),
        ("a.vue", "<template><!-- bad -->kept</template>\n<script>// bad\n</script>\n"),
        ("a.rs", '/// bad\nfn f() { "/* kept */"; /* bad */ }\n'),
        ("a.scala", '/* a\n bad */ val u = "http://kept" // bad\n'),
        ("Makefile", "# bad\nall:\n\tnpm x src/* -- kept */ # bad\n"),
    ],
)
def test_code_is_what_is_left_without_comments(name, text):
    code = without_comments(name, text)
    assert "kept" in code and "bad" not in code and code.count("\n") == text.count("\n")


def test_only_added_code_counts(repo, rule, broken):
    repo.write("tools/t.py", "print(0)\n")
    repo.write("src/old.py", "x = 1\nprint(x)\n")
    rule(r"\bprint\(", on="code", anchors=["src/"])
    repo.write("src/old.py", "\ufeffif y:\r\n    print(x)  # so\r\n# print(2)\r\n")
    repo.write("src/notes.md", "Never call print(x).\n")
    repo.write("src/copy.py", "print(0)\n")
    repo.write("src/wide.py", "print(3)\n".encode("utf-16"))
    assert broken() == ["src/copy.py:1", "src/wide.py:1"]
    (repo.root / "tools/t.py").unlink()
    assert broken() == ["src/wide.py:1"]


def test_a_breach_that_is_wrapped_anew_or_stays_in_its_comment_is_old(repo, rule, broken):
    repo.write("a.py", "warn('a', b)\n\nx = 1  # noqa\n\nwarn(c)\n\ny = 1  # noqa\nend\n")
    rule(r"warn\(|# noqa")
    repo.write("a.py", 'warn(\n  "a",\n  b,\n)\n\nx = 2  # noqa\n\nwarn(d)\n\nend\nz  # noqa\n')
    assert broken() == ["a.py:8", "a.py:11"]


def test_a_match_may_span_lines_and_be_completed_by_a_deletion(repo, rule, broken):
    repo.write("a.py", "try: x\nexcept:\n    log()\n    pass\n")
    rule(r"except:\s+pass")
    repo.replace("a.py", "    log()\n", "")
    assert broken() == ["a.py:2"]


def test_the_space_around_a_match_is_no_part_of_the_breach(repo, rule, broken):
    repo.write("a.py", "debugger\nx = 1\n")
    rule(r"^\s*debugger\s+", on="code")
    repo.write("a.py", "debugger\nx = 2\n\n# Why.\ndebugger\n")
    assert broken() == ["a.py:5"]


def test_a_comment_waives_its_line_or_the_next(repo, rule, broken):
    allow = f"wadachi: allow {rule('bad').id}"
    lines = [f"bad  # {allow} it's needed", "bad", f"/* {allow} so */", "bad", "bad"]
    lines += [f"bad <!-- {allow} -->", f"bad('# {allow} so')", f"bad -- {allow} so"]
    repo.write("a.x", "\n".join(lines))
    assert broken() == ["a.x:2", "a.x:5", "a.x:6", "a.x:7"]
    waivers = repo.json("check", "--base", "HEAD", status=1)["waivers"]
    assert [one["reason"] for one in waivers] == ["it's needed", "so", "so"]


def test_an_edit_may_move_a_line_that_an_earlier_edit_removed(repo, rule):
    repo.write("a.py", "bad()\n")
    rule("bad")
    workspace = repo.store.workspace
    edits = [Edit("b.py", b"", b"bad()\n")]
    assert [f.location for f in edit_findings(workspace, workspace.view(), edits)] == ["b.py:1"]
    repo.write("a.py", "")
    assert edit_findings(workspace, workspace.view(), edits) == []


def test_a_companion_may_come_in_another_commit_of_the_branch(repo, rule, broken):
    rule(on="file", anchors=["src/"], with_=["CHANGELOG.md"])
    base = repo.git("rev-parse", "HEAD")
    repo.git("switch", "-qc", "topic")
    (repo.root / "src/worker.py").unlink()
    repo.git("add", "-A")
    assert broken(staged=True) == broken(base=base) == ["src/worker.py"]
    assert broken(paths=[]) == []
    repo.write("CHANGELOG.md", "Gone.\n")
    repo.commit()
    repo.write("src/new.py", "")
    repo.git("add", "-A")
    assert broken(staged=True) == broken(base=base) == []
    assert broken(base="HEAD") == ["src/new.py"]


def test_a_message_waives_its_own_commit_and_the_page_says_so(repo, rule, broken):
    text, frozen = rule("bad"), rule(on="file", anchors=["src/worker.py"], title="Frozen")
    base = repo.git("rev-parse", "HEAD")
    repo.write("a.txt", "bad one\n")
    repo.write("src/worker.py", "one\n")
    repo.commit(f"One\n\nwadachi: allow {text.id} by @me\nwadachi: allow {frozen.id} a hot fix")
    assert broken(base=base) == []
    page = repo.run("audit", "--base", base, "--format", "markdown").stdout
    assert "2 waived" in page and "by `@me`" in page and "Frozen: a hot fix" in page
    repo.write("a.txt", "bad two\nbad one\n")
    repo.write("src/worker.py", "two\n")
    assert broken(base=base) == ["a.txt:1", "src/worker.py"]
    repo.commit()
    assert broken(base=base) == ["a.txt:1", "src/worker.py"]


def test_each_message_of_a_branch_is_judged(repo, rule, broken):
    rule(r"\A(feat|fix): ", on="message", require=True)
    rule("(?i)^co-authored-by", on="message")
    rule(r"#\d+", on="message", require=True, anchors=["src/"])
    base = repo.git("rev-parse", "HEAD")
    messages = ["fix: a", "fixup! fix: a", "Stuff\n\nwadachi: allow pattern:1 an import"]
    list(map(repo.commit, messages))
    wrong = [repo.commit("Stuff"), repo.commit("fix: b\n\nCo-authored-by: a")]
    repo.write("src/b.py", "")
    wrong.append(repo.commit("fix: c"))
    assert broken(base=base) == [f"the message of {commit[:7]}" for commit in wrong[::-1]]
    assert "file=" not in repo.run("check", "--base", base, "--format", "github", status=1).stdout


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"on": "code"}, "(on code)"),
        ({"with": ["*.md"]}, "now excuses a breach"),
        ({"bad": None}, "no longer has the bad example"),
    ],
)
def test_the_page_names_a_rule_that_is_loosened(repo, rule, change, said):
    repo.store.update(rule("bad", bad="bad()").id, **change)
    assert said in repo.run("audit", "--base", "HEAD", "--format", "markdown").stdout


def test_the_literals_never_rule_out_a_match():
    chance = random.Random(1)
    atoms = ["a", "B", "ab", " ", r"\s", ".", "[ab]", r"\b", "(a|b )", "(?:ab|)", "(?!b)", "|", "ß"]
    for _ in range(3000):
        pieces = (
            f"(?:{chance.choice(atoms)}){chance.choice(['', '', '?', '+', '{2}'])}" for _ in "1234"
        )
        source = chance.choice(["", "(?i)"]) + "".join(pieces)
        text = "".join(chance.choices("aAbB ß\n", k=8))
        if re.search(source, text):
            assert any(may_match(words, text.casefold()) for words in literals(source)), source
    assert literals(r"(?i)\bWarnings\.(warn|log)\s*\(") == ["warnings.log (", "warnings.warn ("]


def test_a_waiver_from_an_earlier_edit_or_in_a_notebook_counts(repo, rule, broken):
    rule(on="file", anchors=["src/"])
    rule("bad")
    repo.write("src/worker.py", waived := b"# wadachi: allow pattern:1 a hot fix\n")
    workspace, edit = repo.store.workspace, Edit("src/worker.py", waived, waived + b"x = 1\n")
    assert edit_findings(workspace, workspace.view(), [edit]) == []
    repo.write("a.ipynb", '[\n "bad(\\"#\\")  # wadachi: allow pattern:2 so\\n",\n "bad()"\n]\n')
    assert broken() == ["a.ipynb:3"]
