"""The demo's site, the real command and the released model, in headless Chromium."""

import os
import re
import subprocess

import pytest
from playwright.sync_api import expect

from screening.training.manifest import read_manifests
from tests.support.browser import SCREENING, add_reader, await_preview, chromium, log_in, review_server
from tests.support.site import pdf_text

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with chromium() as browser:
        folder = tmp_path_factory.mktemp("demo")
        subprocess.run([SCREENING, "demo", "--out", folder], check=True, capture_output=True)
        add_reader(folder / "screening.toml")
        with review_server(folder / "screening.toml", os.environ) as (address, _):
            yield folder, address, browser


@pytest.fixture
def page(demo):
    _, address, browser = demo
    page, errors, requests = browser.new_page(viewport={"width": 1440, "height": 860}), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: "422" in message.text or errors.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    log_in(page, address)
    yield page
    page.close()
    assert errors == [] and all(url.startswith((address, "data:")) and "DEMO-" not in url for url in requests)


def open_study(page, patient):
    page.get_by_role("searchbox").fill(patient)
    page.keyboard.press("Enter")
    page.wait_for_url("**/search")
    page.locator("tbody a").first.press("Enter")
    page.wait_for_selector(".card.active")
    return page.locator(".card.active")


def vcdr_of(card):
    return float(card.locator(".vcdr").inner_text())


def test_four_clicks_and_a_drag_correct_a_cup_and_the_signature_reaches_the_report(demo, page):
    card = open_study(page, "DEMO-1")
    automatic, disc = vcdr_of(card), card.locator("polygon.disc").bounding_box()
    x, y = disc["x"] + disc["width"] / 2, disc["y"] + disc["height"] / 2

    def click_cup(share):
        card.get_by_role("button", name="Click cup").click()
        for across, down in ((0, 1), (-1, 0), (0, -1), (1, 0)):
            page.mouse.click(x + across * share * disc["width"] / 2, y + down * share * disc["height"] / 2)
        await_preview(page)

    click_cup(0.01)
    assert "too close" in card.locator(".hint").inner_text() and vcdr_of(card) == automatic
    click_cup(0.82)
    clicked = vcdr_of(card)
    assert clicked == pytest.approx(0.82, abs=0.09)
    expect(page.get_by_role("radio", name=re.compile("^Refer"))).to_be_checked()

    card.locator("circle.cup").nth(2).hover()
    page.mouse.down()
    page.mouse.move(x, y - 0.2 * disc["height"], steps=3)
    page.mouse.up()
    await_preview(page)
    assert vcdr_of(card) < clicked - 0.1

    page.keyboard.press("1")
    page.get_by_role("textbox").fill("A thin inferior rim.")
    corrected = card.locator(".vcdr").inner_text()
    page.get_by_role("button", name="and sign").click()
    expect(page.get_by_text("Signed by Test Reader")).to_be_visible()
    (text,) = [text for text in map(pdf_text, demo[0].glob("reports/*/refer_*.pdf")) if "DEMO-1" in text]
    assert f"vCDR {corrected} Corrected by the reader; automatic {automatic:.2f}" in text

    export = [
        "export",
        "--config",
        demo[0] / "screening.toml",
        "--patient",
        "DEMO-1",
        "--corrections",
        demo[0] / "drawn",
    ]
    subprocess.run([SCREENING, *export], check=True)
    (row,) = read_manifests([demo[0] / "drawn" / "corrections.csv"])
    assert row.vcdr == pytest.approx(float(corrected), abs=0.006)


def test_the_keyboard_alone_does_everything(page):
    card, keys = open_study(page, "DEMO-4"), page.keyboard
    automatic = vcdr_of(card)
    for key, shown in (("o", "polygon.disc"), ("w", "svg")):
        keys.press(key)
        expect(card.locator(shown)).to_be_hidden()
        keys.press(key)
        expect(card.locator(shown)).to_be_visible()

    def raise_the_cups_top():
        card.focus()
        for key in ["Tab"] * 6 + ["Shift+ArrowUp"] * 5:
            keys.press(key)
        await_preview(page)
        return vcdr_of(card)

    raised = raise_the_cups_top()
    assert raised > automatic + 0.05
    keys.press("r")
    await_preview(page)
    assert vcdr_of(card) == automatic and raise_the_cups_top() == raised

    keys.press("3")
    keys.press("Control+Enter")
    expect(page.get_by_role("textbox")).to_be_focused()
    keys.type("No left eye: a prosthesis.")
    keys.press("Control+Enter")
    expect(page.get_by_text("Signed by Test Reader")).to_be_visible()
    page.wait_for_selector(".card.active")
    keys.press("l")
    expect(page.get_by_role("heading", name="Morning list")).to_be_visible()
    assert "DEMO-4" not in page.inner_text("table") and "DEMO-3" in page.inner_text("table")
