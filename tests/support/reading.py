"""A reader at the review page of a test site, without a browser or the networks."""

import csv
import html
import json
import re
import secrets
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from argon2 import PasswordHasher

from screening.admin.readers import add_account
from screening.errors import UsageError
from screening.imaging.outlines import centre, extent
from screening.review import accounts
from screening.review.app import create_app
from screening.review.originals import Originals
from screening.review.station import Station
from screening.store import tables
from screening.store.database import Database
from tests.support.shapes import ellipse

PASSWORD = "a test's own password"


def ellipses(pixels, outlines, clicks):
    """Stands in for the level set."""
    if any(extent(each).min() < 4 for each in clicks):
        raise UsageError("The points are too close together.")
    pairs = zip(clicks if outlines is None else outlines, clicks, strict=True)
    return np.stack([old if np.isnan(new).any() else ellipse(*centre(new), *extent(new)) for old, new in pairs])


def cup_edit(vcdr):
    """A cup on a test site's photograph, whose disc is 100 pixels high and lies around its top left corner."""
    return {"cup": [[-20, 0], [0, -50 * vcdr], [20, 0], [0, 50 * vcdr]]}


def words_of(response):
    """The text of a page, or of the notice and the parts in an answer to its script."""
    answer = response.json or {}
    said = [answer.get("notice", ""), answer.get("error", ""), *answer.get("parts", {}).values()]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", " ".join(said) if answer else response.text)).split())


def listed(site):
    """The rows of the morning list's file."""
    with (site.settings.reports_dir / "morning-list.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def path_of(site, study):
    (row,) = [row for row in site.table(tables.studies) if row.study_uid == study.study_uid]
    return f"/studies/{row.id}"


class Visitor:
    def __init__(self, site, app):
        self.site, self.client, self.fields = site, app.test_client(), {}

    def get(self, path, **options):
        return self._remember(self.client.get(path, follow_redirects=True, **options))

    def post(self, path, **fields):
        return self._remember(self.client.post(path, data={**self.fields, **fields}, follow_redirects=True))

    def ask(self, path, **body):
        """Post as the page's script does. `body` is the client's `json` or `data`."""
        headers = {"Accept": "application/json", "X-CSRFToken": self.fields["csrf_token"]}
        return self.client.post(path, headers=headers, **body)

    def log_in(self, login, password=PASSWORD):
        self.get("/login")
        return self.post("/login", login=login, password=password)

    def open(self, study):
        self.path = path_of(self.site, study)
        page = self.get(self.path)
        view = re.search(r'data-view="([^"]*)"', page.text)
        self.view = view and json.loads(html.unescape(view[1]))
        return page

    def edits(self, **eyes):
        """Of the open study's `right` and `left` photographs: each an edit, or the vCDR of a new cup."""
        keys = dict(zip(("right", "left"), self.view["order"], strict=False))
        return {keys[eye]: each if isinstance(each, dict) else cup_edit(each) for eye, each in eyes.items()}

    def decide(self, outcome, note="", **more):
        """Sign the open study as it was when it was opened."""
        decision = {name: self.view[name] for name in ("version", "blind")}
        decision |= {"token": secrets.token_hex(), "outcome": outcome, "note": note}
        return self.ask(f"{self.path}/sign", json=decision | more)

    def sign(self, study, outcome, note="", acknowledge=False, **eyes):
        self.open(study)
        return self.decide(outcome, note, acknowledge=acknowledge, edits=self.edits(**eyes))

    def act_on(self, study, action, **fields):
        """Send one of the forms of the study's entry: acknowledge, put-back or follow-up."""
        (address,) = re.findall(rf'action="([^"]*/{action})"', self.open(study).text)
        return self.ask(address, data=fields)

    def _remember(self, response):
        if response.mimetype == "text/html":
            self.fields |= dict(re.findall(r'name="(csrf_token)" value="([^"]*)"', response.text))
        return response


@contextmanager
def review_apps(site, monkeypatch):
    """Yields a function that makes the page from the site's settings, in which nothing is blind at first."""
    monkeypatch.setattr(accounts, "_HASHER", PasswordHasher(time_cost=1, memory_cost=8, parallelism=1))
    site.configure(review={"blind_share": 0})
    with ExitStack() as stack:

        def make(redraw=ellipses):
            database = stack.enter_context(Database(site.settings))
            return create_app(Station(site.settings, database, redraw, Originals(site.settings, database)))

        yield make


def add_person(site, login, may_sign=True):
    add_account(site.settings, login, f"Test {login.capitalize()}", may_sign, lambda: PASSWORD)


@pytest.fixture
def visitor(site, monkeypatch):
    """Makes visitors, each with a new account unless its login is None."""
    with review_apps(site, monkeypatch) as make_app:

        def make(login="reader1", may_sign=True):
            if login:
                add_person(site, login, may_sign)
            made = Visitor(site, make_app())
            if login:
                made.log_in(login)
            return made

        yield make
