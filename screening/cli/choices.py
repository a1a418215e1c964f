"""The options by which commands choose studies."""

from typing import Annotated

import typer

Since = Annotated[str | None, typer.Option(metavar="DATE", help="The first study date: 2026-03-31, or '10 days ago'.")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="The last study date.")]
Studies = Annotated[list[str] | None, typer.Option("--study", metavar="UID", help="Only this study; repeatable.")]
Patient = Annotated[str | None, typer.Option(metavar="ID", help="Only this patient.")]
Issuer = Annotated[str | None, typer.Option(metavar="NAME", help="The issuer of that ID, where there are several.")]
