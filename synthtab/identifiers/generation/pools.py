"""Names, streets and words from Faker, drawn once so that rows need only index them."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from synthtab.core.cells import Ints
from synthtab.core.counter_rng import CounterRNG
from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.identifiers.detection.evidence import Case

if TYPE_CHECKING:
    from faker import Faker

Texts = NDArray[np.object_]

Repeating = Literal["freely", "if they run out", "never"]

EITHER, FEMALE, MALE = range(3)


def check_locale(locale: str) -> None:
    from faker.config import AVAILABLE_LOCALES

    if locale.replace("-", "_") not in AVAILABLE_LOCALES:
        raise SynthtabError(
            f"There are no names and addresses for the locale {locale!r}. Give one such as "
            f"en_US, de_DE or ja_JP. {nearest_name(locale, AVAILABLE_LOCALES)}"
        )


@dataclass(frozen=True)
class NamePool:
    """Names, and the same names as an e-mail address spells them. Women's come first."""

    names: Texts
    handles: Texts
    women: int
    men: int

    @property
    def initials(self) -> Texts:
        return np.array([name[0] for name in self.names], dtype=object)


@dataclass(eq=False)
class FakerPools:
    locale: str
    rng: CounterRNG
    # Of the user's own values: those drawn so far, and those to come.
    drawn: dict[Hashable, tuple[list[str], Iterator[str]]] = field(default_factory=dict)

    def faker(self, purpose: str, *, locale: str | None = None, weighted: bool = False) -> "Faker":
        from faker import Faker

        faker = Faker(locale or self.locale, use_weighting=weighted)
        faker.seed_instance(self.rng.named(purpose).key)
        return faker

    @cached_property
    def first_names(self) -> NamePool:
        faker = self.faker("first")
        women, men = _by_handle(faker, "first_name_female"), _by_handle(faker, "first_name_male")
        # Distinct people need distinct names, so a name that suits both goes to one side.
        both = sorted(women.keys() & men.keys())
        for side, given_up in ((women, both[::2]), (men, both[1::2])):
            for handle in given_up:
                del side[handle]
        return _pool(women, men)

    @cached_property
    def last_names(self) -> NamePool:
        faker = self.faker("last")
        return _pool(_by_handle(faker, "last_name_female"), _by_handle(faker, "last_name_male"))

    @cached_property
    def streets(self) -> list[tuple[str, str]]:
        streets = _around_number(self.faker("street").street_address)
        # Where streets have no names, as in Japan, Faker falls back on an English stand-in.
        stand_ins = all(after.endswith(" Street") for _, after in streets)
        return self.addresses if stand_ins else streets

    @cached_property
    def addresses(self) -> list[tuple[str, str]]:
        return _around_number(self.faker("address").address)

    @cached_property
    def towns(self) -> list[str]:
        faker = self.faker("town")
        return sorted({faker.city() for _ in range(2000)})

    @cached_property
    def words(self) -> Texts:
        """Latin, so that nobody takes filler for something a person wrote."""
        words = self.faker("words", locale="la").get_words_list()
        return np.array(sorted(set(words)), dtype=object)

    @cached_property
    def prose(self) -> str:
        return " ".join(self.words[self.rng.below(np.arange(20_000), len(self.words))])


@dataclass(frozen=True)
class WriteContext:
    """What a format needs to write the `size` values numbered from `first`."""

    size: int
    rng: CounterRNG
    pools: FakerPools
    column: str = ""  # the columns of one person share a generator, and differ only in this
    sexes: Ints | int = EITHER  # the sex that each number's person must have
    has_middle: bool = True  # whether these people have a middle name
    repeating: Repeating = "freely"  # whether two numbers may get one of the user's own values
    first: int = 0  # the numbers below it were those of earlier batches

    @property
    def end(self) -> int:
        return self.first + self.size

    def shuffled(self, numbers: Ints) -> Ints:
        """The batch's own numbers in a random order."""
        return self.first + self.scatter(numbers - self.first, self.size)

    def scatter(self, numbers: Ints, space: int) -> Ints:
        """A random place in `range(space)` for each number. Numbers below `space` never collide."""
        return self.rng.named("scatter").shuffle(numbers % space, space)

    def in_laps(self, numbers: Ints, space: int) -> Ints:
        """The same, but they go on past `space` when it is used up, and never collide."""
        return numbers - numbers % space + self.scatter(numbers, space)


def _by_handle(faker: "Faker", part: str) -> dict[str, str]:
    from faker.decode import unidecode

    draw = getattr(faker, part)
    names = sorted({draw().strip() for _ in range(2500)} - {""})
    # Japanese names come with their readings, which cannot be told from the characters.
    listed = [getattr(draw.__self__, f"{side}_name_pairs", ()) for side in ("first", "last")]
    readings = {pair[0]: pair[-1] for pairs in listed for pair in pairs}
    handles = (re.sub("[^a-z]", "", unidecode(readings.get(n, n)).lower()) for n in names)
    pairs = enumerate(zip(handles, names, strict=True))
    return {handle or f"u{place}x": name for place, (handle, name) in pairs}


def _pool(women: dict[str, str], men: dict[str, str]) -> NamePool:
    names = np.array([*women.values(), *men.values()], dtype=object)
    return NamePool(names, np.array([*women, *men], dtype=object), len(women), len(men))


def _around_number(draw: Callable[[], str]) -> list[tuple[str, str]]:
    """Addresses as the text before and after the house number."""
    lines = (draw().replace("\n", ", ") for _ in range(1000))
    civilian = (line for line in lines if not re.search(r"\b[ADF]PO A[AEP]\b", line))
    pieces = (re.split(r"\d+", line, maxsplit=1) for line in civilian)
    return sorted({(cut[0], cut[1]) if cut[1:] else (cut[0] + " ", "") for cut in pieces})


def in_case(texts: Sequence[str], case: Case) -> Sequence[str]:
    return texts if case == "mixed" else list(map(getattr(str, case), texts))
