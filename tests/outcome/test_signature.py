import math

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from screening.errors import UsageError
from screening.outcome.worklist import listing_of
from screening.results import Eye, Outcome, PhotographResult, Reason, StudyOutcome
from tests.outcome.studies import MOMENT, assessed, drafted, ungradable
from tests.support.shapes import measured

RESULTS = [
    measured(eye, vcdr, score) for eye in Eye for vcdr, score in ((0.3, 0.1), (0.6, 0.1), (0.6, 0.9), (0.8, 0.1))
]
RESULTS += [ungradable(Eye.LEFT), PhotographResult(Outcome.ERROR, (Reason("unreadable", ""),), Eye.LEFT)]
images = st.dictionaries(st.sampled_from("abc"), st.sampled_from(RESULTS), min_size=1)
cups = st.dictionaries(st.sampled_from("ab"), st.sampled_from([0.2, 0.9]))


def review_of(results, outcome, cups=(), sides=None):
    draft = drafted(results, cups, sides)
    return draft.review("Test Reader", outcome, "Seen.", MOMENT)


def may_sign(results, outcome):
    return outcome != "no_referral" or not drafted(results).obstacle_to_clearing


@given(images, st.sampled_from(StudyOutcome), cups)
def test_a_signature_holds_on_what_was_signed_and_the_automatic_outcome_stays_known(results, outcome, cups):
    assume(may_sign(results, outcome))
    automatic = assessed(results)
    signed = assessed(results, review_of(results, outcome, cups), last=automatic)
    assert (signed.study.outcome, signed.automatic, signed.version) == (outcome, automatic.study.outcome, 2)
    assert signed.review and signed.study.grade == ("likely" if outcome == "refer" else None)
    assert (listing_of(signed) is None) == (outcome == "no_referral")
    assert assessed(results, signed.review, last=signed).version == 2


@settings(max_examples=300)
@given(images, images, st.sampled_from(StudyOutcome), cups)
def test_no_change_loses_a_readers_referral_or_hides_one_that_they_did_not_see(before, changes, outcome, cups):
    assume(may_sign(before, outcome))
    for after in (changes, before | changes):
        assessment = assessed(after, review_of(before, outcome, cups))
        unseen = [uid for uid, result in after.items() if result.grade == "likely" and uid not in before]
        if outcome == "refer" or unseen:
            assert assessment.study.outcome == "refer"
        if assessment.study.outcome == "no_referral" and assessment.automatic != "no_referral":
            assert outcome == "no_referral" and assessment.review


def test_a_corrected_outline_does_not_overrule_the_score():
    results = {"a": measured(Eye.RIGHT, 0.8, 0.9), "b": measured(Eye.LEFT, 0.3)}
    signed = assessed(results, review_of(results, StudyOutcome.REFER, {"a": 0.3}))
    assert [reason.code for reason in signed.study.reasons] == ["score", "reader_note"]


def test_a_corrected_photograph_stands_for_its_eye():
    results = {uid: measured(Eye.RIGHT, 0.75, quality=0.9 - n / 10) for n, uid in enumerate("abc")}
    by_rules = drafted({**results, "d": measured(Eye.LEFT, 0.4)}, {"c": 0.45}).by_rules
    assert (by_rules.study.outcome, by_rules.image_of(Eye.RIGHT).instance_uid) == ("no_referral", "c")


def test_a_reader_can_outline_an_ungradable_eye_which_then_has_no_score():
    results = {"a": measured(Eye.RIGHT, 0.6), "b": ungradable(Eye.LEFT)}
    signed = assessed(results, review_of(results, StudyOutcome.NO_REFERRAL, {"b": 0.55}))
    assert (signed.review.overridden, signed.automatic, signed.vcdr(Eye.LEFT)) == (False, "incomplete", 0.55)
    assert math.isnan(signed.image_of(Eye.LEFT).result.measures.glaucoma_score)
    assert drafted(results, {"b": 0.75}).by_rules.study.outcome == "refer"


def test_a_reader_can_set_a_side():
    results = {"a": measured(Eye.RIGHT, 0.4), "b": measured(Eye.RIGHT, 0.5)}
    signed = assessed(results, review_of(results, StudyOutcome.NO_REFERRAL, sides={"b/None": Eye.LEFT}))
    assert (signed.review.overridden, signed.automatic, signed.vcdr(Eye.LEFT)) == (False, "incomplete", 0.5)


def test_an_override_needs_a_reason_unless_it_is_blind_and_a_pasted_note_is_cleaned():
    draft, refer = drafted({"a": measured(Eye.RIGHT), "b": measured(Eye.LEFT)}), StudyOutcome.REFER
    with pytest.raises(UsageError, match="Give a reason"):
        draft.review("Test Reader", refer, " \u00ad", MOMENT)
    assert draft.review("Test Reader", refer, "", MOMENT, blind=True).overridden
    assert draft.review("Test Reader", refer, "hae\u00admor\0rhage\n出血", MOMENT).note == "haemorrhage 出血"
