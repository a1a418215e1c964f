import re
import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from screening.assets import asset_folder
from screening.errors import UsageError
from screening.imaging.outlines import fill_outline
from screening.imaging.photograph import Photograph
from screening.imaging.pictures import make_pictures
from screening.report.charts import rim_from_temporal
from screening.report.numbers import against, limit
from screening.report.study import display_name, render_study_report
from screening.report.style import load_style
from screening.results import Reason
from screening.settings.report import ReportSettings
from tests.report.cases import CASES, LEFT, PATIENT, RIGHT, measured, report, signed, trend, ungradable
from tests.report.pages import assert_tidy, text_of
from tests.support.needs import program


def page_of(content, **options):
    document = pdfium.PdfDocument(render_study_report(content, ReportSettings(**options)))
    assert len(document) == 1
    return document[0]


def case(name):
    return page_of(CASES[name]())


def named(name, **options):
    return page_of(report(measured(RIGHT), identity=replace(PATIENT, patient_name=name)), **options)


@pytest.mark.parametrize("name", CASES)
def test_every_case_is_one_tidy_page_with_its_reasons_and_foot(name):
    content = CASES[name]()
    for page in (case(name), page_of(content, paper="Letter", site_name="Test Eye Clinic")):
        assert_tidy(page)
        text = text_of(page)
        for reason in (content.lone_photograph or content.study).reasons:
            assert reason.text in text
        for words in ("not a diagnosis", "not an approved medical device", "visual fields", "vCDR ≥ 0.70", "ab12ab12"):
            assert words in text


@pytest.mark.parametrize("name", CASES)
def test_no_glaucoma_referral_is_printed_only_when_it_is_the_outcome(name):
    expected = name == "lone" or CASES[name]().study.outcome == "no_referral"
    assert ("no glaucoma referral" in text_of(case(name)).lower()) == expected


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("no referral", ["Test, Patient", "TEST-0001", "TESTSITE", "09 Mar 1958", "04 May 2026", "A0001", "by 0.04"]),
        ("refer", ["Refer for glaucoma assessment", "Next step", "interval 0.75 to 0.89", "0.93", "quality 0.87"]),
        ("asymmetry", ["Borderline referral", "differ by 0.40 (refer from 0.20)", "0.696"]),
        ("refer", ["Grade: likely", "borderline from 0.50", "likely from 0.80", "Likely from a score of 0.80."]),
        ("borderline", ["a reader looks first", "Right eye (OD) Borderline", "inferior pole, 0.13 disc diameters"]),
        ("borderline", ["68", "Test camera 2", "Test, Photographer", "Test, Dr Referrer", "Version 2 of this report"]),
        ("borderline agreed", ["Refer for glaucoma assessment", "arrange an eye examination with pressure"]),
        ("lone borderline", ["a reader looks first", "inferior pole", "not a study"]),
        ("under care", ["Already under care: no new referral", "on 02 Jun 2025", "vCDR 0.82 is at or above"]),
        ("clear under care", ["already under care", "that care goes on"]),
        ("hazy", ["Incomplete", "Next step: arrange an eye examination"]),
        ("inferred", ["sides were inferred", "No side is recorded. It looks like a right eye.", "Temporal"]),
        ("no score", ["No glaucoma score"]),
        (
            "ungradable",
            ["Incomplete", "Other images in this study: 3", "1 × Failed. The JPEG", "2 × Skipped. An infra"],
        ),
        ("both ungradable", ["No optic disc is in view", "Refocus", "Asymmetry: not assessed"]),
        ("missing", ["Right eye (OD) Not assessed", "No usable photograph"]),
        ("conflict", ["Check the side. It looks like a left eye.", "12 o’clock"]),
        ("unknown", ["Unknown eye", "No side is recorded.", "vCDR 0."]),
        ("crowded", ["Other images in this study: 16", "Failure number 11.", "vCDR 0.32", "An infrared"]),
        ("no referral", ["not reviewed by a reader", "Trend: no earlier measurement"]),
        ("trend", ["0.40 (04 May 2022) → 0.50 (04 May 2024) →", "+0.02 is within the measurement’s noise of 0.07."]),
        ("trend", ["rise of +0.18 exceeds the measurement’s noise of 0.07. The camera or the model has changed."]),
        ("agreed", ["amended and signed", "Signed by Test Reader, 05 May 2026 02:30 UTC. The reader agrees."]),
        (
            "overridden",
            ["reader: A large disc.", "Overruled by", "automatic 0.61", "overridden. Automatic result: refer"],
        ),
        ("lapsed", ["not reviewed by a reader", "have changed since Test Reader signed"]),
        ("nothing", ["No patient name", "not given", "Incomplete"]),
        ("lone", ["from this photograph", "not a study"]),
    ],
)
def test_what_each_case_says(name, words):
    assert [phrase for phrase in words if phrase not in text_of(case(name))] == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("borderline", "Refer for glaucoma"),
        ("borderline agreed", "looks first"),
        ("under care", "Refer for glaucoma"),
        ("clear under care", "routine screening"),
        ("hazy", "and retake"),
        ("no referral", "Photographer"),
        ("refer", "thinner at"),
    ],
)
def test_what_a_case_must_not_say(name, words):
    assert words not in text_of(case(name))


def test_a_note_loses_its_soft_hyphens_and_what_cannot_print_is_known_beforehand():
    note = "Glau\u00adcoma\u200b sus\ufeffpect 青光眼青"
    assert load_style(ReportSettings()).unprintable(note) == "青光眼"
    assert "Glaucoma suspect [U+9752]" in text_of(page_of(signed(CASES["refer"](), note=note)))


def test_a_missing_logo_only_delays_the_report(tmp_path):
    logo = tmp_path / "logo.png"
    with pytest.raises(UsageError, match=r"logo\.png .*\[report\] logo"):
        page_of(CASES["refer"](), logo=logo)
    Image.new("RGB", (30, 10)).save(logo)
    assert "Refer for" in text_of(page_of(CASES["refer"](), logo=logo))


def test_reports_drawn_in_threads_are_the_same():
    contents = [CASES[name]() for name in ("refer", "trend", "crowded")] * 3
    draw = partial(render_study_report, settings=ReportSettings())
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(draw, contents)) == list(map(draw, contents))


def test_the_right_eye_is_on_the_left_of_the_page():
    left_half, right_half = (text_of(case("refer"), half) for half in (0, 1))
    assert re.search(r"Right eye \(OD\) Refer .*interval 0.75", left_half)
    assert re.search(r"Left eye \(OS\) Below thresholds .*interval 0.48", right_half)


def test_an_ungradable_eye_has_its_pictures_and_no_number():
    page = case("both ungradable")
    assert not re.search(r"\d\.\d", text_of(page).split("Automatic result, not")[0])
    assert len(list(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))) == 3


def test_a_lone_file_is_named_and_has_no_study_outcome():
    text = text_of(page_of(replace(CASES["lone"](), source="picture 7.jpg")))
    assert "picture 7.jpg" in text
    assert not re.search("Incomplete|Patient ID", text)


def test_in_black_and_white_only_a_likely_referral_has_a_dark_banner():
    def ink(name):
        return np.mean(np.asarray(case(name).render(grayscale=True).to_pil())[116:140, 400:550] < 100)

    assert ink("refer") > 0.9
    assert max(ink("no referral"), ink("missing"), ink("asymmetry"), ink("under care")) < 0.2


def test_outlines_and_diameters_lie_on_the_picture_where_they_were_measured():
    result = measured(RIGHT, 0.5)
    pixels = np.full((1411, 1411, 3), 60, np.uint8)
    for outline, level in ((result.measures.disc, 120), (result.measures.cup, 180)):
        pixels[fill_outline(outline, (1411, 1411))] = level
    page = page_of(report(result, pictures=[make_pictures(Photograph.from_array(pixels), result)]))
    plain, outlined = (image.get_bounds() for image in list(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))[1:])
    scale = 4
    grey = np.asarray(page.render(scale, grayscale=True).to_pil())
    top, bottom = (round((page.get_height() - y) * scale) for y in (plain[3], plain[1]))
    under, over = (grey[top + 4 : bottom - 4, round((box[0] + box[2]) / 2 * scale)] for box in (plain, outlined))
    disc = np.flatnonzero(under > 90)[[0, -1]]
    assert np.flatnonzero(over > 240)[[0, -1]] == pytest.approx(np.add(disc, [-1.5, 1.5]), abs=1.5)

    paths = [path.get_bounds() for path in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_PATH])]
    inside = [box for box in paths if box[0] > outlined[0] and box[2] < outlined[2] and box[1] > outlined[1]]
    brackets = [box[3] - box[1] for box in inside if box[2] - box[0] < 12 and box[3] - box[1] > 20]
    assert brackets[1] - brackets[3] == pytest.approx(np.ptp(disc) / scale / 2, abs=0.5)


def test_a_disc_that_only_a_reader_found_is_shown_from_the_overview():
    page = case("no score")
    assert "Outlined by the reader" in text_of(page)
    assert not re.search("No disc found|nan", text_of(page))
    frames = [each.get_bounds() for each in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])]
    left, bottom, right, top = frames[-2]
    picture = page.render().to_pil()
    ours, stored = (
        np.asarray(picture.crop((x, page.get_height() - top, x + right - left, page.get_height() - bottom)), float)
        for x in (36, left)
    )
    assert np.abs(ours - stored[:, ::-1])[4:-4, 4:-4].mean() < 8


def test_the_rim_profile_is_mirrored_between_the_eyes():
    """Seen upright, a right eye's macula, and so its temporal side, is to the left of the disc: at 9 o'clock."""
    hours = tuple(place / 2 for place in range(24))
    assert rim_from_temporal(hours, RIGHT)[::6] == [9, 0, 3, 6, 9]
    assert rim_from_temporal(hours, LEFT)[::6] == [3, 0, 9, 6, 3]
    assert rim_from_temporal(hours, None)[::6] == [9, 0, 3, 6, 9]


@given(st.floats(-0.012, 0.012), st.sampled_from([0.1, 0.2, 0.7, 0.537, 0.53749, 0.6996]), st.booleans())
def test_a_printed_value_is_on_the_same_side_of_the_printed_threshold(offset, threshold, below):
    value, sign = threshold + offset, -1 if below else 1
    printed = float(against(value, threshold, below))
    assert (sign * printed >= sign * float(limit(threshold))) == (sign * value >= sign * threshold)
    assert printed == pytest.approx(value, abs=0.0051)


@given(st.floats(0.1, 0.9), st.floats(0.1, 0.9))
def test_a_trend_calls_a_change_real_exactly_when_its_printed_numbers_say_so(first, last):
    forth, back = trend(RIGHT, first, 0.5, last), trend(RIGHT, last, first)
    assert (forth.direction != "steady") == (abs(float(f"{last - first:.2f}")) > 0.07)
    assert {forth.direction, back.direction} in ({"steady"}, {"rise", "fall"})


def test_the_same_content_gives_the_same_bytes_and_the_jpegs_go_in_as_they_are():
    content = CASES["refer"]()
    pdf = render_study_report(content, ReportSettings())
    named("Другой^Пациент")
    assert render_study_report(content, ReportSettings()) == pdf
    assert all(pdf.count(each.overview.jpeg) == pdf.count(each.disc.jpeg) == 1 for each in content.pictures)
    assert b"ASCII85" not in pdf
    assert b"TEST-0001" not in pdf


def test_poppler_reads_it_and_finds_every_font_embedded(tmp_path):
    (tmp_path / "report.pdf").write_bytes(render_study_report(CASES["refer"](), ReportSettings()))
    run = subprocess.run([program("pdffonts"), tmp_path / "report.pdf"], capture_output=True, text=True, check=True)
    assert run.stderr == ""
    assert [line.split()[-5:-2] for line in run.stdout.splitlines()[2:]] == [["yes"] * 3] * 2


def test_the_worst_pictures_and_logo_stay_under_400_kb(tmp_path):
    random = np.random.default_rng(0)
    Image.fromarray(random.integers(0, 256, (300, 1200, 3), np.uint8)).save(tmp_path / "logo.png")
    results = [replace(ungradable(eye), disc_centre=(280, 280)) for eye in (RIGHT, LEFT, None)]
    noises = [Photograph.from_array(random.integers(0, 256, (560, 560, 3), np.uint8)) for _ in results]
    content = report(*results, pictures=list(map(make_pictures, noises, results)))
    assert 200_000 < len(render_study_report(content, ReportSettings(logo=tmp_path / "logo.png"))) < 400_000


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("Test^Łęcki Müller Nguyễn", "Test, Łęcki Müller Nguyễn"),
        ("Тест^Пациентка", "Тест, Пациентка"),
        ("Δοκιμή^Ασθενής", "Δοκιμή, Ασθενής"),
        ("Test^Jose\u0301", "Test, José"),
        ("<b>Test</b> &amp; {name} (\\)", "<b>Test</b> &amp; {name} (\\)"),
        ("Test=试验", "Test / [U+8BD5][U+9A8C]"),
        ("Test\u202e\x00\ud800", "Test[U+202E][U+0000][U+D800]"),
    ],
)
def test_names_print_as_they_are_or_are_marked(name, printed):
    text = text_of(named(name))
    assert printed in text
    assert ("cannot print" in text) == ("[U+" in printed)


def test_a_fallback_font_prints_what_the_shipped_one_lacks_but_nothing_backwards(tmp_path):
    builder, pen = FontBuilder(1000), TTGlyphPen(None)
    pen.moveTo((100, 0)), pen.lineTo((500, 700)), pen.lineTo((900, 0)), pen.closePath()
    builder.setupGlyphOrder([".notdef", "sign"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, "试验א"), "sign"))
    builder.setupGlyf(dict.fromkeys([".notdef", "sign"], pen.glyph()))
    builder.setupHorizontalMetrics(dict.fromkeys([".notdef", "sign"], (1000, 100)))
    builder.setupHorizontalHeader()
    builder.setupNameTable({"familyName": "Test", "styleName": "Regular", "psName": "Test"})
    builder.setupOS2(fsType=0)
    builder.setupPost()
    builder.save(tmp_path / "fallback.ttf")
    assert "Test / 试验[U+05D0]" in text_of(named("Test=试验א", fallback_font=tmp_path / "fallback.ttf"))


def test_display_name():
    assert display_name("Family^Given^Middle^Dr^Jr") == "Family, Dr Given Middle Jr"
    assert display_name("Test Patient^^^^") == "Test Patient"
    assert display_name("^^=") == ""


@settings(max_examples=12)
@given(st.text(min_size=1, max_size=60), st.integers(1, 40))
def test_text_of_any_kind_and_length_stays_in_its_place(words, repeats):
    text = words * repeats
    identity = replace(PATIENT, patient_name=text, patient_id=text, issuer=text, sex=text, accession_number=text)
    content = report(measured(RIGHT), replace(ungradable(LEFT), reasons=(Reason("long", text),)), identity=identity)
    page = page_of(replace(content, model_name=text), site_name=text[:200], paper="Letter")
    assert "Incomplete: glaucoma is not ruled out" in text_of(page)
    assert_tidy(page)


def test_text_that_cannot_fit_ends_in_a_mark():
    assert "Test […]" in text_of(named("Test " * 400))


def test_a_site_sets_name_logo_wording_colours_and_paper(tmp_path):
    Image.new("RGBA", (300, 100), (0, 0, 0, 0)).save(tmp_path / "logo.png")
    (tmp_path / "wording.toml").write_text('refer = "Направить"\ndate_format = "%d.%m.%Y"', encoding="utf-8")
    (tmp_path / "theme.toml").write_text('refer = "#0000ff"')
    files = {path.stem: path for path in tmp_path.iterdir()}
    page = page_of(CASES["refer"](), site_name="Test Eye Clinic", paper="Letter", **files)
    assert page.get_size() == (612, 792)
    assert all(words in text_of(page) for words in ("Test Eye Clinic", "Направить", "09.03.1958", "Next step"))
    picture = page.render().to_pil()
    assert (picture.getpixel((60, 44)), picture.getpixel((550, 135))) == ((255, 255, 255), (0, 0, 255))
    assert_tidy(page)


def test_a_wording_file_of_the_first_release_still_serves():
    page = page_of(CASES["borderline"](), wording=Path(__file__).with_name("first-wording.toml"))
    assert "a reader looks first" in text_of(page)


def test_the_longest_allowed_wording_leaves_the_page_whole(tmp_path):
    shipped = tomllib.loads((asset_folder("reports") / "wording.toml").read_text(encoding="utf-8"))
    lines = [f'{key} = "{(value + " long" * 60)[:300]}"' for key, value in shipped.items()]
    (tmp_path / "wording.toml").write_text("\n".join(lines), encoding="utf-8")
    for name in ("crowded and signed", "unknown", "missing", "trend"):
        assert_tidy(page_of(CASES[name](), wording=tmp_path / "wording.toml", paper="Letter"))


@pytest.mark.parametrize(
    ("setting", "content", "message"),
    [
        ("wording", 'refre = "x"', "unknown key refre"),
        ("wording", 'refer = " "', "refer must be a text"),
        ("wording", "refer = 3", "refer must be a text"),
        ("wording", 'interval = "{low} to {top}"', "placeholders: {high}, {low}"),
        ("wording", "refer =", "not valid TOML"),
        ("wording", None, "cannot be read"),
        ("theme", 'ink = "black"', "#RRGGBB"),
        ("logo", "text", "no sound PNG"),
        ("logo", None, "No such file"),
        ("fallback_font", "text", "TrueType"),
        ("fallback_font", None, "TrueType"),
    ],
)
def test_a_wrong_site_file_is_explained(setting, content, message, tmp_path):
    if content is not None:
        (tmp_path / "file").write_text(content)
    with pytest.raises(UsageError, match=re.escape(message)):
        page_of(CASES["nothing"](), **{setting: tmp_path / "file"})


def test_pictures_must_match_results():
    with pytest.raises(ValueError, match="one entry"):
        report(measured(RIGHT), pictures=[])
