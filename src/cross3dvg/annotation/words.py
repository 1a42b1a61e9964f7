"""Text as people type it."""

import unicodedata

from cross3dvg.errors import InputError


def printable(text: str) -> str:
    """Without control characters and half characters, which databases refuse and terminals obey."""
    return "".join(letter for letter in text if letter == "\n" or unicodedata.category(letter) not in ("Cc", "Cs"))


def one_line(text: str, what: str, limit: int) -> str:
    line = printable(" ".join(text.split())).strip()
    if not 0 < len(line) <= limit:
        raise InputError(f"{what} must have 1 to {limit:,} characters")
    return line
