"""The report of a scratch store, open in a headless browser with the network off.

Each browser starts once for the whole run. Its tests are skipped where it is not installed.
"""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from tests.driving import Quick
from tests.report.marionette import Firefox


@pytest.fixture
def repo(repo):
    """The usual repository, with the command line run inside the test's process."""
    quick = Quick(repo.root)
    quick.store = repo.store
    return quick


@pytest.fixture(scope="module")
def browser():
    """While playwright runs, it holds the event loop, which other modules' tests need."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="package")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr")):
        pytest.skip("Firefox ESR is not installed")
    with closing(Firefox(program, tmp_path_factory.mktemp("firefox"))) as running:
        yield running


@pytest.fixture
def visit(browser, repo):
    """Any error, policy violation, dialog or request fails the test, unless it `expects` one."""
    pages, incidents = [], []

    def visit(place="", *options, clone=repo, expects=None, **settings):
        def note(text):
            if not (expects and expects in text):
                incidents.append(text)

        address = Path(clone.json("report", *options)["path"]).as_uri()
        pages.append(page := browser.new_page(offline=True, **settings))
        page.on("pageerror", lambda error: note(str(error)))
        page.on("console", lambda message: note(message.text))
        page.on("dialog", lambda dialog: (note(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(address) or note(sent.url))
        page.goto(f"{address}#/{place}")
        return page

    yield visit
    for page in pages:
        page.close()
    assert incidents == []


@pytest.fixture
def story(repo):
    """A lesson in January; a decision in February, linked in March and replaced in April."""
    lesson, poll, stream = "m-0000000001", "d-0000000001", "d-0000000002"
    text = f"---\nid: {lesson}\nnumber: 1\ntitle: Café outage\ntags: [ops]\n---\nA **full** disk.\n"
    typed(repo, "memories/outage", "2020-01-10", text)
    text = f"---\nid: {poll}\nnumber: 1\ntitle: Poll the queue\n---\n\nSimplest.\n"
    typed(repo, "decisions/poll", "2020-02-10", text)
    text = text.replace("title:", f"depends_on: {lesson}\ntitle:").replace("Simplest", "Cheapest")
    typed(repo, "decisions/poll", "2020-03-10", text)
    text = f"---\nid: {stream}\nnumber: 2\ntitle: Stream events\nsupersedes: {poll}\n"
    text += "anchors: [src/worker.py::poll]\n---\n\nA queue lags; see [[#1]] and [this](poll.md).\n"
    typed(repo, "decisions/stream", "2020-04-10", text)
    repo.replace("src/worker.py", "return 1", "return 41")


def typed(repo, name, date, text):
    repo.write(f".wadachi/{name}.md", text)
    repo.commit(f"Write {name}", date=f"{date}T12:00:00Z")
