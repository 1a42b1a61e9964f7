"""Which storey a sentence asks for. Relations hold within a storey, so the networks never read these words."""

import re
from typing import NamedTuple

ORDINALS = {"first": 0, "second": 1, "third": 2, "fourth": 3, "fifth": 4, "sixth": 5}
ORDINALS |= {"1st": 0, "2nd": 1, "3rd": 2, "4th": 3, "5th": 4, "6th": 5}

_STOREY = re.compile(
    r"(?:\b(?:that|which|it) (?:is|'s) )?(?:\b(?:up |down )?(?:on|in|at|from) )?\b(?:"
    r"(?P<word>upstairs|downstairs)"
    rf"|(?:the )?(?P<which>ground|bottom|lowest|lower|upper|top|highest|this|my|{'|'.join(ORDINALS)}) (?:floor|store?y)"
    r"(?! (?:lamp|mat|fan|plan|cushion|mirror|cabinet|tile|vase)s?\b)"
    r"|the (?P<place>basement|cellar|attic)"
    r")\b"
)


class StoreyRequest(NamedTuple):
    said: str
    kind: str
    places: range
    """Of its words in the sentence."""

    def storeys(self, count: int, here: int | None) -> range:
        """Of `count` storeys, with the speaker on `here`. The first floor is the lowest, as in America."""
        if self.kind in ORDINALS:
            return range(count)[ORDINALS[self.kind] :][:1]
        if self.kind in ("this", "my"):
            return range(count) if here is None else range(here, here + 1)
        if self.kind in ("upstairs", "upper"):
            return range(1 if here is None else min(here + 1, count - 1), count)
        if self.kind in ("downstairs", "lower"):
            return range(count - 1 if here is None else max(here, 1))
        return range(count - 1, count) if self.kind in ("top", "highest", "attic") else range(1)


def storey_request(words: list[str]) -> StoreyRequest | None:
    text = " ".join(words)
    if not (found := _STOREY.search(text)):
        return None
    start = len(text[: found.start()].split())
    places = range(start, start + len(found[0].split()))
    # "The ground floor" by itself asks for the floor.
    if all(place in places or word == "the" for place, word in enumerate(words)):
        return None
    kind = found["word"] or found["which"] or found["place"]
    return StoreyRequest(f"{kind} floor" if found["which"] else kind, kind, places)
