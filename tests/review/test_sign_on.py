"""Logins that expire or are shared between tabs, and single sign-on."""

import html
import re
import sys
from datetime import timedelta

import pytest
from sqlalchemy import update

from screening.admin.readers import change_password, list_accounts, remove_account
from screening.errors import UsageError
from screening.review.sso import check_provider
from screening.store import tables
from tests.support.browser import SharedServer, chromium, settle, sign
from tests.support.certificates import Authority
from tests.support.identity_provider import identity_provider
from tests.support.reading import PASSWORD, Visitor, add_person, path_of, review_apps
from tests.support.record_system import RecordSystem
from tests.support.site import on_sqlite

JSON = {"Accept": "application/json"}


@pytest.fixture(scope="module")
def provider():
    with identity_provider() as started:
        yield started


@pytest.fixture
def make_app(site, monkeypatch):
    with review_apps(site, monkeypatch) as make_page:
        for login in ("one", "two"):
            add_person(site, login)

        def make(**sso):
            site.configure(review={"sso": sso} if sso else {})
            return make_page()

        yield make


def token_in(page):
    return {"csrf_token": re.search(r'name="csrf_token" value="([^"]*)"', page.text)[1]}


def log_in(client, name, address="/login"):
    page = client.get(address, follow_redirects=True)
    action = html.unescape(re.search(r'action="([^"]*)"', page.text)[1])
    return client.post(action, data={"login": name, "password": PASSWORD, **token_in(page)}, follow_redirects=True)


def sign_on(client, provider, subject, address="/login/sso"):
    return client.get(provider.answer(client.get(address).location, sub=subject), follow_redirects=True)


def is_in(client):
    return client.get("/").status_code == 200


def idle_for(site, minutes):
    site.execute(update(tables.logins).values(seen_at=tables.now() - timedelta(minutes=minutes)))


@on_sqlite
def test_an_expired_login_saves_nothing_says_so_and_leads_back_to_a_page_that_still_works(site, make_app):
    client = make_app().test_client()
    page = log_in(client, "one", "/studies?sort=date")
    assert page.request.full_path == "/studies?sort=date"
    idle_for(site, 31)
    origin = {"Referer": "http://localhost/studies"}
    assert "was not saved" in client.post("/search", data=token_in(page), headers=origin, follow_redirects=True).text
    refusal = client.post("/search", data=token_in(page), headers=origin | JSON)
    assert refusal.status_code == 401 and "had expired" in refusal.json["error"]
    assert log_in(client, "one", refusal.json["login"]).request.path == "/studies"
    assert client.post("/search", data=token_in(page)).location.startswith("/search/")


@on_sqlite
def test_an_older_tab_cannot_act_in_the_next_persons_name_but_can_log_out(site, make_app):
    client = make_app().test_client()
    older = token_in(log_in(client, "one"))
    idle_for(site, 31)
    log_in(client, "two")
    assert client.post("/search", data=older).status_code == 400
    assert "earlier login" in client.post("/search", data=older, headers=JSON).json["error"]
    assert client.post("/logout", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403 and is_in(client)
    client.post("/logout", data=older)
    assert not is_in(client) and site.table(tables.logins) == []


@on_sqlite
def test_a_page_that_polls_does_not_keep_a_login_alive(site, make_app):
    client = make_app().test_client()
    log_in(client, "one")
    idle_for(site, 29)
    assert client.get("/news").status_code == 200
    assert tables.now() - site.table(tables.logins)[0].seen_at > timedelta(minutes=28)


@on_sqlite
def test_logging_in_never_leads_to_another_site(make_app):
    client = make_app().test_client()
    log_in(client, "one")
    for address in (
        "//other.test/x",
        "https://other.test",
        "/\\other.test",
        "////other.test",
        "//[",
        "/login",
        "/search",
    ):
        assert client.get("/login", query_string={"next": address}).location == "/"


def test_groups_give_the_role_and_the_id_outlasts_a_change_of_name(site, make_app, provider):
    client = make_app(**provider.settings).test_client()
    provider.knows("17", name="Test Öne", preferred_username="One", groups=["staff", "graders", "bookings"])
    page = sign_on(client, provider, "17", "/login/sso?next=/studies")
    assert page.request.path == "/studies" and "Test Öne" in page.text
    assert provider.asked[-1]["code_challenge_method"] == "S256" and "prompt" not in provider.asked[-1]

    client.post("/logout")
    provider.knows("17", name="Test\nOther", preferred_username="other", groups="bookings")
    sign_on(client, provider, "17")
    assert provider.asked[-1]["prompt"] == "login"

    provider.knows("18", preferred_username="one", groups=["graders"])
    sign_on(client, provider, "18")
    assert [(each.login, each.name, each.may_sign) for each in list_accounts(site.settings)] == [
        ("one", "Test One", True),
        ("sso:one", "Test Other", False),
        ("sso:one-2", "one", True),
        ("two", "Test Two", True),
    ]
    with pytest.raises(UsageError, match="directory"):
        change_password(site.settings, "sso:one", lambda: PASSWORD)
    remove_account(site.settings, "sso:one-2")
    assert not is_in(client)
    assert log_in(client, "sso:one").status_code == 401 and log_in(client, "one").status_code == 200


@on_sqlite
@pytest.mark.parametrize("claims", [{}, {"groups": ["staff"]}, {"groups": "ex-graders"}, {"groups": {"graders": 1}}])
def test_anyone_else_is_refused_and_loses_the_login_that_they_had(site, make_app, provider, claims):
    app = make_app(**provider.settings)
    earlier, client = app.test_client(), app.test_client()
    provider.knows("19", groups=["graders"])
    sign_on(earlier, provider, "19")
    assert is_in(earlier)
    provider.knows("19", **claims)
    refusal = sign_on(client, provider, "19")
    assert refusal.status_code == 403 and "none of the groups" in refusal.text
    assert not is_in(client) and not is_in(earlier)
    assert site.table(tables.audit)[-1].action == "login_refused"


@on_sqlite
def test_an_answer_counts_only_once_in_the_browser_that_asked_and_with_its_nonce(make_app, provider):
    app = make_app(**provider.settings)
    client, other = app.test_client(), app.test_client()
    provider.knows("20", groups=["graders"])
    back = provider.answer(client.get("/login/sso").location, sub="20")
    assert "another browser" in other.get(back).text and not is_in(other)
    assert client.get(back).status_code == 303
    client.post("/logout")
    assert client.get(back).status_code == 403

    changed = client.get("/login/sso").location.replace("nonce=", "nonce=x")
    assert "invalid_claim" in client.get(provider.answer(changed, sub="20")).text
    assert "access_denied" in client.get(provider.answer(client.get("/login/sso").location, action="deny")).text
    assert "Ring" not in client.get("/login/sso/return?error=Ring+this+number").text
    assert not is_in(client)


@on_sqlite
def test_a_provider_that_is_not_trusted_or_is_away_leaves_the_local_accounts(site, make_app, tmp_path):
    authority = Authority(tmp_path)
    with identity_provider(tuple(map(str, authority.issue("provider", "DNS:localhost")))) as provider:
        assert "SSLError" in make_app(**provider.settings).test_client().get("/login/sso").text
        trusting = {**provider.settings, "ca_file": str(authority.ca_file)}
        assert make_app(**trusting).test_client().get("/login/sso").location.startswith(provider.issuer)
        assert "keys can be read" in check_provider(site.settings.review.sso)
    client = make_app(**trusting).test_client()
    assert "cannot be used" in client.get("/login/sso").text
    assert log_in(client, "one").status_code == 200


@on_sqlite
def test_wrong_settings_and_a_missing_extra_are_named(make_app, provider, monkeypatch):
    with pytest.raises(UsageError, match=r"review\.sso\.issuer"):
        make_app(**{**provider.settings, "issuer": "http://login.example.org"})
    with pytest.raises(UsageError, match="at least one group"):
        make_app(issuer=provider.issuer, client_id="screening")
    monkeypatch.setitem(sys.modules, "authlib.integrations.flask_client", None)
    with pytest.raises(UsageError, match="`sso` extra"):
        make_app(**provider.settings)


@on_sqlite
def test_in_a_browser_a_decision_outlasts_a_new_sign_on_and_links_and_older_tabs_work(site, make_app, provider):
    def sign_on_in(page):
        page.get_by_role("link", name="Use your hospital account").click()
        page.locator("input[name=sub]").fill("21")
        page.keyboard.press("Enter")
        page.wait_for_url(address)
        settle(page)

    study = site.add(left="cupped")
    site.run()
    provider.knows("21", name="Test Reader", groups=["graders"])
    with SharedServer() as server, chromium() as browser:
        server.app, address = make_app(**provider.settings), server.address.rstrip("/") + path_of(site, study)
        context = browser.new_context()
        context.route(re.compile("^https://"), lambda route: route.abort())  # The provider's form links to styles.
        older = context.new_page()
        older.goto(address)
        sign_on_in(older)

        page = context.new_page()
        page.goto(provider.issuer)
        page.set_content(f'<a href="{address}">A link on another site</a>')
        page.get_by_role("link").click()
        page.locator("#sign").wait_for()
        page.wait_for_load_state()
        page.keyboard.press("1")
        idle_for(site, 31)
        page.keyboard.press("Control+Enter")
        sign_on_in(page)
        assert "is signed as" in sign(page)
        assert [(row.reader, row.reader_id, row.outcome) for row in site.table(tables.reviews)] == [
            ("Test Reader", f"{provider.issuer}#21", "refer")
        ]

        older.get_by_role("button", name="Log out").click()
        older.get_by_role("heading", name="Log in").wait_for()
        page.reload()
        assert page.get_by_role("heading", name="Log in").is_visible()


@on_sqlite
def test_the_stable_id_reaches_the_record_system_and_the_access_log(site, make_app, provider, command):
    with RecordSystem() as receiver:
        site.configure(hl7=receiver.settings)
        study = site.add(left="cupped")
        site.run()
        provider.knows("22", name="Test R&D", preferred_username="rd", groups=["graders"])
        reader = Visitor(site, make_app(**provider.settings))
        sign_on(reader.client, provider, "22")
        reader.sign(study, "refer")
        site.run()
        final = receiver.take()[-1]
    assert (final["OBR.F32.R1.C1.S1"], final["OBR.F32.R1.C1.S2"]) == (f"{provider.issuer}#22", "Test R&D")
    log = command("access-log", "--patient", study.patient_id, "--csv", "--config", site.config)[1]
    assert f"reader sso:rd,Test R&D,{provider.issuer}#22,study_viewed" in log
