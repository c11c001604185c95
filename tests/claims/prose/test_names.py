"""Commands, symbols and environment variables."""

import pytest

SCRIPTS = '{"scripts": {"NAME": "eslint .", "dev": "vite"}}'
TOX = "[tox]\nenvlist = py311\n\n[testenv:NAME]\ncommands = ruff .\n"
NOX = "import nox\n\n\n@nox.session(python='3.11')\ndef NAME(session):\n    session.run('ruff')\n"
TASKS = "version: '3'\ntasks:\n  NAME:\n    cmds:\n      - ruff .\n"


@pytest.mark.parametrize(
    "command, path, manifest",
    [
        ("make -j 4 lint", "Makefile", ".PHONY: lint\nNAME: deps ## Lint\n\truff .\n"),
        ("make -C web lint", "web/Makefile", "NAME:\n\truff .\n"),
        ("make lint", "mk/rules.mk", "NAME:\n\truff .\n"),
        ("just lint", "justfile", "x := 'a'\n@NAME *args:\n    ruff .\n"),
        ("task lint", "Taskfile.yml", TASKS),
        ("npm run lint", "package.json", SCRIPTS),
        ("pnpm --filter web lint", "apps/web/package.json", SCRIPTS),
        ("yarn lint", "package.json", SCRIPTS),
        ("bun run lint", "package.json", SCRIPTS),
        ("mise run lint", "mise.toml", "[tasks.NAME]\nrun = 'ruff .'\n"),
        ("tox -e py312,lint", "tox.ini", TOX),
        ("nox -s lint", "noxfile.py", NOX),
    ],
)
def test_a_renamed_target(site, command, path, manifest):
    site.add_files(
        {"AGENTS.md": f"```sh\nCI=1 {command}\n```", path: manifest.replace("NAME", "lint")}
    )
    assert site.found() == []
    commit = site.add_files({path: manifest.replace("NAME", "check")})
    now = command.replace("lint", "check")
    assert site.found(keys=("text", "broken_by", "replacement")) == [(command, commit, now)]


@pytest.mark.parametrize(
    "command, path, before, after",
    [
        ("make test-unit", "Makefile", "test-unit:\n\tgo test\n", "test-%:\n\tgo test $*\n"),
        ("make lint", "Makefile", "lint:\n\tx\n", "CHECKS = lint\n$(CHECKS):\n\tx\n"),
        ("make lint", "Makefile", "lint:\n\tx\n", "lint test: deps\n\tx\n"),
        ("make never", "Makefile", "lint:\n\tx\n", ""),
        ("just lint", "justfile", "lint:\n  x\n", "alias lint := check\ncheck:\n  x\n"),
        ("yarn tsc", "package.json", '{"scripts": {"tsc": "x"}}', '{"dependencies": {"tsc": "1"}}'),
        ("bun test", "package.json", '{"scripts": {"test": "x"}}', "{}"),
        ("npm run lint", "package.json", '{"scripts": {"lint": "x"}}', "<<<<<<< conflict"),
    ],
)
def test_a_command_that_may_still_work(site, command, path, before, after):
    site.add_files({"AGENTS.md": f"`{command}`", path: before})
    site.add_files({path: after})
    assert site.audit()["findings"] == []


def test_a_script_belongs_to_the_package_that_the_document_lies_in(site):
    scripts = SCRIPTS.replace("NAME", "lint")
    site.add_files(
        {"a/AGENTS.md": "`npm run lint`", "a/package.json": scripts, "b/package.json": scripts}
    )
    site.add_files({"a/package.json": "{}"})
    assert site.found() == ["npm run lint"]


@pytest.mark.parametrize(
    "written, path, code",
    [
        ("get_logger()", "log.py", "def get_logger():\n    pass\n"),
        ("Pool.acquireSlot(n)", "pool.ts", "class Pool {\n  acquireSlot(n: number) {}\n}\n"),
        ("NewServer", "main.go", "package main\n\nfunc NewServer() {}\n"),
        ("pool::take_slot", "pool.rs", "pub fn take_slot() {}\n"),
        ("MAX_RETRIES", "limits.py", "MAX_RETRIES = 3\n"),
        ("take_slot", "pool.ex", "defmodule Pool do\n  def take_slot(x), do: x\nend\n"),
        ("APP_TOKEN=abc", "env.py", "import os\n\nprint(os.environ.get('APP_TOKEN'))\n"),
        ("$APP_TOKEN", "env.js", "console.log(process.env.APP_TOKEN)\n"),
    ],
)
def test_a_removed_name(site, written, path, code):
    site.add_files({"AGENTS.md": f"Use `{written}` here.", path: code})
    assert site.found() == []
    commit = site.remove(path)
    assert site.found(keys=["broken_by"]) == [commit]


@pytest.mark.parametrize(
    "text",
    [
        "`pkg/jobs.TakeSlot()`",
        "`(*Pool).TakeSlot()`",
        "- **Jobs::TakeSlot** waits.",
        "```\npkg/\n└── jobs/  # TakeSlot and the like\n```",
    ],
)
def test_a_name_in_a_less_usual_place(site, text):
    site.add_files({"AGENTS.md": text, "pkg/jobs/a.go": "package jobs\n\nfunc TakeSlot() {}\n"})
    assert site.audit()["findings"] == []
    commit = site.add_files({"pkg/jobs/a.go": "package jobs\n"})
    assert site.found(keys=["broken_by"]) == [commit]


def test_a_name_that_a_sample_declares_or_code_builds_is_only_suspect(site):
    page = "```py\nclass MyNode: ...\n```\n\n`MyNode` needs `ACME_BASE_URL`."
    site.add_files({"README.md": page, "a.py": "class MyNode: 1\nos.getenv('ACME_BASE_URL')\n"})
    site.add_files({"a.py": "", "b.js": "env[`${name}_BASE_URL`]\n"})
    assert [finding["grade"] for finding in site.audit()["findings"]] == ["suspect"] * 2


@pytest.mark.parametrize("number", range(3))  # It changes the order in which versions are read.
def test_a_finding_does_not_depend_on_what_an_older_page_said(site, number):
    site.add_files({"README.md": "Call `takeSlot`.", "pool.ts": f"takeSlot({number})\n"})
    code = "class Pool {\n  takeSlot(n: number) {}\n}\n"
    site.add_files({"AGENTS.md": "A job needs `takeSlot` first.", "pool.ts": code})
    site.remove("pool.ts")
    assert (
        site.found(keys=["document"]) == site.found("AGENTS.md", keys=["document"]) == ["AGENTS.md"]
    )


def test_a_type_needs_no_backticks_but_a_brand_outlives_its_class(site):
    text = "- **JobQueue** sends to DeepSeek, on GitHub."
    site.add_files({"AGENTS.md": text, "a.py": "class JobQueue: 1\nclass DeepSeek: 1\n"})
    site.add_files({"a.py": "MODELS = ['deepseek-chat']\n"})
    assert site.found() == ["JobQueue"]


@pytest.mark.parametrize(
    "command, path, code",
    [
        ("go test ./... -run '^TestPoll$'", "a_test.go", "package a\n\nfunc TestPoll(t *T) {}\n"),
        ('./gradlew test --tests "app.Jobs.TestPoll"', "JobsTest.kt", "fun TestPoll() {}\n"),
        ("mvn test -Dtest=Jobs#TestPoll", "JobsTest.java", "class TestPoll {}\n"),
        ("uv run pytest -k TestPoll -q", "test_a.py", "class TestPoll: 1\n"),
        ("cargo test jobs::TestPoll", "tests/a.rs", "fn TestPoll() {}\n"),
    ],
)
def test_a_test_that_a_command_picks_out(site, command, path, code):
    site.add_files({"AGENTS.md": f"```sh\ncd . && {command} && ls\n```", path: code})
    assert site.found() == []
    site.remove(path)
    assert site.found() == ["TestPoll"]


def test_a_dead_name_is_not_kept_alive_by_comments_changelogs_or_backups(site):
    site.add_files({"AGENTS.md": "Call `poll()`."})
    site.add_files(
        {
            "src/worker.py.bak": site.read("src/worker.py"),
            "src/worker.py": '"""Had poll."""\n# def poll():\nprint("poll is gone")\n',
            "src/other.ts": "/*\n poll()\n*/\nconst glob = '/*' // poll\n",
            "tests/test_worker.py": "worker.poll = Mock()\n",
            "CHANGELOG.md": "Removed `poll`.",
        }
    )
    assert site.found() == ["poll"]


def test_a_name_that_was_never_declared_here_or_is_still_used_is_not_broken(site):
    text = "`read_csv`, `cached_value`, `RUST_LOG=debug` and `moved_away`"
    old = (
        "os.environ['RUST_LOG'] = '1'\npd.read_csv()\ndef cached_value(): 1\ndef moved_away(): 1\n"
    )
    site.add_files({"AGENTS.md": text, "a.py": old})
    site.add_files({"a.py": "from lib import cached_value\n", "b.py": "def moved_away(): 1\n"})
    assert site.audit()["findings"] == []


def test_a_name_that_a_script_sets_or_the_language_calls_is_not_ours(site):
    files = {"run.sh": "export RUNNER_QUIET=1\n", "a.py": "class A:\n    def __len__(self): 1\n"}
    site.add_files({"AGENTS.md": "`RUNNER_QUIET=1` and `__len__`"} | files)
    site.remove(*files)
    assert site.audit()["findings"] == []


@pytest.mark.parametrize(
    "text, path, grade",
    [
        ("Write it with the `make_file` tool.", "tests/helpers.py", "suspect"),
        ("# Testing\n\nStart with `make_file`.", "tests/helpers.py", "broken"),
        ("Use a verb as a prefix, e.g. `make_file`.", "files.py", "suspect"),
        ("## Naming\n\n- Helpers: `make_file`", "files.py", "suspect"),
        ("## Naming\n\n## Helpers\n\n- `make_file`", "files.py", "broken"),
        ("Call a helper, e.g. `make_file`.", "files.py", "broken"),
        ("Don't add wrappers (e.g.\n`make_file`).", "files.py", "suspect"),
        ("Don't call open; use a helper, e.g. `make_file`.", "files.py", "broken"),
    ],
)
def test_a_name_that_the_text_may_not_mean_is_only_suspect(site, text, path, grade):
    site.add_files({"AGENTS.md": text, path: "def make_file():\n    pass\n"})
    site.remove(path)
    assert [finding["grade"] for finding in site.audit()["findings"]] == [grade]


@pytest.mark.parametrize("new, replacement", [("ruff check", "make check"), ("ruff lint", None)])
def test_a_target_is_renamed_only_if_it_runs_the_same_words(site, new, replacement):
    site.add_files({"AGENTS.md": "`make lint`", "Makefile": f"lint:\n\t{new}\n"})
    site.add_files({"Makefile": "check:\n\truff check\n"})
    assert site.found(keys=["replacement"]) == [replacement]


def test_a_manifest_that_cannot_be_parsed_is_named(site):
    site.add_files({"AGENTS.md": "`npm run lint`", "package.json": SCRIPTS.replace("NAME", "lint")})
    site.write("package.json", '{"scripts": {},}')
    result = site.audit()
    assert not (result["findings"] or result["complete"] or result["ok"])
    assert [item["message"] for item in result["unjudged"]] == ["package.json is not valid"]


def test_the_commit_is_named_for_a_file_that_came_and_went_on_a_merged_branch(site):
    site.git("checkout", "-qb", "topic")
    site.add_files({"AGENTS.md": "Call `get_logger`.", "log.py": "def get_logger(): 1\n"})
    removed = site.remove("log.py")
    site.git("checkout", "-q", "-")
    site.git("merge", "-q", "--no-ff", "--no-edit", "topic")
    assert site.found(keys=["broken_by"]) == [removed]


def test_an_ordinary_word_is_broken_only_in_a_guide(site):
    documents = dict.fromkeys(["AGENTS.md", "bench/README.md"], "Try `poll` or `get_logger`.")
    site.add_files(documents | {"src/log.py": "def get_logger(): 1\n"})
    site.remove("src")
    assert site.found(keys=["document", "text"]) == [
        ("AGENTS.md", "poll"),
        ("AGENTS.md", "get_logger"),
        ("bench/README.md", "get_logger"),
    ]


def test_a_script_that_another_package_has_is_broken_only_in_a_guide(site):
    scripts = SCRIPTS.replace("NAME", "lint")
    documents = dict.fromkeys(["CONTRIBUTING.md", "README.md"], "`npm run lint`")
    site.add_files(documents | {"package.json": scripts})
    site.add_files({"package.json": "{}", "web/package.json": scripts})
    assert [finding["grade"] for finding in site.audit()["findings"]] == ["broken", "suspect"]


def test_a_quoted_value_and_a_blank_in_a_template_name_nothing(site):
    text = 'Run `make ARGS="-run lint"`, and write {{first_name}}.'
    files = {"Makefile": "lint:\n\truff\n", "a.py": "def first_name(): 1\n"}
    site.add_files({"AGENTS.md": text} | files)
    site.remove(*files)
    assert site.audit()["findings"] == []


def test_a_new_dependency_is_not_offered_in_place_of_a_script(site):
    site.add_files({"AGENTS.md": "`pnpm lint`", "package.json": SCRIPTS.replace("NAME", "lint")})
    site.add_files({"package.json": '{"devDependencies": {"left-pad": "1"}}'})
    (message,) = site.found(keys=["message"])
    assert "left-pad" not in message


def test_a_symbol_is_followed_to_the_commit_that_renamed_it(site):
    code = "def get_logger(name):\n    return logging.getLogger(name)\n"
    site.add_files({"AGENTS.md": "Use `get_logger`.", "a.py": code})
    site.add_files({"a.py": "", "b.py": code})
    commit = site.add_files({"b.py": code.replace("get_logger", "make_logger")})
    keys = ("broken_by", "now", "replacement")
    assert site.found(keys=keys) == [(commit, "make_logger", None)]


def test_a_reworded_line_keeps_its_claim_unless_it_now_tells_of_the_past(site):
    site.add_files({"AGENTS.md": "Call `poll()`.\nThen call `stop()`.\n"})
    site.remove("src")
    site.add_files({"AGENTS.md": "To wait, use `poll()`.\nThe old `stop()` had a race.\n"})
    assert site.found() == ["poll"]


@pytest.mark.parametrize(
    "variable, code", [("AWS_REGION", ""), ("APP_REGION", "Settings(env_prefix='app_')\n")]
)
def test_a_variable_that_a_library_may_read_is_only_suspect(site, variable, code):
    site.add_files({"AGENTS.md": f"Set `{variable}`.", "a.py": f"print(os.getenv('{variable}'))"})
    site.add_files({"a.py": code})
    result = site.audit()
    assert result["ok"] and [finding["grade"] for finding in result["findings"]] == ["suspect"]


@pytest.mark.parametrize("text, grade", [("In web:", "suspect"), ("Run:", "broken")])
def test_a_script_of_another_package_is_only_suspect_if_the_text_names_that(site, text, grade):
    scripts = SCRIPTS.replace("NAME", "lint")
    site.add_files({"AGENTS.md": f"{text}\n\n`npm run lint`", "package.json": scripts})
    site.add_files({"package.json": "{}", "web/package.json": scripts})
    (finding,) = site.audit()["findings"]
    assert finding["grade"] == grade and "web/package.json has it" in finding["message"]


def test_a_page_may_mean_the_family_of_names_that_a_word_starts(site):
    pages = dict.fromkeys(["AGENTS.md", "README.md"], "See `uv_poll`.")
    site.add_files(pages | {"a.py": "def uv_poll(): 1\n"})
    site.add_files({"a.py": "def uv_poll_start(): 1\n"})
    assert site.found(keys=["document"]) == ["AGENTS.md"]


@pytest.mark.parametrize("new, now", [("runtime_notes", "runtime_notes"), ("findings", None)])
def test_a_field_that_only_looks_alike_is_no_new_name(site, new, now):
    code = "class Ask:\n    NAME: Optional[str] = Field(None, description='TEXT')\n"
    site.add_files(
        {"AGENTS.md": "Set `runtime_info`.", "a.py": code.replace("NAME", "runtime_info")}
    )
    site.add_files({"a.py": code.replace("NAME", new).replace("TEXT", "Other")})
    assert site.found(keys=["now"]) == [now]


def test_a_name_that_its_file_now_builds_is_only_suspect(site):
    site.add_files({"AGENTS.md": "Use `before_run`.", "a.rb": "def before_run\nend\n"})
    site.add_files({"a.rb": 'HOOKS.each { |hook| define_method("#{hook}_run") {} }\n'})
    assert [finding["grade"] for finding in site.audit()["findings"]] == ["suspect"]
