"""Snapshots of real repositories: what they read, what they withhold, and what differs."""

import os

import pytest

from tests.support import Repo, eventually
from wadachi.errors import GitError
from wadachi.storage.cache.memos import CodeAnswer, CodeMemos
from wadachi.storage.git import log
from wadachi.storage.git.snapshot import NO_SUBMODULE, Ignored, Snapshot, Unread
from wadachi.storage.workspace import Workspace

SECRET = "Qw8rT5yU2iO9pA3s"
needs_links = pytest.mark.skipif(os.name == "nt", reason="it makes symbolic links")


def working(repo):
    return Snapshot(Workspace.around(str(repo.root)))


def add_submodule(repo):
    library = Repo.create(repo.root.parent / "library")
    library.write("lib.py", "def limit():\n    return 5\n")
    library.write("other.py", "OTHER = 1\n")
    library.write(".gitignore", "local.ini\n")
    library.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "ext")
    return repo.commit("Add the library"), Repo(repo.root / "ext")


@pytest.fixture
def secrets(repo):
    """The paths that lead to a secret in an ignored file, and those that lead out of bounds."""
    add_submodule(repo)
    repo.write(".gitignore", ".env\nvendor/\n")
    repo.write(".git/info/exclude", "mine.txt\n")
    Repo.create(repo.root / "vendor/clone")
    ignored = [".env", ".wadachi/.env", "mine.txt", "ext/local.ini", "vendor/clone/keys.py"]
    for path in (*ignored, ".git/token", "../outside.txt"):
        repo.write(path, f"SALT = '{SECRET}'\n")
    links = {"link.py": ".env", "door": "vendor/clone", "out.py": "../outside.txt", "up": ".."}
    for name, target in {**links, "inner": ".git"}.items():
        (repo.root / name).symlink_to(target)
    repo.commit()
    ignored += ["link.py", "door/keys.py", "src/../.env", "./.env"]
    beyond = ["out.py", "up/outside.txt", "../outside.txt", ".git/token", "inner/token"]
    return ignored, [*beyond, str(repo.root / ".env")]


@needs_links
def test_no_way_leads_to_the_content_of_an_ignored_or_outside_file(repo, secrets):
    ignored, beyond = secrets
    for tree in (working(repo), listed := working(repo)):
        assert tree is not listed or "src/worker.py" in tree.paths
        for path in ignored:
            with pytest.raises(Ignored):
                tree.read(path)
        assert [tree.read(path) for path in beyond] == [None] * len(beyond)
        assert dict(tree.contents([*ignored, *beyond])) == {} and tree.files_with([SECRET]) == []
        assert ".env" in tree.unread and b"limit" in tree.read("ext/lib.py")


@needs_links
def test_no_command_prints_or_copies_an_ignored_file_that_a_record_names(repo, secrets):
    stamp = 'blob: "e69de29bb2d1", digest: "1:0123456789ab", quotes: ["SALT = 0"]'
    paths = [*secrets[0], *secrets[1], "vendor/", "**/*.py", ".en*"]
    anchors = "".join(f'  - {{path: "{path}", {stamp}}}\n' for path in paths)
    repo.write("empty", "")
    record = ".wadachi/decisions/salt.md"
    repo.write(record, f"---\ntype: decision\ntitle: The salt\nanchors:\n{anchors}---\n")
    repo.write(".wadachi/patterns/no.md", "---\ntype: pattern\ntitle: No\ncheck: SALT.*\n---\n")
    repo.commit()
    said = ""
    for line in (
        *(f"drift {record}", "audit --json", "audit --base HEAD~1 --json", "doctor --json"),
        *("check .env link.py vendor", f"confirm {record}", "report --out page.html"),
        "decision log --summary Salt --anchor .env --quote SALT=0",
        "decision log --summary Salt --anchor .env",
    ):
        done = repo.call("wadachi", *line.split())
        said += done.stdout + done.stderr
        assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
    assert "git ignores the file" in said and SECRET not in said + repo.read("page.html")
    assert not (repo.root / ".git/wadachi/stamped").exists()


def test_the_copy_of_a_file_that_was_ignored_after_it_was_stamped_is_withheld(repo):
    repo.write("local.py", "SALT = ''\n")
    repo.commit()
    repo.write("local.py", f"SALT = '{SECRET}'\n")
    repo.store.create("decision", title="Salt", anchors=["local.py::SALT"])
    repo.write(".gitignore", "local.py\n")
    repo.git("rm", "-qf", "local.py")
    repo.commit()
    said = repo.run("drift", "decision:1").stdout
    assert "local.py" in said and SECRET not in said
    repo.write("public.py", "SALT = 1\n")
    repo.replace(repo.store.get("decision:1").path, "local.py", "public.py")
    said = repo.run("drift", "decision:1").stdout
    assert "public.py" in said and SECRET not in said


@needs_links
def test_a_new_link_to_an_ignored_file_leaves_nothing_unjudged(repo):
    repo.write(".gitignore", ".env\n")
    repo.write(".env", f"SALT={SECRET}\n")
    repo.store.create("pattern", title="No salt", body="None.", check="SALT")
    repo.commit()
    (repo.root / "settings").symlink_to(".env")
    assert repo.json("check", "--base", "HEAD")["complete"]


def test_an_ignored_document_is_reported_as_not_judged(project):
    project.write(".gitignore", "CLAUDE.md\n")
    project.write("CLAUDE.md", "See `src/worker.py`.\n")
    done = project.run("audit", "CLAUDE.md", status=1)
    assert "git ignores the file" in done.stdout + done.stderr


def test_a_name_is_not_called_gone_while_some_code_cannot_be_read(project):
    project.write("AGENTS.md", "Call `poll_queue()`.\n")
    project.write("queue.py", "def poll_queue():\n    return 1\n")
    project.commit()
    project.git("config", "uploadpack.allowFilter", "true")
    clone = project.clone("sparse", "--filter=blob:none", "--sparse")
    clone.write("queue.py", "")
    found = clone.json("audit", status=1)
    assert found["findings"] == [] and "src/worker.py" in str(found["unjudged"])


def test_an_ignored_file_is_still_compared_whole_and_a_tracked_one_is_read(repo):
    repo.write(".gitignore", "built/\n")
    repo.write("built/kept.py", "KEPT = 1\n")
    repo.git("add", "-f", "built/kept.py")
    repo.write("built/schema.json", "{}\n")
    repo.store.create("decision", title="Schema", anchors=["built/schema.json"])
    assert repo.json("drift", "decision:1")["drift"] == "fresh"
    repo.write("built/schema.json", f"['{SECRET}']\n")
    found = repo.json("drift", "decision:1")
    assert found["drift"] == "changed" and SECRET not in str(found)
    quoting = ("decision", "log", "--summary", "No", "--anchor", "built/schema.json")
    assert "ignored by git" in repo.error(*quoting, "--quote", SECRET[:8])["message"]
    assert working(repo).read("built/kept.py") == b"KEPT = 1\n"


def test_each_snapshot_has_its_own_files_and_differences(project):
    first = project.git("rev-parse", "HEAD")
    project.write("committed.py", "A = 1\n")
    second = project.commit()
    project.git("mv", "src/worker.py", "src/poller.py")
    project.write("committed.py", "A = 2\n")
    project.write("new é.py", "B = 1\n")
    tree = working(project)
    index, commit = Snapshot.index(tree.workspace), Snapshot.at(tree.workspace, second)
    assert [one.read("committed.py") for one in (tree, index)] == [b"A = 2\n", b"A = 1\n"]
    assert commit.paths == ["committed.py", "src/worker.py"] and commit.read("src") is None
    assert [one.files_with(["poll"]) for one in (index, commit)] == [
        ["src/poller.py"],
        ["src/worker.py"],
    ]
    assert commit.since(first).paths == {"committed.py"} and commit.since(first).commits == {second}
    assert index.since().paths == {"src/worker.py", "src/poller.py"}
    assert sorted(tree.since().added) == ["new é.py", "src/poller.py"]
    assert tree.since().renames["src/worker.py"].renamed_to == "src/poller.py"
    assert list(tree.since().texts(["committed.py"])) == [("committed.py", b"A = 1\n", b"A = 2\n")]
    assert tree.since(first, ["committed.py"]).paths == {"committed.py"}


def test_a_file_that_was_only_touched_is_no_change_and_the_index_is_left_alone(project):
    os.utime(project.root / "src/worker.py", (1, 1))
    index = (project.root / ".git/index").read_bytes()
    assert working(project).since().paths == set()
    project.run("audit", "--base", "HEAD")
    assert (project.root / ".git/index").read_bytes() == index


def test_a_change_inside_a_submodule_is_seen_on_disk_staged_and_committed(repo):
    _, library = add_submodule(repo)
    repo.store.create("decision", title="Five", anchors=["ext/lib.py::limit"], quotes=["return 5"])
    base = repo.commit()
    repo.git("config", "submodule.ext.ignore", "all")
    library.replace("lib.py", "5", "6")
    assert working(repo).since(base, ["ext/lib.py"]).paths == {"ext", "ext/lib.py"}
    library.commit()
    repo.git("update-index", "ext")
    assert "return 6" in repo.run("audit", "--staged", status=1).stdout
    repo.git("-c", "submodule.ext.ignore=none", "commit", "-m", "Bump")
    assert "return 6" in repo.run("audit", "--base", base, status=1).stdout
    assert working(repo.clone("bare")).why_absent("ext/lib.py") == NO_SUBMODULE


@pytest.fixture
def partial(project):
    project.write("AGENTS.md", "Call `stop()` in `src/worker.py`.\n")
    project.commit()
    project.git("config", "uploadpack.allowFilter", "true")

    def clone_after(old, new):
        project.replace("src/worker.py", old, new)
        project.commit()
        return project.clone("partial", "--filter=blob:none")

    return clone_after


def test_a_partial_clone_is_judged_without_fetching(partial):
    clone = partial("return 1", "return 3")
    packs = clone.snapshot(".git/objects")
    clone.run("audit", "--base", "HEAD~1")
    before = working(clone).since(clone.git("rev-parse", "HEAD~1")).before
    with pytest.raises(Unread, match="lacks older files"):
        before.read("src/worker.py")
    assert before.read("absent.py") is None and clone.snapshot(".git/objects") == packs


def test_a_partial_clone_says_what_it_could_not_judge(partial):
    done = partial("def stop", "def halt").call("wadachi", "audit", "--base", "HEAD~1")
    assert "lacks older files" in done.stdout + done.stderr and "fatal" not in done.stderr


SETTINGS = """
[submodule]\nrecurse = true
[diff]\norderFile = absent\nrenames = copies\nexternal = false\nrelative = true\nnoprefix = true
ignoreSubmodules = all\nrenameLimit = 1
[grep]\npatternType = perl\nlineNumber = true\ncolumn = true\nfullName = true
[log]\nfollow = true\nshowRoot = false\nshowSignature = true\ndate = relative\ndecorate = full
diffMerges = combined\nabbrevCommit = true
[color]\nui = always\ndiff = always\ngrep = always\nstatus = always
[status]\nshowUntrackedFiles = no\nbranch = true\nrenames = copies\nshort = true
[format]\npretty = oneline
[core]\nquotePath = true\nabbrev = 4
[i18n]\nlogOutputEncoding = UTF-16
"""


@pytest.mark.parametrize("variable", ["LITERAL", "GLOB", "NOGLOB", "ICASE"])
def test_no_setting_or_variable_changes_an_answer(project, home, monkeypatch, variable):
    first = project.git("rev-parse", "HEAD")
    project.git("mv", "src/worker.py", "src/[é].py")
    project.write(".gitignore", "*.log\n")
    project.commit("Move it, café")
    project.write("src/new.py", "poll()\n")

    def answers():
        tree = working(project)
        git, paths = tree.git, ["src/[é].py"]
        return [
            *(tree.paths, tree.picked(list), tree.files_with(["poll"], whole_words=True)),
            *(tree.since(first).changes, tree.since(first).renames, git.status(outside="docs")),
            *(git.ignored(["a.log", "a.py"]), git.setting("user.name"), log.reflog(git)),
            list(log.commits(git, ["HEAD"], paths)),
            list(log.commits(git, ["HEAD"], paths, mentioning="move|add")),
            *(log.last_commit(git, "HEAD", paths, text="poll"), log.details(git, [first])),
            list(log.patches(git, [first])[0].edits()),
        ]

    plain = answers()
    with open(home / ".gitconfig", "a") as file:
        file.write(f"{SETTINGS}[core]\nattributesFile = ~/attributes\nbigFileThreshold = 1\n")
    (home / "attributes").write_text("*.py -diff\n")
    monkeypatch.setenv(f"GIT_{variable}_PATHSPECS", "1")
    for name in ("GIT_EXTERNAL_DIFF", "GIT_CONFIG", "GIT_DIFF_OPTS", "LANGUAGE"):
        monkeypatch.setenv(name, "de")
    assert all(plain) and answers() == plain


def test_records_are_committed_whatever_the_pathspec_variables_say(repo):
    repo.store.create("memory", title="One")
    repo.run("commit", env={"GIT_LITERAL_PATHSPECS": "1"})
    assert repo.git("status", "--short") == ""


def test_a_git_that_fails_is_an_error_and_not_an_empty_answer(project):
    project.write(".git/config", "[broken\n")
    git = working(project).git
    for question in (
        *(git.head, lambda: git.blob("HEAD:src/worker.py"), lambda: git.setting("user.name")),
        *(lambda: working(project).files_with(["poll"]), lambda: git.ignored(["a"])),
        *(lambda: log.last_commit(git, "HEAD", ["src"]), lambda: log.reflog(git)),
    ):
        with pytest.raises(GitError, match="bad config"):
            question()


@pytest.mark.parametrize("failure", ["exit 128", "kill -9 $$"])
def test_no_file_counts_as_absent_because_git_died(project, tmp_path, monkeypatch, failure):
    fake = tmp_path / "bin" / "git"
    fake.parent.mkdir()
    fake.write_text(f'#!/bin/sh\ncase "$*" in *cat-file*) {failure};; esac\n')
    fake.chmod(0o755)
    git = working(project).git
    monkeypatch.setenv("PATH", str(fake.parent))
    with pytest.raises(GitError, match="cat-file"):
        git.at(git.repo.root).blob("HEAD:src/worker.py")


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_remembered_answer_sees_a_change_that_git_overlooks(repo, flag):
    def memos():
        return CodeMemos(working(repo).workspace)

    def remember():
        memos().answer("key", "question", lambda: CodeAnswer(1, None))
        return memos().recall({"key": "question"})

    repo.git("update-index", flag, "src/worker.py")
    assert eventually(remember)
    repo.write("src/worker.py", "changed = True\n")
    assert not memos().recall({"key": "question"})


def test_history_is_empty_before_the_first_commit(tmp_path):
    repo = Repo.create(tmp_path / "new")
    repo.write("a.py", "A = 1\n")
    tree = working(repo)
    assert tree.since().added == ["a.py"] and tree.since().commits == set()
    assert log.last_commit(tree.git, "HEAD", ["a.py"]) is None
    assert list(log.commits(tree.git, ["HEAD"])) == log.reflog(tree.git) == []
    repo.commit()
    assert log.reflog(tree.git, "refs/stash") == []


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for git is a shell script")
@pytest.mark.parametrize("command", ["init", "audit"])
def test_a_git_that_is_too_old_is_named(project, tmp_path, command):
    script = 'case "$*" in *" version") echo git version 2.25.1;; *) exit 129;; esac'
    Repo(tmp_path).write("bin/git", f"#!/bin/sh\n{script}\n").chmod(0o755)
    path = f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"
    error = project.error(command, env={"PATH": path})
    assert not (project.root / ".wadachi").exists()
    assert (
        error["code"] == "old_git" and "2.25.1" in error["message"] and "2.34" in error["message"]
    )


@pytest.mark.parametrize(
    ("rests_on", "path", "holds"),
    [
        (["src/worker.py"], "src/other.py", True),
        (["src/worker.py"], "src/worker.py", False),
        (["src/worker.py"], "src/.gitignore", False),
        (["src/absent.py"], "src/absent.py", False),
        (None, "src/other.py", False),
        (None, "ext/lib.py", False),
        (None, ".wadachi/memories/one.md", True),
    ],
)
def test_an_answer_about_code_holds_until_what_it_rests_on_changes(repo, rests_on, path, holds):
    def is_remembered(question="question"):
        return "key" in CodeMemos(working(repo).workspace).recall({"key": question})

    def remember():
        memos = CodeMemos(working(repo).workspace)
        memos.answer("key", "question", lambda: CodeAnswer(1, rests_on))
        return is_remembered()

    if path.startswith("ext/"):
        add_submodule(repo)[1].write("lib.py", "already = 'changed'\n")
    assert eventually(remember) and not is_remembered("another question")
    repo.write(path, "changed = True\n")
    assert is_remembered() == holds
    assert eventually(remember)
    repo.commit()
    assert not is_remembered()


def test_blobs_come_in_order_past_large_missing_and_damaged_ones(project):
    texts = {"large": "x" * 300_000, "damaged": "soon unreadable", "small": "y"}
    for name, text in texts.items():
        project.write(name, text)
    project.commit()
    blob = project.git("rev-parse", "HEAD:damaged")
    loose = project.root / ".git/objects" / blob[:2] / blob[2:]
    data = loose.read_bytes()
    loose.unlink()
    loose.write_bytes(data[:-12])
    git = working(project).git
    names = [f"HEAD:{name}" for name in (*texts, "absent", "two\nlines")] * 3 + [
        "HEAD:small"
    ] * 9000
    answers = [b"x" * 300_000, None, b"y", None, None] * 3 + [b"y"] * 9000
    assert list(git.blobs(names)) == answers
    assert list(git.blobs(["HEAD:large", "HEAD:" + "z" * 100_000, "HEAD:small"])) == answers[:3]
