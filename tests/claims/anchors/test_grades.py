import pytest

CLIENT = """\
import json
import os

LIMIT = 30


def send(card, amount):
    log.info("sending")
    payload = encode(card)
    check(payload)
    reply = post(payload, amount, retries=3)
    audit(reply)
    metrics.count("sent")
    return reply.body[:LIMIT]


def other():
    return os.getcwd()
"""
SEND = "pay.py::send"


@pytest.fixture
def graded(repo, store, remember):
    """Writes a record on `send`, edits the file, and gives the grade and its reason."""
    repo.write("pay.py", CLIENT)
    repo.commit()

    def graded(title, old, new, anchor=SEND, **fields):
        record = remember(title, anchors=[anchor], **fields)
        repo.commit()
        repo.replace(anchor.partition(":")[0], old, new)
        changes = store.drift(record.id).changes
        return (changes[0].grade, changes[0].reason) if changes else (None, "")

    return graded


RETRIES, QUOTED = "Charges are retried three times", {"quotes": ["retries = 3"]}
CASES = {
    "the quote changes": (RETRIES, QUOTED, "=3", "=5", "broken", "is now `retries=5`"),
    "the quote gains a digit": (RETRIES, QUOTED, "=3", "=30", "broken", "`retries=30`"),
    "it is commented out": (RETRIES, QUOTED, "reply = post", "# reply = post", "broken", "gone"),
    "its line grows": (RETRIES, QUOTED, "=3", "=3 * factor", "suspect", "beside"),
    "code far from it changes": (RETRIES, QUOTED, '"sending"', '"go"', "touched", "changed"),
    "it is reformatted": (RETRIES, QUOTED, " retries=3)", "\n retries = 3,\n)", None, ""),
    "a local is renamed": (RETRIES, QUOTED, "payload", "blob", "touched", "changed"),
    "a quoted local is renamed": (
        "Cards are checked",
        {"quotes": ["check(payload)"]},
        "payload",
        "blob",
        "suspect",
        "`check(blob)`",
    ),
    "the quote gains an argument": (
        "Cards are checked",
        {"quotes": ["check(payload)"]},
        "check(payload)",
        "check(payload, strict=True)",
        "suspect",
        "`check(payload, strict=True)`",
    ),
    "the next line changes": (
        "Replies are retried",
        QUOTED,
        "audit(reply)",
        "note(reply, 1)",
        "touched",
        "changed",
    ),
    "the quote is put under a condition": (
        "Cards are checked",
        {"quotes": ["check(payload)"]},
        "    check(",
        "    if live:\n        check(",
        "suspect",
        "more conditions",
    ),
    "a line passes the quote": (
        "Cards are checked before they are posted",
        QUOTED,
        "    check(payload)\n    reply = post(payload, amount, retries=3)\n    audit(reply)\n",
        "    reply = post(payload, amount, retries=3)\n    audit(reply)\n    check(payload)\n",
        "suspect",
        "`check(payload)` now comes after the quoted `retries = 3`",
    ),
    "a name leaves": ("`audit` sees each reply", {}, "    audit(reply)\n", "", "broken", "`audit`"),
    "the subject changes": (RETRIES, {}, "=3", "=5", "suspect", '"retried"'),
    "something else changes": (RETRIES, {}, '"sent"', '"done"', "touched", "changed"),
    "it returns early": (
        RETRIES,
        {},
        "    log.",
        "    if not card: return\n    log.",
        "suspect",
        "more places",
    ),
    "a copy of the quote goes": (
        "It holds",
        {"quotes": ["(payload"]},
        "check(payload)",
        "check()",
        "suspect",
        "1 of its 2 places",
    ),
    "a hint is added": ("Amounts are cents", {}, "amount):", "amount: int):", "touched", "changed"),
    "the absent arrives": (
        "The amount is never capped",
        QUOTED,
        "    log.",
        "    amount = cap(amount)\n    log.",
        "suspect",
        "capped",
    ),
    "its constant changes": (RETRIES, {}, "LIMIT = 30", "LIMIT = 9", "touched", "`LIMIT`"),
    "a constant that it speaks of": (
        "Replies have a limit",
        {},
        "LIMIT = 30",
        "LIMIT = 9",
        "suspect",
        "`LIMIT`",
    ),
    "imports are sorted": (
        RETRIES,
        {},
        "import json\nimport os",
        "import os\nimport json",
        None,
        "",
    ),
    "the symbol goes": (
        RETRIES,
        {},
        CLIENT[CLIENT.index("def send") : CLIENT.index("def other")],
        "",
        "broken",
        "`send` is gone",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_grade_says_whether_the_edit_bears_on_the_record(graded, store, case):
    title, fields, old, new, grade, reason = CASES[case]
    found, why = graded(title, old, new, **fields)
    assert found == grade and reason in why, why
    result = store.audit()
    assert result.ok == (grade != "broken") and result.touched == (grade == "touched")
    assert bool(result.findings) == (grade in ("broken", "suspect"))


@pytest.mark.parametrize(
    ("title", "anchor", "version", "grade"),
    [
        ("Render with react", "package.json", "17.2.0", "touched"),
        ("Render with react", "package.json", "18.0.0", "suspect"),
        ("Stay on react 17.0.1", "package.json", "17.2.0", "broken"),
        ("Hold it back", "package.json::dependencies.react", "17.2.0", "suspect"),
    ],
)
def test_a_minor_bump_matters_only_to_a_record_on_it(repo, graded, title, anchor, version, grade):
    repo.write("package.json", '{\n"name": "x",\n"dependencies": {\n"react": "17.0.1"\n}\n}\n')
    assert graded(title, "17.0.1", version, anchor)[0] == grade


def test_a_value_that_is_replaced_throughout_is_not_a_rename(repo, graded):
    repo.write("io.py", 'def copy(a, b):\n    b.write(a.read("utf8"), "utf8")\n')
    found = graded("Text is Unicode", "utf8", "ascii", "io.py::copy", quotes=['read("utf8")'])
    assert found == ("broken", 'the quoted `read("utf8")` is now `read("ascii")`')


def test_a_quote_is_followed_to_another_file_and_watched_there(repo, store, graded):
    record = store.create("decision", title=RETRIES, anchors=[SEND], **QUOTED)
    repo.commit()
    repo.replace("pay.py", "post(payload, amount, retries=3)", "deliver(payload, amount)")
    repo.write("net.py", "def deliver(data, sum):\n    return post(data, sum, retries=3)\n")
    assert store.audit().findings == []
    store.doctor(fix=True)
    assert store.get(record.id).anchors[0]["symbol"] == "deliver"
    repo.replace("net.py", "=3", "=0")
    assert [finding.grade for finding in store.audit().findings] == ["broken"]


@pytest.mark.parametrize("line", ["retries=3 * factor)", "retries=3) if live else None"])
def test_the_code_around_a_followed_quote_is_watched_too(repo, store, graded, line):
    record = store.create("decision", title=RETRIES, anchors=[SEND], **QUOTED)
    repo.commit()
    repo.replace("pay.py", "post(payload, amount, retries=3)", "deliver(payload, amount)")
    repo.write("net.py", "def deliver(data, sum):\n    return post(data, sum, retries=3)\n")
    store.doctor(fix=True)
    repo.commit()
    assert store.drift(record.id).grade == "touched"
    repo.replace("net.py", "retries=3)", line)
    assert store.drift(record.id).grade == "suspect"


def test_repointing_a_renamed_symbol_keeps_its_alarm(repo, store, graded):
    record = store.create("decision", title=RETRIES, anchors=[SEND], **QUOTED)
    repo.commit()
    repo.write("pay.py", CLIENT.replace("def send", "def charge").replace("=3", "=3 * factor"))
    store.doctor(fix=True)
    repo.commit()
    assert store.get(record.id).anchors[0]["symbol"] == "charge"
    assert store.drift(record.id).grade == "suspect"


def test_a_quote_whose_value_changed_has_not_moved_to_a_new_look_alike(repo, store, graded):
    record = store.create("decision", title=RETRIES, anchors=[SEND], **QUOTED)
    repo.commit()
    repo.replace("pay.py", "=3", "=5")
    repo.write("mail.py", "def mail(letter):\n    return smtp(letter, retries=3)\n")
    store.doctor(fix=True)
    assert store.get(record.id).anchors == record.anchors
    assert store.drift(record.id).grade == "broken"


@pytest.mark.parametrize(
    ("quote", "old", "new", "grade", "why"),
    [
        ("line.split(',')", "','", "';'", "broken", "is now `line.split(';')`"),
        ("flush()", "        flush", "    flush", "suspect", "is under fewer conditions"),
        ("line.isascii()", "line.isascii()", "ok(line.strip)", "broken", "ok(line.strip)"),
    ],
)
def test_marks_and_indentation_count_where_they_are_the_point(
    repo, graded, quote, old, new, grade, why
):
    branch = "    if full and line.isascii():\n        note()\n        flush()\n"
    repo.write("rows.py", f"def read(line):\n{branch}    return line.split(',')\n")
    found = graded("It holds", old, new, "rows.py::read", quotes=[quote])
    assert found[0] == grade and why in found[1], found


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_condition_is_seen_wherever_its_braces_stand(repo, store, newline):
    def write(*body):
        lines = ["class Pay", "{", "\tvoid Run()", "\t{", *(f"\t\t{n}" for n in body), "\t}", "}"]
        (repo.root / "Pay.cs").write_bytes(newline.join(lines).encode())

    write("if (live) {", "\tCharge(card);", "}")
    record = store.create("decision", title="It holds", quotes=["Charge(card)"])
    write("Log();", "if (live)", "{", "\tCharge(card);", "}")
    assert store.drift(record.id).grade == "touched"
    write("if (live)", "{", "\tLog();", "}", "Charge(card);")
    assert store.drift(record.id).changes[0].reason.endswith("is under fewer conditions")


def test_an_edited_method_is_followed_into_its_renamed_class(repo, store):
    def source(name, steps):
        calls = "".join(f"        self.{step}(socket, headers)\n" for step in steps.split())
        return f"class {name}:\n    def handle(self, socket, headers):\n{calls}"

    repo.write("web.py", source("Request", "read parse check route call write log close"))
    record = store.create("decision", title="It holds", anchors=["web.py::Request.handle"])
    repo.commit()
    repo.write("web.py", source("Response", "call write log close"))
    assert store.drift(record.id).changes[0].now == "web.py::Response.handle"


@pytest.mark.parametrize("path", ["pay.py", "billing/charge.py"])
def test_a_renamed_symbol_is_followed_and_repointed(repo, store, graded, path):
    record = store.create("decision", title=RETRIES, anchors=[SEND])
    repo.commit()
    repo.write("pay.py", "".join(CLIENT.partition("def other")[1:]))
    repo.write("mail.py", "def send(letter):\n    return smtp.deliver(letter)\n")
    repo.write(path, CLIENT.replace("def send", "def charge"))
    repo.write("pay.py", repo.read("pay.py") + "\n\ndef unrelated():\n    return 1\n" * 9)
    assert store.audit().findings == []
    store.doctor(fix=True)
    (anchor,) = store.get(record.id).anchors
    assert (anchor["path"], anchor["symbol"]) == (path, "charge")
    assert store.drift(record.id).state == "fresh"


def test_code_that_is_gone_is_not_taken_for_a_stranger(repo, store, graded):
    record = store.create("decision", title=RETRIES, anchors=[SEND])
    repo.commit()
    repo.replace("pay.py", CLIENT[CLIENT.index("def send") : CLIENT.index("def other")], "")
    repo.write("mail.py", "def Send(to):\n    metrics.count(smtp.open(to).payload, sending)\n")
    store.doctor(fix=True)
    (finding,) = store.audit().findings
    assert store.get(record.id).anchors == record.anchors and finding.grade == "broken"
    ways = " ".join(way.command for way in finding.remedies)
    assert "--anchor" in ways and "--supersedes" in ways and "anchor remove" not in ways


@pytest.mark.parametrize(
    ("path", "shape", "others"),
    [
        ("errors.py", "class {}(Exception):\n    pass\n", []),
        ("errors.py", "def {}(self): ...\n", []),
        ("errors.ts", "export class {} extends Error {{}}\n", []),
        ("errors.py", "def {}(self):\n    raise NotImplementedError\n", ["Closed"]),
    ],
)
@pytest.mark.parametrize(("new", "state"), [("BadKey", "missing"), ("PoolTimeout", "moved")])
def test_a_stub_is_followed_only_to_a_name_like_its_own(
    repo, store, path, shape, others, new, state
):
    repo.write(path, "\n".join(map(shape.format, ["Timeout", *others])))
    record = store.create("decision", title="It holds", anchors=[f"{path}::Timeout"])
    repo.commit()
    repo.replace(path, "Timeout", new)
    assert store.drift(record.id).state == state


@pytest.mark.parametrize("name", ["send", "fake_send"])
def test_code_that_is_gone_is_not_taken_for_its_mock(repo, store, graded, name):
    record = store.create("decision", title=RETRIES, anchors=[SEND])
    repo.commit()
    send = CLIENT[CLIENT.index("def send") : CLIENT.index("def other")]
    repo.replace("pay.py", send, "")
    repo.write("tests/fakes.py", send.replace("def send", f"def {name}").replace("post", "fake"))
    assert store.drift(record.id).state == "missing"


def test_a_finding_does_not_blame_the_commit_that_wrote_the_quote(repo, store, graded):
    quotes = ["check(payload)\n reply = post("]
    graded("Cards are checked last", "    reply =", "    sign(payload)\n    reply =", quotes=quotes)
    (finding,) = store.audit().findings
    assert (finding.grade, finding.broken_by) == ("broken", None)


def test_a_flagged_record_stops_alarming(repo, store, graded):
    graded(RETRIES, "=3", "=5", **QUOTED)
    repo.run("memory", "flag-stale", "1", "--reason", "It is five now")
    assert store.audit().findings == [] and store.audit().touched == 0
    assert store.doctor().to_json()["stale_records"] == []


def test_doctor_fails_on_the_grade_that_it_is_told_to(repo, store, graded):
    repo.configure(require_pr=False)
    store.create("decision", title=RETRIES, anchors=[SEND], **QUOTED)

    def passes():
        return [store.doctor(fail_on=level).ok for level in (None, "suspect", "broken")]

    repo.replace("pay.py", "sending", "go")
    assert passes() == [False, True, True]
    repo.replace("pay.py", "=3", "=3 * factor")
    assert passes() == [False, False, True]
    repo.replace("pay.py", "=3", "=5")
    assert passes() == [False, False, False]


def test_a_key_of_a_constant_does_not_depend_on_its_siblings(repo, graded):
    repo.write("limits.ts", "export const LIMITS = {\n  upload: 3,\n  download: 2,\n}\n")
    assert graded("The limits allow three", ": 2", ": 4", "limits.ts::LIMITS.upload") == (None, "")


CODES = "LIMIT = 30\nCODES = [500]\n\n\ndef send(reply):\n    return reply in CODES, LIMIT\n"


def test_a_sign_that_was_answered_does_not_ring_again_for_anyone(repo, store, remember):
    repo.write("pay.py", CODES)
    record, other = (remember(f"Only some codes have a limit {n}", anchors=[SEND]) for n in "ab")
    repo.write("pay.py", CODES.replace("30", "31").replace("500", "500, 501"))
    store.confirm(record.id)
    repo.commit()
    repo.write("pay.py", CODES.replace("30", "32"))
    store.confirm(record.id, reason="A later confirmation keeps the answers")
    store.confirm(other.id)
    repo.commit()
    repo.write("pay.py", CODES.replace("30", "33").replace("500", "500, 502"))
    repo.commit()
    (finding,) = repo.clone("mate").json("audit")["findings"]
    assert finding["id"] == other.id and "`CODES`" in finding["message"]
    assert store.drift(record.id).grade == "touched"


def test_an_answered_constant_still_rings_when_it_loses_what_the_record_names(repo, store):
    repo.write("pay.py", CODES)
    record = store.create("decision", title="Only codes like 500 count", anchors=[SEND])
    repo.replace("pay.py", "500", "500, 501")
    store.confirm(record.id)
    repo.replace("pay.py", "500, ", "")
    assert store.drift(record.id).grade == "suspect"


def test_a_quote_still_breaks_after_its_line_was_confirmed(repo, store, graded):
    assert graded(RETRIES, "=3", "=3 * factor", **QUOTED)[0] == "suspect"
    store.confirm("memory:1")
    repo.replace("pay.py", "=3", "=4")
    assert store.drift("memory:1").grade == "broken"


@pytest.mark.parametrize(
    ("title", "grade"), [("Some codes count", "touched"), ("Only these codes count", "suspect")]
)
def test_a_list_may_gain_an_entry_unless_the_record_rules_that_out(repo, graded, title, grade):
    repo.write("pay.py", CODES)
    assert graded(title, "[500]", "[500, 503]")[0] == grade


def test_an_empty_string_is_part_of_a_quote(repo, graded):
    repo.write("pay.py", "def send(reply):\n    return ''\n")
    assert graded("It holds", "''", "None", quotes=['return ""'])[0] == "broken"


@pytest.mark.parametrize("anchor", ["pay.py", SEND, "pay.py:7-14"])
def test_a_change_where_a_pattern_applies_is_no_alarm(repo, store, graded, anchor):
    rule = store.create("pattern", title="Never `audit` a reply or retry it", anchors=[anchor])
    repo.replace("pay.py", "retries=3)\n    audit(reply)", "retries=9)")
    assert store.audit().findings == [] and store.drift(rule.id).state == "fresh"
    repo.git("rm", "-qf", "pay.py")
    assert store.drift(rule.id).grade == "broken"


def test_a_pattern_still_rests_on_its_quote(repo, store, graded):
    rule = store.create("pattern", title="Retry like this", **QUOTED)
    repo.replace("pay.py", "=3", "=9")
    assert store.drift(rule.id).grade == "broken"


@pytest.mark.parametrize(
    ("new", "grade"), [("long LIMIT = 3", "touched"), ("int LIMIT = 4", "suspect")]
)
def test_a_constant_may_change_its_type(repo, graded, new, grade):
    repo.write(
        "A.java", "class A {\n  static final int LIMIT = 3;\n  long f() { return LIMIT; }\n}\n"
    )
    assert graded("It has a limit", "int LIMIT = 3", new, "A.java::A.f")[0] == grade
