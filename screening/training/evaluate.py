"""`screening evaluate`: score a model on each manifest and split, end to end."""

import csv
import heapq
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from screening.analysis.analyzer import Analyzer, conclude
from screening.errors import UsageError
from screening.training.cases import run_cases, vcdr_changes
from screening.training.check import check_pictures
from screening.training.manifest import Row, read_manifests
from screening.training.plots import Tile, plot_agreement, plot_roc, plot_worst, tile_of
from screening.training.scores import Figure, Record, columns_of, figures_of, record_of

WORST = 18
_CASE_COLUMNS = ("glaucoma", "score", "true_vcdr", "vcdr", "disc_dice", "cup_dice")


@dataclass(frozen=True)
class Evaluation:
    manifest: str
    split: str
    pictures: int
    figures: dict[str, Figure]


def evaluate(
    analyzer: Analyzer, manifests: Sequence[Path], out: Path, split: str | None = None, stability: bool = False
) -> list[Evaluation]:
    """Splits are never pooled, so that training rows cannot flatter a figure."""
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
    (out / "scores.json").write_text(as_json(analyzer, evaluations) + "\n")
    return evaluations


def as_json(analyzer: Analyzer, evaluations: Sequence[Evaluation]) -> str:
    sets = [asdict(evaluation) for evaluation in evaluations]
    return json.dumps({"model": analyzer.model_hash, "thresholds": asdict(analyzer.thresholds), "sets": sets}, indent=2)


def _evaluate_rows(analyzer: Analyzer, rows: Sequence[Row], out: Path, name: str, stability: bool) -> dict[str, Figure]:
    records: list[Record] = []
    worst: list[tuple[float, int, Tile]] = []
    with (out / f"{name}-cases.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(("line", "outcome", "reasons", *_CASE_COLUMNS))
        for case in run_cases(analyzer.networks, rows, "Evaluating"):
            result = conclude(case.labelled.photograph, case.seen, analyzer.calibration, analyzer.thresholds)
            record = record_of(case, result)
            if stability and result.measures:
                record |= vcdr_changes(analyzer.networks, case)
            records.append(record)
            values = (record.get(column, np.nan) for column in _CASE_COLUMNS)
            reasons = " ".join(reason.code for reason in result.reasons)
            line = case.labelled.row.line
            table.writerow((line, result.outcome, reasons, *("" if np.isnan(v) else round(v, 4) for v in values)))
            if len(worst) < WORST or _badness(record) > worst[0][0]:
                push = heapq.heappush if len(worst) < WORST else heapq.heappushpop
                push(worst, (_badness(record), line, tile_of(case, result)))

    columns = columns_of(records)
    figures = figures_of(columns, [row.person for row in rows])
    plot_worst([tile for *_, tile in sorted(worst, reverse=True)], out / f"{name}-worst.png")
    if "auc" in figures:
        plot_roc(columns, (figures["sensitivity"].value, figures["specificity"].value), out / f"{name}-roc.png")
    if "vcdr_bias" in figures:
        plot_agreement(columns, out / f"{name}-bland-altman.png")
    return figures


def _badness(record: Record) -> float:
    """Missed glaucoma comes first, then lost discs, then the largest errors."""
    value = defaultdict(lambda: np.nan, record)
    errors = [2 * value["cleared"], 1 - value["disc_found"], 0.3 * value["ungradable"], 2 * value["vcdr_error"]]
    errors += [1 - value["disc_dice"], 1 - value["cup_dice"], 0.3 * abs(value["score"] - value["glaucoma"])]
    return float(np.nansum(errors))
