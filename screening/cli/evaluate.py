"""`screening evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from screening.cli.options import Data, Device, Json, Model, OptionalConfig, load_analyzer


def evaluate(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="For scores and plots.")] = Path(
        "evaluation"
    ),
    split: Annotated[str | None, typer.Option(help="Only the rows of train, val or test.")] = None,
    stability: Annotated[bool, typer.Option("--stability", help="Also mirror, dim and shift each picture.")] = False,
    as_json: Json = False,
    config: OptionalConfig = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Score a model on labelled pictures."""
    from screening.networks.metadata import PAPER_FILE

    if model and (model / PAPER_FILE).exists():
        if stability:
            raise typer.BadParameter("A paper's network is not scored for stability.", param_hint="--stability")
        _evaluate_paper(model, data, out, split and split.lower(), device or "auto", as_json)
        return
    from screening.training import evaluate as evaluation

    analyzer, _ = load_analyzer(config, model, device)
    results = evaluation.evaluate(analyzer, data, out, split and split.lower(), stability)
    if as_json:
        print(evaluation.as_json(analyzer, results))
        return
    for result in results:
        print(f"{result.manifest}, split {result.split}: {result.pictures} pictures")
        print(f"  {'figure':38}{'value':>7}  {'95% interval':17}{'cases':>6}{'ungradable':>12}")
        for name, figure in result.figures.items():
            interval = f"{figure.low:.3f} to {figure.high:.3f}"
            print(f"  {name:38}{figure.value:7.3f}  {interval:17}{figure.cases:6}{figure.ungradable:12}")
        print()
    print(f"Scores, plots and the worst cases are in {out}.")


def _evaluate_paper(model: Path, data: list[Path], out: Path, split: str | None, device: str, as_json: bool) -> None:
    from screening.training.papers.evaluate import evaluate_paper

    evaluation = evaluate_paper(model, data, out, split, device)
    if as_json:
        print(evaluation.as_json())
        return
    print(f"{evaluation.recipe}, given {evaluation.given}. These are not an automatic tool's figures.\n")
    for scores in evaluation.sets:
        print(f"{scores.manifest}, split {scores.split}: {scores.pictures} pictures")
        print(f"  {'mean (standard deviation)':26}", *(f"{method:18}" for method in scores.methods))
        for name in next(iter(scores.methods.values())):
            print(f"  {name:26}", *(f"{figures[name]!s:18}" for figures in scores.methods.values()))
        print()
    print(f"Scores and the worst cases are in {out}.")
