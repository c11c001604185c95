"""Imports, other markups, headings, versions, members, and what only looks broken."""

import json

import pytest


def package(**fields):
    return json.dumps(fields)


def graded(site, *args):
    return [(found["grade"], found["text"]) for found in site.audit(*args)["findings"]]


def workspace(web):
    api = package(name="@us/api", scripts={"serve": "vite"})
    return {"apps/api/package.json": api, "apps/web/package.json": web}


WEB = package(name="@us/web", scripts={"NAME": "vite"})
INCLUDES = "includes:\n  docs:\n    taskfile: ./ci/site.yml\n    aliases: [d]\n"
TASKS = "tasks:\n  NAME:\n    cmds: [mkdocs]\n"


@pytest.mark.parametrize(
    "command, files",
    [
        ("just site serve", {"justfile": "mod site\n", "site/mod.just": "NAME:\n  hugo\n"}),
        ("just web::serve", {"justfile": "mod web 'a/b.just'\n", "a/b.just": "NAME:\n  hugo\n"}),
        ("task docs:serve", {"Taskfile.yml": "includes:\n  docs: ./a\n", "a/Taskfile.yml": TASKS}),
        ("task d:serve", {"Taskfile.yml": INCLUDES, "ci/site.yml": TASKS}),
        ("pnpm --filter web serve", workspace(WEB)),
        ("npm --workspace=apps/web run serve", workspace(WEB)),
        ("yarn workspace @us/web serve", workspace(WEB)),
        ("tox run -e serve", {"tox.ini": "[testenv:NAME]\n\ncommands = ruff\n"}),
        ("deno task serve", {"deno.jsonc": '{"tasks": {"NAME": "deno fmt",}} // ours'}),
        ("poe serve", {"pyproject.toml": "[tool.poe.tasks]\nNAME = 'pytest'\n"}),
        (
            "rake db:serve",
            {"Rakefile": "namespace :db do\n  task :NAME do\n    seed\n  end\nend\n"},
        ),
        ("composer serve", {"composer.json": package(scripts={"NAME": "phpunit"})}),
        ("cargo serve", {".cargo/config.toml": "[alias]\nNAME = 'run -p xtask'\n"}),
        ("make serve", {"Makefile": "include a.inc\n", "a.inc": "NAME:\n\thugo\n"}),
        ("mix serve", {"mix.exs": 'defp aliases do\n  [\n    NAME: ["run -e x"]\n  ]\nend\n'}),
        ("serve", {"pyproject.toml": "[project.scripts]\nNAME = 'app:main'\n"}),
    ],
)
def test_a_renamed_target_is_found_by_its_change_and_mended(site, command, files):
    text = f"```sh\n{command} --verbose\n```\n"
    site.add_files({"AGENTS.md": text} | {p: t.replace("NAME", "serve") for p, t in files.items()})
    for path, content in files.items():
        site.write(path, content.replace("NAME", "new"))
    assert site.found("--base", "HEAD") == [command]
    site.commit()
    assert site.audit("--fix")["findings"] == []
    assert site.read("AGENTS.md") == text.replace("serve", "new")


def test_a_task_that_left_turbo_is_broken_behind_a_launcher(site):
    files = {"turbo.json": package(tasks={"web#e2e": {}, "lint": {}})}
    site.add_files({"AGENTS.md": "`npx turbo run lint e2e`"} | files)
    site.add_files({"turbo.json": package(tasks={"lint": {}})})
    assert site.found() == ["turbo run lint e2e"]


MAKE, RAKE = {"Makefile": "lint:\n\truff\n"}, {"Rakefile": "task :lint do\nend\n"}
TSC = {"package.json": package(scripts={"start": "node .", "tsc": "tsc", "svgo": "svgo -r"})}
MIX = {"mix.exs": '[{:ecto_sql, "~> 3.0"}, {:hex_core, "~> 1.0"}]', "mix.lock": "%{}"}
TASK = {"lib/mix/tasks/a.ex": "defmodule Mix.Tasks.App.SeedAll do\nend\n"}
NO_TSC = {"package.json": package(devDependencies={"typescript": "5", "tools": "1"})}


@pytest.mark.parametrize(
    "command, before, after, is_broken",
    [
        ("make lint", MAKE, {"Makefile": "include a.inc\n", "a.inc": "lint:\n\tx\n"}, False),
        ("make lint", MAKE, {"Makefile": "include a.inc\n", "a.inc": "fmt:\n\tx\n"}, True),
        ("make lint", MAKE, {"Makefile": "include $(SHARED)/go.mk\n"}, False),
        ("make lint", MAKE, {"Makefile": "-include .env\n\nfmt:\n\tx\n"}, True),
        ("make lint", MAKE, {"Makefile": "$(shell ls jobs):\n\tx\n"}, False),
        ("make lint", MAKE, {"Makefile": "$(foreach j,$(JOBS),$(eval $(call job,$j)))\n"}, False),
        ("make lint", MAKE, {"Makefile": "%:\n\t@mage $@\n"}, False),
        ("make lint", MAKE, {"Makefile": "%:\n\t@:\n"}, True),
        ("rake lint", RAKE, {"Rakefile": "Rails.application.load_tasks\n"}, False),
        ("rake lint", RAKE, {"Rakefile": "JOBS.each do |job|\n  task job do\n  end\nend\n"}, False),
        ("bundle exec rake lint", RAKE, {"Rakefile": "task test: :build\n"}, True),
        ("npm start", TSC, NO_TSC | {"server.js": "listen()\n"}, False),
        ("npm start", TSC, NO_TSC, True),
        ("pnpm tsc", TSC, NO_TSC, False),
        ("yarn svgo", TSC, NO_TSC, False),
        ("npm run tsc", TSC, NO_TSC, True),
        ("mix ecto.migrate", MIX, {"mix.exs": "[]"}, True),
        ("mix ecto.migrate", MIX, {"mix.exs": "[]", "mix.lock": '%{\n  "ecto": {}\n}'}, False),
        ("mix docs", {"mix.exs": 'aliases: [\n  docs: ["docs", "x"]\n]'}, {"mix.exs": ""}, False),
        ("mix hex.publish", MIX, {"mix.exs": "[]"}, False),
        ("mix app.seed_all", TASK, dict.fromkeys(TASK, "defmodule App do\nend\n"), True),
    ],
)
def test_a_target_that_may_be_defined_unseen_is_not_broken(site, command, before, after, is_broken):
    site.add_files({"AGENTS.md": f"`{command}`"} | before)
    site.add_files(after)
    assert bool(site.found()) == is_broken


def test_the_pages_that_an_agent_is_given_are_read_and_the_rest_are_named(site):
    claim = "It is in `worker.py` and `src/worker.py`.\n"
    files = {"CLAUDE.md": "@docs/a.md\n\nRead docs/told.md first.\n", "docs/a.md": "@b.md\n"}
    site.add_files(files | {f"docs/{name}.md": claim for name in ("b", "told", "other")})
    site.remove("src")
    assert site.found(keys=["document"]) == ["docs/b.md", "docs/b.md", "docs/told.md"]
    assert site.audit()["unread"] == ["docs/other.md"]
    assert "Not read: 1 other page (docs/)" in site.run("audit", status=1).stdout.splitlines()[-1]


def test_an_import_is_resolved_as_its_client_does(site):
    files = {"a/CLAUDE.md": "@AGENTS.md", "a/AGENTS.md": "Feed the hens.\n", "AGENTS.md": "Hello"}
    site.add_files(files | {".kiro/steering/x.md": "#[[file:a/AGENTS.md]]"})
    site.move("a/AGENTS.md", "a/b/AGENTS.md")
    site.audit("--fix")
    assert site.read("a/CLAUDE.md") == "@b/AGENTS.md"
    assert site.read(".kiro/steering/x.md") == "#[[file:a/b/AGENTS.md]]"


def test_a_source_is_read_and_its_decisions_are_never_rewritten(repo):
    adr = "# 1. Poll\n\n## Status\n\nAccepted\n\n## Decision\n\nPoll in `src/worker.py`.\n"
    repo.write("handbook/adr/0001-poll.md", adr)
    repo.write("handbook/jobs.md", "Start at `src/worker.py`.\n")
    repo.run("source", "add", "handbook")
    repo.commit()
    repo.git("mv", "src/worker.py", "src/jobs.py")
    found = [(f["grade"], f["document"]) for f in repo.json("audit", status=1)["findings"]]
    assert found == [("broken", "handbook/jobs.md"), ("suspect", "handbook/adr/0001-poll.md")]


@pytest.mark.parametrize(
    "name, text",
    [
        (
            "a.rst",
            "Jobs\n~~~~\n\n.. code-block:: python\n   :linenos:\n\n   open('src/worker.py')\n\n"
            ".. note::\n\n    See ``HERE`` and `it <../HERE>`_.\n\n.. literalinclude:: ../HERE\n\n"
            ".. wadachi: ignore\n\n``src/worker.py``\n\nRun::\n\n  python HERE\n",
        ),
        (
            "a.adoc",
            "= Jobs\n\n[source,python]\n----\nopen('src/worker.py')\n----\n\n// `src/worker.py`\n\n"
            "See `+HERE+` and link:../HERE[it].\n\n[source,sh]\n----\npython HERE\n----\n",
        ),
        (
            "a.mdx",
            "<Tab>\n\n    See `HERE`.\n\n    ```py\n    open('src/worker.py')\n    ```\n</Tab>\n\n"
            "{/* `src/worker.py` */}\n",
        ),
    ],
)
def test_other_markups_are_read_and_mended_in_place(site, name, text):
    site.add_files({f"docs/{name}": text.replace("HERE", "src/worker.py")})
    site.move("src/worker.py", "src/jobs.py")
    site.audit("--fix", "docs")
    assert site.read(f"docs/{name}") == text.replace("HERE", "src/jobs.py")


@pytest.mark.parametrize(
    "text, path, before, after, now",
    [
        (
            "Python 3.10+",
            "pyproject.toml",
            "[project]\nrequires-python = '>=V,<4'",
            "3.10 3.12",
            "",
        ),
        ("- **Go**: 1.22", "go.mod", "module a\n\ngo V\n", "1.22.3 1.24.1", "- **Go**: 1.24"),
        ("Use Node.js 18.", ".nvmrc", "vV\n", "18.2.0 20.1.0", "Use Node.js 20."),
        ("Ruby 3.2 is needed", ".tool-versions", "ruby V\n", "3.2 3.3", ""),
        ("React 18", "package.json", package(dependencies={"react": "^V"}), "18 19", ""),
        (
            "**@a/ui**: ^11.2",
            "package.json",
            package(dependencies={"@a/ui": "^V"}),
            "11.2 14.0",
            "",
        ),
        ("Use Node\xa018.", ".nvmrc", "V\n", "18 20", ""),
        ("Node 18", ".nvmrc", "V\n", "18.1 18.2", None),
        ("Node 16", ".nvmrc", "V\n", "18 20", None),
        ("Since Go 1.22, loops copy.", "go.mod", "go V\n", "1.22 1.24", None),
        ("Node 18 or 20", ".nvmrc", "V\n", "18 20", None),
        ("Node 18 is not supported.", ".nvmrc", "V\n", "18 20", None),
        ("Node 18 doesn't work.", ".nvmrc", "V\n", "18 20", None),
        ("Never use Node 18.", ".nvmrc", "V\n", "18 20", None),
        ("Use Node 18, not Bun.", ".nvmrc", "V\n", "18 20", ""),
    ],
)
def test_a_version_follows_its_manifest(site, text, path, before, after, now):
    old, new = after.split()
    site.add_files({"AGENTS.md": text, path: before.replace("V", old)})
    site.write(path, before.replace("V", new))
    assert len(site.found("--base", "HEAD")) == (now is not None)
    site.commit()
    assert site.audit("--fix")["ok"]
    assert site.read("AGENTS.md") == (text if now is None else now or text.replace(old, new))


def test_a_version_is_named_without_its_markup(site):
    site.add_files({"AGENTS.md": "- **Go**: `1.21`", "go.mod": "module a\n\ngo 1.21\n"})
    site.add_files({"go.mod": "module a\n\ngo 1.22\n"})
    assert site.found(keys=["message"])[0].startswith("`Go: 1.21` was changed to `Go: 1.22` in ")


@pytest.mark.parametrize(
    "command, grade",
    [
        ("checkout v1.0 --", "suspect"),
        ("log -p --", "suspect"),
        ("restore --source=v1.0", "suspect"),
        ("checkout --", "broken"),
        ("add", "broken"),
    ],
)
def test_a_command_that_reads_history_still_works_on_an_old_path(site, command, grade):
    site.add_files({"AGENTS.md": f"Run `git {command} src/worker.py`."})
    site.move("src/worker.py", "src/jobs.py")
    assert graded(site) == [(grade, "src/worker.py")]


def test_a_change_answers_for_another_mention_of_what_was_gone_already(site):
    site.add_files({"AGENTS.md": (text := "Jobs run in `src/worker.py`.\n")})
    site.move("src/worker.py", "src/jobs.py")
    site.commit()
    site.write("AGENTS.md", f"# Guide\n\nAll {text}")
    assert site.found("--base", "HEAD") == []
    site.write("AGENTS.md", f"{text}\nRetries are set in `src/worker.py`.\n")
    assert [found["line"] for found in site.audit("--base", "HEAD")["findings"]] == [3]


def test_a_dependency_that_left_is_suspect_in_guides_only(site):
    files = dict.fromkeys(["AGENTS.md", "README.md"], "We use Lodash and `left-pad`.")
    site.add_files(files | {"package.json": package(dependencies={"lodash": "4", "left-pad": "1"})})
    site.add_files(
        {"package.json": "{}", "a/package.json": package(dependencies={"left-pad": "1"})}
    )
    assert graded(site) == [("suspect", "Lodash")]


def test_a_link_follows_its_heading(site):
    page = "# G\n\n## `set_up` & go!\n\nInstall it all.\n\n## Old\n\nOne.\n\n## Kept\n\nTwo.\n"
    links = "[a](docs/g.md#set_up--go) [b](docs/g.md#old) [c](docs/g.md#kept) [d](docs/g.md#never)"
    site.add_files({"README.md": links, "docs/g.md": page})
    page = '# G\n\n## Start\n\nInstall it all.\n\n## Other\n\n<a id="kept"></a>Something else.\n'
    site.write("docs/g.md", page)
    assert site.found("--base", "HEAD", keys=["text", "replacement"]) == [
        ("docs/g.md#set_up--go", "docs/g.md#start"),
        ("docs/g.md#old", None),
    ]


def test_escapes_plain_folders_and_new_suffixes(site):
    text = r"[a](lib/a\_b.js) [b](lib/e&#38;f.md) pkg/util and/or `web/app.js`"
    files = ["lib/a_b.js", "lib/e&f.md", "pkg/util/x.go", "web/app.js"]
    site.add_files({"AGENTS.md": text} | {path: f"// {path}\n" for path in files})
    site.git("rm", "-q", *files)
    site.add_files({"web/app.ts": "export const rewritten = 1\n"})
    assert site.found(keys=["text", "replacement"]) == [
        (r"lib/a\_b.js", None),
        ("lib/e&#38;f.md", None),
        ("pkg/util", None),
        ("web/app.js", "web/app.ts"),
    ]


CART = {"cart.rb": "class Cart\n  def total\n  end\nend\n"}
BILL = {"bill.rb": "class Bill\n  def total\n  end\nend\n"}
MODELS = "class Cart:\n    def NAME(self): 1\n\n\nclass Bill(Base):\n    def total(self): 1\n"
TYPES = "package a\n\ntype Cart struct{}\n\nfunc (c *Cart) NAME() {}\n\nfunc (b Bill) Total() {}\n"
ENUM = "FAST = 1\n\n\nclass Mode(Enum):\n    NAME = 2\n"
QUERY = "class Cart {\n  find() { return `SQL` }\n  total() {\n  }\n}\n"
GENERIC = "class Cart {\n  NAME<T extends A>() {\n    const item = 1\n  }\n}\n"
OPEN = "package NAME\n\nfunc Open() { store := 1 }\n"
TAKE = "defmodule Pool do\n  def take(ARGUMENTS), do: 1\nend\n"


@pytest.mark.parametrize(
    "name, before, after, grades",
    [
        ("Cart#total", CART, BILL | {"cart.rb": "class Cart\nend\nCart.new\n"}, ["broken"]),
        ("Cart#total", CART, BILL | {"cart.rb": "class Cart < Bill\nend\n"}, ["suspect"]),
        ("Cart.total", *({"a.py": MODELS.replace("NAME", n)} for n in ("total", "x")), ["broken"]),
        ("Cart.Total", *({"a.go": TYPES.replace("NAME", n)} for n in ("Total", "X")), ["broken"]),
        ("Cart.total", *({"a.py": MODELS.replace("NAME", n)} for n in ("x", "y")), []),
        ("Mode.FAST", *({"a.py": ENUM.replace("NAME", n)} for n in ("FAST", "X")), ["broken"]),
        ("Cart.total", *({"a.js": QUERY.replace("SQL", n)} for n in ("", "\nSELECT a\n")), []),
        ("Cart.item()", *({"a.ts": GENERIC.replace("NAME", n)} for n in ("item", "x")), ["broken"]),
        ("Cart.item()", *({"a.ts": GENERIC.replace("NAME", n)} for n in ("item", "item = ")), []),
        ("cart.total", CART, {"models.rb": CART["cart.rb"] + "cart = 1\n"}, []),
        ("Cart#total", CART, {"models.rb": CART["cart.rb"]}, []),
        (
            "store.Open",
            {"store/a.go": OPEN.replace("NAME", "store")},
            {"db/a.go": OPEN},
            ["broken"],
        ),
        ("pool::take", {"pool.rs": "fn take() {}"}, {"slots.rs": "fn take() {}"}, ["broken"]),
        ("take/1", {"pool.ex": TAKE}, {"pool.ex": "[:take]"}, ["broken"]),
        ("Pool.take/1", {"pool.ex": TAKE}, {"pool.ex": TAKE.replace("S", "S, b")}, ["broken"]),
        ("take/1", {"a.ex": TAKE}, {"b.ex": TAKE.replace("S", "S, b")}, ["broken"]),
        ("take/1", {"pool.ex": TAKE}, {"pool.ex": TAKE.replace("S", r"S, b \\ [1, 2]")}, []),
    ],
)
def test_a_name_as_its_language_writes_it(site, name, before, after, grades):
    site.add_files({"AGENTS.md": f"Call `{name}`."} | before)
    site.git("rm", "-q", *before)
    for path, text in after.items():
        site.write(path, text)
    assert [grade for grade, _ in graded(site, "--base", "HEAD")] == grades
    site.commit()
    assert [grade for grade, _ in graded(site)] == grades


@pytest.mark.parametrize(
    "path, text",
    [
        ("docs/v6_upgrade.md", "`src/worker.py`"),
        ("docs/v0.19.0.md", "`src/worker.py`"),
        ("docs/v0_v1_difference.md", "`src/worker.py`"),
        ("backlog/tasks/poll.md", "`src/worker.py`"),
        ("docs/two.md", "# Migration guide\n\n## Files\n\n`src/worker.py`"),
        ("README.md", "## Upgrading from 1.x\n\n`src/worker.py`"),
        ("README.md", "```sh\n$ wordtally src/worker.py\n```"),
        ("README.md", "```sh\n> wordtally --list\nsrc/worker.py\n```"),
        ("README.md", "```sh\n❯ wordtally --tree\n└── src\n    └── worker.py\n```"),
        ("README.md", "In your project, edit `src/worker.py`."),
        ("AGENTS.md", "Create a file named `src/worker.py`.\n\nThen run `python src/worker.py`."),
        ("README.md", "```sh\ntouch src/worker.py\npython src/worker.py\n```"),
    ],
)
def test_what_speaks_of_the_past_or_of_the_readers_files_is_left_alone(site, path, text):
    site.add_files({path: text})
    site.move("src/worker.py", "src/jobs.py")
    assert site.audit("--fix", ".")["ok"] and site.read(path) == text


@pytest.mark.parametrize("dependency, grade", [("@us/retry", "suspect"), ("chalk", "broken")])
def test_code_that_moved_into_a_dependency_is_not_broken(site, dependency, grade):
    files = {"lib/retry/a.js": "export function withBackoff() {}\n", "package.json": "{}"}
    site.add_files({"AGENTS.md": "Use `withBackoff`."} | files)
    site.git("rm", "-rq", "lib")
    site.add_files({"package.json": package(dependencies={dependency: "1"})})
    assert graded(site) == [(grade, "withBackoff")]


def test_ordinary_words_leave_a_shallow_clone_complete(site):
    text = "Use care and/or `os.getcwd`, then `cargo nextest run` in Step 2."
    site.add_files({"AGENTS.md": text, "a.py": "os.getcwd()\n", "package.json": "{}"})
    site.add_files({"b.py": ""})
    assert site.clone("shallow", "--depth", "1").audit()["complete"]


@pytest.mark.parametrize(
    "settings, link, old, new, is_broken",
    [
        ("", "../api/", "api/index.md", "lib/index.md", True),
        ("mkdocs.yml", "../api/", "api/index.md", "lib/index.md", False),
        ("mkdocs.yml", "b.md", "docs/b.md", "docs/more/b.md", True),
        ("book.toml", "b/", "docs/b/README.md", "docs/b.md", False),
        ("docs/conf.py", "b.html", "docs/b.html", "docs/_extra/b.html", False),
        ("docs/.vitepress/config.ts", "/logo.png", "logo.png", "docs/public/logo.png", False),
        ("site/docusaurus.config.js", "b.md", "docs/b.md", "b.md", False),
        ("hugo.toml", "b.png", "docs/b.png", "static/docs/b.png", False),
        ("docs/_config.yml", "b/", "docs/b/index.md", "docs/_pages/index.md", False),
    ],
)
def test_a_link_that_a_site_generator_may_resolve_is_left_alone(
    site, settings, link, old, new, is_broken
):
    site.add_files({settings or "a.txt": "", "docs/a.md": f"[b]({link})", old: "Hello.\n"})
    site.move(old, new)
    assert [grade for grade, _ in graded(site, "docs")] == ["broken" if is_broken else "suspect"]
    assert bool(site.audit("--fix", "docs")["fixed"]) == is_broken


@pytest.mark.parametrize(
    "title, expected", [("Set & go", []), ("Start", ["b.md#start"]), ("Let's start", [None])]
)
def test_a_sites_heading_is_judged_only_where_generators_agree(site, title, expected):
    page = "## TITLE\n\nInstall it all.\n"
    files = {"mkdocs.yml": "", "docs/a.md": "[b](b.md#set-go)"}
    site.add_files(files | {"docs/b.md": page.replace("TITLE", "Set go")})
    site.add_files({"docs/b.md": page.replace("TITLE", title)})
    assert site.found("docs", keys=["replacement"]) == expected


def test_a_target_that_a_page_has_its_reader_define_is_not_broken(site):
    text = "Add this:\n\n```make\nlint:\n\truff\n```\n\nThen run `make lint`.\n"
    site.add_files(dict.fromkeys(["AGENTS.md", "README.md"], text) | MAKE)
    site.add_files({"Makefile": ""})
    assert site.found(keys=["document"]) == ["AGENTS.md"]


def test_a_variable_that_only_an_example_read_is_broken_only_beside_it(site):
    files = dict.fromkeys(["README.md", "examples/bot/README.md"], "Set `BOT_TOKEN`.")
    site.add_files(files | {"examples/bot/a.py": "print(os.getenv('BOT_TOKEN'))\n"})
    site.remove("examples/bot/a.py")
    assert site.found(keys=["document"]) == ["examples/bot/README.md"]


def test_a_link_between_pages_that_exdoc_publishes_survives_a_move(site):
    files = {"pages/a.md": "[b](b.md)", "pages/b.md": "Hello.\n"}
    site.add_files(files | {"mix.exs": 'extras: ["pages/a.md"]'})
    site.move("pages/b.md", "pages/more/b.md")
    assert graded(site, "--fix", "pages") == [("suspect", "b.md")]


CLAP = "#[derive(Subcommand)]\nenum Commands {\n    NAME { force: bool },\n    Stay,\n}\n"
OWN_PROGRAM = {"pyproject.toml": '[project.scripts]\ntool = "app.cli:main"\n'}


@pytest.mark.parametrize(
    "path, code, name",
    [
        ("app/cli.py", '@app.command("NAME")\ndef a(): ...\n@app.command("stay")\n', "set-key"),
        ("app/cli.py", "@app.command()\ndef NAME(): ...\n@app.command()\ndef stay():", "set_key"),
        ("app/__main__.py", 'sub.add_parser("NAME")\nsub.add_parser("stay")\n', "set-key"),
        ("src/cli/index.ts", "program.command('NAME <key>')\nprogram.command('stay')\n", "set-key"),
        ("cmd/tool/key.go", 'var a = C{Use: "NAME [key]"}\nvar b = C{Use: "stay"}\n', "set-key"),
        ("lib/tool/cli.rb", '  desc "NAME KEY", "Sets"\n  desc "stay", "Stays"\n', "set_key"),
        ("src/main.rs", CLAP, "SetKey"),
    ],
)
def test_a_removed_subcommand_of_our_own_program_is_broken(site, path, code, name):
    text = "Run `tool set-key abc`, `tool stay home`, `tool never` and `other set-key`.\n"
    site.add_files(OWN_PROGRAM | {"AGENTS.md": text, path: code.replace("NAME", name)})
    site.write(path, code.replace("NAME", "Other"))
    assert site.found("--base", "HEAD") == ["tool set-key"]
    commit = site.commit()
    assert site.found(keys=("text", "broken_by")) == [("tool set-key", commit)]


@pytest.mark.parametrize(
    "files, expected",
    [
        ({"app/cli/b.py": '@cloud_app.command("sync")\n'}, [("broken", "tool project sync")]),
        ({"app/cli/b.py": '@project_app.command("sync")\n'}, []),
        ({"app/cli/b.py": 'ALIASES = {"sync": "push"}\n'}, []),
        ({"app/sync.py": "@app.command()\ndef sync(): ...\n"}, [("suspect", "tool project sync")]),
    ],
)
def test_a_subcommand_that_moved_is_broken_only_in_another_group(site, files, expected):
    rest = 'app.add_typer(project_app, name="project")\n@project_app.command("list")\n'
    code = {"app/cli/a.py": f'{rest}@project_app.command("sync")\n'}
    site.add_files(OWN_PROGRAM | code | {"AGENTS.md": "Run `tool project sync`.\n"})
    site.add_files(files | {"app/cli/a.py": rest})
    assert graded(site) == expected


@pytest.mark.parametrize(
    "path, sample, expected",
    [
        (
            "AGENTS.md",
            "config.ResetProviders()\nif config.UseMocks {}",
            ["ResetProviders", "UseMocks"],
        ),
        ("README.md", "config.ResetProviders()", []),
        ("AGENTS.md", "// Bad\nconfig.ResetProviders()", []),
        ("AGENTS.md", 'log("ResetProviders()") // instead of ResetProviders()', []),
        ("AGENTS.md", 'log("ResetProviders()") // or ResetProviders()', ["ResetProviders"]),
        ("AGENTS.md", "func ResetProviders() {}\nResetProviders()", []),
    ],
)
def test_what_a_guides_sample_uses_must_exist(site, path, sample, expected):
    code = "package config\n\nvar UseMocks = false\n\nfunc ResetProviders() {}\n"
    site.add_files({path: f"```go\n{sample}\n```\n", "config/a.go": code})
    site.add_files({"config/a.go": "package config\n"})
    assert site.found() == expected


@pytest.mark.parametrize(
    "subject, grade", [("Use the client of our-core", "suspect"), ("Tidy up", "broken")]
)
def test_code_may_have_moved_into_a_dependency_that_its_commit_updates_and_names(
    site, subject, grade
):
    files = {"a.js": "export function dialRedis() {}\n", "AGENTS.md": "Use `dialRedis`."}
    site.add_files(files | {"package.json": package(dependencies={"our-core": "1"})})
    site.write("a.js", "")
    site.write("package.json", package(dependencies={"our-core": "2"}))
    site.git("commit", "-qam", subject)
    assert graded(site) == [(grade, "dialRedis")]


def test_a_path_that_a_sample_project_has_may_be_the_readers_own(site):
    pages = dict.fromkeys(["AGENTS.md", "README.md"], "Open `src/worker.py`.")
    site.add_files(pages | {"testdata/app/src/worker.py": "x = 1\n"})
    site.remove("src")
    assert site.found(keys=["document"]) == ["AGENTS.md"]


def test_a_path_that_moved_and_is_generated_in_its_old_place_still_holds(site):
    site.add_files({"AGENTS.md": "Follow `rules/go.md`.", "rules/go.md": "Be brief.\n"})
    site.move("rules", "source/rules")
    site.add_files({".gitignore": "/rules/\n"})
    assert graded(site) == []


def test_code_that_became_a_submodule_is_not_broken(site):
    head = site.add_files({"AGENTS.md": "Call `poll()`."})
    site.git("rm", "-rq", "src")
    (site.root / "lib").mkdir()
    site.git("update-index", "--add", "--cacheinfo", f"160000,{head},lib")
    site.git("commit", "-qm", "Tidy up")
    assert graded(site) == [("suspect", "poll")]


@pytest.mark.parametrize("page, count", [("AGENTS.md", 3), ("README.md", 0)])
def test_a_change_answers_to_a_guide_that_is_older_than_its_code(site, page, count):
    site.add_files({page: "Run `make lint` on `Queue.tsx`, which has `takeJob()`."})
    code = {"Makefile": "lint:\n\tx\n", "web/Queue.tsx": "function takeJob() {}\n"}
    base = site.add_files(code)
    site.git("rm", "-q", *code)
    assert len(site.found()) == len(site.found("--staged")) == count
    site.commit()
    assert len(site.found("--base", base)) == count


@pytest.mark.parametrize(
    "text, path",
    [
        ("```sh\nmake test  # or: ./bin/test.sh\n```", "bin/test.sh"),
        ("```rust\n// In src/colour.rs, add a field:\n```", "src/colour.rs"),
        ("```\nsrc/\n└── worker.py  (see retry.py)\n```", "lib/retry.py"),
        ("```sh\ncd src && pytest\n\ntools/hooks.sh\n```", "tools/hooks.sh"),
        ("Run `bin/rails test test/job_test.rb`.", "test/job_test.rb"),
        ("Start from `app.toml.example`.", "app.toml.example"),
        ("Start from `.env.example`.", ".env.example"),
    ],
)
def test_a_path_in_a_less_usual_place(site, text, path):
    site.add_files({"AGENTS.md": text, path: "1\n"})
    site.add_files({".gitignore": ".env*\n"})
    assert site.audit()["findings"] == []
    site.remove(path)
    assert [path.endswith(found.removeprefix("./")) for found in site.found()] == [True]


def test_a_link_to_a_heading_is_watched_after_its_page_moved(site):
    page = "See [terms](#terms).\n\n## Terms\n\nA job waits.\n\n```\n{{agent:test}}\n```\n"
    site.add_files({"README.md": page})
    site.move("README.md", "web/README.md")
    site.commit()
    site.add_files({"web/README.md": page.replace("## Terms", "## Words")})
    assert site.found(keys=["replacement"]) == ["#words"]
