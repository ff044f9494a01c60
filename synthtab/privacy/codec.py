"""A whole table's codec, with the declared rules and no others."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from synthtab.codecs import TableCodec
from synthtab.codecs.columns import Codec, Single
from synthtab.core.cells import Rows, Value
from synthtab.core.errors import SynthtabError
from synthtab.privacy.accounting import Accountant
from synthtab.privacy.fields import CodecFinder
from synthtab.rules import AnyRule, Lookup, Precedence, names, parse_rules
from synthtab.rules.formula import Formula
from synthtab.schema import Schema
from synthtab.schema.domains import Domain


def declared_rules(schema: Schema) -> tuple[AnyRule, ...]:
    rules = tuple(rule for text in schema.rules for rule in parse_rules(text, schema.measures))
    for rule in rules:
        if isinstance(rule, Lookup):
            raise SynthtabError(
                f"A private fit cannot keep the rule {str(rule)!r}, whose pairs would be read "
                "from the rows. Take it out of the schema file, or spell it out with if and then."
            )
    defined = [set(formula.columns) for formula in _defining(rules)]
    for rule in rules:
        if isinstance(rule, Formula) and set(rule.columns) not in defined:
            raise SynthtabError(
                f"A private fit cannot keep the rule {str(rule)!r}, since the rules then define "
                f"{rule.target!r} by way of itself. Take one of them out of the schema file."
            )
    return rules


def _precedence(rules: Iterable[AnyRule]) -> Precedence:
    """Formulas take priority, because a total must be drawn after its parts."""
    return Precedence(sorted(rules, key=lambda rule: not isinstance(rule, Formula)))


def _defining(rules: Sequence[AnyRule]) -> list[Formula]:
    """The formulas whose parts come first. One that restates another is only checked."""
    needs = _precedence(rules).needs
    formulas = (rule for rule in rules if isinstance(rule, Formula))
    return [f for f in formulas if set(names(f.expression)) <= set(needs.get(f.target, ()))]


def find_codec(
    accountant: Accountant, schema: Schema, domains: Mapping[str, Domain], rows: Rows, share: float
) -> TableCodec:
    """It spends at most `share`. What declarations save is left for training."""
    rules, modelled = declared_rules(schema), [c for c in schema.columns if c.measure]
    formulas = {(formula.target, formula.guard): formula for formula in _defining(rules)}
    targets = {name for name, _ in formulas}
    part = share / sum(map(CodecFinder.most_parts, modelled))
    codecs: dict[str, Codec] = {}
    for column in modelled:
        name = column.name
        finder = CodecFinder(accountant, column, part)
        domain = replace(domains[name], named=_named(rules, name))
        codecs[name] = finder.codec(rows[name], domain, whole=name in targets)
    for (name, _), formula in formulas.items():
        codecs[name] = _following(formula, codecs)

    def rank(name: str) -> tuple[bool, bool, int]:
        """Times come first, and then the columns with the fewest values."""
        first = codecs[name].fields[0]
        return schema.measures[name] != "time", bool(first.grids), first.slot.states

    order = _precedence(rules).ordered(sorted(codecs, key=rank))
    return TableCodec({name: codecs[name] for name in order}, rules)


def _following(formula: Formula, codecs: Mapping[str, Codec]) -> Codec:
    """The formula gives the number. The column's own numbers serve where it says nothing."""
    field = codecs[formula.target].fields[0]
    if not field.span:
        return Single(field)
    if formula.guard or any(codecs[part].fields[0].labels for part in names(formula.expression)):
        return Single(replace(field, points=(formula.expression, *field.points)))
    return Single(replace(field, points=(formula.expression,), grids=()))


def released_of(codec: TableCodec, name: str) -> list[Value]:
    """The column's outermost numbers, and its labels but for those that a rule put there."""
    named, column = _named(codec.rules, name), codec.columns[name]
    return [*(v for v in column.fields[0].labels if v not in named), *(column.span or ())]


def _named(rules: Iterable[AnyRule], name: str) -> tuple[Value, ...]:
    return tuple(value for rule in rules if name in rule.columns for value in rule.named(name))
