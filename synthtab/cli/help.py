"""What `--help` prints. Typer's own layout shows Python's types, and ranges such as `x>=1`."""

from collections import defaultdict
from enum import Enum
from textwrap import wrap
from typing import Any

from typer.core import TyperCommand, TyperGroup

_EXAMPLES = {
    "generate": (
        "--table customers.csv",
        "--database shop/ --scale 2",
        "--table customers.csv --column zip=code --withhold",
    ),
    "inspect": ("--table customers.csv --out schema.toml", "--database shop.sqlite"),
    "fit": ("--table customers.csv --model customers.synthtab",),
    "sample": ("--model customers.synthtab --rows 1000 --out copy.csv",),
    "impute": ("--model customers.synthtab --table gaps.csv --out filled.csv",),
    "score": ("--model customers.synthtab --table new.csv --out scored.csv",),
    "evaluate": ("--real customers.csv --synthetic copy.csv --holdout unseen.csv",),
}
_MARGIN = 25  # where the words about a flag begin


class Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Examples"):
            for words in _EXAMPLES[ctx.info_name]:
                formatter.write(f"  synthtab {ctx.info_name} {words}\n")
        _write_flags(self.get_params(ctx), formatter)


class Program(TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, each.help) for name, each in self.commands.items()])
        _write_flags(self.get_params(ctx), formatter)
        formatter.write_paragraph()
        formatter.write_text(
            "synthtab COMMAND --help lists a command's options. The exit status is 0 when done, "
            "1 when --check fails, and 2 for a mistake in the input or the options."
        )


def _write_flags(flags: list[Any], formatter: Any) -> None:
    panels = defaultdict(list)
    for flag in flags:
        panels[getattr(flag, "rich_help_panel", None) or "Options"].append(_entry(flag))
    for title in sorted(panels, key="Options".__ne__):
        with formatter.section(title):
            for names, words in panels[title]:
                # Click would break a name such as --no-report at its hyphen.
                lines = wrap(words, formatter.width - _MARGIN, break_on_hyphens=False)
                first = f"  {names}  ".ljust(_MARGIN)
                if len(first) > _MARGIN:
                    first, lines = first.rstrip(), ["", *lines]
                formatter.write(first + f"\n{' ' * _MARGIN}".join(lines) + "\n")


def _entry(flag: Any) -> tuple[str, str]:
    names, default = ", ".join([*sorted(flag.opts), *flag.secondary_opts]), flag.default
    if flag.is_flag:
        return names, flag.help
    value = "|".join(map(str, type(default))) if isinstance(default, Enum) else flag.metavar
    ending = " Required." if flag.required else "" if default is None else f" Default: {default}."
    return f"{names} {value}", flag.help + ending
