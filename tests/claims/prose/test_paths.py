"""Paths: where they are looked for, what history says of them, and mending them."""

import os

import pytest

CODE = "".join(f"def step_{n}():\n    return {n}\n" for n in range(8))


@pytest.mark.parametrize(
    "text, broken",
    [
        ("See `lib/core/main.py`.", ["lib/core/main.py"]),
        ("See lib/core/main.py.", ["lib/core/main.py"]),
        ("See `lib/core/main.py:12`.", ["lib/core/main.py"]),
        ("See `core/main.py` or `main.py`.", ["core/main.py", "main.py"]),
        ("See [the code](lib/core/main.py#L3).", ["lib/core/main.py"]),
        ("See [lib/core/main.py](lib/core/main.py).", ["lib/core/main.py"]),
        ("[code]: ./lib/core/main.py", ["./lib/core/main.py"]),
        ("See [lib/core/main.py](lib/kept.py).", []),
        ('<a href="lib/core">code</a>', ["lib/core"]),
        ("@lib/core/main.py", ["lib/core/main.py"]),
        ("Run `go test ./lib/core/... -run X`.", ["./lib/core/"]),
        ("Add `lib/core/<name>.py`.", ["lib/core/"]),
        ("```sh\ncd lib && python core/main.py\n```", ["core/main.py"]),
        ("```\nproject/\n├── src/\n└── lib/\n    ├── kept.py\n    └── core/  # x\n```", ["core/"]),
        ("```\nlib/\n  core/\n    main.py   the start\n  kept.py\n```", ["core/", "main.py"]),
        ("---\nglobs: lib/core/**/*.{py,pyi}, src/*.py\n---\n", ["lib/core/**/*.{py,pyi}"]),
        ("---\npaths:\n  - 'lib/core/*.py'\n---\n", ["lib/core/*.py"]),
        ("`dist/app.js`, `feature/x`, `src/example.py`, `lib/kept.py`", []),
        ("https://example.com/lib/core/main.py", []),
        ("```python\nopen('lib/core/main.py')\n```", []),
        ("```\n$ ls\nlib/core/main.py\n```", []),
        ("<!-- `lib/core/main.py` -->", []),
        ("Use `lib/kept.py` instead of importing `lib/core/main.py`.", []),
        ("<!--\n\n```\ncat lib/core/main.py\n```\n-->\n`main.py`", ["main.py"]),
        ("A comment starts with <!-- here.\n\n`main.py`", ["main.py"]),
        ("1. Run:\n   - ```py\n     open('lib/core/main.py')\n     ```\n`main.py`", ["main.py"]),
        ("````md\n```\n`lib/core/main.py`\n```\n````\n`main.py`", ["main.py"]),
        ("Run:\n\n    $ ls\n    lib/core/main.py\n\n- Or:\n\n    `main.py`", ["main.py"]),
        ("Keep one module, never a `lib/core/main.py`.", []),
        ("Type `/core` in the chat.", []),
        ("Give it a name, e.g. `main.py`.", []),
        ("```sh\ncd lib\ncd src\ncp worker.py ../lib/core/main.py\n```", []),
        ("`lib/core/main.py` will be removed.", []),
        ("`lib/core/main.py` and `core/` are\nboth gone.", []),
        ("Use the new one instead\nof `lib/core/main.py`.", []),
        ("| instead of | x\n| `lib/core/main.py` | y", ["lib/core/main.py"]),
        ("```sh\ncat ${REPO_ROOT}/lib/core/main.py $HOME/lib/core\n```", ["lib/core/main.py"]),
        ("Import it in your `main.py`.", []),
        ("Save it as `main.py`.", []),
        ("It needs no `lib/core/main.py`.", []),
        ("Follow our naming (`main.py`).", []),
        ("Name it after its job (ex: `main.py`).", []),
        ("## Rejected alternatives\n### One `lib/core/main.py`\n## Now\n`main.py`", ["main.py"]),
        ("### 4. Alternatives Considered\n`lib/core/main.py`\n### Now\n`main.py`", ["main.py"]),
        ("## Alternatives\nOr run `main.py`.", ["main.py"]),
        ("```sh\ngit clone https://example.com/core lib/core\n```", []),
        ("See [`main.py`](mdc:lib/core/main.py).", ["lib/core/main.py"]),
        ("```md\n```sh\nls\n```\n```\nThen Edit `lib/core/main.py`.", ["lib/core/main.py"]),
        ("`lib/core/main.py` <!-- wadachi: ignore -->\n`main.py`", ["main.py"]),
        ("<!-- wadachi: ignore -->\n```\ncat lib/core/main.py\n```\n`main.py`", ["main.py"]),
        ("`main.py`\n\n<!-- wadachi: ignore-file -->", []),
        ("Write `<!-- wadachi: ignore -->` after `main.py`.", ["main.py"]),
    ],
)
def test_the_ways_to_name_a_path(site, text, broken):
    site.add_files({"AGENTS.md": text, "lib/core/main.py": CODE, "lib/kept.py": "x = 1\n"})
    site.remove("lib/core")
    assert site.found() == broken


def test_a_path_is_read_from_the_documents_folder_its_package_or_the_root(site):
    files = ["pkg/docs/a.py", "pkg/lib/b.py", "tools/c.py"]
    text = "`./a.py` `lib/b.py` `tools/c.py` [d](tools/c.py)"
    site.add_files({"pkg/docs/AGENTS.md": text} | {path: f"# {path}\n" for path in files})
    site.remove(*files)
    assert site.found() == ["./a.py", "lib/b.py", "tools/c.py", "tools/c.py"]


def test_a_bare_name_does_not_mean_its_namesake_among_the_tests(site):
    site.add_files({"AGENTS.md": "`store/` and `test_a.py`", "tests/store/test_a.py": CODE})
    site.remove("tests")
    assert site.found() == ["test_a.py"]


@pytest.mark.parametrize(
    "document, text, grade",
    [
        ("README.md", "See `lib/core/main.py`.", "broken"),
        ("README.md", "Run `setup.py`.", "broken"),
        ("README.md", "The old [code](lib/core/main.py) is here.", "broken"),
        ("README.md", "See `core/main.py`.", "suspect"),
        ("README.md", "See `main.py`.", "suspect"),
        ("README.md", "Edit `.tool/rules.md`.", "suspect"),
        ("README.md", "Version 1 was in `lib/core/main.py`.", "suspect"),
        ("README.md", "- Added a cache to `lib/core/main.py`", "suspect"),
        ("README.md", "- [x] Speed up `lib/core/main.py`", "suspect"),
        ("README.md", "# Migration plan\n\n## Files\n\nSee `lib/core/main.py`.", "suspect"),
        ("README.md", "## Roadmap\n\n## Files\n\nSee `lib/core/main.py`.", "broken"),
        ("research/README.md", "See `lib/core/main.py`.", "suspect"),
        ("research/AGENTS.md", "# Plan\n\nSee `lib/core/main.py`.", "broken"),
        (".claude/commands/x.md", "Edit `.tool/rules.md`.", "broken"),
        (".claude/commands/x.md", "See `main.py`.", "suspect"),
        (".claude/skills/ui/references/x.md", "See `lib/core/main.py`.", "suspect"),
        (".cursor/rules/x.mdc", "See `main.py`.", "broken"),
        ("docs/ARCHITECTURE.md", "See `core/main.py`.", "broken"),
    ],
)
def test_outside_a_guide_only_an_exact_reference_is_broken(site, document, text, grade):
    files = {"lib/core/main.py": CODE, "setup.py": "x = 1\n", ".tool/rules.md": "Be kind.\n"}
    site.add_files(files | {document: text})
    site.remove(*files)
    assert [finding["grade"] for finding in site.audit()["findings"]] == [grade]


@pytest.mark.parametrize("text, grade", [("In `app/`:", "suspect"), ("See:", "broken")])
def test_a_path_may_start_at_a_folder_that_the_text_names(site, text, grade):
    site.add_files({"AGENTS.md": f"{text}\n\n`src/worker.py`"})
    site.move("src", "app/src")
    site.commit()
    assert [finding["grade"] for finding in site.audit()["findings"]] == [grade]


def test_a_vague_reference_is_broken_for_the_change_that_breaks_it(site):
    site.add_files({"README.md": "See `worker.py`."})
    site.git("rm", "-rq", "src")
    assert site.found("--staged") == site.found() == ["worker.py"]
    site.commit()
    assert site.found("--base", "HEAD~") == ["worker.py"] and site.found() == []


def test_a_document_whose_lines_end_in_carriage_returns_is_read_and_mended(site):
    text = "# Guide\r\r```python\ropen('src/worker.py')\r```\r\rSee `src/worker.py`.\r"
    site.add_files({"AGENTS.md": text})
    site.move("src/worker.py", "src/jobs.py")
    assert site.found(keys=["line", "column"]) == [(7, 6)]
    assert site.audit("--fix", "--staged")["fixed"]
    assert site.read("AGENTS.md") == text.replace("`src/worker", "`src/jobs")


def test_a_line_that_was_written_afterwards_tells_of_the_past(site):
    site.remove("src")
    site.add_files({"AGENTS.md": "We no longer have `src/worker.py`.\nAvoid `worker.py`.\n"})
    assert site.found() == []
    site.add_files({"README.md": "Start at `src/worker.py`.\n"})
    assert site.found(keys=["document"]) == ["README.md"]


def test_reflowing_a_line_or_moving_it_is_not_writing_it(site):
    site.add_files({"CLAUDE.md": "All the waiting is done in `worker.py`, by one thread.\n"})
    site.remove("src")
    site.add_files({"CLAUDE.md": "All the waiting\nis done in **`worker.py`**, by\none thread.\n"})
    site.move("CLAUDE.md", "AGENTS.md")
    site.commit()
    assert site.found(keys=("document", "line")) == [("AGENTS.md", 2)]


def test_an_uncommitted_line_is_judged_as_of_head(site):
    site.write("AGENTS.md", "See `worker.py`.\n")
    assert site.found() == []
    os.renames(site.root / "src/worker.py", site.root / "src/jobs.py")
    assert site.found(keys=("broken_by", "now")) == [(None, "src/jobs.py")]


def test_a_file_that_left_git_and_is_still_made_or_read_is_not_broken(site):
    files = {"conf/local.json": "{}", "gen/api.py": CODE, "conf/old.json": "[]"}
    site.add_files(files | {"AGENTS.md": " ".join(f"`{path}`" for path in files)})
    site.write(".gitignore", "gen/\n")
    site.write("src/settings.py", "NAME = 'local.json'  # not 'old.json'\n")
    site.remove(*files)
    assert site.found() == ["conf/old.json"]


def test_a_folder_that_was_committed_by_accident_is_not_broken(site):
    site.add_files({"AGENTS.md": "Notes go in `notes/shared/`, and code in `lib/core/`."})
    site.add_files({"notes/shared/monday.md": "x\n", "lib/core/main.py": CODE})
    site.remove("notes", "lib")
    assert site.found() == ["lib/core/"]


def test_a_settings_file_in_a_readme_may_be_the_readers_own(site):
    documents = dict.fromkeys(["AGENTS.md", "README.md", "demo/README.md"], "Edit `tool.yaml`.")
    site.add_files(documents | {"demo/tool.yaml": "a: 1\n"})
    site.remove("demo/tool.yaml")
    grades = {finding["document"]: finding["grade"] for finding in site.audit()["findings"]}
    assert grades == {"AGENTS.md": "broken", "README.md": "suspect", "demo/README.md": "broken"}


def test_a_skill_for_other_projects_may_name_a_path_that_this_one_once_had(site):
    own, shipped = ".claude/skills/a/SKILL.md", "skills/a/SKILL.md"
    site.add_files({"skills/a/bin/check.py": CODE})
    site.add_files(dict.fromkeys([own, shipped], "Give `src/worker.py` to `bin/check.py`."))
    site.remove("src", "skills/a/bin")
    assert site.found(keys=["document", "text"]) == [
        (own, "src/worker.py"),
        (shipped, "bin/check.py"),
    ]


def test_a_move_to_where_old_things_are_kept_is_not_mended(site):
    site.add_files({"AGENTS.md": "`src/worker.py`"})
    site.move("src", "deprecated/src")
    assert site.found(keys=["now", "replacement"]) == [("deprecated/src/worker.py", None)]


def test_a_path_still_holds_after_it_moved_with_its_document(site):
    site.add_files({"AGENTS.md": "Read `src/worker.py` first."})
    site.move("AGENTS.md", "app/AGENTS.md")
    site.move("src", "app/src")
    site.commit()
    site.move("app/src", "app/lib")
    assert site.found(keys=["broken_by", "replacement"]) == [(None, "lib/worker.py")]


def test_a_bare_name_is_broken_by_its_removal_and_not_by_a_move_before_that(site):
    site.add_files({"AGENTS.md": "`steps.py` and `lib/steps.py`", "lib/steps.py": CODE})
    site.move("lib/steps.py", "src/steps.py")
    moved = site.commit()
    removed = site.remove("src/steps.py")
    assert site.found(keys=["broken_by"]) == [removed, moved]


def test_a_drawn_folder_that_moved_is_one_finding(site):
    tree = "```\nold/app/\n├── lib/\n│   └── steps.py\n└── gone.py\n```\n"
    files = {"lib/steps.py": CODE, "more.py": CODE * 2, "gone.py": "x = 1\n"}
    site.add_files({"AGENTS.md": tree} | {f"old/app/{p}": code for p, code in files.items()})
    site.remove("old/app/gone.py")
    site.move("old/app", "new/app")
    site.commit()
    assert site.found(keys=["text", "replacement"]) == [("old/app/", "new/app/"), ("gone.py", None)]


def test_a_deleted_file_is_broken_though_some_pattern_ignores_it(site):
    site.add_files({"AGENTS.md": "`src/worker.py`", ".gitignore": "worker*\n"})
    site.remove("src")
    assert site.found() == ["src/worker.py"]


def test_a_link_that_its_document_moved_away_from_is_mended(site):
    site.add_files({"docs/README.md": "See [the worker](../src/worker.py).\n"})
    site.move("docs/README.md", "docs/dev/README.md")
    assert site.found("--staged") == ["../src/worker.py"]
    commit = site.commit()
    assert site.found(keys=("broken_by", "replacement")) == [(commit, "../../src/worker.py")]


def test_a_file_that_was_rewritten_elsewhere_is_named_but_not_mended(site):
    site.add_files({"AGENTS.md": "`src/worker.py`"})
    site.write("jobs/worker.py", CODE)
    site.remove("src")
    assert site.found(keys=("now", "replacement")) == [("jobs/worker.py", None)]


def test_a_move_is_followed_to_its_end_and_the_first_commit_is_named(site):
    site.add_files({"AGENTS.md": "`lib/a/` has `lib/a/one.py`.", "lib/a/one.py": CODE})
    site.move("lib/a", "lib/b")
    first = site.commit()
    site.move("lib/b", "pkg/c")
    site.commit()
    assert site.found(keys=("broken_by", "now")) == [(first, "pkg/c"), (first, "pkg/c/one.py")]


def test_the_commit_on_a_merged_branch_is_named_and_not_the_merge(site):
    site.add_files({"AGENTS.md": "`src/worker.py` and `poll()`"})
    site.git("switch", "-qc", "topic")
    commit = site.remove("src")
    site.git("switch", "-q", "main")
    site.add_files({"other.py": "x = 1\n"})
    site.git("merge", "-q", "--no-edit", "topic")
    assert site.found(keys=["broken_by"]) == [commit, commit]


def test_fix_changes_no_other_byte(site):
    text = (
        "\ufeffé `lib/a.py`, `./lib/a.py:3`  \r\n[lib/a.py](../lib/a.py#L1)\t`lib/gone.py`\r\n"
        "`make lint test` `lib/a.pyc`"
    )
    makefile = "lint:\n\truff .\ntest:\n\tpytest\n"
    files = {"lib/a.py": CODE, "lib/gone.py": "x = 1\n", "Makefile": makefile}
    site.add_files(files | {"docs/AGENTS.md": text})
    (site.root / "CLAUDE.md").symlink_to("docs/AGENTS.md")
    (site.root / "docs/AGENTS.md").chmod(0o755)
    site.move("lib/a.py", "pkg/b.py")
    site.replace("Makefile", "lint", "check")
    site.remove("lib/gone.py")
    result = site.audit("--fix", "CLAUDE.md")
    assert [f["text"] for f in result["findings"]] == ["lib/gone.py"] and result["fixed"]
    mended = text.replace("lib/a.py", "pkg/b.py", 4).replace("lint", "check")
    assert site.read("docs/AGENTS.md") == mended and (site.root / "CLAUDE.md").is_symlink()
    assert site.git("diff", "--summary") == "" and site.found() == ["lib/gone.py"]


def test_a_staged_fix_leaves_a_line_that_has_changed_since(site):
    site.add_files({"lib/a.py": CODE, "README.md": "See `lib/a.py`.\nOr `lib/a.py`.\n"})
    site.move("lib/a.py", "lib/a.pyx")
    site.write("README.md", "See `lib/a.pyx`.\r\nOr `lib/a.py`.\r\n")
    assert [found["line"] for found in site.audit("--staged", "--fix")["fixed"]] == [2]
    assert "unstaged changes" in site.run("audit", "--staged", "--fix", status=1).stderr
    assert site.read("README.md") == "See `lib/a.pyx`.\r\nOr `lib/a.pyx`.\r\n"


def test_fix_mends_a_record_as_a_new_version(repo):
    record = repo.store.create("memory", title="Worker", body="It is in `src/worker.py`.")
    repo.commit()
    repo.git("mv", "src/worker.py", "src/jobs.py")
    assert repo.store.audit(fix=True).ok
    assert repo.store.get(record.id).body == "It is in `src/jobs.py`."
    assert "Repair" in repo.store.history(record.id)[0].message


@pytest.mark.parametrize(
    "document, text, is_suspect",
    [
        ("AGENTS.md", "Jobs are in `src/jobs.py`.", True),
        ("AGENTS.md", "Read [the rules](RULES.md).", True),
        ("README.md", "Jobs are in `src/jobs.py`.", False),
        ("AGENTS.md", "Jobs are in `lib/jobs.py` or `jobs.py`.", False),
        ("AGENTS.md", "Run `pytest src/test_name.py`.", False),
        ("AGENTS.md", "Create `src/jobs.py`.", False),
        ("AGENTS.md", "Read `src/built.py`.", False),
    ],
)
def test_a_guides_path_that_was_never_right_is_suspect(site, document, text, is_suspect):
    site.add_files({document: text, ".gitignore": "built.py\n"})
    assert [found["grade"] for found in site.audit()["findings"]] == ["suspect"][: int(is_suspect)]
    assert site.audit("--base", "HEAD~")["findings"] == site.audit()["findings"]
