"""Asks git which files are uncommitted without waiting for it. A later process reads the answer.

It does without `Git` and `subprocess`, since a hook has no time to import them.
"""

import os
import sys

from wadachi.storage.layout import Layout

_STATUS = "--no-optional-locks status --porcelain --branch -z --no-renames --untracked-files=all"


def ask(layout: Layout, output: int) -> None:
    """Git writes to the descriptor `output`. It always writes something, also when it fails."""
    command = ["git", "-C", layout.repo.root, *_STATUS.split(), "--no-ahead-behind"]
    command.append(f":(exclude,literal){layout.store}")
    env = {name: value for name, value in os.environ.items() if not name.endswith("_PATHSPECS")}
    if sys.platform == "win32":
        import subprocess

        subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    else:  # A client would wait for a process that holds one of its pipes.
        streams = [(os.POSIX_SPAWN_DUP2, output, number) for number in range(3)]
        os.posix_spawnp("git", command, env, file_actions=streams)


def paths_in(answer: bytes) -> list[str]:
    """The first field names the branch, and follows any warnings."""
    return [field[3:] for field in os.fsdecode(answer).split("\0")[1:-1]]
