"""A warning that is given only once reaches the user, even if what met it then fails."""

from pathlib import Path

import pytest

import wadachi
from tests.sandbox import read_only_git


@pytest.fixture
def warned(repo):
    """The next call finds that a change which was made in a sandbox can't be journaled."""
    repo.store.create("memory", title="Kept")
    with read_only_git(repo) as confined:
        confined.run("memory", "update", "1", "--content", "Changed")
    for outbox in repo.store.workspace.layout.outboxes:
        for waiting in Path(outbox).glob("[0-9]*"):
            waiting.write_text("[")
    return repo


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_a_command_that_fails_shows_it(warned, flags):
    done = warned.run("memory", "update", "99", "--content", "x", *flags, status=1)
    assert done.stderr.startswith("warning:") and "read-only" in done.stderr
    assert "99" in (done.stdout if flags else done.stderr.splitlines()[-2])


def test_it_outlasts_an_error_that_closes_the_store(warned):
    with pytest.raises(wadachi.NotFound), wadachi.open(warned.root) as store:
        store.update("memory:99", title="x")
    assert any("missing from the history" in warning for warning in store.warnings())


def test_an_audit_that_opens_its_own_store_keeps_it(warned):
    assert "read-only" in wadachi.audit(warned.root).warnings()[0]
