"""The viewer, and every page's accessibility and width."""

from io import BytesIO

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import DISC_BOX, LAPTOP, settle
from tests.support.reading import path_of
from tests.support.site import days_ago


def with_last_visit(office):
    office.site.add(day=days_ago(3))
    study = office.site.add(left="cupped")
    office.start()
    return study


def colour_at(page, disc):
    clip = {"x": disc["x"] + 0.55 * disc["width"], "y": disc["y"] + 0.58 * disc["height"], "width": 20, "height": 20}
    return np.array(Image.open(BytesIO(page.screenshot(clip=clip))).convert("RGB")).mean(axis=(0, 1))


def test_the_viewer_zooms_pans_filters_and_compares(office):
    page = office.sit(at=with_last_visit(office))
    outline = page.locator(".active polygon.disc").first
    expect(page.locator(".active .source").first).to_have_text("Full resolution, 128 × 96")
    page.set_viewport_size({**LAPTOP, "height": 650})  # What a browser's own bars leave.
    assert page.evaluate(DISC_BOX)["height"] >= 350
    page.set_viewport_size(LAPTOP)
    disc = page.evaluate(DISC_BOX)
    assert disc["height"] >= 350

    assert colour_at(page, disc) == pytest.approx((200, 40, 40), abs=8)
    page.keyboard.press("g")
    assert np.ptp(colour_at(page, disc)) < 1
    page.keyboard.press("g")
    page.keyboard.press("f")
    expect(page.locator(".active .viewer .earlier-label").first).to_be_visible()
    expect(page.locator(".active .viewer .earlier-label").first).to_be_hidden()
    page.keyboard.press("v")
    expect(page.locator(".active .earlier h2")).to_contain_text("vCDR 0.40")
    before = page.locator(".active .earlier polygon.disc")
    assert colour_at(page, before.bounding_box()) == pytest.approx((200, 20, 40), abs=8)

    page.keyboard.press("+")
    assert outline.bounding_box()["height"] > 1.3 * disc["height"]
    assert before.bounding_box()["height"] == pytest.approx(outline.bounding_box()["height"], rel=0.1)
    page.keyboard.press("-")
    start = outline.bounding_box()
    x, y = start["x"] + 0.8 * start["width"], start["y"] + 0.6 * start["height"]
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 50, y, steps=2)
    page.mouse.up()
    assert outline.bounding_box()["x"] == pytest.approx(start["x"] - 50, abs=1)
    page.mouse.wheel(0, -120)
    page.wait_for_function("(element) => element.getBoundingClientRect().height > 450", arg=outline.element_handle())


def test_a_point_moves_by_dragging_and_by_the_keyboard_alone(office):
    page = office.sit(at=with_last_visit(office))
    vcdr, height = page.locator(".active .vcdr"), page.evaluate(DISC_BOX)["height"]
    top = page.locator(".active circle.cup").nth(1).bounding_box()
    page.mouse.move(top["x"] + 7, top["y"] + 7)
    page.mouse.down()
    page.mouse.move(top["x"] + 7, top["y"] + 7 + 0.1 * height, steps=2)
    page.mouse.up()
    expect(vcdr).to_have_text("0.70")
    page.keyboard.press("r")
    expect(vcdr).to_have_text("0.80")
    for key in ["Escape"] + ["Tab"] * 6 + ["Shift+ArrowUp"] * 2:
        page.keyboard.press(key)
    expect(vcdr).to_have_text("0.86")


def test_the_stored_picture_stands_in_while_the_archive_is_away(office):
    study = with_last_visit(office)
    office.site.pacs.__exit__()
    page = office.sit(at=study)
    expect(page.locator(".active .source").first).to_have_text("Stored picture. The archive does not answer.")
    assert colour_at(page, page.evaluate(DISC_BOX)) == pytest.approx((200, 40, 40), abs=8)


def test_no_page_has_a_serious_accessibility_fault_or_is_wider_than_1024_pixels(office):
    office.site.configure(review={"blind_share": 1})
    office.site.add(left="blurred", patient_id="TEST-2", patient_name="Testperson-" * 5 + "^" + "Long " * 8)
    cleared, study = office.site.add(patient_id="TEST-3"), with_last_visit(office)
    page, axe = office.sit(), Axe()
    page.set_viewport_size({**LAPTOP, "width": 1024})

    def check():
        settle(page)
        found = axe.run(page).response["violations"]
        serious = [
            (each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")
        ]
        assert (serious, page.evaluate("document.documentElement.scrollWidth <= innerWidth")) == ([], True), page.url

    page.get_by_role("button", name="Acknowledge").first.click()
    check()
    page.goto(path_of(office.site, study))
    page.keyboard.type("v")
    check()
    page.keyboard.press("Control+Enter")
    check()
    for path in (
        path_of(office.site, cleared),
        f"{path_of(office.site, study)}/patient",
        "/studies",
        "/audit",
        "/none",
    ):
        page.goto(path)
        check()
    page.get_by_role("button", name="Log out").click()
    page.wait_for_url("**/login")
    check()
