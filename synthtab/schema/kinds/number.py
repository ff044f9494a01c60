"""Integers and decimals, with their signs, units and separators."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.core.cells import Floats, Ints
from synthtab.core.records import stored
from synthtab.schema import texts as tx
from synthtab.schema.kinds import numerals
from synthtab.schema.kinds.format import Decision, Format, Hints, fits, reason_for
from synthtab.schema.kinds.numerals import INFINITY, Exponent, Numerals, is_negative, unit_of
from synthtab.schema.texts import Texts
from synthtab.schema.values import RarityThreshold, Values

_PLAIN = r"-?\d+(\.\d+)?([eE][-+]?\d{1,3})?"
_SAMPLE = 100_000
_EXACT_INTEGERS = 2.0**53
_LONG = 15  # a float has about this many digits, so more decimals than these are not rounded


@stored("Number")
class Number(Format):
    decimals: tuple[int, ...] = (0,)  # a number takes the first of these widths that holds it
    rounded: bool = True  # to the last of them
    decimal: str = "."
    group: str = ""
    lakhs: bool = False  # 12,34,567
    width: int = 1  # the fewest digits before the decimal mark: 0 for .5, 3 for 007.5
    positive: str = "#"
    negative: str = "-#"
    exponent: Exponent | None = None
    zero: str | None = None
    infinity: str = "inf"
    exact: tuple[str, ...] = ()  # common integers that a float cannot hold

    kinds = ("number", "integer")
    measure = "number"

    @classmethod
    def attempt(cls, values: Values, hints: Hints) -> Decision[Self] | None:
        has_digit = tx.matches(values.texts, rf"(?s:.*\d.*)|{INFINITY}")
        if not fits(values, has_digit, hints):
            return None
        marks = [hints.chosen["decimal"]] if "decimal" in hints.chosen else [".", ","]
        typed = values.typed.any()
        has_mark = not typed and tx.matches(values.texts, r".*[.,].*").any()
        if not has_mark:
            marks = ["."] if typed else marks[:1]
        elif "decimal" not in hints.chosen and _has_only_points(values):
            marks = ["."]
        sample = values.sample(_SAMPLE) if len(values) > _SAMPLE else values
        formats = {mark: cls._learn(sample, mark) for mark in marks}
        numbers = {mark: fmt.read(values.texts) for mark, fmt in formats.items()}
        scores = {mark: values.filled[~np.isnan(read)].sum() for mark, read in numbers.items()}
        best = [mark for mark in marks if scores[mark] == max(scores.values())]
        unclear = len(best) > 1 and not np.array_equal(numbers["."], numbers[","], equal_nan=True)
        mark = hints.usual.get("decimal", ".") if unclear else best[0]
        fmt, read = formats[mark], ~np.isnan(numbers[mark])
        if not fits(values, read, hints):
            return None
        if hints.kind is None and fmt.kind == "integer" and _are_codes(values, numbers[mark]):
            return None
        if hints.kind == "integer" and fmt.kind != "integer":
            fmt = replace(fmt, decimals=(0,), rounded=True, exponent=None, zero=None)
        things = "whole numbers" if fmt.kind == "integer" else "numbers"
        proven = {"decimal": mark} if len(best) == 1 and has_mark else {}
        doubts = [_doubt(fmt)] if unclear and "decimal" not in hints.usual else []
        doubt = "; ".join([*_beyond_floats(values, numbers[mark]), *doubts])
        return Decision(fmt, reason_for(things, values, read), numbers[mark], proven, doubt)

    @classmethod
    def _learn(cls, values: Values, decimal: str) -> Self:
        parts = Numerals.split(values.texts, decimal)
        positive, negative, templates = _learn_templates(parts, values.filled)
        counts = values.filled * tx.among(parts.template, templates)
        sizes, exponent = parts.sizes, Exponent.learn(parts, counts)
        typical = counts * ((tx.lengths(parts.letter) > 0) == bool(exponent and exponent.always))
        nonzero = typical * (sizes != 0)
        decimals = numerals.decimal_widths(parts.fraction, nonzero if nonzero.any() else typical)
        group = tx.extract(parts.whole, r"\d+(?P<mark>\D?).*")["mark"]
        grouped = counts * (tx.lengths(parts.whole) > 4) * (tx.lengths(group) > 0)
        infinite = values.counts * tx.matches(values.texts, INFINITY)
        most, others = decimals[-1], sizes[counts > typical].tolist()
        rounded = most < _LONG and all(round(size, most) == size for size in others)
        if exponent and exponent.always:  # 12.5E3 needs more decimals as 1.25E4
            rounded &= not counts[tx.lengths(parts.whole) > 1].any()
        fmt = cls(
            decimals=decimals,
            rounded=rounded,
            decimal=decimal,
            group=tx.commonest(group, grouped),
            lakhs=bool(counts[tx.matches(parts.whole, r"\d+\D\d\d\D.*")].any()),
            width=_learn_width(parts, typical, sizes),
            positive=positive,
            negative=negative,
            exponent=exponent,
            infinity=tx.commonest(values.texts, infinite, "inf").lstrip("+-"),
        )
        zeros = counts * (sizes == 0) * ~tx.matches(parts.template, ".*-.*")
        zero = tx.commonest(values.texts, zeros)
        return fmt if not zero or zero == _zero_of(fmt) else replace(fmt, zero=zero)

    @property
    def kind(self) -> str:
        whole = self.decimals == (0,) and self.rounded and not self._is_scientific
        return "integer" if whole else "number"

    @property
    def _is_scientific(self) -> bool:
        return self.exponent is not None and self.exponent.always

    @property
    def settings(self) -> dict[str, Any]:
        may_mislead = "," in (self.decimal, self.group) or self.decimals[-1] == 3
        return {"decimal": self.decimal} if may_mislead else {}

    @property
    def natural_dtype(self) -> str:
        return "Int64" if self.kind == "integer" else "float64"

    def describe(self) -> str:
        example = 1234.0 if self.kind == "integer" else 1234.5
        pattern = self.spell(np.array([example]))[0].as_py()
        fewest, most = self.decimals[0], self.decimals[-1]
        if not self.rounded:
            return f"like {pattern}, at full precision"
        return f"like {pattern}" + (f", up to {most} decimals" if most > max(fewest, 1) else "")

    def canonical(self) -> Self:
        exponent = None
        if self.exponent and self.kind != "integer":
            exponent = Exponent("always") if self._is_scientific else Exponent()
        exact = tuple("-" * is_negative(text) + re.sub(r"\D", "", text) for text in self.exact)
        return type(self)(self.decimals, self.rounded, exponent=exponent, exact=exact)

    def with_common(self, values: Values, rarity: RarityThreshold) -> Self:
        if self.kind != "integer" or tx.lengths(values.texts).max(initial=0) <= _LONG:
            return self
        long = np.abs(self.read(values.texts)) >= _EXACT_INTEGERS
        exact = long & rarity.is_common(values) & ~tx.matches(values.texts, INFINITY)
        return replace(self, exact=tuple(sorted(pc.filter(values.texts, exact).to_pylist())))

    def read(self, texts: Texts) -> Floats:
        simple = tx.matches(texts, _PLAIN if self.decimal == "." else r"-?\d+")
        numbers = tx.to_floats(tx.choose(simple, texts, None))
        if not simple.all():
            numbers[~simple] = self._read_formatted(pc.filter(texts, ~simple))
        return numbers + 0.0  # which drops the sign of a zero

    def _read_formatted(self, texts: Texts) -> Floats:
        parts = Numerals.split(texts, self.decimal)
        numbers = tx.look_up(parts.template, self._sign) * parts.sizes
        infinite = np.where(tx.matches(texts, "-.*"), -np.inf, np.inf)
        return np.where(tx.matches(texts, INFINITY), infinite, numbers)

    def _sign(self, template: str) -> float:
        unit = unit_of(self.positive)
        signs = {"+#": 1, "#": 1, "-#": -1, "−#": -1, unit: 1, f"+{unit}": 1, f"-{unit}": -1}
        signs |= {unit.replace("#", "-#"): -1, "".join(self.positive.split()): 1}
        signs |= {"".join(self.negative.split()): -1}
        return signs.get("".join(template.split()), np.nan)

    def spell(self, numbers: Floats) -> Texts:
        sizes = np.where(np.isinf(numbers), 0, np.abs(numbers))
        if self.exponent is None:
            body = self._punctuate(self._positional(sizes))
        else:
            if self.rounded and not self._is_scientific:
                sizes = tx.to_floats(self._positional(sizes))
            far = self.exponent.suits(sizes)
            body = self._punctuate(self._positional(np.where(far, 0, sizes)))
            body = pc.replace_with_mask(body, far, self._scientific(sizes[far], self.exponent))
        zero = ~tx.matches(body, ".*[1-9].*")
        positive, negative = self.positive.split("#"), self.negative.split("#")
        texts = tx.choose(
            (numbers < 0) & ~zero,
            tx.join(negative[0], body, negative[1]),
            tx.join(positive[0], body, positive[1]),
        )
        if self.zero is not None:
            texts = tx.choose(zero, self.zero, texts)
        if self.exact:
            known = dict(zip(self.read(tx.texts_of(self.exact)).tolist(), self.exact, strict=True))
            texts = pc.coalesce(tx.texts_of(map(known.get, numbers.tolist())), texts)
        texts = tx.choose(numbers == np.inf, self.infinity, texts)
        return tx.choose(numbers == -np.inf, f"-{self.infinity}", texts)

    def _positional(self, sizes: Floats) -> Texts:
        """Digits with a point, no exponent and no more decimals than the column has."""
        texts = pa.array(sizes).cast(pa.string())
        most = self.decimals[-1] if self.rounded else 999
        redo = ~tx.matches(texts, rf"\d+(\.\d{{0,{min(most, 30)}}})?")

        def write(size: float) -> str:
            return f"{Decimal(repr(round(size, most))):f}" if size < 1e16 or most else f"{size:.0f}"

        return pc.replace_with_mask(texts, redo, tx.texts_of(map(write, sizes[redo].tolist())))

    def _scientific(self, sizes: Floats, exponent: Exponent) -> Texts:
        most = self.decimals[-1] if self.rounded and exponent.always else None
        written = [np.format_float_scientific(size, most) for size in sizes.tolist()]
        parts = tx.extract(tx.texts_of(written), r"(?P<mantissa>.*)e(?P<power>.*)")
        style = self if exponent.always else replace(self, decimals=exponent.decimals, width=1)
        powers = exponent.spell(tx.to_floats(parts["power"]))
        return tx.join(style._punctuate(parts["mantissa"]), powers)

    def _punctuate(self, positional: Texts) -> Texts:
        halves = pc.split_pattern(tx.join(positional, "."), ".", max_splits=2)
        whole, bare = pc.list_element(halves, 0), pc.utf8_rtrim(pc.list_element(halves, 1), "0")
        needed, widths = tx.lengths(bare), np.array([*self.decimals, 0])
        zeros = np.maximum(widths[np.searchsorted(self.decimals, needed)] - needed, 0)
        fraction = tx.join(bare, pc.binary_repeat("0", zeros))
        whole = pc.utf8_lpad(whole, self.width, "0")
        if self.width == 0:
            whole = tx.choose(tx.among(whole, ["0"]) & (tx.lengths(fraction) > 0), "", whole)
        if self.group:
            whole = self._grouped(whole)
        return tx.choose(tx.lengths(fraction) > 0, tx.join(whole, self.decimal, fraction), whole)

    def _grouped(self, whole: Texts) -> Texts:
        backwards = pc.utf8_reverse(whole)
        last, rest = (pc.utf8_slice_codeunits(backwards, *span) for span in ((0, 3), (3, 999)))
        run = r"(\d\d?)" if self.lakhs else r"(\d\d?\d?)"
        rest = pc.replace_substring_regex(rest, run, rf"{self.group}\1")
        return pc.utf8_reverse(tx.join(last, rest))


def _has_only_points(values: Values) -> bool:
    """Whether the numbers are plain, and have points that no thousands separator could be."""
    pointed = tx.matches(values.texts, r"-?\d+\.(\d\d?|\d{4,})")
    plain = pointed | tx.matches(values.texts, r"-?\d+")
    return bool(values.filled[pointed].any() and not values.filled[~plain].any())


def _learn_templates(parts: Numerals, counts: Ints) -> tuple[str, str, list[str]]:
    """The usual positive and negative templates, and all that have their unit or none."""
    templates = parts.templates(counts) or ["#"]
    unit = unit_of(templates[0])
    if unit == "#" and len(templates) > 1:  # a bare 0 may outnumber the amounts
        unit = unit_of((parts.templates(counts * (parts.sizes != 0)) or templates)[0])
    own = [template for template in templates if unit_of(template) == unit] or ["#"]
    positive = next((t for t in own if not is_negative(t)), re.sub(r"[-−()]", "", own[0]))
    negative = next((t for t in own if is_negative(t)), "-" + positive.replace("+", ""))
    return positive, negative, [*own, "#", "-#"]


@lru_cache(256)
def _zero_of(fmt: Number) -> str:
    return str(fmt.spell(np.zeros(1))[0].as_py())


def _learn_width(parts: Numerals, counts: Ints, sizes: Floats) -> int:
    written = tx.lengths(parts.whole)
    if counts[written == 0].sum() > counts[(written > 0) & (sizes > 0) & (sizes < 1)].sum():
        return 0
    padded = counts[tx.matches(parts.whole, r"0\d+")].any()
    return max(int(written[counts > 0].min()), 1) if padded else 1


def _are_codes(values: Values, numbers: Floats) -> bool:
    """Whether its integers recur, and are so long and so close that floats would merge them."""
    long = (np.abs(numbers) >= _EXACT_INTEGERS) & np.isfinite(numbers) & (values.counts > 0)
    told_apart, distinct = len(np.unique(numbers[long])), long.sum()
    return bool(0 < 2 * told_apart <= distinct <= values.counts[long].sum() / 2)


def _beyond_floats(values: Values, numbers: Floats) -> Iterator[str]:
    """Numerals such as 1e-400 and 1e400, which are read as zero and as infinity."""
    ends = (numbers == 0) | np.isinf(numbers)
    numbers, counts = numbers[ends], values.counts[ends]
    counts = counts * tx.matches(pc.filter(values.texts, ends), r"[^eE]*[1-9].*")
    if small := counts[numbers == 0].sum():
        yield f"{small:,} of its numbers are nearer to zero than 5e-324, and are read as 0"
    if large := counts[numbers != 0].sum():
        yield f"{large:,} of its numbers are beyond 1.8e308, and are kept as labels"


def _doubt(fmt: Number) -> str:
    roles = ["a thousands separator", "a decimal mark"]
    assumed, other = roles if fmt.group else reversed(roles)
    return (
        f"its numbers look like 1{fmt.group or fmt.decimal}234, and the mark was read as "
        f'{assumed}. If it is {other}, set decimal = "," for the column in the schema file'
    )
