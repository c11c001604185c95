"""How right and how quick `audit` is, on public repositories whose documents were labelled.

The labels are a JSON list. Each item has a `repo` (owner/name), its `head`, the `docs` that were
read, and the `stale` references in them, each with `doc`, `line` and `text`, and perhaps
`broken_by` and `now`. `data/false-statements.json` has every false statement of some agents' files.
The folder of clones holds each repository as `owner+name`, `owner/name` or `name`.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import tempfile
from collections import Counter
from typing import Any, NamedTuple

from benchmarks.clones import check_out
from benchmarks.timing import Comparison, Job, Sample, compare, measure, run

Labels = dict[str, Any]
_RIVAL_OPTIONS = ("--checks", "paths,commands", "--depth", "5")
_COLUMNS = "{:34}{:>6}{:>6}{:>7}{:>9}{:>10}{:>8}{:>8}{:>6}"


class _Timings(NamedTuple):
    first: Comparison  # with ctxlint
    second: float  # a multiple of the floor, like `staged`
    staged: float
    megabytes: float


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", help="the labelled references")
    parser.add_argument("clones", help="the folder that holds the repositories")
    parser.add_argument("--ctxlint", help="the command that runs ctxlint, to time beside audit")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with open(options.labels, encoding="utf-8") as file:
        repositories = json.load(file)

    rival = [*shlex.split(options.ctxlint), *_RIVAL_OPTIONS] if options.ctxlint else None
    totals: Counter[str] = Counter()
    comparisons: list[Comparison] = []
    headings = ("right", "wrong", "missed", "first s", "ctxlint s", "second", "staged", "MB")
    print(_COLUMNS.format("", *headings))
    for labels in repositories:
        with tempfile.TemporaryDirectory() as root:
            check_out(labels["repo"], labels["head"], options.clones, root)
            totals += (score := _score(labels, root))
            first, *rest = _timings(root, rival, options.runs)
        comparisons += [first] if rival else []
        counts = (score["right"], score["wrong"], score["missed"])
        times = (f"{first.our_seconds:.2f}", f"{first.their_seconds:.2f}" if rival else "")
        row = (labels["repo"], *counts, *times, *(f"{n:.1f}" for n in rest))
        print(_COLUMNS.format(*row), flush=True)
    _conclude(totals, comparisons)


def _score(labels: Labels, root: str) -> Counter[str]:
    """Every alarm in a labelled document is right or wrong. Each that isn't right is printed."""
    command = ["wadachi", "audit", "--json", *labels["docs"]]
    findings = json.loads(subprocess.run(command, cwd=root, capture_output=True).stdout)["findings"]
    alarms = {_key(f["document"], f): f for f in findings if f["grade"] == "broken"}
    stale = {
        _key(
            os.path.relpath(os.path.realpath(os.path.join(root, s["doc"])), os.path.realpath(root)),
            s,
        ): s
        for s in labels["stale"]
    }
    doubted = {_key(f["document"], f) for f in findings} & stale.keys() - alarms.keys()
    right = alarms.keys() & stale.keys()
    for label, keys in (("wrong", alarms.keys() - right), ("missed", stale.keys() - right)):
        for document, line, text in sorted(keys):
            print(f"  {label}: {document}:{line} {text}")
    return Counter(
        right=len(right),
        wrong=len(alarms) - len(right),
        missed=len(stale) - len(right),
        doubted=len(doubted),
        commit=sum(alarms[key]["broken_by"] == stale[key].get("broken_by", "") for key in right),
        place=sum(alarms[key]["now"] == stale[key].get("now", "") for key in right),
    )


def _key(document: str, reference: Labels) -> tuple[str, int, str]:
    return document, reference["line"], re.sub(r"^\./|/\d?$", "", reference["text"])


def _timings(root: str, rival: list[str] | None, runs: int) -> _Timings:
    def audit(*options: str) -> Sample:
        return run(["wadachi", "audit", *options], root, statuses=(0, 1))

    def first_audit() -> Sample:
        shutil.rmtree(os.path.join(root, ".git", "wadachi"))
        firsts.append(audit())
        return firsts[-1]

    subprocess.run(["git", "status"], cwd=root, capture_output=True)  # as any clone in use has had
    firsts: list[Sample] = []
    ours, theirs = Job(first_audit, runs), Job(lambda: run(rival or (), root, statuses=(0, 1)))
    beside = compare(ours, theirs) if rival else Comparison(measure(ours).seconds, 0, 0, 0)
    second = measure(Job(audit, runs, warm_up=True))
    _stage_an_edit(root)
    staged = measure(Job(lambda: audit("--staged"), runs, warm_up=True))
    return _Timings(beside, second.cpu_ratio, staged.cpu_ratio, max(f.megabytes for f in firsts))


def _stage_an_edit(root: str) -> None:
    """Stages the repository's latest commit again, as an ordinary change."""
    subprocess.run(["git", "reset", "-q", "--soft", "HEAD~1"], cwd=root, check=True)


def _conclude(totals: Counter[str], comparisons: list[Comparison]) -> None:
    right = totals["right"]
    print(f"\nPrecision {right / max(right + totals['wrong'], 1):.2f}", end=", ")
    print(f"recall {right / max(right + totals['missed'], 1):.2f}.")
    print(f"Of the {totals['missed']} that were missed, {totals['doubted']} are listed as suspect.")
    print(f"Of {right} right alarms, {totals['commit']} name the labelled commit", end=" ")
    print(f"and {totals['place']} the labelled new place.")
    for clock in ("wall", "cpu") if comparisons else ():
        speedups = [1 / getattr(first, f"{clock}_ratio") for first in comparisons]
        median, least = statistics.median(speedups), min(speedups)
        print(f"By {clock} time, a first run is {median:.1f} times as fast as ctxlint", end=" ")
        print(f"at the median, and at least {least:.1f}.")
    print("`second` and `staged` are CPU time over the floor's: Python with click and sqlite3.")


if __name__ == "__main__":
    main()
