"""Restoring gives back every byte and version, and a bad archive changes nothing."""

import gzip
import os
import tarfile
from pathlib import Path

import pytest

from tests.driving import Quick, members, quick_repo, repack  # noqa: F401 (the fixture `repo`)


def lived_in(repo):
    pool, gone = repo.add("Pool", "one"), repo.add("Gone", "brief")
    repo.commit("Add two")
    repo.update(pool, "two")
    repo.run("delete", gone["id"])
    repo.update(pool, "one")
    repo.write(".wadachi/notes/Typed – é.md", b"\xef\xbb\xbf# Typed\r\n\r\nBy hand.\r\n")
    repo.write(".wadachi/images/plan.png", bytes(range(256)))
    return pool, gone


def told(repo, record):
    return [(v["time"], v["author"], v["source"], v["message"]) for v in repo.versions(record)]


def outside_the_store(repo):
    return repo.snapshot("src"), repo.git("for-each-ref"), (repo.root / ".git/index").read_bytes()


def test_restore_to_makes_a_working_store_with_every_history(repo, tmp_path):
    pool, gone = lived_in(repo)
    repo.run("restore", repo.export(), "--to", "../deep/restored")
    restored = Quick(tmp_path / "deep/restored")
    assert restored.snapshot() == repo.snapshot()
    assert restored.bodies(pool) == ["one", "two", "one"]
    assert restored.bodies(gone) == ["brief", None]
    assert told(restored, pool) == told(repo, pool)
    assert (
        restored.json("show", gone["id"], "--at", repo.git("rev-parse", "HEAD"))["body"] == "brief"
    )
    status = restored.json("status")
    assert (status["setup"], status["recoverable"]) == ([], [])
    assert status["uncommitted"] == repo.json("status")["uncommitted"]
    restored.update(pool, "three")
    restored.run("commit")
    assert restored.git("fsck") == ""
    assert restored.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_a_visible_store_on_a_branch_comes_back_as_it_was(project, tmp_path):
    repo = Quick(project.root)
    repo.git("switch", "-qc", "team/feature")
    repo.run("init", "--dir", "docs/memory")
    record = repo.add("Pool")
    repo.commit()
    restored = Quick(tmp_path / "empty")
    restored.root.mkdir()
    restored.run("restore", repo.export(), "--to", ".")
    assert restored.json("show", "memory:1")["path"] == record["path"]
    assert restored.git("status", "--short", "--branch") == "## team/feature"


def test_restore_to_refuses_a_folder_that_is_in_use(repo):
    archive, before = repo.export(), repo.snapshot(".")
    for place in ("src", "src/worker.py", "."):
        assert repo.error("restore", archive, "--to", place)["code"] == "not_empty"
    assert repo.error("restore", archive, status=2)["code"] == "usage"
    assert repo.error("restore", archive, "--to", "x", "--replace", status=2)["code"] == "usage"
    assert repo.snapshot(".") == before


@pytest.mark.parametrize("autocommit", [False, True])
def test_replace_can_be_undone_and_touches_only_the_store(repo, autocommit):
    pool, _ = lived_in(repo)
    repo.configure(autocommit=autocommit)
    archive, then = repo.export(), repo.snapshot()
    repo.update(pool, "later")
    repo.add("Later")
    repo.write(".wadachi/later/run.sh", "true\n").chmod(0o755)
    repo.write(".wadachi/broken.md", b"---\n\xff")
    repo.write("src/worker.py", "staged\n")
    repo.git("add", "src")
    now, rest, tip = repo.snapshot(), outside_the_store(repo), repo.journal("rev-parse", "main")

    safety = Path(repo.json("restore", archive, "--replace")["safety_export"])
    assert safety.parent == repo.root / ".git/wadachi/backups"
    assert safety.name.startswith("pre-restore-")
    assert repo.snapshot() == then
    assert not (repo.root / ".wadachi/later").exists()
    assert repo.bodies(pool) == ["one", "two", "one", "later", "one"]
    assert repo.lost() == []
    repo.journal("merge-base", "--is-ancestor", tip, "main")

    repo.run("restore", safety, "--replace")
    assert repo.snapshot() == now
    assert os.access(repo.root / ".wadachi/later/run.sh", os.X_OK)
    assert outside_the_store(repo) == rest


def test_replace_brings_the_archives_history_to_another_clone_once(repo, tmp_path):
    pool, gone = lived_in(repo)
    other = Quick.create(tmp_path / "other")
    other.git("config", "user.name", "Teammate")
    other.run("init", "--dir", "memory")
    own = other.add("Own", "mine")
    for _ in range(2):
        other.run("restore", repo.export(), "--replace")
        assert other.bodies(pool) == ["one", "two", "one"]
    assert {version["author"] for version in other.versions(pool)} == {"Test Author"}
    assert other.bodies(gone) == ["brief", None]
    assert other.bodies(own) == ["mine", None]
    assert other.lost() == []


@pytest.mark.parametrize("harm", ["rm -r .wadachi", "echo '[' > .wadachi/config.yaml"])
def test_replace_mends_a_wrecked_store(repo, harm):
    lived_in(repo)
    archive, before = repo.export(), repo.snapshot()
    repo.call("sh", "-c", harm)
    repo.run("restore", archive, "--replace")
    assert repo.snapshot() == before


def test_replace_never_removes_what_the_safety_export_lacks(repo):
    record = repo.add("Pool")
    archive = repo.export()
    os.symlink("../src", repo.root / ".wadachi/link")
    repo.run("restore", archive, "--replace")
    assert (repo.root / ".wadachi/link").is_symlink()
    (repo.root / record["path"]).unlink()
    os.symlink(repo.root / "src/worker.py", repo.root / record["path"])
    before = repo.snapshot("src")
    assert repo.error("restore", archive, "--replace")["code"] == "in_the_way"
    assert repo.snapshot("src") == before


def test_replace_stops_if_the_safety_export_fails(repo):
    archive = repo.export()
    repo.add("Later")
    repo.write(".git/wadachi/backups", "a file where the folder should be")
    before = repo.snapshot()
    repo.error("restore", archive, "--replace")
    assert repo.snapshot() == before


def test_replace_never_writes_to_a_newer_store(repo):
    archive = repo.export()
    repo.configure(format=2)
    assert repo.error("restore", archive, "--replace")["code"] == "newer_format"


def header(name, kind=tarfile.REGTYPE, target=""):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, target
    return info


def with_file(name, data=b"x"):
    return lambda bad, good: repack(bad, members(good) | {name: data})


def with_header(*args):
    return lambda bad, good: repack(bad, members(good), header(*args))


def with_manifest(**changes):
    return lambda bad, good: repack(bad, members(good), **changes)


def with_bytes(change):
    return lambda bad, good: bad.write_bytes(change(Path(good).read_bytes()))


def unsummed(change):
    return lambda bad, good: repack(bad, change(members(good)), resum=False)


def with_a_bit_flipped(data):
    """It is packed without compression, where no other bits can stand for the same content."""
    stored = bytearray(gzip.compress(gzip.decompress(data), compresslevel=0))
    stored[900] ^= 1
    return stored


BAD = {
    "half": (with_bytes(lambda data: data[: len(data) // 2]), "cut short"),
    "last byte": (with_bytes(lambda data: data[:-1]), "cut short"),
    "empty": (with_bytes(lambda data: b""), "cut short"),
    "text": (with_bytes(lambda data: b"hello"), "not a tar.gz"),
    "cut tar": (with_bytes(lambda data: gzip.compress(gzip.decompress(data)[:2048])), "cut short"),
    "flipped": (with_bytes(with_a_bit_flipped), "damaged"),
    "altered": (unsummed(lambda files: files | {"store/SCHEMA.md": b"x"}), "fails its checksum"),
    "added": (unsummed(lambda files: files | {"store/new.md": b"x"}), "no checksum"),
    "dropped": (unsummed(lambda files: {"MANIFEST.json": files["MANIFEST.json"]}), "lacks"),
    "newer": (with_manifest(format=2), "newer"),
    "newer layout": (with_manifest(archive_format=2), "newer"),
    "newer settings": (with_file("store/config.yaml", b"format: 2\n"), "newer"),
    "store outside": (with_manifest(store="../outside"), "outside"),
    "store in git": (with_manifest(store=".git/hooks"), "outside"),
    "odd branch": (with_manifest(branch="--x y"), "history"),
    "no bundle": (with_file("history.bundle"), "history"),
    "huge": (with_file("store/zeros", bytes(3 << 20)), "limit of 2 MiB"),
    "dots": (with_file("store/../../outside.md"), "outside"),
    "backslashes": (with_file("store/..\\..\\outside.md"), "outside"),
    "git folder": (with_file("store/.GIT/config"), "outside"),
    "file as folder": (with_file("store/SCHEMA.md/x.md"), "name in use"),
    "absolute": (lambda bad, good: with_file(str(bad.parent / "outside.md"))(bad, good), "outside"),
    "symlink": (with_header("store/link", tarfile.SYMTYPE, "../.."), "link"),
    "hard link": (with_header("store/link", tarfile.LNKTYPE, "log.md"), "link"),
    "fifo": (with_header("store/pipe", tarfile.FIFOTYPE), "special"),
    "twice": (with_header("store/SCHEMA.md"), "twice"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_archive_is_refused_before_anything_changes(repo, tmp_path, case):
    spoil, cause = BAD[case]
    spoil(bad := tmp_path / "bad.tar.gz", repo.export())
    repo.run("status")
    before = repo.snapshot(), sorted(tmp_path.rglob("*"))
    for how in (["--replace"], ["--to", tmp_path / "restored"]):
        error = repo.error("restore", bad, *how, env={"WADACHI_UNPACK_MIB": "2"})
        assert cause in error["message"].replace(str(bad), "") and error["hint"]
    assert (repo.snapshot(), sorted(tmp_path.rglob("*"))) == before


def test_an_archive_that_was_unpacked_and_packed_again_is_accepted(repo, tmp_path):
    lived_in(repo)
    (opened := tmp_path / "opened").mkdir()
    repo.call("tar", "xzf", repo.export(), cwd=opened)
    repo.call("tar", "czf", "../again.tar.gz", ".", cwd=opened)
    repo.run("restore", "../again.tar.gz", "--to", "../restored")
    assert Quick(tmp_path / "restored").snapshot() == repo.snapshot()
