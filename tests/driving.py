"""The command line inside the test's process, and in a child that meets a fault."""

import errno
import io
import json
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
import traceback
from contextlib import chdir, redirect_stderr, redirect_stdout
from hashlib import sha256
from unittest.mock import patch

import pytest

import wadachi
from tests.support import Repo
from wadachi.cli import main

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="faults are met in a fork")


class Quick(Repo):
    """`wadachi` runs in this process, which spares its start."""

    def call(self, *command, input=None, cwd=".", env=None):
        if command[0] != "wadachi":
            return super().call(*command, input=input, cwd=cwd, env=env)
        out, err = io.StringIO(), io.StringIO()
        stdin = io.TextIOWrapper(io.BytesIO((input or "").encode()))
        with (
            chdir(self.root / cwd),
            patch.dict(os.environ, env or {}),
            patch.object(sys, "stdin", stdin),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            status = main.run([str(word) for word in command[1:]])
        return subprocess.CompletedProcess(command, status, out.getvalue(), err.getvalue())

    def clone(self, name, *options):
        return Quick(super().clone(name, *options).root)

    def worktree(self, name):
        self.git("worktree", "add", "-q", "-b", name, self.root.parent / name)
        return Quick(self.root.parent / name)

    def add(self, title, content="Text."):
        return self.json("memory", "store", "--title", title, "--content", content)

    def update(self, record, content):
        return self.json("memory", "update", record["id"], "--content", content)

    def versions(self, record):
        """Newest first."""
        return self.json("history", record["id"])["versions"]

    def bodies(self, record):
        """Every version's text, oldest first. None stands for a deletion."""
        return [
            None if v["deleted"] else self.json("show", record["id"], "--at", v["commit"])["body"]
            for v in reversed(self.versions(record))
        ]

    def lost(self):
        return [record["title"] for record in self.json("status")["recoverable"]]

    def export(self, name="export.tar.gz"):
        return self.json("export", "--out", self.root.parent / name)["archive"]

    def journal(self, *args):
        return self.git("--git-dir", self.root / ".git/wadachi/journal.git", *args)


@pytest.fixture(name="repo")
def quick_repo(project):
    wadachi.init(project.root).close()
    project.commit("Add the store", date="2020-01-01T00:00:00Z")
    return Quick(project.root)


def members(archive):
    with tarfile.open(archive) as tar:
        return {info.name: tar.extractfile(info).read() for info in tar if info.isfile()}


def repack(target, files, *extra, resum=True, **manifest):
    """An archive of `files`, with `manifest` changed and the headers in `extra` added."""
    files = dict(files)
    stated = json.loads(files.pop("MANIFEST.json")) | manifest
    if resum:
        stated["files"] = {name: sha256(data).hexdigest() for name, data in files.items()}
    with tarfile.open(target, "w:gz") as tar:
        for name, data in (files | {"MANIFEST.json": json.dumps(stated).encode()}).items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
        for info in extra:
            tar.addfile(info)
    return target


def in_child(repo, args, prepare, input=None):
    """Runs a command in a fork, after `prepare`. Returns its exit status, or minus the signal."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    status = 99
    tempfile.tempdir = os.environ["HOME"]  # a killed command leaves its scratch folders behind
    try:
        prepare()
        status = repo.call("wadachi", *args, input=input).returncode
    except BaseException:  # noqa: BLE001 (a fork must never return into pytest)
        traceback.print_exc(file=sys.__stderr__)
    finally:
        os._exit(status)


def at_step(number, folder, fault):
    """For `prepare`: calls `fault` before that change under `folder`, and before each later one."""
    steps = []

    def watch(event, args):
        if str(_place_changed(event, args)).startswith(str(folder)):
            steps.append(event)
            if len(steps) >= number:
                fault(event)

    return lambda: sys.addaudithook(watch)


def _place_changed(event, args):
    if event == "subprocess.Popen":
        writing = {
            "fast-import",
            "repack",
            "prune",
            "update-ref",
            "fetch",
            "commit",
            "update-index",
        }
        return args[2] if writing & set(args[1]) else None
    if event == "open":
        return args[0] if args[2] & (os.O_WRONLY | os.O_RDWR) else None
    if event == "os.remove":
        return args[0] if os.path.lexists(args[0]) else None
    return args[0] if event in ("os.rename", "os.rmdir") else None


def kill(event):
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk(event):
    if event == "open":
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
