"""Text as people type it."""

import re
import unicodedata

from cross3dvg.errors import InputError

MAX_DESCRIPTION_CHARACTERS = 1000
UNITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
UNITS += ["thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
MOST_COUNTED = 9
"""People count things in a room up to about here: "the one with two doors"."""


def printable(text: str) -> str:
    """Without control characters and half characters, which databases refuse and terminals obey."""
    return "".join(letter for letter in text if letter == "\n" or unicodedata.category(letter) not in ("Cc", "Cs"))


def tidied(text: str) -> str:
    return printable(" ".join(text.split())).strip()


def one_line(text: str, what: str, limit: int) -> str:
    line = tidied(text)
    if not 0 < len(line) <= limit:
        raise InputError(f"{what} must have 1 to {limit:,} characters")
    return line


def gives_id_away(text: str, object_id: int, label: str) -> bool:
    """Whether a description holds the id, in digits or in words. A small number may still count things."""
    text = unicodedata.normalize("NFKC", text).casefold()
    if object_id > MOST_COUNTED:
        digit_by_digit = r"\W*".join(UNITS[int(digit)] for digit in str(object_id))
        return bool(re.search(rf"(?<!\d)0*{object_id}(?!\d)|\b(?:{_spelt(object_id)}|{digit_by_digit})(?:th)?\b", text))
    digit = rf"(?<!\d)(?<!\d\.)0*{object_id}(?!\.?\d)"
    number = rf"(?:{digit}|\b{UNITS[object_id]}\b)"
    named = rf"(?:#|\b(?:number(?:ed)?|num|nr|no\.|id|label(?:l?ed)?|tag(?:ged)?|marked)(?:\W+is)?)\W*{number}"
    # "Chair two, by the door" and "it is two", but not "the chair two metres from the door" or "the red one".
    kinds = "|".join(["object", "item", "(?<!there )is", *map(re.escape, label.casefold().split()[-1:])])
    uncounted = rf"(?:(?:^|\b(?:{kinds}))\W*{number}|{digit})"
    return bool(re.search(rf"{named}|{uncounted}\s*(?:$|[^\w\s-]|(?:is|in|on|at|by|near|next|here)\b)", text))


def _spelt(number: int) -> str:
    """As a pattern that takes any spacing, and an "and" after hundreds."""
    if number < len(UNITS):
        return UNITS[number]
    if number < 100:
        head, rest = TENS[number // 10 - 2], number % 10
    else:
        size, name = (100, "hundred") if number < 1000 else (1000, "thousand")
        count, rest = divmod(number, size)
        head = rf"(?:{_spelt(count)}|a)\W*{name}" if count == 1 else rf"{_spelt(count)}\W*{name}"
    return rf"{head}\W*(?:and\W+)?{_spelt(rest)}" if rest else head
