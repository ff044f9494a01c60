"""The rules that a private fit is given, and the order that they call for."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from synthtab.core.errors import SynthtabError
from synthtab.relational import context_measures, known_at, owned_by, rules_at, stated_rules
from synthtab.rules import AnyRule, Factored, Formula, Lookup, Precedence, names
from synthtab.rules.search.declared import declared_rules, switched_on
from synthtab.schema import Schema


@dataclass(frozen=True)
class LevelRules:
    """A level's own columns, those that it is told, and the rules that it keeps."""

    own: Sequence[str]
    known: Collection[str]
    rules: Sequence[AnyRule]

    @classmethod
    def of_each(cls, schema: Schema, rules: Sequence[AnyRule]) -> Iterator["LevelRules"]:
        """From the subject down. A table of independent rows has one level."""
        hierarchy, columns = schema.hierarchy, list(schema.measures)
        if not hierarchy:
            yield cls(columns, (), rules)
            return
        for depth in range(len(hierarchy.levels)):
            level = hierarchy, depth, columns
            yield cls(owned_by(*level), known_at(*level), rules_at(*level, rules))

    @property
    def precedence(self) -> Precedence:
        """Formulas take priority, because a total must be drawn after its parts."""
        rules = sorted(self.rules, key=lambda rule: not isinstance(rule, Formula))
        return Precedence(rules, self.known)

    @property
    def formulas(self) -> list[Formula]:
        return [r for r in self.rules if isinstance(r, Formula) and r.target in self.own]

    @property
    def defining(self) -> list[Formula]:
        """The formulas whose parts come first. One that restates another is only checked."""
        needs = self.precedence.needs
        return [f for f in self.formulas if set(names(f.expression)) <= {*needs.get(f.target, ())}]


def kept_rules(schema: Schema, numberings: Sequence[Formula] = ()) -> tuple[AnyRule, ...]:
    """Those declared and, with levels, that histories run forwards and `numberings` count."""
    measures, hierarchy = schema.measures, schema.hierarchy
    if hierarchy:
        rules = stated_rules(hierarchy, measures, schema.rules, schema.rules_off)
        targets = {rule.target for rule in rules}
        counting = (rule for rule in numberings if rule.target not in targets)
        rules += (*switched_on(counting, schema.rules_off, context_measures(hierarchy, measures)),)
    else:
        rules = tuple(declared_rules(schema.rules, measures, schema.rules_off))
    for level in LevelRules.of_each(schema, rules):
        check_keepable(level)
    return rules


def check_keepable(level: LevelRules) -> None:
    for lookup in (rule for rule in level.rules if isinstance(rule, Lookup | Factored)):
        raise SynthtabError(
            f"A private fit cannot keep the rule {str(lookup)!r}, whose pairs would be read "
            "from the rows. Take it out of the schema file, or spell it out with if and then."
        )
    defined = [set(formula.columns) for formula in level.defining]
    for rule in level.formulas:
        if set(rule.columns) not in defined:
            raise SynthtabError(
                f"A private fit cannot keep the rule {str(rule)!r}, since the rules then define "
                f"{rule.target!r} by way of itself. Take one of them out of the schema file."
            )
