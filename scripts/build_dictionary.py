"""Rebuild the bundled dictionary: python scripts/build_dictionary.py /usr/share/wordnet

It holds the English words of MiniLM's own vocabulary, and WordNet 3.0's names for made things and foods.
"""

import sys
from pathlib import Path

import numpy as np

from cross3dvg.models.localiser.dictionary import DICTIONARY_FILE, ENDINGS, Dictionary
from cross3dvg.models.localiser.encoder import TextEncoder
from cross3dvg.progress import track

THINGS = {"06", "13"}
"""WordNet's numbers for its files of artefacts and foods."""
COMMONEST_TOKENS = 6000
"""These are kept whether or not WordNet lists them; it has no pronouns, prepositions or first names."""
NEWER_WORDS = """
airfryer airpods alexa beanbag bluetooth chromebook cooktop doorbell drone earbuds ebook ereader ethernet
futon gamepad hoodie hoverboard ikea ipad iphone keurig kindle lidar macbook multimeter nespresso nintendo playstation
powerbank quadcopter roomba scooter smartphone smartwatch soundbar stovetop subwoofer touchpad touchscreen trackpad
webcam whiteboard wifi workbench xbox"""


def read_wordnet(folder: Path) -> tuple[set[str], set[str]]:
    """All its single words that are not proper names, and those among them that name things."""
    words, things = set(), set()
    for part in ("noun", "verb", "adj", "adv"):
        words |= {line.split()[0] for line in (folder / f"{part}.exc").read_text().splitlines()}
        for line in (folder / f"data.{part}").read_text().splitlines():
            if not line.startswith(" "):
                _, category, _, count, *fields = line.split()
                lemmas = {lemma.partition("(")[0] for lemma in fields[: 2 * int(count, 16) : 2]}
                lemmas = {lemma for lemma in lemmas if lemma.isalpha() and lemma.islower()}
                words |= lemmas
                things |= lemmas if category in THINGS else set()
    return words, things


def main() -> None:
    english, things = read_wordnet(Path(sys.argv[1]))
    encoder = TextEncoder()

    def is_english(word: str) -> bool:
        return word in english or any(word.removesuffix(ending) + put_back in english for ending, put_back in ENDINGS)

    tokens = sorted(encoder.tokenizer.get_vocab().items(), key=lambda pair: pair[1])
    common = [
        word
        for word, rank in tokens
        if word.isascii() and word.isalpha() and (rank < COMMONEST_TOKENS or is_english(word))
    ]
    words = list(dict.fromkeys([*common, *NEWER_WORDS.split(), *sorted(things)]))
    Dictionary.build(words, np.array([encoder.embed(word) for word in track(words, "Embedding")])).save(DICTIONARY_FILE)
    print(f"{len(words):,} words")


if __name__ == "__main__":
    main()
