"""Validates the name of a model, a user or a simulator."""

import re
import unicodedata

from maproom.common.errors import InvalidArgumentError

MAX_NAME_LENGTH = 60
_MAX_EMAIL_LENGTH = 254
# Persian and Indic names are spelled with the zero-width joiners, and Japanese ones with the dot.
_USER_NAME_PUNCTUATION = " ._-,()'\N{RIGHT SINGLE QUOTATION MARK}\u200c\u200d\u00b7\u30fb"


def validate_name(name: str, resource_type: str) -> None:
    """Raise `InvalidArgumentError`, which mentions `resource_type`, unless `name` is valid."""
    if not re.fullmatch(r"\w[\w .-]*", name) or len(name) > MAX_NAME_LENGTH or name.endswith(" "):
        raise InvalidArgumentError(
            f"{name[:80]!r} cannot name a {resource_type}; use 1 to {MAX_NAME_LENGTH} letters, "
            "digits, spaces, dots, dashes or underscores, and begin with a letter or digit"
        )


def validate_user_name(name: str) -> None:
    """Raise `InvalidArgumentError` unless `name` is valid. It allows what people's names hold."""
    has_valid_characters = all(
        character in _USER_NAME_PUNCTUATION or unicodedata.category(character)[0] in "LMN"
        for character in name[:MAX_NAME_LENGTH]
    )
    if not (has_valid_characters and re.fullmatch(r"\w.*(?<! )", name)) or name[MAX_NAME_LENGTH:]:
        raise InvalidArgumentError(
            f"{name[:80]!r} cannot name a user; use 1 to {MAX_NAME_LENGTH} letters, digits, spaces "
            "or any of . , - _ ' ( ), and begin with a letter or digit"
        )


def get_name_key(name: str) -> str:
    """Return what two spellings of one user name share, whatever their case or Unicode form."""
    return unicodedata.normalize("NFC", name).casefold().replace("\u2019", "'")


def is_email(text: str) -> bool:
    """Return whether `text` has the form of an email address."""
    if len(text) > _MAX_EMAIL_LENGTH or not text.isprintable():
        return False
    return bool(re.fullmatch(r"\w[^\s@,;<>]*@[^\s@,;<>]+", text))
