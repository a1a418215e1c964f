from datetime import date

from tests.support.site import days_ago, pdf_text


def report_of(site, study):
    (path,) = [path for path in site.files if path.parent.name == str(study.study_date)]
    return pdf_text(path)


def test_a_trend_is_of_the_same_patient_and_of_earlier_days_only(site):
    strangers = ({"patient_id": "OTHER-1"}, {"issuer": "SOUTH"}, {"birth_date": date(1999, 1, 1)})
    for other in strangers:
        site.add("cupped", "cupped", day=days_ago(6), **other)
    first, latest = site.add(right="blurred", day=days_ago(5)), site.add(left="cupped", patient_name="Married^Łucja")
    site.add(patient_id="", day=days_ago(4))
    nameless = site.add(patient_id="", day=days_ago(3))
    site.run()
    text = report_of(site, latest)
    assert f"Left eye (OS), vCDR over time: 0.40 ({first.study_date:%d %b %Y}) → 0.80" in text
    assert "rise of +0.40 exceeds" in text and "(OD), vCDR over time" not in text
    assert all("no earlier measurement" in report_of(site, study) for study in (first, nameless))


def test_an_earlier_visit_that_comes_late_amends_a_report_only_if_it_shows_a_change(site, command):
    site.configure(send={"pdf": True})
    risen = site.add(left="cupped")
    steady = site.add(patient_id="OTHER-1", day=days_ago(1))
    site.run()
    earlier = site.add(day=days_ago(5))
    site.add(patient_id="OTHER-1", day=days_ago(6))
    assert site.run().good
    assert "rise of +0.40" in report_of(site, risen) and "no earlier measurement" in report_of(site, steady)
    assert site.run().counts["sent"] == 1 and len(site.sent()) == 5

    command("erase", "--config", site.config, "--study", earlier.study_uid, "--yes")
    assert "no earlier measurement" in report_of(site, risen)
