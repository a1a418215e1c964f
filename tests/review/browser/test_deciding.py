"""A reader signs what they chose, once."""

import pytest
from playwright.sync_api import expect

from screening.results import Eye
from screening.store import tables
from tests.support.browser import click_cup, click_structure, expire_logins, log_in, settle, sign
from tests.support.reading import path_of
from tests.support.shapes import measured
from tests.support.site import ColourAnalyzer, pdf_text, photograph

SIGN = "Control+Enter"
CONFIRMED = "Testperson, Łucja (TEST-7351) is signed as"


def opened(office, **eyes):
    study = office.site.add(**eyes)
    office.start()
    return office.sit(at=study)


def reviews(office):
    return [(row.outcome, row.note) for row in office.site.table(tables.reviews)]


def test_a_correction_never_changes_the_readers_choice(office):
    page = opened(office, left="cupped")
    page.keyboard.press("1")
    page.get_by_role("textbox", name="Note").fill("A notch below.")
    page.keyboard.press("Escape")
    click_cup(page, 0.4)
    expect(page.locator("#rules")).to_contain_text("No glaucoma referral")
    expect(page.get_by_role("radio", name="Refer 1")).to_be_checked()
    assert sign(page) == f"{CONFIRMED} “Refer”."
    assert reviews(office) == [("refer", "A notch below.")]


def test_after_another_signature_the_readers_work_is_kept_and_they_choose(office):
    page = opened(office, left="cupped")
    other = office.sit("reader2", at=page.url)
    click_cup(page, 0.9)
    page.keyboard.press("1")
    page.get_by_role("textbox", name="Note").fill("Mine.")
    other.keyboard.type("3Theirs.")
    assert sign(other).startswith(CONFIRMED)

    page.keyboard.press(SIGN)
    expect(page.locator("#conflict")).to_be_visible()
    expect(page.locator("#signature")).to_contain_text("Theirs.")
    expect(page.get_by_role("radio", name="Refer 1")).to_be_checked()
    expect(page.get_by_role("textbox", name="Note")).to_have_value("Mine.")
    expect(page.locator(".active .vcdr")).to_have_text("0.90")
    assert "Not signed" in sign(page) and reviews(office) == [("no_referral", "Theirs.")]
    page.get_by_role("button", name="Go on with mine").click()
    assert sign(page).startswith(CONFIRMED) and reviews(office)[1:] == [("refer", "Mine.")]
    assert office.site.table(tables.studies)[0].left_vcdr == pytest.approx(0.9, abs=0.01)


def test_the_last_key_wins_and_no_reason_outlives_its_outcome(office):
    page = opened(office, left="cupped")
    page.keyboard.type("31")
    assert sign(page).endswith("“Refer”.")

    page.keyboard.type("3Large disc.")
    assert sign(page).endswith("“No referral”.")
    page.keyboard.type("2Glare.")
    page.get_by_role("radio", name="Refer 1").check()
    expect(page.get_by_role("textbox", name="Note", exact=False).first).to_have_value("")
    sign(page)
    assert reviews(office) == [("refer", ""), ("no_referral", "Large disc."), ("refer", "")]
    assert "Large disc" not in pdf_text(office.site.files[0])


def test_the_corrected_one_of_three_photographs_stands_for_the_eye(office):
    study = office.site.add(left="cupped")
    for _ in range(2):
        office.site.pacs.add(photograph(study, Eye.LEFT, "cupped"))
    office.start()
    page = office.sit(at=study)
    page.keyboard.press("e")
    expect(page.locator(".active h2").first).to_contain_text("a further photograph")
    page.locator(".active .viewer").first.scroll_into_view_if_needed()
    click_cup(page, 0.74)
    expect(page.locator(".active h2").first).to_have_text("Left eye (OS)")
    page.keyboard.press("1")
    sign(page)
    assert "vCDR 0.74 Corrected by the reader" in pdf_text(office.site.files[0])


def test_signing_during_a_redraw_or_twice_gives_one_signature_confirmed_by_name(office):
    first, second = office.site.add(left="cupped"), office.site.add(left="cupped", patient_id="TEST-2")
    office.start()
    page = office.sit(at=first)
    office.redrawing.clear()
    click_cup(page, 0.9)
    for key in (SIGN, SIGN, "3", "n"):
        page.keyboard.press(key)
    assert reviews(office) == []
    office.redrawing.set()
    page.wait_for_url(path_of(office.site, second))
    expect(page.locator("#notice")).to_have_text(f"Previous patient: {CONFIRMED} “Refer”.")
    assert reviews(office) == [("refer", "")] and len(office.site.table(tables.reviews)[0].corrections) == 1

    assert "(TEST-2) is signed" in sign(page) and "(TEST-2) is already signed" in sign(page)
    assert len(reviews(office)) == 2


def test_agreeing_signs_no_outcome_that_the_reader_has_not_seen(office):
    page = opened(office, left="cupped")
    office.redrawing.clear()
    click_cup(page, 0.4)
    page.keyboard.press(SIGN)
    office.redrawing.set()
    expect(page.locator("#problem")).to_contain_text("changed the rules’ outcome")
    click_cup(page, 0.01)
    expect(page.locator("#problem")).to_contain_text("too close")
    expect(page.locator(".active .vcdr")).to_have_text("0.40")
    assert reviews(office) == []


def test_a_signature_whose_answer_was_lost_can_be_sent_again(office):
    page = opened(office, left="cupped")
    page.route("**/sign", lambda route: (route.fetch(), route.abort()), times=1)
    assert "safe to try again" in sign(page)
    assert sign(page).startswith(CONFIRMED) and len(reviews(office)) == 1


def test_a_decision_is_kept_through_logging_in_and_is_not_left_without_a_warning(office):
    page = opened(office, left="cupped")
    click_cup(page, 0.9)
    page.keyboard.type("2Glare on the rim.")
    settle(page)
    address = page.url
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.get_by_role("button", name="Next").click()
    assert asked.value.type == "beforeunload" and page.url == address

    expire_logins(office.site)
    page.keyboard.press(SIGN)
    log_in(page)
    expect(page.locator("#notice")).to_contain_text("was kept")
    expect(page.locator(".active .vcdr")).to_have_text("0.90")
    assert reviews(office) == [] and sign(page).endswith("“Incomplete”.")
    assert reviews(office) == [("incomplete", "Glare on the rim.")]


def test_a_kept_decision_is_not_given_to_whoever_logs_in_next(office):
    page = opened(office, left="cupped")
    office.sit("reader2")
    page.keyboard.type("3Mine.")
    expire_logins(office.site)
    page.keyboard.press(SIGN)
    log_in(page, login="reader2")
    expect(page.locator("#sign-words")).to_have_text("Agree and sign: Refer")
    expect(page.locator("#note")).to_have_value("")


def test_an_earlier_referral_is_shown_and_a_note_is_printed_or_warned_of(office):
    study = office.site.add(left="cupped")
    office.start()

    class Milder(ColourAnalyzer):
        def _result(self, photograph):
            return measured(photograph.eye, 0.4, frame=1, quality=0.9)

    office.site.analyzer = Milder("milder")
    office.site.run("redo", study_uids=(study.study_uid,))
    page = office.sit(at=study)
    expect(page.locator("#assessment")).to_contain_text("Referred earlier")
    assert "choose an outcome" in sign(page)

    page.keyboard.press("1")
    page.locator("#note").fill("Haemor\u00adrhage 青光眼")
    assert "would print 青光眼 as codes" in sign(page) and reviews(office) == []
    assert sign(page).startswith(CONFIRMED) and "Haemorrhage" in pdf_text(office.site.files[0])


def test_a_reader_outlines_an_ungradable_eye_swaps_the_sides_and_records_a_diagnosis(office):
    page = opened(office, left="blurred")
    page.keyboard.press("e")
    box = page.locator(".active .viewer").first.bounding_box()
    disc = {"x": box["x"] + 100, "y": box["y"] + box["height"] / 2 - 125, "width": 250, "height": 250}
    click_structure(page, "d", disc, 1)
    assert "finish the outline" in sign(page)
    click_structure(page, None, disc, 0.8)
    expect(page.locator(".active .facts")).to_contain_text("Outlined by the reader")
    page.keyboard.press("s")
    expect(page.locator("#rules")).to_contain_text("Right eye: vCDR 0.80")
    assert page.locator(".photograph.active").bounding_box()["x"] < 100
    assert sign(page).endswith("“Refer”.")
    (row,) = office.site.table(tables.studies)
    assert (row.right_vcdr, row.left_vcdr) == pytest.approx((0.8, 0.4), abs=0.01)

    page.get_by_text("Diagnosis", exact=True).click()
    page.get_by_role("combobox", name="Right", exact=True).select_option("glaucoma")
    page.get_by_role("button", name="Save diagnosis").click()
    expect(page.locator("#notice")).to_contain_text("diagnosis of Testperson")
    page.keyboard.press("p")
    expect(page.locator(".visit")).to_contain_text("Diagnosis: Glaucoma (R)")
