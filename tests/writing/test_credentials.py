"""No way out lets a credential pass that nobody allowed. Every value is made up."""

import tarfile
from pathlib import Path

import pytest

from tests.driving import Quick, quick_repo  # noqa: F401
from tests.support import Repo
from wadachi.records.secrets import STORED_MASK, redacted_in, restored, restored_in, withheld

VALUE = "Zq8vLx2m" + "Tr9pWk"
TOKEN = "ghp_" + "aB3dE5fG7hI9jK1lM3" + "nO5pQ7rS9tU1vW3xY5"
NOTE = ".wadachi/memories/note.md"
both = pytest.mark.parametrize(
    ("line", "secret"), [(f"Use {TOKEN} now.", TOKEN), (f"mysql -p{VALUE} shop", VALUE)]
)


def journal(repo):
    return repo.git("--git-dir=.git/wadachi/journal.git", "log", "-p", "--all")


def page(repo):
    return Path(repo.json("report")["path"]).read_text()


def unpacked(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    texts = [path.read_text() for path in folder.rglob("*.md")]
    Repo(folder).git("clone", "-q", "--mirror", "history.bundle", "history")
    return "".join(texts) + Repo(folder / "history").git("log", "-p", "--all")


@both
def test_commit_refuses_a_typed_one_and_keeps_the_rest_of_the_edit(repo, line, secret):
    repo.write(NOTE, f"# Note\n\nKeep this.\n{line}\n")
    assert repo.error("commit")["code"] == "secret"
    assert secret not in journal(repo) and "Keep this." in journal(repo)
    assert repo.json("recover")["records"] == []
    repo.git("clean", "-fdq")
    repo.run("recover", "--all")
    assert f"Keep this.\n{line.replace(secret, STORED_MASK)}\n" in repo.read(NOTE)


@both
def test_an_allowed_one_goes_on_and_the_store_stays_usable(repo, line, secret):
    repo.write(NOTE, f"# Note\n\n{line}\n")
    repo.run("commit", "--allow-secret")
    mate = Quick(repo.clone("mate").root)
    mate.git("mv", NOTE, ".wadachi/memories/moved.md")
    mate.run("check", "--staged")
    mate.run("memory", "update", "moved", "--tags", "db")
    mate.run("commit")
    assert secret in mate.git("show", "HEAD:.wadachi/memories/moved.md") and secret in journal(mate)


def test_autocommit_leaves_a_typed_one_uncommitted(repo):
    repo.write(".wadachi/config.yaml", "format: 1\nautocommit: true\n")
    repo.write(NOTE, f"# Note\n\nDB_PASSWORD={VALUE}\n")
    assert "not committed" in repo.run("memory", "update", "note", "--tags", "db").stderr
    assert VALUE in repo.read(NOTE) and VALUE not in repo.git("log", "-p") + journal(repo)


@pytest.mark.parametrize("flags", [["--all"], ["note", "--overwrite"]])
def test_recover_never_puts_a_mask_over_what_is_in_the_file(repo, flags):
    repo.write(NOTE, f"# Note\n\nDB_PASSWORD={VALUE}\n")
    repo.commit()
    repo.write(NOTE, "# Note\n\nWiped.\nDB_PASSWORD=0ther9Value here\n")
    repo.error("commit")
    repo.git("checkout", ".")
    assert "credential" in repo.run("recover", *flags).stderr
    assert f"Wiped.\nDB_PASSWORD={VALUE} here\n" in repo.read(NOTE)


@both
def test_an_archive_lacks_it_and_a_restore_leaves_it_in_its_file(repo, tmp_path, line, secret):
    repo.write(NOTE, f"# {line}\n\nKeep this.\n")
    for command in (["export", "--out", str(tmp_path)], ["backup"]):
        archive = repo.json(*command)["archive"]
        held = unpacked(archive, tmp_path / command[0])
        assert "Keep this." in held and secret not in held
    repo.write(NOTE, f"# {line}\n\nChanged.\n")
    repo.run("restore", archive, "--replace")
    assert repo.read(NOTE) == f"# {line}\n\nKeep this.\n"


def test_revert_undoes_the_last_change_and_leaves_a_typed_one_in_place(repo):
    repo.write(NOTE, f"# Note\n\nDB_PASSWORD={VALUE}\n")
    for tag in ("first", "second"):
        repo.run("memory", "update", "note", "--tags", tag)
    repo.run("revert", "note")
    assert repo.json("show", "note")["tags"] == ["first"] and VALUE in repo.read(NOTE)


def test_a_journal_that_took_one_in_does_not_give_it_out(repo, tmp_path, monkeypatch):
    repo.write(NOTE, f"# Note\n\nKeep this.\n{TOKEN}\n")
    with monkeypatch.context() as first_release:
        first_release.setattr("wadachi.writing.credentials.barred", lambda *_: [])
        repo.run("memory", "update", "note", "--tags", "ci")
    repo.git("clean", "-fdq")
    assert TOKEN in journal(repo)
    held = unpacked(repo.json("export", "--out", str(tmp_path))["archive"], tmp_path / "out")
    repo.run("recover", "--all")
    for text in (held, repo.read(NOTE)):
        assert "Keep this." in text and TOKEN not in text


def test_uncommitted_code_with_one_is_not_copied(repo):
    repo.write("settings.py", f"PASSWORD = '{VALUE}'\n")
    repo.run("memory", "store", "--title", "T", "--content", "C", "--anchor", "settings.py")
    assert list((repo.root / ".git/wadachi").glob("stamped/*")) == []


@both
def test_no_file_is_named_after_one_and_no_face_shows_it(repo, line, secret):
    made = repo.json("memory", "store", "--title", line, "--content", line, "--allow-secret")
    repo.run("active-context", "update", "--set", f"password={VALUE}", "--allow-secret")
    repo.commit(line)
    shown = [made["path"], page(repo), repo.run("prime").stdout, str(repo.json("prime"))]
    shown.append(repo.run("hook", "session-start", input='{"session_id": "a"}').stdout)
    repo.run("memory", "update", "1", "--title", "Plain", "--content", "Plain")
    for text in (*shown, page(repo)):
        assert secret[4:].lower() not in text.lower() and VALUE not in text


def test_an_alarm_does_not_repeat_one(repo):
    line = f"Poll postgres://shop:{VALUE}@db/shop"
    repo.run(
        "memory",
        "store",
        "--title",
        line,
        "--content",
        "C",
        "--anchor",
        "src/worker.py",
        "--allow-secret",
    )
    repo.commit()
    repo.replace("src/worker.py", "return 1", f"return '{VALUE[:-1]}'")
    assert VALUE not in repo.run("audit", "--base", "HEAD", "--format", "markdown").stdout


def test_the_report_holds_what_was_committed_and_the_present_text(repo):
    def write(word):
        repo.run("memory", "update", "1", "--title", f"{word} title", "--content", f"{word} text")

    repo.add("Sketched title")
    write("Committed")
    repo.commit()
    for word, undo in {"Stashed": ["stash"], "Discarded": ["checkout", "."]}.items():
        write(word)
        repo.git(*undo)
    write("Drafted")
    write("Present")
    repo.write(".gitignore", "private.md\n")
    repo.write(".wadachi/memories/private.md", "# Ignored title\n\nIgnored text on `src/gone.py`\n")
    shown = page(repo)
    assert "-Committed text" in shown and "+Present text" in shown
    for word in ("Sketched", "Stashed", "Discarded", "Drafted", "Ignored"):
        assert f"{word} t" not in shown


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_mask_changes_nothing_else(encoding):
    text = "---\r\ntitle: {} é\r\nstate: {{password: {}}}\r\n---\r\n"
    masked = withheld(text.format(TOKEN, VALUE).encode(encoding))
    assert masked.decode(encoding) == text.format(STORED_MASK, STORED_MASK)


def test_a_mask_is_filled_only_from_its_own_line():
    present = f"DEV_PASSWORD={VALUE}\nuse {TOKEN}\n".encode()
    edited = present.replace(b"use", b"PROD_PASSWORD=0ther9Value\nnever use")
    assert restored(withheld(edited), present) == edited.replace(
        b"0ther9Value", STORED_MASK.encode()
    )


def test_a_file_that_was_named_after_one_is_not_named():
    names = [f"0001-db-shop-{VALUE.lower()}-db-38b46g.md", "0002-revert-a3122b2c9d-k8s-38b46g.md"]
    assert redacted_in(names) == ["0001-db-shop-[secret]-db-38b46g.md", names[1]]


def test_a_key_gives_its_value_away():
    assert redacted_in({"db": [{"password": VALUE, "key": "a b"}]}) == {
        "db": [{"password": "[secret]", "key": "a b"}]
    }


@pytest.mark.parametrize(
    ("top", "row"),
    [
        ("-----BEGIN RSA " + "PRIVATE KEY-----", "{}" * 4),
        ("| Host | Password |\n|-|-|", "| a | {} |"),
    ],
)
def test_lines_that_are_shown_without_their_header_are_masked(repo, top, row):
    rows = [row.replace("{}", f"{VALUE}{number}") for number in range(10, 22)]
    repo.write("hosts.txt", "\n".join([top, *rows, ""]))
    repo.run("decision", "log", "--summary", "Hosts", "--anchor", "hosts.txt")
    repo.run("pattern", "log", "--name", "No 77", "--description", "None.", "--check", "77")
    repo.commit()
    repo.replace("hosts.txt", rows[9], rows[9].replace("19", "77"))
    for line in ("drift decision:1", "check", "check --base HEAD --json"):
        said = repo.call("wadachi", *line.split()).stdout
        assert "secret" in said and VALUE not in said
    repo.commit("Rotate one\n\nIt must change because the old one broke the deploy.")
    for line in ("why hosts.txt --json", "suggest --json"):
        said = repo.run(*line.split()).stdout
        assert "broke the deploy" in said and VALUE not in said


def test_in_another_clone_the_check_of_a_branch_names_the_way_past_an_allowed_one(repo):
    repo.commit()
    repo.run("memory", "store", "--title", "A", "--content", f"mysql -p{VALUE}", "--allow-secret")
    repo.commit()
    other = repo.clone("ci")
    said = other.run("check", "--base", "HEAD~", status=1).stdout
    other.run(*said.partition("If it is none: wadachi ")[2].split())


@pytest.mark.parametrize("quote", ["'test'", "password='test'"])
def test_a_finding_does_not_repeat_a_password_from_the_code(repo, quote):
    repo.write("db.py", "db = connect(host, port, user, password='test')\n")
    repo.run("decision", "log", "--summary", "Settings", "--anchor", "db.py", "--quote", quote)
    repo.commit()
    repo.replace("db.py", "test", VALUE)
    for line in ("audit", "audit --json", "doctor", "review", "drift decision:1"):
        said = repo.call("wadachi", *line.split()).stdout
        assert "is now" in said and VALUE not in said


def test_what_goes_into_a_log_or_a_drawing_is_masked(repo):
    header = f"title: DB_PASSWORD={VALUE}\ncheck: (\nlinks: [{{rel: a, to: mysql -p{VALUE}}}]"
    repo.write(".wadachi/patterns/a.md", f"---\n{header}\n---\n")
    repo.write("a.py", "x = 1\n")
    for line in ("doctor", "doctor --json", "check --json", "graph export"):
        said = repo.call("wadachi", *line.split()).stdout
        assert "secret" in said and VALUE not in said


def test_a_value_is_masked_under_its_list_or_name_and_comes_back():
    value = {"passwords": [VALUE, f"{VALUE}2"], "env": [{"name": "DB_PASSWORD", "value": VALUE}]}
    assert VALUE not in str(shown := redacted_in(value))
    assert restored_in(shown, value) == value
