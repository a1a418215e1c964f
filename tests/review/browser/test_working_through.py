"""Working through the lists, as a reader and as a clerk."""

import re

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from screening.store import tables
from tests.support.browser import click_cup, expire_logins, log_in, settle, sign


def referrals(office, count):
    studies = [
        office.site.add(left="cupped", patient_id=f"TEST-{n}", patient_name=f"Testperson^N{n}") for n in range(count)
    ]
    office.start()
    return studies


def acknowledged(office):
    return [row.study_id for row in office.site.table(tables.worklist) if row.acknowledged_at]


def go_round(page, at_each=lambda place: None):
    """Open the list's first study and press N until the list is back. Returns the patients that came up."""
    met = []
    with page.expect_navigation():
        page.keyboard.press("Enter")
    while "/studies/" in page.url:
        met.append(page.locator(".identity dd").first.inner_text())
        at_each(len(met))
        with page.expect_navigation():
            page.keyboard.press("n")
    return met


def test_next_brings_each_study_once_whatever_signing_does_to_the_order(office):
    referrals(office, 4)
    page = office.sit()
    order = re.findall(r"TEST-\d", page.inner_text("table"))

    def work(place):
        if place == 1:
            click_cup(page, 0.71)
            settle(page)
        if place == 3:
            page.keyboard.type("3Large disc.")
        if place != 2:
            sign(page)

    assert go_round(page, work) == order
    expect(page.locator("#notice")).to_contain_text("No other study")
    assert re.findall(r"TEST-\d", page.inner_text("table")) == [order[1]]

    clerk = office.sit("clerk1", may_sign=False)
    assert sorted(go_round(clerk)) == sorted([order[0], order[3]])


@pytest.mark.parametrize("pause_ms", [100, 450])
def test_a_double_click_acknowledges_one_patient_and_the_clerk_keeps_their_place(office, pause_ms):
    referrals(office, 3)
    page = office.sit("clerk1", may_sign=False, at="/?queue=list")
    row = page.locator("tbody").nth(1)
    name, box = row.locator(".patient a").inner_text(), row.get_by_role("button").bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + 20, box["y"] + 10)
        page.wait_for_timeout(pause_ms)
    settle(page)
    assert page.locator("#notice").inner_text().startswith(name) and page.locator("#problem").inner_text() == ""
    assert acknowledged(office) == [int(row.get_attribute("data-study"))] and row.locator(".done").is_visible()

    row.get_by_role("combobox").select_option("Did not attend")
    row.get_by_role("textbox").fill("Letter sent.")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text("is noted as “Did not attend”")
    page.get_by_role("link", name="Acknowledged").click()
    expect(page.get_by_role("textbox", name="Note on what")).to_have_value("Letter sent.")
    page.get_by_role("button", name="Undo").dblclick()
    expect(page.locator("#notice")).to_contain_text(re.compile(f"{name}.* is on the list again"))
    assert acknowledged(office) == []


def test_an_acknowledgement_and_a_follow_up_are_kept_through_logging_in(office):
    (study,) = referrals(office, 1)
    page = office.sit("clerk1", may_sign=False, at=study)
    expire_logins(office.site)
    page.get_by_role("button", name="Acknowledge").click()
    log_in(page, login="clerk1")
    expect(page.locator("#problem")).to_contain_text("not saved yet")
    page.keyboard.press("Enter")
    page.get_by_role("textbox", name="Note on what").fill("Phoned twice.")
    expire_logins(office.site)
    page.keyboard.press("Enter")
    log_in(page, login="clerk1")
    expect(page.locator("#problem")).to_contain_text("not saved yet")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text("has your note")
    assert [row.note for row in office.site.table(tables.follow_ups)] == ["Phoned twice."]


def test_the_list_warns_of_a_killed_run_and_says_when_studies_have_come(office):
    referrals(office, 1)
    page = office.sit()
    assert page.locator(".notice.error").count() == 0
    office.site.add(left="cupped", patient_id="TEST-NEW")
    office.site.run()
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    page.get_by_role("link", name="1 new study has come").click()
    expect(page.locator("table")).to_contain_text("TEST-NEW")

    # What a run leaves that is killed after its search.
    office.site.execute(
        update(tables.runs).where(tables.runs.c.id == 2).values(state="running", finished_at=None, good=False)
    )
    office.site.execute(update(tables.studies).values(due=True))
    page.reload()
    expect(page.locator(".notice.error")).to_contain_text(re.compile("has not finished.*not screened yet: 2"))


def test_links_old_tabs_and_back_do_what_anyone_expects(office):
    referrals(office, 1)
    page = office.sit()
    older = page.context.new_page()
    older.goto("/")

    page.keyboard.type("/testperson")
    page.keyboard.press("Enter")
    page.wait_for_url("**/search/*")
    page.locator("tbody a").first.click()
    page.wait_for_url("**/studies/*")
    page.go_back()
    expect(page.locator("table")).to_contain_text("TEST-0")
    expect(page.get_by_role("searchbox")).to_have_value("testperson")

    page.goto(f"data:text/html,<a href='{office.server.address}studies/1'>From a mail</a>")
    page.get_by_role("link").click()
    expect(page.locator("h1")).to_contain_text("Testperson")

    page.get_by_role("button", name="Log out").click()
    log_in(page)
    older.get_by_role("button", name="Log out").click()
    expect(older.get_by_role("heading", name="Log in")).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()
