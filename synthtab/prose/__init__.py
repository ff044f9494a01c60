"""Text that is learned, with no network: its tokens, the details in it, and its vocabulary."""

from synthtab.prose.tokens import Corpus
from synthtab.prose.vocabulary import common_tokens, taught
from synthtab.prose.writing import written
