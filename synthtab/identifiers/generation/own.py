"""The user's own values for a column: those of a Faker provider, a pattern or a list."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from synthtab.core.cells import Ints
from synthtab.core.counter_rng import LARGEST
from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.core.patterns import example, flaw_of
from synthtab.core.position import OutOfKeysError
from synthtab.core.records import stored
from synthtab.identifiers.generation.pools import WriteContext

# Each takes no argument, gives one short value, and reads neither the clock nor a file.
_PROVIDERS = """
    name name_female name_male first_name first_name_female first_name_male last_name prefix suffix
    address street_address street_name building_number secondary_address city state state_abbr
    administrative_unit postcode zipcode country country_code latitude longitude
    company company_suffix catch_phrase bs job phone_number msisdn country_calling_code
    email safe_email free_email company_email user_name domain_name hostname url uri slug
    ipv4 ipv4_private ipv6 mac_address port_number user_agent uuid4 md5 sha1 sha256 password
    ssn ein passport_number license_plate vin iban bban swift aba
    credit_card_number credit_card_provider credit_card_security_code currency_code currency_name
    ean ean8 ean13 isbn10 isbn13 file_name file_extension file_path mime_type
    color_name safe_color_name hex_color language_code language_name locale timezone
    word sentence paragraph text emoji boolean random_digit random_int random_letter
"""
PROVIDERS = tuple(sorted(_PROVIDERS.split()))
_POOL = 5000  # draws, where values may repeat
_PATIENCE = 1000  # draws in a row that give nothing new


@stored("OwnValues")
class OwnValues:
    """One of the three is given. Each has the name of its key in the schema file."""

    faker: str | None = None
    pattern: str | None = None
    values: tuple[str, ...] = ()

    capacity = LARGEST  # it is only by drawing that they are found to run out

    def __post_init__(self) -> None:
        if self.faker is not None and self.faker not in PROVIDERS:
            raise SynthtabError(
                f"There is no provider {self.faker!r}. {nearest_name(self.faker, PROVIDERS)} "
                f"The providers are {', '.join(PROVIDERS)}."
            )
        if self.pattern is not None and (flaw := flaw_of(self.pattern)):
            raise SynthtabError(
                f"Cannot write values of the pattern {self.pattern!r}: {flaw}. Give a regular "
                r"expression in single quotes, as in pattern = '[A-Z]{2}-\d{4}'."
            )

    def describe(self) -> str:
        if self.faker:
            return f"from Faker's {self.faker}"
        return f"of the pattern {self.pattern}" if self.pattern else "from a list"

    def write(self, numbers: Ints, context: WriteContext) -> Sequence[str]:
        key = self, context.column, context.repeating
        if key not in context.pools.drawn:
            context.pools.drawn[key] = [], self._stream(context)
        pool, stream = context.pools.drawn[key]
        wanted = int(numbers.max(initial=-1)) + 1
        if context.repeating == "freely":
            wanted = len(self.values) or min(wanted, _POOL)
        pool += islice(stream, max(wanted - len(pool), 0))
        if wanted and len(pool) < (wanted if context.repeating == "never" else 1):
            raise OutOfKeysError(
                f"The column {context.column!r} needs more than the {len(pool):,} different values "
                f"that it can take {self.describe()}. Give it more in the schema file, or ask for "
                "fewer rows."
            )
        is_drawn = (numbers >= len(pool)) | (bool(self.values) and context.repeating == "freely")
        places = np.where(is_drawn, context.rng.below(numbers, max(len(pool), 1)), numbers)
        return [pool[place] for place in places.tolist()]

    def _stream(self, context: WriteContext) -> Iterator[str]:
        """The same in every chunk and process, so that a number always has one value."""
        rng, seen = np.random.default_rng(context.rng.named(context.column).key), set[str]()
        if self.values:
            shuffled = [self.values[place] for place in rng.permutation(len(self.values))]
            yield from shuffled if context.repeating == "freely" else dict.fromkeys(shuffled)
            return
        draw, misses = self._drawing(context, rng), 0
        # The last few values of a pattern take about as many draws as it has values.
        while misses < _PATIENCE + 10 * len(seen) * (context.repeating == "never"):
            misses += 1
            if (text := draw()) and text not in seen:
                misses = 0
                seen.update([text] * (context.repeating != "freely"))
                yield text

    def _drawing(self, context: WriteContext, rng: np.random.Generator) -> Callable[[], str]:
        if not self.faker:
            return lambda: example(self.pattern or "", rng, plain=False)
        provider = getattr(context.pools.faker(f"own {context.column}"), self.faker, None)
        if provider is None:
            raise SynthtabError(
                f"Column {context.column!r} takes Faker's {self.faker}, which the locale "
                f"{context.pools.locale} lacks. Choose another provider or locale."
            )
        return lambda: str(provider()).replace("\n", " " if self.faker == "text" else ", ")
