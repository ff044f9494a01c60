"""Recognising passwords, PINs and tokens: whole columns of them, or one inside a label."""

import re

from synthtab.identifiers.detection.evidence import ColumnEvidence

_PASSWORD = (
    r"\w*pass ?(word|phrase|code|wd)s?|pwd|\w*passwort|\w*kennwort|\w*wachtwoord|mot de passe|mdp"
    r"|contrasena|senha|palavra passe|has[lł]o|heslo|jelszo|losenord|passord|adgangskode|salasana"
    r"|sifre|parola|kata sandi|mat khau|geheimzahl|пароль"
    r"|\w*(密码|密碼|パスワード|暗証番号|비밀번호)"
    r"|secret|credentials?|(api|access|secret|private|auth|licen[cs]e|encryption|signing) ?key"
    r"|(security|secret) answer|cv[vc]|(security|access|recovery|verification|door|alarm) code"
)
_MAYBE_PASSWORD = r"pin|pw|pass|otp|token|clave|salt|hash|cookie|auth|authorization"
_TRAILER = r"( (hash|hashed|value|text|plain|plaintext|enc|encrypted|code|number|no))?$"
_ABOUT_SECRET = r"^(has|is|uses?|needs?|forgot|changed|reset|num|n|days|time)|count|length"

_FIELD = _PASSWORD.replace(r"\w*", "").replace(" ", "[ _-]")  # the same, as a key in a text
_TOKEN = re.compile(
    r"\beyJ[\w-]{8,}+\.|\b([sr]k[_-]|gh[opsu]_|glpat-|xox[abp]-|hf_)(?=[\w-]{0,40}[\dA-Z])[\w-]{12}"
    r"|\bA[KS]IA[A-Z\d]{16}|\bAIza[\w-]{20}|\$(2[abxy]|argon2id?|[156])\$|PRIVATE KEY-"
    r"|://[^\s/:@]{1,60}:[^\s/@]{1,60}@|\bBearer [\w.-]{0,40}\d"
    r"|(?i:://\S{0,80}hook\S{0,80}/(?=[\w-]{0,40}\d)[\w-]{20}|[?&](key|sig|signature|auth)=[\w%-]{16})"
    rf"|(?i:(?<![a-z])(?:{_FIELD}|pin|pw|token)"
    r"""(["']? ?=|["'] ?:|:(?= ?\S{0,30}\d)| (is )?(?=\S{0,30}\d\d\d)) ?["']?"""
    r"(?!(true|false|null|none|yes|no)\b)[^\s\"',}]{3})"
    rf"|(?i:(?<![a-z])(?:{_FIELD}): ?(?!\w*ed$|reset|invalid|missing|strong|weak)\S{{6,80}}$)"
)
_UUID = re.compile(r"\b\w{8}(-[\da-fA-F]{4}){3}-\w{12}\b")
_RUN = re.compile(r"[A-Za-z\d]{16,}")
_SETTING = re.compile(rf"(?i)(?:[\w .:/-]{{0,60}}[_.:/-])?(?:{_FIELD}|pass|token|salt)")


def holds_credential(label: str) -> bool:
    """Such as a password in a URL. A hash or a UUID may only be a thing's name."""
    return bool(_TOKEN.search(label))


def holds_secret(label: str) -> bool:
    is_random = _UUID.search(label) or any(map(_is_random, _RUN.findall(label)))
    return holds_credential(label) or bool(is_random)


def names_secret(label: str) -> bool:
    """Whether it is a setting's name, such as `smtp.password`, whose value is a secret."""
    return bool(_SETTING.fullmatch(label))


def is_secret(column: ColumnEvidence) -> bool:
    """Whether its header says that it holds secrets, and its values are no answers or counts."""
    if column.header_has(_ABOUT_SECRET) or column.measure in ("time", "seconds"):
        return False
    numeric = column.share(r"\d{3,}") > 0.8
    if column.header_has(f"(?:{_PASSWORD}){_TRAILER}"):
        answers = column.distinct <= 3 and column.share(r"[^\W\d]{1,5}|\d") == 1
        return numeric or (column.measure == "category" and not answers)
    if not column.header_has(f"(?:{_MAYBE_PASSWORD}){_TRAILER}"):
        return False
    if numeric:  # India's postcodes are PIN codes too
        postal = column.header_has("pin code") and column.share(r"\d{6}") > 0.8
        return column.header_has("pin|otp|pw|clave") and not postal
    return column.measure == "category" and column.share(r"(?=.*\d)(?=.*[^\W\d])\S{6,}") > 0.5


def _is_random(run: str) -> bool:
    """Hexadecimal, or changing between digits and cases far more often than words do."""
    if re.fullmatch(r"[\da-fA-F]+", run):
        return len(re.findall(r"\d\D|\D\d", run)) >= 2
    return len(re.findall(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=\D)", run)) > len(run) / 4
