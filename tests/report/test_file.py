"""Where the file goes, and what is in it."""

import json
import re
import sys
from pathlib import Path

import pytest

from tests.report.conftest import typed


def written(repo, *options, **settings):
    return Path(repo.json("report", *options, **settings)["path"]).read_text(encoding="utf-8")


def bodies(page):
    blocks = re.findall(r'data-part="records">(.*)</script>', page)
    return [record["html"] for block in blocks for record in json.loads(block)]


def test_by_default_it_dirties_nothing_and_names_no_local_path(repo):
    repo.store.create("memory", title="Of the project")
    repo.commit()
    repo.run("init", "--global")
    repo.run("--global", "memory", "store", "--title", "Only mine", "--content", "x")
    answer = repo.json("report")
    page = Path(answer["path"]).read_text(encoding="utf-8")
    assert (answer["records"], answer["bytes"]) == (1, len(page.encode()))
    assert "Of the project" in page and "Only mine" not in page and str(repo.root) not in page
    assert repo.git("status", "--porcelain", "--ignored") == ""
    assert "Only mine" in written(repo, "--global")


def test_out_is_a_file_or_a_folder_and_replaces_only_pages(repo):
    for out, path in {"a/b.html": "src/a/b.html", ".": "src/wadachi-report.html"}.items():
        for _ in range(2):
            assert repo.json("-C", "src", "report", "--out", out)["path"] == str(repo.root / path)
    before = repo.snapshot("src")
    for out in ("src/worker.py", ".wadachi/memories/new.md"):
        assert repo.error("report", "--out", out)["hint"] == "Name a file ending in .html."
    assert repo.error("report", "--out", "src/worker.py/x.html")["code"] == "io_error"
    assert repo.snapshot("src") == before


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in browser is a shell script")
def test_open_hands_the_file_to_the_browser(repo, tmp_path):
    (program := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > "{tmp_path}/opened"\n')
    program.chmod(0o755)
    repo.run("report", "--out", "a b.html", "--open", env={"BROWSER": str(program)})
    assert (tmp_path / "opened").read_text().strip() == (repo.root / "a b.html").as_uri()


def test_history_can_be_left_out_and_never_brings_back_a_credential(repo):
    token, key = "ghp_" + "a1B2" * 9, "-----BEGIN " + "PRIVATE KEY-----\nKEYMATERIAL"
    for number, text in enumerate((token, key, "An early draft."), 1):
        repo.write(f".wadachi/{number}.md", f"# Deploying\n\n{text}\n")
        repo.commit()
        repo.write(f".wadachi/{number}.md", "# Deploying\n\nAsk the vault.\n")
        repo.commit()
    page = written(repo)
    assert "An early draft." in page and token not in page and "KEYMATERIAL" not in page
    page = written(repo, "--no-history")
    assert "An early draft." not in page and "Test Author" not in page


def test_a_credential_is_masked_wherever_a_record_or_its_commit_holds_it(repo):
    token = "ghp_" + "a1B2" * 9
    fields = ("title", "status", "project", "review_reason", "owner", "superseded_by", "category")
    header = "".join(f"{name}: {token}\n" for name in fields) + f"{token}: 1\n"
    repo.write(".wadachi/named.md", f"---\nid: {token}\n---\n[itself](named.md)\n")
    header += "".join(f"{name}: [{token}]\n" for name in ("tags", "prs", "anchors"))
    header += f"links: [{{rel: {token}, to: other, note: {token}}}, {{rel: a, to: {token}}}]\n"
    body = f"{token} [[other|{token}]]\n"
    escaped = (token.replace("_", sign) for sign in ("\\_", "&#95;", "%5F"))
    repo.write(".wadachi/other.md", "# Other\n\n[[{}]] {} {} [a]({})".format(token, *escaped))
    repo.write(f".wadachi/tracks/{token}.md", f"---\nstate: {{key: {token}}}\n---\n")
    for text in (f"---\n{header}---\n{body}", "# Clean\n", f"---\n{header}---\n{body}!"):
        repo.write(f".wadachi/{token}.md", text)
        repo.git("add", "-A")
        repo.git("commit", "-qm", f"Use {token}", f"--author={token} <a@example.com>")
        page = written(repo)
        assert "[secret]" in page and "a1b2a1b2" not in page.lower()


def test_more_records_start_no_more_git_processes(repo, tmp_path):
    def processes(count):
        for version in ("first", "second"):
            for n in range(count):
                repo.write(f".wadachi/{count}-{n}.md", f"# Lesson {n}\n\nThe {version} text.\n")
            repo.commit()
        trace = tmp_path / f"trace-{count}"
        assert "-The first text." in written(repo, env={"GIT_TRACE": str(trace)})
        return trace.read_text().count("built-in: git")

    processes(1)
    assert 0 < processes(2) == processes(60)


def test_files_as_people_save_them_render_alike(repo):
    text = "---\ntitle: Set-up\n---\n\n# Set-up\n\n## Steps\n\n- one  \n  two\n\n```\ncode\n```\n"
    repo.write(".wadachi/plain.md", text)
    repo.write(".wadachi/windows.md", "\ufeff" + text.replace("\n", "\r\n"))
    repo.write(".wadachi/utf16.md", text.encode("utf-16"))
    assert "utf16.md" in repo.run("report").stderr
    plain, windows = bodies(written(repo))
    assert plain == windows and plain.startswith("<h2>Steps</h2>")


def test_awkward_text_is_all_there(repo):
    texts = ["<b> " * 100_000, "> " * 150 + "deep", "- " * 80 + "deep", "[[no such page]]"]
    texts.append(f"[a]: https://example.invalid/{'x' * 50_000}\n\n{'[a] ' * 5000}")
    for number, text in enumerate(texts):
        repo.write(f".wadachi/{number}.md", f"---\nnumber: {number + 1}\n---\n{text} the end\n")
    found = bodies(written(repo))
    assert len(found) == 5 and all("the end" in html and "<b>" not in html for html in found)
    assert "[[no such page]]" in found[3] and len(found[4]) < 100_000


def test_a_squash_dates_a_supersession_by_when_its_successor_was_written(repo):
    old = "---\nid: d-0000000001\ntitle: Poll\n---\n"
    typed(repo, "decisions/poll", "2020-01-10", old)
    typed(repo, "decisions/poll", "2020-01-20", old := old.replace("Poll", "Poll often"))
    new = "---\nid: d-0000000002\ntitle: Stream\ncreated: 2020-02-01T00:00:00Z\n---\n"
    repo.write(".wadachi/decisions/stream.md", new)
    ended = old.replace("title:", "status: superseded\nsuperseded_by: d-0000000002\ntitle:")
    typed(repo, "decisions/poll", "2020-03-01", ended)
    page = written(repo)
    (eras,) = json.loads(re.search('data-part="eras">(.*?)<', page)[1]).values()
    assert eras == [
        [0, "Poll", "active"],
        [1579521600, "Poll often", "active"],
        [1580515200, "Poll often", "superseded"],
    ]
