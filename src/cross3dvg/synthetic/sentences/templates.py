"""Templates with nested choices: "{next to|{right |}by} the bed"."""

import re
from collections.abc import Iterator
from functools import cache
from random import Random

Parts = list["str | list[Parts]"]


def expand(template: str, random: Random) -> str:
    """One of the texts that the template stands for."""
    return _draw(_parsed(template), random) if "{" in template else template


@cache
def _parsed(template: str) -> Parts:
    return _alternatives(iter(re.findall(r"[{|}]|[^{|}]+", template)))[0]


def _alternatives(tokens: Iterator[str]) -> list[Parts]:
    options: list[Parts] = [[]]
    for token in tokens:
        if token == "}":
            break
        if token == "|":
            options.append([])
        else:
            options[-1].append(_alternatives(tokens) if token == "{" else token)
    return options


def _draw(parts: Parts, random: Random) -> str:
    text = ""
    for part in parts:
        text += part if isinstance(part, str) else _draw(part[int(random.random() * len(part))], random)
    return text
