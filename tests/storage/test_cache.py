"""The cache, when several processes bring it up to date at once."""

from contextlib import closing

from wadachi.storage import files
from wadachi.storage.workspace import Workspace

NOTE = ".wadachi/memories/note.md"


def test_an_older_scan_does_not_drop_what_another_process_has_indexed_since(repo, monkeypatch):
    scan = files.listing

    def overtaken(*args):
        monkeypatch.setattr(files, "listing", scan)
        found = scan(*args)
        repo.write(".wadachi/memories/later.md", "# Later\n")
        with closing(Workspace.find(str(repo.root))) as rival:
            rival.view()
        return found

    with closing(Workspace.find(str(repo.root))) as workspace:
        workspace.view()
        repo.write(NOTE, "# First\n")
        monkeypatch.setattr(files, "listing", overtaken)
        assert sorted(entry.title for entry in workspace.view().entries()) == ["First", "Later"]


def test_a_folder_that_cannot_be_listed_is_reported_even_with_an_ignore_setting(repo, monkeypatch):
    contents = files._contents

    def refusing(folder):
        if "shut" in folder:
            raise PermissionError
        return contents(folder)

    repo.write(".wadachi/config.yaml", "format: 1\nignore: [drafts/]\n")
    repo.write(".wadachi/shut/note.md", "# Note\n")
    monkeypatch.setattr(files, "_contents", refusing)
    with closing(Workspace.find(str(repo.root))) as workspace:
        assert [problem.path for problem in workspace.view().problems()] == [".wadachi/shut"]
