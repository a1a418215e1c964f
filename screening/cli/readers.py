"""`screening readers`."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from screening.cli.options import DEFAULT_CONFIG, Config
from screening.errors import UsageError


class Action(StrEnum):
    LIST = "list"
    ADD = "add"
    PASSWORD = "password"
    REMOVE = "remove"


def readers(
    action: Annotated[Action, typer.Argument(help="What to do.")] = Action.LIST,
    login: Annotated[str | None, typer.Argument(metavar="[LOGIN]", help="Whose account.")] = None,
    name: Annotated[str | None, typer.Option(help="With add: the name on signed reports.")] = None,
    clerk: Annotated[bool, typer.Option("--clerk", help="With add: may acknowledge, but not sign.")] = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Manage the review page's accounts."""
    from screening.admin.readers import add_account, change_password, list_accounts, remove_account
    from screening.settings.site import load_settings

    if (login is None) != (action == Action.LIST):
        raise UsageError("add, password and remove take a login, and list takes none.")
    if (name or clerk) and action != Action.ADD:
        raise UsageError("--name and --clerk go with add. To change them, remove the account and add it again.")
    settings = load_settings(config)
    if login is None:
        lines = [
            f"{each.login:24} {'reader' if each.may_sign else 'clerk':7} {each.name}"
            for each in list_accounts(settings)
        ]
        typer.echo("\n".join(lines) or "There is no account yet. Make one with `screening readers add LOGIN`.")
    elif action == Action.ADD:
        add_account(settings, login, name, not clerk, _ask_password)
        typer.echo("The account is ready. `screening review` serves the page.")
    elif action == Action.PASSWORD:
        change_password(settings, login, _ask_password)
        typer.echo("The password is changed, and the account is unlocked and logged out everywhere.")
    else:
        remove_account(settings, login)
        typer.echo("The account is removed. What it signed keeps its name.")


def _ask_password() -> str:
    """Ask for a password. It is never an option, which other users of the machine could read."""
    if sys.stdin.isatty():
        return typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    return sys.stdin.readline().rstrip("\r\n")
