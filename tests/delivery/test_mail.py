import asyncio
import email
import email.policy
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import date, datetime, time, timedelta
from threading import Event, Thread

import pytest
from aiosmtpd.smtp import SMTP, AuthResult
from sqlalchemy import update

from screening.admin.status import read_status
from screening.delivery.mail import RETRY_AFTER, MorningMail
from screening.delivery.smtp import check_mail_server, send_mail
from screening.errors import ScreeningError, UsageError
from screening.nightly import job
from screening.nightly.watch import watch
from screening.settings.mail import MailSettings
from screening.store import tables
from screening.store.database import BusyError, Database
from tests.support.certificates import Authority
from tests.support.scripted_pacs import abort
from tests.support.site import PATIENT_ID, on_sqlite


class MailServer:
    def __init__(self, stack, tls=None, **options):
        self.mails, self.answer, loop = [], "250 OK", asyncio.new_event_loop()
        starting = loop.create_server(
            lambda: SMTP(self, hostname="test", loop=loop, **options), "127.0.0.1", 0, ssl=tls
        )
        server = loop.run_until_complete(starting)
        self.settings = {"host": "127.0.0.1", "port": server.sockets[0].getsockname()[1]}
        self.settings |= {"sender": "Screening <screening@example.org>", "to": ["eyes@example.org"]}
        (thread := Thread(target=loop.run_forever)).start()
        stack.callback(server.close)
        stack.callback(thread.join)
        stack.callback(loop.call_soon_threadsafe, loop.stop)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody"):
            return "550 Unknown"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.answer.startswith("250"):
            self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return self.answer


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield lambda **options: MailServer(stack, **options)


@pytest.fixture
def server(site, start):
    started = start()
    site.configure(mail=started.settings)
    return started


def next_day(site):
    site.execute(update(tables.mails).values(day=date.today() - timedelta(days=1)))


def test_one_mail_a_day_has_counts_and_a_link_and_no_identity(site, server):
    site.configure(review={"url": "https://screening.test"}, report={"site_name": "Südklinik"})
    studies = [site.add(left=kind) for kind in ("glaucoma", "cupped", "cupped", "healthy")]
    site.add(left="blurred", patient_id="OTHER-1")
    assert site.run().good and site.run().good
    (mail,) = server.mails
    assert mail["Subject"] == "Glaucoma screening, Südklinik: 3 referrals, 1 retake"
    for words in ("to be booked: 1", "for a reader: 2", "Retakes: 1", "No referral: 1", "https://screening.test"):
        assert words in mail.get_content()
    assert not any(each in str(mail) for each in (PATIENT_ID, "Testperson", studies[0].study_uid, "FAILURES"))

    next_day(site)
    site.run()
    assert "to be booked: 1" in server.mails[1].get_content() and "No referral: 0" in server.mails[1].get_content()


@on_sqlite
@pytest.mark.parametrize("broken", ["archive", "model", "database"])
def test_a_failed_night_is_mailed_as_one(site, server, broken, monkeypatch):
    def fail(*_):
        raise UsageError("No model.")

    site.add()
    if broken == "archive":
        site.pacs.on_find = abort
        site.run()
    else:
        if broken == "model":
            monkeypatch.setattr(job, "active_provenance", fail)
        else:
            site.settings.data_dir.mkdir()
            (site.settings.data_dir / "screening.sqlite").write_text("not a database" * 100)
        with pytest.raises(ScreeningError):
            site.run()
    (mail,) = server.mails
    assert "FAILURES" in mail["Subject"] and "Tell the administrator" in mail.get_content()


@on_sqlite
def test_a_failed_night_is_mailed_once_and_once_more_when_a_later_run_mends_it(site, server):
    site.add(left="glaucoma")
    for site.pacs.on_find in (abort, abort, None, None, abort):
        site.run()
    assert [mail["Subject"].partition(": ")[2] for mail in server.mails] == [
        "FAILURES, 0 referrals, 0 retakes",
        "1 referral, 0 retakes",
    ]


@on_sqlite
def test_a_mail_that_fails_loses_nothing_and_the_next_one_makes_up_for_it(site, server):
    site.add(left="glaucoma")
    server.answer = "451 Later"
    assert site.run().good and len(site.files) == 1
    assert "answers 451" in " ".join(read_status(site.settings, 1).warnings)
    server.answer = "250 OK"
    site.run()
    assert "Refer: 1" in server.mails[0].get_content() and read_status(site.settings, 1).warnings == []


@on_sqlite
def test_no_mail_comes_from_a_trial_or_from_a_run_that_finds_another_at_work(site, server):
    with Database(site.settings) as database, database.exclusively(), pytest.raises(BusyError):
        site.run()
    site.configure(run={"trial": True})
    site.run()
    assert server.mails == []


@on_sqlite
def test_a_watching_job_mails_once_each_morning_even_across_restarts(site, start):
    site.run()
    server = start()
    site.configure(mail={**server.settings, "at": "6:30"})
    mail, morning = MorningMail(site.settings), datetime.combine(date.today(), time(6, 30))
    mail.when_due(morning - timedelta(minutes=1))
    server.answer = "451 Later"
    mail.when_due(morning)
    server.answer = "250 OK"
    mail.when_due(morning + RETRY_AFTER / 2)
    assert server.mails == []
    for each in (mail, mail, MorningMail(site.settings)):
        each.when_due(morning + RETRY_AFTER)
    assert len(server.mails) == 1
    for turn, broke_down in enumerate((True, True, False, False, True)):
        mail.when_due(morning + timedelta(days=1) + turn * RETRY_AFTER, broke_down)
    assert ["FAILURES" in each["Subject"] for each in server.mails] == [False, True, False]


@on_sqlite
def test_the_watch_itself_sends_the_mail(site, server, monkeypatch):
    monkeypatch.setattr(job, "start_workers", lambda _: ThreadPoolExecutor(1))
    site.add(left="glaucoma")
    site.configure(mail={"at": "00:00"})
    stop = Event()
    watch(site.settings, lambda run: stop.set(), stop)
    (mail,) = server.mails
    assert "FAILURES" not in mail["Subject"]


def test_a_password_goes_only_over_verified_tls(start, tmp_path):
    authority, heard = Authority(tmp_path), []
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(*authority.issue("server"))

    def authenticate(server, session, envelope, mechanism, given):
        heard.append(given.password)
        return AuthResult(success=given.password == b"right", handled=False)

    def send(server, **changes):
        login = {"username": "job", "password": "right", "ca_file": authority.ca_file}
        send_mail(MailSettings(**{**server.settings, **login, **changes}), "Subject", "Text")

    upgrading = start(tls_context=context, authenticator=authenticate)
    with pytest.raises(ScreeningError, match="STARTTLS"):
        send(start(authenticator=authenticate, auth_require_tls=False))
    with pytest.raises(ScreeningError, match="not trusted"):
        send(upgrading, ca_file=None)
    assert heard == []
    with pytest.raises(ScreeningError, match="refuses the login"):
        send(upgrading, password="wrong")
    encrypted = start(tls=context, authenticator=authenticate, auth_require_tls=False)
    send(upgrading)
    send(encrypted, security="tls")
    assert len(upgrading.mails) == len(encrypted.mails) == 1


def test_an_unknown_recipient_is_named_and_keeps_the_mail_from_no_other(start):
    server = start()
    assert "accepts" in check_mail_server(MailSettings(**server.settings))
    settings = MailSettings(**{**server.settings, "to": "nobody@example.org; eyes@example.org"})
    with pytest.raises(ScreeningError, match=r"refuses nobody@example\.org\. "):
        check_mail_server(settings)
    assert server.mails == []
    assert send_mail(settings, "Subject", "Text") == ["nobody@example.org"] and len(server.mails) == 1


@on_sqlite
@pytest.mark.parametrize(
    "wrong",
    [
        {"to": ["eyes"]},
        {"sender": "a@b.org\nBcc: c@d.org"},
        {"at": 6},
        {"username": "a", "password": "b", "security": "none"},
    ],
)
def test_wrong_settings_are_refused(site, server, wrong):
    with pytest.raises(UsageError, match="mail"):
        site.configure(mail=wrong)
