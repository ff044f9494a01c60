"""The Typer application. A command's parameter may be a dataclass, which stands for its flags."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from synthtab import __version__
from synthtab.cli.commands import evaluate, fit, generate, impute, inspect, sample, score
from synthtab.cli.flags import option
from synthtab.cli.help import Command, Program

app = typer.Typer(
    cls=Program,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"synthtab {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100})
def synthtab(
    version: Annotated[
        bool, option(None, None, "Print the version.", "--version", callback=_print_version)
    ] = False,
) -> None:
    """Synthetic tables that are safe to share. Start with: synthtab generate --table FILE"""


def _flattened(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it, with one parameter for each flag."""
    flags: list[Parameter] = []
    groups: dict[str, Any] = {}
    for name, parameter in signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
        flags += signature(groups[name]).parameters.values() if name in groups else [parameter]

    @wraps(command)
    def run(**values: Any) -> None:
        filled = {
            name: group(*(values.pop(field.name) for field in fields(group)))
            for name, group in groups.items()
        }
        command(**filled, **values)

    keywords = [flag.replace(kind=Parameter.KEYWORD_ONLY) for flag in flags]
    run.__signature__ = Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return run


for module in (generate, inspect, fit, sample, impute, score, evaluate):
    app.command(module.__name__.rpartition(".")[2], cls=Command)(_flattened(module.run))
