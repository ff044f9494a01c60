"""Recognising free text, which can say anything about anyone."""

from synthtab.identifiers.detection.details import details_among, holds_details
from synthtab.identifiers.detection.evidence import ColumnEvidence, Guess
from synthtab.identifiers.detection.names import mentions_someone

_HEADER = (
    r"notes?|comments?|remarks?|feedback|review|message|text|body|narrative|memo|bio|summary"
    r"|bemerkung\w*|notiz\w*|[ck]omm?enta\w+|observa[cç]\w+|комментарии|备注|備考"
)
_MOST = 0.8  # with fewer, the labels that hold details are redacted and the others learned


def find_text(column: ColumnEvidence) -> str | None:
    if column.measure != "category":
        return None
    details = details_among(column.name, column.frequent)
    if details and column.share(lambda value: holds_details(value, details)) > _MOST:
        return "most of its values hold personal details or secrets"
    if column.distinct < 5:
        return None
    varied = column.uniqueness > 0.2 or column.distinct >= 20
    if column.header_has(_HEADER) and varied and column.share(r".*\s.*|.{12,}") > 0.5:
        return "its header and values are those of free text"
    if column.topic == "thing":
        return None
    wordy = column.share(lambda value: value.count(" ") >= 4)
    long = varied and column.share(r"(\S+\s+){12}.*") > 0.5
    if long or (wordy > 0.5 and column.uniqueness > 0.5):
        return "its values are sentences"
    if varied and column.share(r".*\w \w.*") > 0.5 and column.share(mentions_someone) > 0.5:
        return Guess("its values seem to mention people")
    return None
