"""A move needs evidence, whether an anchor or a document names the thing."""

import pytest

SETTINGS = 'import os\nDEBUG = False\nTIMEOUT = 5\nRETRIES = 0\nLEVEL = "info"\nNAME = "billing"\n'
SEARCH = SETTINGS.replace("billing", "search")
SCRIPT = "".join(f"echo step {n}\n" for n in range(30))
CLEAN = "def clean(name):\n    name = name.strip()\n    return name.lower()\n"
STRANGER = "def words(text):\n    return [w for w in text.lower().split() if w]\n"
BILLING = {"billing/settings.py": SETTINGS, "billing/invoice.py": "import stripe\n"}
NO_BILLING = dict.fromkeys(BILLING)


def change(repo, *steps, commit=True):
    """Each step writes some files, and deletes those whose text is None."""
    for number, step in enumerate(steps, 1):
        for path, text in step.items():
            if text is None:
                repo.git("rm", "-qr", path)
            else:
                repo.write(path, text)
        if commit or number < len(steps):
            repo.commit()


# Each has the files at first, the later changes, and where the first file moved, if it did.
FILES = {
    "renamed": ({"a/run.sh": SCRIPT}, [{"a/run.sh": None, "b/go.sh": SCRIPT}], "b/go.sh"),
    "renamed and edited": (
        {"a/run.sh": SCRIPT},
        [{"a/run.sh": None, "a/go.sh": f"{SCRIPT}echo done\n"}],
        "a/go.sh",
    ),
    "renamed twice": (
        {"a/run.sh": SCRIPT},
        [{"a/run.sh": None, "b/go.sh": SCRIPT}, {"b/go.sh": None, "c/do.sh": SCRIPT}],
        "c/do.sh",
    ),
    "renamed, leaving a backup": (
        {"a/run.sh": SCRIPT},
        [{"a/run.sh": None, "a/run.sh.bak": SCRIPT, "a/go.sh": f"{SCRIPT}echo done\n"}],
        "a/go.sh",
    ),
    "moved with its folder": (
        BILLING,
        [NO_BILLING | {"pay/settings.py": SEARCH, "pay/invoice.py": "import stripe\n"}],
        "pay/settings.py",
    ),
    "retired": ({"a/run.sh": SCRIPT}, [{"a/run.sh": None, "a/run.sh.old": SCRIPT}], None),
    "shelved": ({"a/run.sh": SCRIPT}, [{"a/run.sh": None, "attic/run.sh": SCRIPT}], None),
    "kept as a fixture": (
        {"a/run.sh": SCRIPT},
        [{"a/run.sh": None, "tests/fixtures/run.sh": SCRIPT}],
        None,
    ),
    "copied twice": (
        {"a/run.sh": SCRIPT},
        [{"a/run.sh": None, "b/run.sh": SCRIPT, "c/run.sh": SCRIPT}],
        None,
    ),
    "copied earlier": ({"a/run.sh": SCRIPT}, [{"b/run.sh": SCRIPT}, {"a/run.sh": None}], None),
    "replaced since": (
        {"a/run.sh": SCRIPT},
        [{"a/run.sh": None, "b/go.sh": SCRIPT}, {"b/go.sh": None}, {"b/go.sh": "exit 1\n"}],
        None,
    ),
    "another service's": (
        BILLING,
        [NO_BILLING | {"search/settings.py": SEARCH, "search/index.py": "import elastic\n"}],
        None,
    ),
    "another service's, unchanged": (
        BILLING,
        [NO_BILLING | {"search/settings.py": SETTINGS, "search/index.py": "import elastic\n"}],
        None,
    ),
    "its twin's, with nothing beside it": (
        {"billing/settings.py": SETTINGS, "billing/__init__.py": ""},
        [{"billing": None, "search/settings.py": SEARCH, "search/__init__.py": ""}],
        None,
    ),
    "its twin's, beside namesakes": (
        BILLING | {"billing/Dockerfile": SCRIPT},
        [
            {"billing": None, "search/settings.py": SEARCH}
            | {"search/Dockerfile": SCRIPT, "search/invoice.py": "import elastic\n"}
        ],
        None,
    ),
    "its twin's, named after it": (
        {"billing/billing.conf": SETTINGS},
        [{"billing": None, "search/search.conf": SEARCH.replace("search", "s")}],
        None,
    ),
    "its twin's, while a part of it stays": (
        BILLING,
        [{"billing/settings.py": None, "search/settings.py": SEARCH}],
        None,
    ),
    "its twin's, in the same folder": (
        {"conf/billing.py": SETTINGS},
        [{"conf/billing.py": None, "conf/search.py": SEARCH}],
        None,
    ),
    "moved down, while its folder stays": (
        BILLING,
        [{"billing/settings.py": None, "billing/conf/settings.py": f"{SETTINGS}PORT = 1\n"}],
        "billing/conf/settings.py",
    ),
    "renamed with its function": (
        {"a/clean.py": CLEAN + STRANGER},
        [{"a/clean.py": None, "a/tidy.py": CLEAN.replace("clean", "tidy") + STRANGER}],
        "a/tidy.py",
    ),
    "made into a text": ({"a/run.sh": SCRIPT}, [{"a/run.sh": None, "a/run.txt": SCRIPT}], None),
    "a package of one file": (
        {"billing/run.sh": SCRIPT},
        [{"billing": None, "pay/run.sh": f"{SCRIPT}echo done\n"}],
        "pay/run.sh",
    ),
    "like all of its kind": (
        {"conf/billing.py": SETTINGS, "conf/mail.py": SETTINGS.replace("billing", "mail")},
        [{"conf/billing.py": None, "conf/search.py": SEARCH}],
        None,
    ),
}


@pytest.mark.parametrize("commit", [True, False])
@pytest.mark.parametrize("case", FILES)
def test_an_anchor_and_a_document_follow_a_file_alike(repo, store, remember, case, commit):
    files, steps, home = FILES[case]
    path = next(iter(files))
    change(repo, files | {"AGENTS.md": f"See `{path}`.\n"})
    record = remember("It holds", anchors=[path])
    change(repo, {}, *steps, commit=commit)
    assert store.audit(fix=True).ok == bool(home)
    assert store.get(record.id).anchors[0]["path"] == (home or path)
    assert repo.read("AGENTS.md") == f"See `{home or path}`.\n"


def test_a_doubtful_place_is_named_as_a_guess(repo, store, remember):
    change(repo, {"a/run.sh": SCRIPT, "AGENTS.md": "See `a/run.sh`.\n"})
    remember("It holds", anchors=["a/run.sh"])
    change(repo, {}, {"a/run.sh": None, "a/run.sh.old": SCRIPT})
    messages = [finding.message for finding in store.audit().findings]
    assert len(messages) == 2
    assert all("it may be" in text and "a/run.sh.old" in text for text in messages)


@pytest.mark.parametrize("spec", ["billing/", "billing/*.py", "billing/settings.py::TIMEOUT"])
def test_no_kind_of_anchor_is_pointed_at_a_twin_service(repo, store, remember, spec):
    change(repo, {"billing/settings.py": SETTINGS, "billing/main.py": CLEAN})
    record = remember("It holds", anchors=[spec])
    change(repo, {}, {"billing": None, "search/settings.py": SEARCH, "search/main.py": STRANGER})
    (finding,) = store.audit(fix=True).findings
    assert "it may be in search/" in finding.message
    assert store.get(record.id).anchors == record.anchors


MAIN = "def main():\n    args = parse()\n    migrate(args)\n"


@pytest.mark.parametrize(
    ("name", "old", "left", "new"),
    [
        ("TIMEOUT", SETTINGS, SETTINGS.replace("TIMEOUT = 5\n", ""), SEARCH),
        ("main", MAIN, "", MAIN.replace("migrate", "serve")),
    ],
)
def test_a_symbol_is_not_pointed_at_a_namesake(repo, store, remember, name, old, left, new):
    change(repo, {"billing.py": old})
    record = remember("It holds", anchors=[f"billing.py::{name}"])
    change(repo, {}, {"billing.py": left, "search.py": new})
    assert not store.audit(fix=True).ok
    assert store.get(record.id).anchors == record.anchors


KEEPS_CASE = CLEAN.replace(".lower()", "")
CALLS = CLEAN.replace("name.lower()", "fold(name)")
FOLD = "def fold(text):\n    return text.lower()\n"
# Each has the quote if there is one, the later changes, and the anchor's place if it was followed.
PIECES = {
    "a symbol moves": (None, [{"a.py": "", "b.py": CLEAN}], "b.py::clean"),
    "it moves, and is renamed later": (
        None,
        [{"a.py": "", "b.py": CLEAN}, {"b.py": CLEAN.replace("clean", "tidy")}],
        "b.py::tidy",
    ),
    "its copy came earlier": (None, [{"b.py": CLEAN}, {"a.py": ""}], None),
    "its copy came later": (None, [{"a.py": ""}, {"b.py": CLEAN}], None),
    "it has two copies": (None, [{"a.py": "", "b.py": CLEAN, "c.py": CLEAN}], None),
    "it is kept for tests": (None, [{"a.py": "", "tests/helpers.py": CLEAN}], None),
    "it is retired": (None, [{"a.py": CLEAN.replace("clean", "old_clean")}], None),
    "it did not stay": (None, [{"a.py": "", "b.py": CLEAN}, {"b.py": ""}, {"b.py": CLEAN}], None),
    "a quote is extracted": (".lower()", [{"a.py": CALLS, "b.py": FOLD}], "b.py::fold"),
    "it is extracted in place": (".lower()", [{"a.py": CALLS + FOLD}], "a.py::fold"),
    "a stranger came earlier": (".lower()", [{"b.py": STRANGER}, {"a.py": KEEPS_CASE}], None),
    "a stranger came later": (".lower()", [{"a.py": KEEPS_CASE}, {"b.py": STRANGER}], None),
    "a stranger came at once": (".lower()", [{"a.py": KEEPS_CASE, "b.py": STRANGER}], None),
    "a stranger has its line": (
        "name.lower()",
        [{"a.py": KEEPS_CASE, "b.py": "def tag(name):\n    seen(name)\n    return name.lower()\n"}],
        None,
    ),
    "a stranger in its file has its line": (
        "name.lower()",
        [{"a.py": f"{KEEPS_CASE}def tag(name):\n    seen(name)\n    return name.lower()\n"}],
        None,
    ),
    "a stranger in its file": (".lower()", [{"a.py": KEEPS_CASE + STRANGER}], None),
}


@pytest.mark.parametrize("commit", [True, False])
@pytest.mark.parametrize("case", PIECES)
def test_a_symbol_or_a_quote_is_followed_only_with_evidence(repo, store, remember, case, commit):
    quote, steps, home = PIECES[case]
    change(repo, {"a.py": CLEAN})
    record = remember("It holds", anchors=["a.py::clean"], quotes=[quote] if quote else [])
    change(repo, {}, *steps, commit=commit)
    assert store.audit(fix=True).ok == bool(home)
    (anchor,) = store.get(record.id).anchors
    assert f"{anchor['path']}::{anchor['symbol']}" == (home or "a.py::clean")


@pytest.mark.parametrize("commit", [True, False])
@pytest.mark.parametrize("spec", ["a.py", "a.py::clean"])
def test_code_may_move_before_its_first_commit(repo, store, remember, spec, commit):
    repo.write("a.py", CLEAN)
    record = remember("It holds", anchors=[spec])
    (repo.root / "a.py").rename(repo.root / "b.py")
    change(repo, {}, commit=commit)
    assert store.drift(record.id).changes[0].now == spec.replace("a.py", "b.py")


@pytest.mark.parametrize("spec", ["a.py", "a.py::clean"])
def test_a_shallow_clone_cannot_tell_a_move_from_a_copy(repo, remember, spec):
    change(repo, {"a.py": CLEAN})
    record = remember("It holds", anchors=[spec])
    change(repo, {}, {"a.py": None, "b.py": CLEAN})
    (found,) = repo.clone("shallow", "--depth=1").json("drift", record.id)["changes"]
    assert found["verdict"] == "unknown" and "b.py" in found["reason"]


@pytest.mark.parametrize(
    ("text", "mended"),
    [
        ("Run `npm test`.", "Run `npm run unit`."),
        ("Run `npm run test`.", "Run `npm run unit`."),
        ("Run `yarn test`.", "Run `yarn unit`."),
        ("Run `pnpm lint`.", "Run `pnpm run audit`."),
        ("```sh\nbin/run.sh --all\n```", "```sh\n./run.sh --all\n```"),
        ("Run `node bin/job.js`.", None),
        ("Run `node -r dotenv/config bin/job.js`.", None),
        ("The folder `bin/` has `job.js`.", "The folder `bin/` has `job.ts`."),
        ("See `bin/job.js`.", "See `bin/job.ts`."),
        ("`bin/run.sh` is now `run.sh`, and `bin/job.js` is now `bin/job.ts`.", None),
        ("- Before: `bin/job.js`\n- After: `bin/job.ts`", None),
        ("| `npm test` | `npm run unit` |", None),
        ("At first it was in `bin/job.js`.", None),
    ],
)
def test_a_fix_writes_nothing_that_is_false_or_cannot_run(repo, store, text, mended):
    scripts = '{"scripts": {"test": "jest", "lint": "eslint ."}}'
    job = SCRIPT.replace("echo", "//")
    change(repo, {"bin/run.sh": SCRIPT, "bin/job.js": job, "package.json": scripts})
    change(repo, {"AGENTS.md": text})
    renamed = scripts.replace('"test"', '"unit"').replace('"lint"', '"audit"')
    moved = {"bin/run.sh": None, "run.sh": SCRIPT, "bin/job.js": None, "bin/job.ts": job}
    change(repo, moved | {"package.json": renamed})
    store.audit(fix=True)
    assert repo.read("AGENTS.md") == (mended or text)


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [
        ("`bin/` has `run.sh`.", {"bin/run.sh": SCRIPT}, {"bin/run.sh": None, "a/go.sh": SCRIPT}),
        ("Run `just ship`.", {"justfile": "ship:\n  up\n"}, {"justfile": "release tag:\n  up\n"}),
        ("Get Node 18 with `nvm use 18`.", {".nvmrc": "18\n"}, {".nvmrc": "20\n"}),
    ],
)
def test_a_line_that_a_new_name_would_not_make_true_stays_broken(repo, store, text, before, after):
    change(repo, before | {"AGENTS.md": text, "bin/other.txt": "other\n"}, after)
    assert not store.audit(fix=True).ok and repo.read("AGENTS.md") == text


def test_a_folder_whose_files_went_different_ways_is_not_mended(repo, store):
    files = {f"app/{name}.sh": SCRIPT.replace("step", name) for name in "abc"}
    change(repo, files | {"AGENTS.md": "See `app/`.\n"})
    homes = dict(zip(("public/a.sh", "public/b.sh", "tools/c.sh"), files.values(), strict=True))
    change(repo, dict.fromkeys(files) | homes)
    assert not store.audit(fix=True).ok and repo.read("AGENTS.md") == "See `app/`.\n"


def test_a_method_that_went_to_another_class_is_followed_and_has_changed(repo, store, remember):
    method = (
        "    def get(self, key):\n        return self.cache.find(key, self.default, self.limit)\n"
    )
    change(repo, {"a.py": f"class App:\n    size = 1\n{method}"})
    record = remember("It holds", anchors=["a.py::App.get"])
    change(repo, {}, {"a.py": "class App(Base):\n    size = 1\n", "b.py": f"class Base:\n{method}"})
    store.audit(fix=True)
    assert store.get(record.id).anchors[0]["symbol"] == "Base.get"
    assert store.drift(record.id).state == "changed"


def test_a_name_in_prose_is_followed_through_a_renamed_file(repo):
    code = f"{CLEAN}\n\n{STRANGER}"
    change(repo, {"AGENTS.md": "Call `clean()`.", "a.py": code})
    change(repo, {"a.py": None, "b.py": code.replace("clean", "tidy")})
    assert [found.now for found in repo.store.audit().findings] == ["tidy"]


@pytest.mark.parametrize("path", ["src", "src/a.py"])
@pytest.mark.parametrize("staged", [True, False])
def test_an_audit_of_code_judges_the_records_on_it(repo, store, remember, path, staged):
    change(repo, {"src/a.py": CLEAN, "b.py": STRANGER})
    record = remember("It holds", anchors=["src/a.py::clean"])
    change(repo, {})
    repo.write("src/a.py", "")
    repo.git("add", "-A")
    assert [found.id for found in store.audit(path, staged=staged).findings] == [record.id]
    assert store.audit("b.py", staged=staged).ok
