"""One Chromium and one server for all of these tests. Each has its own site, with the colour analyzer."""

import threading

import pytest
from playwright.sync_api import expect

from tests.support.browser import LAPTOP, SharedServer, chromium
from tests.support.reading import PASSWORD, add_person, ellipses, path_of, review_apps

expect.set_options(timeout=15_000)


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def server():
    with SharedServer() as server:
        yield server


@pytest.fixture
def database_url():
    return None


class Office:
    """The test's site as people at its computers see it. While `redrawing` is cleared, every redraw waits."""

    def __init__(self, site, server, browser, make_app):
        self.site, self.server, self.browser, self.make_app = site, server, browser, make_app
        self.redrawing, self.contexts, self.errors, self.requests = threading.Event(), [], [], []
        self.redrawing.set()

    def start(self):
        """Screen what is in the PACS, and serve the page."""
        self.site.run()
        self.server.app = self.make_app(self._redraw)

    def sit(self, login="reader1", may_sign=True, at=""):
        """A page of a new person who is logged in, at a path or a study."""
        add_person(self.site, login, may_sign)
        context = self.browser.new_context(viewport=LAPTOP, base_url=self.server.address)
        self.contexts.append(context)
        context.set_default_timeout(15_000)
        context.on("weberror", lambda error: self.errors.append(str(error.error)))
        context.on("console", self._hear)
        context.on("request", lambda request: self.requests.append(request.url))
        token = context.request.get("/login").text().partition('name="csrf_token" value="')[2].partition('"')[0]
        context.request.post(
            "/login", form={"login": login, "password": PASSWORD, "csrf_token": token}, max_redirects=0
        )
        page = context.new_page()
        page.goto(at if isinstance(at, str) else path_of(self.site, at))
        return page

    def _hear(self, message):
        """A refused request is the page's to handle. Any other error, such as a broken security policy, fails."""
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.errors.append(message.text)

    def _redraw(self, *arguments):
        assert self.redrawing.wait(30)
        return ellipses(*arguments)


@pytest.fixture
def office(site, server, browser, monkeypatch):
    with review_apps(site, monkeypatch) as make_app:
        office = Office(site, server, browser, make_app)
        yield office
        office.redrawing.set()
        for context in office.contexts:
            context.close()
    assert office.errors == []
    assert not [url for url in office.requests if not url.startswith((server.address, "blob:", "data:"))]
    assert not [url for url in office.requests if url.startswith("http") and ("TEST-" in url or "Testperson" in url)]
