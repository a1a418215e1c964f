"""A new model against the one that it started from, on the same held-out patients."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from screening.analysis.analyzer import Analyzer
from screening.programme.document import markdown_table
from screening.training.cases import run_cases
from screening.training.manifest import Row
from screening.training.scores import Columns, Figure, changes_of, columns_of, figures_of, record_of

MIN_PATIENTS = 5
# For each figure, the least change that matters, with the sign of an improvement.
MARGINS = {
    "disc_dice": 0.005,
    "cup_dice": 0.005,
    "vcdr_error": -0.005,
    "auc": 0.01,
    "glaucoma_cleared": -0.001,
    "specificity": 0.02,
    "ungradable": -0.02,
}
WORDS = {
    "disc_dice": "disc Dice",
    "cup_dice": "cup Dice",
    "vcdr_error": "vCDR error",
    "auc": "AUC",
    "glaucoma_cleared": "glaucoma missed",
    "specificity": "specificity",
    "ungradable": "ungradable",
}


class Conclusion(StrEnum):
    """How the new model compares with the old."""

    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "unclear"


@dataclass(frozen=True)
class Comparison:
    """Both models' figures, and what follows from them."""

    patients: int
    old: dict[str, Figure]
    """Empty for a model that was trained from scratch."""
    new: dict[str, Figure]
    change: dict[str, Figure]
    """New minus old, over the eyes that have the figure under both."""
    verdict: Conclusion
    why: str


def compare(old: Analyzer | None, new: Analyzer, rows: Sequence[Row]) -> Comparison:
    """Run both models over the held-out rows."""
    people = [row.person for row in rows]
    after = _columns(new, rows)
    figures, patients = figures_of(after, people, MARGINS), len(set(people))
    if old is None:
        return Comparison(patients, {}, figures, {}, Conclusion.UNCLEAR, "There is no earlier model to compare with.")
    before = _columns(old, rows)
    change = changes_of(before, after, people, MARGINS)
    return Comparison(patients, figures_of(before, people, MARGINS), figures, change, *judge(change, patients))


def judge(change: dict[str, Figure], patients: int) -> tuple[Conclusion, str]:
    """Say which model is better, and why.

    One clear loss outweighs any gain, and a large loss casts doubt even where its interval holds zero.
    """
    gains = {name: [end / MARGINS[name] for end in (f.value, f.low, f.high)] for name, f in change.items()}
    worse = [WORDS[name] for name, (value, *ends) in gains.items() if value <= -1 and max(ends) < 0]
    better = [WORDS[name] for name, (value, *ends) in gains.items() if value >= 1 and min(ends) > 0]
    doubts = [WORDS[name] for name, (value, *_) in gains.items() if value <= -4]
    if worse:
        return Conclusion.WORSE, f"The new model is worse in: {', '.join(worse)}. Keep the old one."
    if patients < MIN_PATIENTS:
        return Conclusion.UNCLEAR, f"A verdict needs {MIN_PATIENTS} held-out patients, and there are {patients}."
    if doubts:
        return (
            Conclusion.UNCLEAR,
            f"The new model may be worse in: {', '.join(doubts)}. Keep the old one, or add patients.",
        )
    if better:
        return Conclusion.BETTER, f"The new model is better in: {', '.join(better)}."
    return Conclusion.UNCLEAR, "The models do not clearly differ on these patients. Keep the old one, or add patients."


def as_table(comparison: Comparison) -> str:
    """Lay the figures out as Markdown."""
    columns = {"Old": comparison.old, "New": comparison.new, "Change": comparison.change}
    columns = {title: figures for title, figures in columns.items() if figures}
    rows = [["Figure", *columns]]
    for name in (name for name in MARGINS if any(name in figures for figures in columns.values())):
        rows.append([WORDS[name], *(_cell(figures.get(name), title == "Change") for title, figures in columns.items())])
    return markdown_table(rows)


def _cell(figure: Figure | None, signed: bool) -> str:
    form = "+.3f" if signed else ".3f"
    return f"{figure.value:{form}} ({figure.low:{form}} to {figure.high:{form}})" if figure else "not measured"


def _columns(analyzer: Analyzer, rows: Sequence[Row]) -> Columns:
    return columns_of([record_of(case) for case in run_cases(analyzer.pipeline, rows, "Comparing")])
