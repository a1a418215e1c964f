"""A manifest's diagnosed pictures, scored for `screening calibrate`."""

from collections.abc import Sequence
from pathlib import Path

from screening.analysis.analyzer import Analyzer
from screening.errors import UsageError
from screening.networks.metadata import Metadata
from screening.programme.thresholds import Aim, Measure, TooFewCasesError
from screening.programme.visits import Visit
from screening.training.cases import RowResult, judge_cases, visits_of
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
    return visits_of(RowResult.of(*judged) for judged in judge_cases(analyzer, rows, "Scoring"))
