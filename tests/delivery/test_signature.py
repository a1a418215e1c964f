from dataclasses import replace
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from screening.delivery.listing import listing_of
from screening.delivery.verdict import by_the_rules, decide
from screening.results import Eye, Identity, Outcome, PhotographResult, Reason, StudyOutcome
from screening.settings.analysis import ReferralSettings
from screening.store.photographs import Finding, ModelProvenance, StudyImage, StudyRecord
from screening.store.reviews import Correction, Review
from tests.support.shapes import THRESHOLDS, measured, measures_of

RULES, JUDGE = ReferralSettings(), ModelProvenance("model", "hash", THRESHOLDS)
RESULTS = [
    measured(eye, vcdr, score) for eye in Eye for vcdr, score in ((0.3, 0.1), (0.6, 0.1), (0.6, 0.9), (0.8, 0.1))
]
RESULTS += [PhotographResult(kind, (Reason(kind, ""),), Eye.LEFT) for kind in (Outcome.UNGRADABLE, Outcome.ERROR)]
images = st.dictionaries(st.sampled_from("abc"), st.sampled_from(RESULTS), min_size=1)
cups = st.dictionaries(st.sampled_from(["a/None", "b/None"]), st.sampled_from([0.2, 0.9]))


def record_of(results, review=None):
    shown = (
        StudyImage(uid, Identity("7"), b"", Finding(result, None, JUDGE)) for uid, result in sorted(results.items())
    )
    return StudyRecord(1, 0, False, Identity(), tuple(shown), review)


def review_of(results, outcome, cups):
    corrections = {subject: Correction((None, None), measures_of(vcdr)) for subject, vcdr in cups.items()}
    seen = by_the_rules(record_of(results), RULES, JUDGE, corrections)
    moment = datetime(2026, 1, 1, tzinfo=UTC)
    return Review("Test Reader", moment, outcome, outcome != seen.study.outcome, "", tuple(seen.concerns), corrections)


@given(images, st.sampled_from(StudyOutcome), cups)
def test_a_signature_holds_on_what_was_signed_and_the_automatic_outcome_stays_known(results, outcome, cups):
    automatic = decide(record_of(results), RULES, JUDGE)
    verdict = decide(record_of(results, review_of(results, outcome, cups)), RULES, JUDGE)
    assert (verdict.study.outcome, verdict.automatic) == (outcome, automatic.study.outcome)
    assert verdict.review and verdict.digest != automatic.digest
    assert (listing_of(verdict).section is None) == (outcome == "no_referral")


@settings(max_examples=300)
@given(images, images, st.sampled_from(StudyOutcome), cups)
def test_no_change_loses_a_readers_referral_or_hides_one_that_they_did_not_see(before, changes, outcome, cups):
    for after in (changes, before | changes):
        verdict = decide(record_of(after, review_of(before, outcome, cups)), RULES, JUDGE)
        unseen = [uid for uid, result in after.items() if result.outcome == "refer" and uid not in before]
        if outcome == "refer" or unseen:
            assert verdict.study.outcome == "refer"
        if verdict.study.outcome == "no_referral" and verdict.automatic != "no_referral":
            assert outcome == "no_referral" and verdict.review


def test_a_corrected_outline_does_not_overrule_the_score():
    results = {"a": measured(Eye.RIGHT, 0.8, 0.9), "b": measured(Eye.LEFT, 0.3)}
    review = replace(review_of(results, StudyOutcome.REFER, {"a/None": 0.3}), note="Seen.")
    assert [reason.code for reason in decide(record_of(results, review), RULES, JUDGE).study.reasons] == [
        "score",
        "reader_note",
    ]
