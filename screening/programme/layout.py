"""The audit in words, tables and charts, for the terminal, the PDF and the review page alike."""

from collections import Counter

from screening.diagnosis import Diagnosis
from screening.outcome.follow_up import FollowUp
from screening.programme.accuracy import Tally
from screening.programme.audit import UNKNOWN, Audit, ReferralState
from screening.programme.cohort import REFERRED, Result
from screening.programme.document import Chart, Section, Table
from screening.programme.shares import Share
from screening.results import StudyOutcome

MOST_ROWS = 40
"""Of a table by month, camera or photographer. The JSON has them all."""
MOST_MISSED = 200
_RESULTS = {
    Result.LIKELY: "Likely",
    Result.BORDERLINE: "Borderline",
    Result.NO_REFERRAL: "No referral",
    Result.RETAKE: "Retake",
}
_FIGURES = {
    "sensitivity": "Sensitivity: glaucoma referred",
    "specificity": "Specificity: others not referred",
    "positive_predictive_value": "Positive predictive value",
    "negative_predictive_value": "Negative predictive value",
    "sensitivity_of_gradable": "Sensitivity, retakes left out",
    "specificity_of_gradable": "Specificity, retakes left out",
    "sensitivity_of_likely": "Sensitivity of likely",
    "specificity_of_likely": "Specificity of likely",
    "positive_predictive_value_of_likely": "Positive predictive value of likely",
}
_FATES = {
    FollowUp.BOOKED: "Booked",
    FollowUp.UNDER_CARE: "Already under care",
    FollowUp.DECLINED: "Declined",
    FollowUp.DID_NOT_ATTEND: "Did not attend",
    FollowUp.RETAKEN: "Photographed again",
    ReferralState.ACKNOWLEDGED: "Acknowledged, with nothing recorded",
    ReferralState.WAITING: "Still on the morning list",
    ReferralState.NOT_LISTED: "Never listed, as in a trial",
}


def sections(audit: Audit) -> list[Section]:
    """Put the audit into words, with the summary first."""
    if not audit.total:
        return [Section("Summary", [f"{period_of(audit)}. No study has been screened."])]
    return [part(audit) for part in (_summary, _diagnoses, _thresholds, _workload, _readers, _follow_up)]


def period_of(audit: Audit) -> str:
    """The period that was asked for, or else that of the studies."""
    days = [study.study_date for study in audit.cohort.studies if study.study_date]
    first, last = audit.since or min(days, default=None), audit.until or max(days, default=None)
    return " ".join(["Studies", *([f"from {first}"] * bool(first)), *([f"to {last}"] * bool(last))])


def _summary(audit: Audit) -> Section:
    total, ill, well = audit.total, audit.patients.glaucoma, audit.patients.healthy
    patients = sum(share.total for share in audit.cohort.coverage)
    models = ", ".join(f"{name} ({digest[:12]}, {count:,} photographs)" for name, digest, count in audit.models[:5])
    shares = {
        "Studies referred": total.referred,
        "Studies referred as likely": total.share(Result.LIKELY),
        "Studies that need a retake": total.share(Result.RETAKE),
        "Patients with glaucoma who were referred": ill.referred,
        "Patients with glaucoma who got no referral": ill.share(Result.NO_REFERRAL),
        "Patients without glaucoma who were referred": well.referred,
        "Patients without glaucoma referred as likely": well.share(Result.LIKELY),
    }
    rows = [[name, _count(share), share.with_interval] for name, share in shares.items() if share.total]
    return Section(
        "Summary",
        [
            f"{period_of(audit)}: {total.total():,} studies of {patients:,} patients. Analysed by: {models or 'none'}.",
            _rules_in_use(audit),
            "Results are the tool's own, before any reader, unless a table says otherwise. A retake is a study that is "
            "neither referred nor complete. Brackets and the charts' whiskers are 95% intervals.",
        ],
        audit.warnings,
        [Table("Main figures", ["", "Count", "Share"], rows)],
    )


def _rules_in_use(audit: Audit) -> str:
    rules, model = audit.rules, audit.active
    likely = f" (likely from {rules.likely:g})" if rules.likely else ""
    notes = [
        f" {camera} has its own thresholds: {own.threshold:g}{f', likely {own.likely:g}' if own.likely else ''}."
        for camera, own in model.calibration.cameras.items()
    ]
    if model.same_scores_as:
        notes.append(
            " The thresholds are fitted, so figures are a little too good for the patients they were fitted to."
        )
    return (
        f"In use now: the model {model.name} ({model.hash[:12]}). It refers from a score of {rules.score:g}{likely}, a "
        f"vCDR of {rules.vcdr:g}, an asymmetry of {rules.asymmetry:g}, or a rim of {rules.rim:g} or less."
    ) + "".join(notes)


def _diagnoses(audit: Audit) -> Section:
    title = "Against diagnoses"
    if not audit.cohort.diagnosed:
        return Section(title, ["No study has a diagnosis. The command 'screening diagnoses import' adds a clinic's."])
    columns = {"By patient": audit.patients, "By eye": audit.eyes}
    if audit.readers or audit.blind:
        columns["By patient, after readers"] = audit.patients_after_reading
    figures = [accuracy.figures for accuracy in columns.values()]
    counts = [
        [f"{unit}: {diagnosis.words}", f"{tally.total():,}", *(f"{tally[result]:,}" for result in Result)]
        for unit, accuracy in (("Patients", audit.patients), ("Eyes", audit.eyes))
        for diagnosis in Diagnosis
        if (tally := accuracy.by_diagnosis[diagnosis])
    ]
    tables = [
        Table("Results by diagnosis", ["Diagnosis", "All", *_RESULTS.values()], counts),
        Table(
            "Accuracy",
            ["", *columns],
            [[say, *(f[name].with_interval for f in figures)] for name, say in _FIGURES.items()],
        ),
    ]
    if len(audit.patients_by_camera) > 1:
        rows = [
            [
                name,
                f"{own.glaucoma.total():,}",
                own.figures["sensitivity"].with_interval,
                f"{own.healthy.total():,}",
                own.figures["specificity"].with_interval,
            ]
            for name, own in list(audit.patients_by_camera.items())[:MOST_ROWS]
        ]
        tables.append(Table("Patients by camera", ["Camera", "Glaucoma", "Sensitivity", "Others", "Specificity"], rows))
    if missed := audit.missed[-MOST_MISSED:]:
        caption = "Missed: glaucoma that got no referral"
        caption += f" (the last {len(missed)} of {len(audit.missed):,})" * (len(missed) < len(audit.missed))
        rows = [
            [
                s.patient_id or "",
                str(s.study_date or ""),
                s.camera or "",
                "Yes" if s.outcome == StudyOutcome.REFER else "No",
            ]
            for s in missed
        ]
        header = ["Patient ID", "Study date", "Camera", "Referred by a reader"]
        tables.append(Table(caption, header, rows, [study.id for study in missed], words=4))
    referred, others = audit.cohort.coverage
    paragraph = (
        f"{_count(referred)} referred patients have a diagnosis, and {_count(others)} others. Each patient counts "
        "once, with their most serious diagnosis. Ocular hypertension counts as no glaucoma, and suspects count for "
        "neither side. Two eyes of one patient are alike, so the intervals by eye are somewhat too narrow."
    )
    return Section(title, [paragraph], tables=tables)


def _thresholds(audit: Audit) -> Section:
    title, effects = "What another threshold would do", audit.thresholds
    if not effects:
        return Section(title, ["The model in use has analysed none of these studies, and scores differ by model."])
    series = {"Studies referred": [effect.referred for effect in effects]}
    header = ["Threshold", "Referrals per 1,000"]
    rows = [
        [f"{effect.threshold:g}{' (in use)' * effect.in_use}", _per_thousand(effect.referred)] for effect in effects
    ]
    if effects[0].glaucoma_missed.total:
        series["Glaucoma missed"] = [effect.glaucoma_missed for effect in effects]
        header += ["Glaucoma referred", "Glaucoma missed", "Share missed"]
        for row, effect in zip(rows, effects, strict=True):
            missed = effect.glaucoma_missed
            row += [_count(effect.glaucoma_referred), _count(missed), missed.with_interval]
    paragraph = (
        f"The newest {effects[0].referred.total:,} studies that the model in use has scored, and its patients with "
        "glaucoma, are judged again with each threshold for the glaucoma score. The vCDR, rim and asymmetry rules "
        "still refer. Glaucoma that is neither referred nor missed needs a retake."
    )
    if cameras := audit.active.calibration.cameras:
        paragraph += f" The table gives all cameras one threshold, although {len(cameras)} have their own."
    chart = Chart("Referrals against misses", [f"{effect.threshold:g}" for effect in effects], series, "Threshold")
    return Section(title, [paragraph], tables=[Table("By threshold", header, rows)], charts=[chart])


def _workload(audit: Audit) -> Section:
    tables, charts = [], []
    for by, groups in audit.by.items():
        caption, names = f"By {by}", list(groups)
        if len(names) > MOST_ROWS:
            kept = set(
                names[-MOST_ROWS:] if by == "month" else sorted(names, key=lambda n: -groups[n].total())[:MOST_ROWS]
            )
            caption += f": the {'last' if by == 'month' else 'busiest'} {MOST_ROWS} of {len(names):,}"
            names = [name for name in names if name in kept]
        header = [by.capitalize(), "Studies", "Likely", "Borderline", "Referred", "Retakes", "Share of retakes"]
        tables.append(Table(caption, header, [[name, *_workload_cells(groups[name])] for name in names]))
        if by in ("month", "age") and len(known := [name for name in names if name != UNKNOWN]) > 1:
            series = {
                "Referred": [groups[name].referred for name in known],
                "Likely": [groups[name].share(Result.LIKELY) for name in known],
                "Retakes": [groups[name].share(Result.RETAKE) for name in known],
            }
            labels = [name.replace(" to ", "-").replace("under ", "<").replace(" and over", "+") for name in known]
            charts.append(Chart(f"Studies by {by}", labels, series, by.capitalize()))
    return Section("Studies, referrals and retakes", tables=tables, charts=charts)


def _workload_cells(tally: Tally) -> list[str]:
    counts = [f"{count:,}" for count in (tally.total(), tally[Result.LIKELY], tally[Result.BORDERLINE])]
    retakes = tally.share(Result.RETAKE)
    return [*counts, tally.referred.with_interval, f"{retakes.count:,}", retakes.with_interval]


def _readers(audit: Audit) -> Section:
    def cells(signed: Counter[str]) -> list[str]:
        return [f"{count:,}" for count in (signed.total(), *(signed[outcome] for outcome in StudyOutcome))]

    header, paragraphs, tables = ["Read", "Referred", "No referral", "Retake"], [], []
    if audit.readers:
        paragraphs.append(
            f"Readers signed the tool's outcome in {_count(audit.agreement)} studies: {audit.agreement.with_interval}. "
            "They could see it, which draws them towards it."
        )
        rows = [[_RESULTS[result], *cells(audit.readers[result])] for result in Result if result in audit.readers]
        tables.append(Table("What readers signed", ["The tool's result", *header], rows))
    if audit.blind:
        referred = Share(audit.blind[StudyOutcome.REFER], audit.blind.total())
        paragraphs.append(
            f"Of a random sample of studies without a referral, read blind, readers referred {_count(referred)}: "
            f"{referred.with_interval}. These are not counted in the agreement."
        )
        tables.append(Table("The blind sample", ["The tool's result", *header], [["No referral", *cells(audit.blind)]]))
    return Section("Readers", paragraphs or ["No reader has signed any of these studies."], tables=tables)


def _follow_up(audit: Audit) -> Section:
    title, fates = "What became of the referred", sum(audit.follow_up.values(), Counter[str]())
    if not fates:
        return Section(title, ["No study stands referred."])
    rows = [
        [
            words,
            *(f"{audit.follow_up[grade][fate]:,}" for grade in REFERRED),
            Share(fates[fate], fates.total()).with_interval,
        ]
        for fate, words in _FATES.items()
        if fates[fate]
    ]
    return Section(
        title, tables=[Table("Referrals that stand after reading", ["", "Likely", "Borderline", "Share"], rows)]
    )


def _count(share: Share) -> str:
    return f"{share.count:,} of {share.total:,}"


def _per_thousand(share: Share) -> str:
    low, high = share.interval
    return f"{1000 * (share.value or 0):.0f} ({1000 * low:.0f} to {1000 * high:.0f})"
