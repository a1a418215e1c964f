"""A manifest's pictures, measured and scored for `screening calibrate`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from screening.analysis.analyzer import Analyzer
from screening.errors import UsageError
from screening.networks.metadata import Metadata
from screening.programme.percentiles import MeasuredEye
from screening.programme.thresholds import Aim, Measure, TooFewCasesError
from screening.programme.visits import Visit
from screening.training.cases import RowResult, run_cases, visits_of
from screening.training.check import checked_rows, fingerprint


def visits_in_manifests(analyzer: Analyzer, model: Metadata, manifests: Sequence[Path], aim: Aim) -> list[Visit]:
    """Score the rows that the model cannot have learned from. Too few are refused before any time is spent."""
    rows = checked_rows(manifests)
    if any(row.split == "val" for row in rows):
        rows = [row for row in rows if row.split == "val"]
    elif fingerprint(rows) == model.data_fingerprint:
        raise UsageError("The model was trained on these pictures. Calibrate it on other patients.")
    counted = rows
    if aim.measure != Measure.REFERRAL_RATE:
        diagnosed = {row.person for row in rows if row.glaucoma is not None}
        rows = [row for row in rows if row.person in diagnosed]
        counted = [row for row in rows if row.glaucoma == (aim.measure == Measure.SENSITIVITY)]
    try:
        aim.require_cases(len({row.person for row in counted}))
    except TooFewCasesError as error:
        hint = "Rows marked `test` are never used, and where some are marked `val`, only those are."
        raise TooFewCasesError(f"{error} {hint}") from None
    return visits_of(RowResult.of(case) for case in run_cases(analyzer.pipeline, rows, "Scoring"))


def eyes_in_manifests(analyzer: Analyzer, manifests: Sequence[Path]) -> Iterator[MeasuredEye]:
    """Measure the pictures that are not marked as glaucoma."""
    rows = [row for row in checked_rows(manifests) if not row.glaucoma]
    for case in run_cases(analyzer.pipeline, rows, "Measuring"):
        if measures := case.seen.result.measures:
            yield MeasuredEye(case.labelled.row.person, None, case.labelled.eye, measures.vcdr)
