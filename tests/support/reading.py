"""A reader at the review page of a test site, without a browser or the networks."""

import csv
import html
import json
import re
from contextlib import ExitStack

import numpy as np
import pytest
from argon2 import PasswordHasher

from screening.admin.readers import add_account
from screening.errors import UsageError
from screening.imaging.outlines import centre, extent
from screening.outcome.record import ModelProvenance
from screening.review import accounts
from screening.review.app import create_app
from screening.review.desk import Desk
from screening.store import tables
from screening.store.database import Database
from tests.support.shapes import THRESHOLDS, ellipse

PASSWORD = "a test's own password"


def ellipses(pixels, outlines, clicks):
    """Stands in for the level set."""
    if any(extent(each).min() < 4 for each in clicks):
        raise UsageError("The points are too close together.")
    pairs = zip(outlines, clicks, strict=True)
    return np.stack([old if np.isnan(new).any() else ellipse(*centre(new), *extent(new)) for old, new in pairs])


def cup_clicks(vcdr):
    """On the enlargement of a test site's photograph, whose disc is 100 of 190 pixels high."""
    middle, scale = 199.5, 400 / 190
    return [None, (middle + scale * np.array([[-20, 0], [0, -50 * vcdr], [20, 0], [0, 50 * vcdr]])).tolist()]


def words_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def listed(site):
    """The rows of the morning list's file."""
    with (site.settings.reports_dir / "morning-list.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


class Visitor:
    def __init__(self, site, app):
        self.site, self.client, self.fields = site, app.test_client(), {}

    def get(self, path, **options):
        return self._remember(self.client.get(path, follow_redirects=True, **options))

    def post(self, path, **fields):
        return self._remember(self.client.post(path, data={**self.fields, **fields}, follow_redirects=True))

    def log_in(self, login, password=PASSWORD):
        self.get("/login")
        return self.post("/login", login=login, password=password)

    def open(self, study):
        (row,) = [row for row in self.site.table(tables.studies) if row.study_uid == study.study_uid]
        self.path = f"/studies/{row.id}"
        page = self.get(self.path)
        self.places = dict(re.findall(r'aria-label="(\w+) eye[^>]*data-place="(\d+)"', page.text)[::-1])
        return page

    def changes(self, **cups):
        return json.dumps({self.places[eye.capitalize()]: cup_clicks(vcdr) for eye, vcdr in cups.items()})

    def sign(self, study, outcome, note="", acknowledge=False, **cups):
        self.open(study)
        done = {"acknowledge": "on"} if acknowledge else {}
        return self.post(self.path, outcome=outcome, note=note, changes=self.changes(**cups), **done)

    def _remember(self, response):
        if response.mimetype == "text/html":
            self.fields |= dict(re.findall(r'name="(csrf_token|version)" value="([^"]*)"', response.text))
        return response


@pytest.fixture
def visitor(site, monkeypatch):
    """Makes visitors, each with a new account unless its login is None."""
    monkeypatch.setattr(accounts, "_HASHER", PasswordHasher(time_cost=1, memory_cost=8, parallelism=1))
    with ExitStack() as stack:

        def make(login="reader1", may_sign=True):
            if login:
                add_account(site.settings, login, f"Test {login.capitalize()}", may_sign, lambda: PASSWORD)
            judge = ModelProvenance(site.analyzer.model_name, site.analyzer.model_hash, THRESHOLDS)
            desk = Desk(site.settings, stack.enter_context(Database(site.settings)), judge, ellipses)
            made = Visitor(site, create_app(desk))
            if login:
                made.log_in(login)
            return made

        yield make
