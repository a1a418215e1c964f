"""A study's result as an ORU^R01 message. docs/hl7.md lists every field."""

import base64
import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum

from screening.hl7.encoding import Field, Value, segment
from screening.outcome.assessment import StudyAssessment
from screening.outcome.record import Review
from screening.results import Identity, StudyOutcome
from screening.settings.hl7 import Hl7Settings

_LOCAL = "L"
_SERVICE = ("GLAUCOMA", "Glaucoma screening", _LOCAL)
_NOTE = "A screening result, not a diagnosis. Eye pressure, visual fields and other diseases were not assessed."
_WITHDRAWN = "Disregard this result. Its photographs were deleted, or may be of another patient or order."
_WORDS = {"refer": "Refer for glaucoma assessment", "no_referral": "No glaucoma referral"}
_EYES = {"R": "Right eye", "L": "Left eye", "U": "Eye of unknown side"}
_OBSERVATIONS = {
    "OUTCOME": ("CE", "Screening outcome"),
    "GRADE": ("CE", "Grade of referral"),
    "REASONS": ("TX", "Reasons"),
    **{
        f"{side}_{code}": (kind, f"{eye}: {words}")
        for side, eye in _EYES.items()
        for code, kind, words in (
            ("OUTCOME", "CE", "outcome"),
            ("VCDR", "NM", "vertical cup-to-disc ratio"),
            ("SCORE", "NM", "glaucoma score"),
        )
    },
    "SIGNATURE": ("TX", "Signature"),
    "MODEL": ("TX", "Model"),
    "STUDY_UID": ("TX", "Study instance UID"),
    "REPORT": ("ED", "Report"),
}
"""Each observation's code, with its data type and its name."""


class Status(StrEnum):
    """Of a result or an observation: HL7 tables 0123 and 0085."""

    PRELIMINARY = "P"
    FINAL = "F"
    CORRECTED = "C"
    DELETED = "D"
    WRONG = "W"


@dataclass(frozen=True)
class Filed:
    """What a message puts on record at the receiver, as far as a later one needs it to correct or withdraw that."""

    identity: Identity
    status: Status
    codes: tuple[str, ...]


@dataclass(frozen=True)
class Result:
    """A message without its header."""

    filed: Filed
    observations: dict[str, tuple[Field, Status]]
    issued_at: datetime
    note: str
    abnormal_flag: str = ""
    review: Review | None = None


def order_number(identity: Identity) -> str:
    """The filler order number, under which all versions of a result are filed. Another patient gets another."""
    parts = identity.study_uid, identity.patient_id, identity.issuer, identity.accession_number
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16].upper()


def result_of(assessment: StudyAssessment, earlier: Sequence[Filed] = (), pdf: bytes | None = None) -> Result:
    """State an assessment, to a receiver that may hold the `earlier` versions of it."""
    if any(each.status != Status.PRELIMINARY for each in earlier):
        status = Status.CORRECTED
    else:
        status = Status.FINAL if assessment.review else Status.PRELIMINARY
    values = {code: (value, status) for code, value in _values(assessment, pdf) if value}
    gone = {code: ("", Status.DELETED) for each in earlier for code in each.codes if code not in values}
    # An incomplete study is flagged too: some systems file unflagged results unread.
    flag = "N" if assessment.study.outcome == StudyOutcome.NO_REFERRAL else "A"
    filed = Filed(assessment.identity, status, tuple(values))
    return Result(filed, values | gone, assessment.assessed_at, _NOTE, flag, assessment.review)


def withdrawal_of(earlier: Sequence[Filed], moment: datetime) -> Result:
    """Take a result back. It says nothing of the study, which may be someone else's."""
    wrong: dict[str, tuple[Field, Status]] = {code: ("", Status.WRONG) for each in earlier for code in each.codes}
    wrong["OUTCOME"] = (_coded("withdrawn"), Status.WRONG)
    return Result(Filed(earlier[-1].identity, Status.CORRECTED, ()), wrong, moment, _WITHDRAWN)


def encode_message(result: Result, settings: Hl7Settings, control_id: str, created_at: datetime) -> bytes:
    """Write the whole message in UTF-8. The same arguments give the same bytes."""
    who, review = result.filed.identity, result.review
    names = (
        settings.sending_application,
        settings.sending_facility,
        settings.receiving_application,
        settings.receiving_facility,
    )
    header: dict[int, Field] = {number: tuple(name.split("^")) for number, name in enumerate(names, 3)}
    header |= {7: _time(created_at), 9: ("ORU", "R01", "ORU_R01"), 10: control_id, 11: "P", 12: "2.5.1"}
    patient: dict[int, Field] = {
        1: "1",
        3: (who.patient_id, "", "", who.issuer or settings.issuer, "MR"),
        5: _names(who.patient_name),
        7: _day(who.birth_date),
        8: who.sex.upper() if who.sex.upper() in ("F", "M", "O") else "U",
    }
    order: dict[int, Field] = {1: "1", 2: who.accession_number, 3: order_number(who), 4: _SERVICE}
    order |= {7: _day(who.study_date), 18: who.accession_number, 22: _time(result.issued_at), 25: result.filed.status}
    if review:
        order[32] = ((review.reader_id, review.reader), _time(review.signed_at))
    segments = [
        segment("MSH", header | {18: "UNICODE UTF-8"}),
        segment("PID", patient),
        segment("OBR", order),
        segment("NTE", {1: "1", 2: _LOCAL, 3: result.note}),
    ]
    for number, (code, (value, status)) in enumerate(result.observations.items(), 1):
        kind, words = _OBSERVATIONS[code]
        flag = result.abnormal_flag if code == "OUTCOME" else ""
        fields: dict[int, Field] = {1: str(number), 2: kind, 3: (code, words, _LOCAL), 5: value, 8: flag, 11: status}
        segments.append(segment("OBX", fields))
    return "".join(segments).encode(errors="replace")


def _values(assessment: StudyAssessment, pdf: bytes | None) -> Iterator[tuple[str, Field]]:
    """Each observation's value, which is empty where it has none."""
    study, review, model = assessment.study, assessment.review, assessment.provenance
    yield "OUTCOME", _coded(study.outcome)
    yield "GRADE", _coded(study.grade) if study.grade else ""
    yield "REASONS", [reason.text for reason in study.reasons]
    for side, place in zip(_EYES, (study.right, study.left, study.unknown), strict=True):
        if place is not None:
            eye = assessment.images[place].result
            yield f"{side}_OUTCOME", _coded(eye.outcome)
            if eye.measures:
                yield f"{side}_VCDR", _number(eye.measures.vcdr)
                yield f"{side}_SCORE", _number(eye.measures.glaucoma_score)
    yield "SIGNATURE", f"Signed by {review.reader}" if review else "Automatic result, not signed by a reader"
    yield "MODEL", f"{model.model_name} {model.model_hash[:12]}"
    yield "STUDY_UID", assessment.identity.study_uid
    yield "REPORT", ("", "AP", "PDF", "Base64", base64.b64encode(pdf).decode()) if pdf else ""


def _coded(value: str) -> Value:
    return value.upper(), _WORDS.get(value, value.capitalize()), _LOCAL


def _number(value: float) -> str:
    return f"{value:.3f}" if math.isfinite(value) else ""


def _names(name: str) -> list[Value]:
    """Turn a DICOM name into one XPN for each of its scripts. HL7 has the suffix before the prefix."""
    names: list[Value] = []
    for script, group in zip(("", "I", "P"), name.split("="), strict=False):
        family, given, middle, prefix, suffix, *_ = (part.strip() for part in f"{group}^^^^".split("^"))
        if family or given:
            names.append((family, given, middle, suffix, prefix, "", "", script))
    return names or [("", "", "", "", "", "", "U")]


def _day(day: date | None) -> str:
    return day.isoformat().replace("-", "") if day else ""


def _time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y%m%d%H%M%S%z}"
