"""`screening evaluate`: score a model on each manifest and split, end to end."""

import csv
import heapq
import io
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from screening.analysis.analyzer import Analyzer
from screening.errors import UsageError
from screening.files import write_file
from screening.programme.visits import Visit
from screening.results import Thresholds
from screening.training.cases import RowResult, run_cases, vcdr_changes, visits_of
from screening.training.check import check_pictures
from screening.training.manifest import Row, read_manifests
from screening.training.plots import Tile, plot_agreement, plot_roc, plot_worst, tile_of
from screening.training.scores import PATIENT_FIGURES, Figure, Record, columns_of, figures_of, patient_record, record_of

WORST = 12
"""The most cases of one kind of mistake on a sheet."""
_CASE_COLUMNS = ("glaucoma", "score", "true_vcdr", "vcdr", "disc_dice", "cup_dice")


class Mistake(StrEnum):
    """Why a case is on the sheet of the worst, in the sheet's order."""

    MISSED = "Missed glaucoma"
    FALSE_REFERRAL = "False referral"
    UNGRADABLE = "Ungradable"
    OUTLINE = "Outline"


@dataclass(frozen=True)
class Evaluation:
    """The figures of one split of one manifest."""

    manifest: str
    split: str
    pictures: int
    figures: dict[str, Figure]


def evaluate(
    analyzer: Analyzer, manifests: Sequence[Path], out: Path, split: str | None = None, stability: bool = False
) -> list[Evaluation]:
    """Score each split of each manifest. Splits are never pooled, so that training rows cannot flatter a figure."""
    rows = [row for row in read_manifests(manifests) if split in (None, row.split)]
    if not rows:
        raise UsageError(f"No row is in the split {split!r}.")
    check_pictures(rows)
    groups: dict[tuple[Path, str], list[Row]] = defaultdict(list)
    for row in rows:
        groups[row.manifest, row.split or "all"].append(row)

    out.mkdir(parents=True, exist_ok=True)
    evaluations = []
    for number, ((manifest, name), own) in enumerate(groups.items(), 1):
        figures = _evaluate_rows(analyzer, own, out, f"{number}-{manifest.stem}-{name}", stability)
        evaluations.append(Evaluation(str(manifest), name, len(own), figures))
    write_file(out / "scores.json", f"{as_json(analyzer, evaluations)}\n".encode())
    return evaluations


def as_json(analyzer: Analyzer, evaluations: Sequence[Evaluation]) -> str:
    sets = [asdict(evaluation) for evaluation in evaluations]
    return json.dumps({"model": analyzer.model_hash, "thresholds": asdict(analyzer.thresholds), "sets": sets}, indent=2)


def _evaluate_rows(analyzer: Analyzer, rows: Sequence[Row], out: Path, name: str, stability: bool) -> dict[str, Figure]:
    records: list[Record] = []
    results: list[RowResult] = []
    worst: dict[Mistake, list[tuple[float, int, Tile]]] = {kind: [] for kind in Mistake}
    for case in run_cases(analyzer.pipeline, rows, "Evaluating"):
        record = record_of(case)
        if stability and case.seen.result.measures:
            record |= vcdr_changes(analyzer.pipeline, case)
        records.append(record)
        results.append(RowResult.of(case))
        for kind, badness in _mistakes(record).items():
            if len(kept := worst[kind]) < WORST or badness > kept[0][0]:
                push = heapq.heappush if len(kept) < WORST else heapq.heappushpop
                push(kept, (badness, case.labelled.row.line, tile_of(case, kind)))

    columns = columns_of(records)
    figures = figures_of(columns, [row.person for row in rows])
    if any(row.patient for row in rows):
        patients = [patient_record(visit, _thresholds(analyzer, visit)) for visit in visits_of(results)]
        figures |= figures_of(columns_of(patients), range(len(patients)), PATIENT_FIGURES)

    _write_cases(results, records, out / f"{name}-cases.csv")
    if tiles := [tile for kept in worst.values() for *_, tile in sorted(kept, reverse=True)]:
        plot_worst(tiles, out / f"{name}-worst.png")
    if "auc" in figures:
        flags = {
            label: (figures[f"sensitivity{ending}"].value, figures[f"specificity{ending}"].value)
            for label, ending in (("Any referral", ""), ("Likely", "_likely"))
        }
        plot_roc(columns, flags, out / f"{name}-roc.png")
    if "vcdr_bias" in figures:
        plot_agreement(columns, out / f"{name}-bland-altman.png")
    return figures


def _thresholds(analyzer: Analyzer, visit: Visit) -> Thresholds:
    """The thresholds that the visit's photographs were judged by, which may be their camera's own."""
    return next((result.thresholds for result in visit.results if result.thresholds), analyzer.thresholds)


def _write_cases(results: Sequence[RowResult], records: Sequence[Record], path: Path) -> None:
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(("line", "outcome", "reasons", *_CASE_COLUMNS, "grade"))
    for each, record in zip(results, records, strict=True):
        values = (record.get(column, np.nan) for column in _CASE_COLUMNS)
        numbers = ("" if np.isnan(value) else round(value, 4) for value in values)
        reasons = " ".join(reason.code for reason in each.result.reasons)
        table.writerow((each.row.line, each.result.outcome, reasons, *numbers, each.result.grade))
    write_file(path, text.getvalue().encode())


def _mistakes(record: Record) -> dict[Mistake, float]:
    """The kinds of mistake that a case shows, each with how bad it is among its kind."""
    value = defaultdict(lambda: np.nan, record)
    errors = [1 - value["disc_found"], 2 * value["vcdr_error"], 1 - value["disc_dice"], 1 - value["cup_dice"]]
    kinds = {
        Mistake.MISSED: (value["cleared"] == 1, -value["score"]),
        Mistake.FALSE_REFERRAL: (value["cleared_healthy"] == 0, value["score"]),
        Mistake.UNGRADABLE: (value["ungradable"] == 1, float(value["glaucoma"] == 1)),
        Mistake.OUTLINE: (np.nansum(errors) > 0, float(np.nansum(errors))),
    }
    return {kind: badness for kind, (shown, badness) in kinds.items() if shown}
