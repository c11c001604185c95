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
