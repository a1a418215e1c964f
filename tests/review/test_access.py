import re
from datetime import timedelta

import pytest
from sqlalchemy import update

from screening.review import accounts
from screening.store import tables
from tests.support.reading import PASSWORD, words_of
from tests.support.site import on_sqlite


def is_in(visitor):
    return visitor.get("/").request.path == "/"


def ago(**span):
    return tables.now() - timedelta(**span)


@on_sqlite
def test_every_address_needs_a_login_and_every_change_a_token(site, visitor):
    site.add(left="cupped")
    site.run()
    reader, stranger = visitor(), visitor(None)
    stranger.get("/login")
    rules = stranger.client.application.url_map.iter_rules()
    rules = [rule for rule in rules if not rule.endpoint.startswith(("static", "login."))]
    assert len(rules) > 7
    for rule in rules:
        path, changes = re.sub("<.*?>", "1", rule.rule), "POST" in rule.methods
        answer = stranger.post(path) if changes else stranger.get(path)
        assert answer.request.path == "/login" and "Testperson" not in answer.text
        assert not changes or reader.client.post(path).status_code == 400
    assert [row.acknowledged_at for row in site.table(tables.worklist)] == [None]


def test_attempts_are_limited_and_a_refusal_tells_nothing(site, visitor):
    visitor()
    guest = visitor(None)
    refusals = [guest.log_in("reader1", "wrong") for _ in range(accounts.MAX_ATTEMPTS)]
    refusals += [guest.log_in("reader1"), guest.log_in(PASSWORD), guest.log_in("reader\0" + "1")]
    assert len({(each.status_code, words_of(each)) for each in refusals}) == 1 and not is_in(guest)
    assert PASSWORD not in repr([site.table(table) for table in tables.metadata.sorted_tables])

    site.execute(update(tables.readers).values(attempted_at=ago(minutes=16)))
    guest.log_in(" Reader1 ")
    assert is_in(guest)


def test_a_login_ends_when_idle_when_old_and_for_good_on_logging_out(site, visitor):
    reader = visitor()
    for change in ({"seen_at": ago(minutes=31)}, {"started_at": ago(hours=13)}):
        assert is_in(reader)
        site.execute(update(tables.logins).values(change))
        assert not is_in(reader)
        reader.log_in("reader1")
    cookie = reader.client.get_cookie("screening")
    assert cookie.http_only
    reader.post("/logout")
    reader.client.set_cookie("screening", cookie.value)
    assert not is_in(reader)


@on_sqlite
def test_accounts_by_command(site, visitor, command):
    def readers(*arguments, typed=""):
        code, out, error = command("readers", *arguments, "--config", site.config, typed=typed)
        return code, out + error

    assert "no account yet" in readers()[1]
    for arguments, typed, words in (
        (["add", "one"], "short\n", "12 to 1024"),
        (["add", "a b"], PASSWORD, "A login has"),
        (["add"], "", "take a login"),
        (["remove", "nobody"], "", "no account of that name"),
    ):
        code, said = readers(*arguments, typed=typed)
        assert code == 2 and words in said
    code, _, error = command("review", "--config", site.config)
    assert code == 2 and "readers add" in error

    assert readers("add", "One", "--name", "Test Öne", "--clerk", typed=f"{PASSWORD}\n")[0] == 0
    assert readers("add", "one", typed=PASSWORD)[0] == 2 and readers()[1].split() == ["one", "clerk", "Test", "Öne"]
    assert site.table(tables.readers)[0].password_hash.startswith("$argon2id$")
    one = visitor(None)
    one.log_in("one")
    assert is_in(one) and readers("password", "one", typed="another password, Ö")[0] == 0 and not is_in(one)
    one.log_in("one", "another password, O\u0308")
    assert is_in(one) and readers("remove", "one")[0] == 0 and not is_in(one)


@on_sqlite
def test_behind_a_proxy_the_cookie_is_secure_and_other_host_names_are_refused(site, visitor):
    assert visitor().client.get("/login", base_url="http://elsewhere.test").status_code == 400
    site.configure(review={"url": "https://screening.test"})
    client = visitor(None).client
    assert "Secure" in client.get("/login", base_url="https://screening.test").headers["Set-Cookie"]
    assert client.get("/login").status_code == 400


@on_sqlite
@pytest.mark.parametrize("review", [{"host": "0.0.0.0"}, {"url": "http://a.test"}, {"url": "https://a.test/review"}])
def test_settings_that_would_expose_passwords_or_break_links_are_refused(site, review):
    with pytest.raises(Exception, match="review") as raised:
        site.configure(review=review)
    assert raised.value.exit_code == 2
