"""Which columns must be drawn before which."""

from collections.abc import Collection, Iterable

from synthtab.rules.rule import Rule


class Precedence:
    def __init__(self, rules: Iterable[Rule] = (), known: Collection[str] = ()) -> None:
        self.known = known  # these come before all others, and wait for none
        self.needs: dict[str, list[str]] = {}
        for rule in rules:
            if rule.target:
                self.add(rule.target, rule.columns)

    def add(self, column: str, sources: Iterable[str]) -> bool:
        """Put `column` after `sources`, unless it is known or that would close a circle."""
        sources = [source for source in sources if source != column]
        if column in self.known or column in self.ordered(sources):
            return False
        self.needs.setdefault(column, []).extend(sources)
        return True

    def ordered(self, columns: Iterable[str]) -> list[str]:
        """`columns` and all that they need, each as early as asked for but after its needs."""
        done: dict[str, None] = {}
        waiting = list(columns)[::-1]
        while waiting:
            needs = [need for need in self.needs.get(waiting[-1], ()) if need not in done]
            if needs:
                waiting += needs[::-1]
            else:
                done[waiting.pop()] = None
        return list(done)
