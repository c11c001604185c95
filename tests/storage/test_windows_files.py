"""Files behave differently on Windows. These tests make the system's calls behave so."""

import json
import ntpath
import os
import stat
from types import SimpleNamespace

import pytest

from wadachi.agents import events
from wadachi.archive import restore
from wadachi.storage import files


@pytest.fixture
def read_only_files_stay(monkeypatch):
    unlink = os.unlink

    def strict(path, *, dir_fd=None):
        if not os.lstat(path, dir_fd=dir_fd).st_mode & stat.S_IWUSR:
            raise PermissionError(13, "Access is denied")
        unlink(path, dir_fd=dir_fd)

    monkeypatch.setattr(os, "unlink", strict)


def test_a_write_outlasts_a_reader_but_not_for_ever(tmp_path, monkeypatch):
    replace, refusals = os.replace, [1, 1]

    def busy(source, target):
        if refusals and refusals.pop():
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", busy)
    monkeypatch.setattr(files.time, "sleep", lambda seconds: None)
    files.replace(path := str(tmp_path / "a.md"), b"One")
    refusals += [1] * 100
    with pytest.raises(PermissionError):
        files.replace(path, b"Two")
    assert files.read(path) == b"One"


def test_read_only_files_are_removed_and_links_are_not_followed(tmp_path, read_only_files_stay):
    (objects := tmp_path / "journal/objects").mkdir(parents=True)
    (objects / "blob").touch(0o444)
    (tmp_path / "kept").touch()
    (objects / "link").symlink_to(tmp_path)
    files.remove_tree(str(objects.parent))
    assert os.listdir(tmp_path) == ["kept"]


def test_a_restore_that_fails_leaves_none_of_gits_objects(tmp_path, read_only_files_stay):
    with pytest.raises(KeyboardInterrupt), restore._staged(str(tmp_path / "new")) as stage:
        (objects := tmp_path / stage / "ready/.git/objects").mkdir(parents=True)
        (objects / "blob").touch(0o444)
        raise KeyboardInterrupt
    assert not os.path.exists(stage)


@pytest.mark.parametrize("root", ["C:\\shop", "\\\\?\\C:\\shop", "/C:/shop", "/C/shop"])
def test_a_hook_knows_each_spelling_of_a_drive(root, monkeypatch):
    path = SimpleNamespace(**vars(ntpath) | {"isdir": "C:\\shop".__eq__})
    monkeypatch.setattr(events, "os", SimpleNamespace(path=path, sep="\\", environ={}))
    patch = f"*** Begin Patch\n*** Add File: {root}/src/a.py\n+x\n*** End Patch"
    for given in ({"file_path": f"{root}/src/a.py"}, {"patch": patch}):
        sent = {"cwd": root, "tool_name": "Write", "tool_input": given}
        event = events.Event(json.dumps(sent).encode(), "claude")
        assert event.folders() == ["C:\\shop"]
        (use,) = events.files_used(event, "D:\\other", done=False)
        assert use.path == "C:\\shop\\src\\a.py"


def test_a_folder_of_one_letter_is_no_drive_elsewhere():
    event = events.Event(b'{"tool_input": {"file_path": "/c/a.py"}}', "claude")
    assert [use.path for use in events.files_used(event, "/", done=False)] == ["/c/a.py"]


@pytest.mark.parametrize("move", ["Set-Location src", "cd src\\", 'cd "src\\"', "cd src\\ "])
def test_powershells_ways_to_enter_a_folder_are_followed(tmp_path, move):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.py").touch()
    sent = {"tool_name": "PowerShell", "tool_input": {"command": f"{move}; gc a.py"}}
    uses = events.files_used(events.Event(json.dumps(sent).encode(), "claude"), tmp_path, done=True)
    assert [use.path for use in uses] == [str(tmp_path / "src/a.py")]


def test_a_listing_by_path_gives_each_files_own_signature(tmp_path, monkeypatch):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/a.md").touch()
    monkeypatch.setattr(files, "_BY_DESCRIPTOR", False)
    assert files.scan(str(tmp_path)) == {
        "sub/a.md": hash(files.signature_of(f"{tmp_path}/sub/a.md"))
    }
