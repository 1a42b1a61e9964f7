"""From a noun and its clues to a query, a command, a question or a description."""

import re
from random import Random
from typing import NamedTuple

from cross3dvg.synthetic.sentences.drafts import Clue
from cross3dvg.synthetic.sentences.nouns import is_plural, plural
from cross3dvg.synthetic.sentences.relations import NUMBERS
from cross3dvg.synthetic.sentences.templates import expand

COMMAND = (
    "{||||can you |could you |now |robot, }{find|find|show me|select|pick|choose|locate|go to|point to|"
    "look at|look for|highlight|take me to|walk over to|bring me|get|grab|identify|move to|head to|check|clean|mark}"
)
REQUEST = (
    "{<x>|<x>|<x>|<x>|<x>|" + COMMAND + " <x>|" + COMMAND + " <x>{||| for me}|"
    "{where <is>|where <is>|which <is>|which one is|where can I find|can you see|do you see|<is> there} <x>{?|?|}|"
    "{I {want|need|mean|am looking for}|I'm looking for|I'd like|we need|it is|it's|this is|you want|looking for|"
    "the {target|object|answer|correct one} is|you are looking for|help me find} <x>}"
)
OPENING = (
    "{<this> <is> <x>|<this> <is> <x>|there <is> <x>|<they> <is> <x>|<x>|<x>|the {object|item|target} is <x>|"
    "{find|look for|I am looking for|I want|you will see} <x>}"
)
PLACED = "{||||||located |placed |positioned |situated |found }"
PICK = "{{pick|choose|select|find|take|I want|I mean|it is|it's|you want|go to} |}"
THING_TO = (
    "{something to <use>|something to <use>|something {I|you|one} can <use>|{a|the} thing to <use>|anything to <use>|"
    "the {thing|object|item} {used to|you would use to|that lets you} <use>}"
)
PLACE_TO = "{somewhere to|{a|a|the} {place|spot} to|{somewhere|a place where|the place where} {I|you} can} <use>"
USE_REQUEST = "{<x>|<x>|{I need|I want|find|find me|show me|is there|I'm looking for|give me|where is} <x>}"
COUNTING = "{how many <x>{| are there| do you see| are in the room}{|?}|{count|list} {the|all the} <x>|which <x>}"
CORRECTION = (
    "{{|no, |it is |I mean }not <y>{,| but|, but|.|, I mean|, I want|, it is} <x>|not <y>, <x>|"
    "{|find |I want |I mean |go to }<x>{, not| and not| but not| rather than| instead of|, not} <y>|"
    "{ignore|forget|skip|leave|never mind|do not pick|I don't want|I don't mean} <y>{,|.} {find|I want|pick|go to} <x>|"
    "instead of <y>, {|find |pick }<x>}"
)
ARTICLE = re.compile(r"\b(?:the|a|an) ")
A_BEFORE_VOWEL = re.compile(r"\ba (?=[aeio]|u[mpr])")


class Subject(NamedTuple):
    word: str
    namesakes: int = 0
    """How many objects the word fits; 0 if people might count differently."""
    several: bool = False
    is_use: bool = False


class _Said(NamedTuple):
    form: str
    text: str


def noun_phrase(word: str, clues: list[Clue], random: Random) -> str:
    """As in "the table by the window", to serve as an anchor."""
    return _agree(_phrase("the", word, [_say(clue, random) for clue in clues], random), word)


def sentence(subject: Subject, clues: list[Clue], random: Random) -> str:
    word = plural(subject.word) if subject.several else subject.word
    said = [_say(clue, random) for clue in clues]
    setting = next((_fill(clue.setting, clue, random) for clue in clues if clue.setting), "")
    if subject.is_use:
        text, word = _by_use(word, said, random), "thing"
    elif subject.several:
        text = _about_all(subject, said, random)
    else:
        text = _about_one(subject, clues, said, random, has_setting=bool(setting))
    if setting:
        text = f"{setting}{random.choice((', ', ', ', ' '))}{text}" if random.random() < 0.75 else f"{text}, {setting}"
    text = A_BEFORE_VOWEL.sub("an ", _agree(text, word)).replace("?,", ",").strip()
    return text + "." if random.random() < 0.3 and text[-1] != "?" else text


def correction(wanted: str, unwanted: str, random: Random) -> str:
    return expand(CORRECTION, random).replace("<x>", wanted).replace("<y>", f"the {unwanted}")


def _about_all(subject: Subject, said: list[_Said], random: Random) -> str:
    word, style = plural(subject.word), random.random()
    if style < 0.12:
        return _request(_phrase(random.choice(("every", "each")), subject.word, said, random), random)
    if style < 0.27:
        return expand(COUNTING, random).replace("<x>", _phrase("", word, said, random))
    articles = "{the|the|the|all the|all the|all|all of the|every one of the|any|those|}"
    if subject.namesakes in NUMBERS and not said and style > 0.85:
        articles = f"{{the|all}} {NUMBERS[subject.namesakes]}" if subject.namesakes > 2 else "{both|both the|the two}"
    return _request(_phrase(expand(articles, random), word, said, random), random)


def _about_one(subject: Subject, clues: list[Clue], said: list[_Said], random: Random, has_setting: bool) -> str:
    word, style = subject.word, random.random()
    ranks = any(clue.ranks for clue in clues)
    article = "the" if ranks or is_plural(word) or random.random() < 0.75 else "a"
    if style < (0.12 if clues else 0.35):
        bare = _phrase("", word, said, random)
        return bare if has_setting or random.random() < 0.5 else ARTICLE.sub("", bare)
    if clues and style < (0.55 if len(clues) > 1 else 0.3):
        return _description(word, clues, said, random)
    if clues and style > 0.9 and subject.namesakes > 1:
        return _among(subject, said, random)
    if clues and 0.8 < style <= 0.9 and clues[0].form == "place" and len(clues[0].anchors) == 1 and not has_setting:
        return _anchor_first(word, clues[0], said, random)
    if len(said) == 1 and said[0].form != "adjective" and 0.76 < style <= 0.8:
        return f"{random.choice(('which', 'what'))} {word} {_predicate(said[0], random)}?"
    return _request(_phrase(article, word, said, random), random)


def _request(phrase: str, random: Random) -> str:
    return expand(REQUEST, random).replace("<x>", phrase.strip())


def _phrase(article: str, word: str, said: list[_Said], random: Random) -> str:
    adjectives = [part.text for part in reversed(said) if part.form == "adjective"]
    text = " ".join([article, *adjectives, word]).strip()
    for position, part in enumerate(part for part in said if part.form != "adjective"):
        if position:
            # A bare second phrase would seem to be about the first one's anchor.
            joint = " and" if part.form == "place" else random.choice((" and with", ", with"))
        elif part.form == "having":
            joint = expand(" {with|with|with|that <has>|which <has>|having}", random)
        elif part.text.startswith(("not the ", "the one ", "what ")):
            joint = ","
        else:
            joint = expand("{||||| that <is>| that <is>| which <is>| located}", random)
            joint = " that <is>" if joint == " located" and part.text.startswith("no") else joint
        text += f"{joint} {part.text}"
    if " with no " in text and random.random() < 0.5:
        return text.replace(" with no ", random.choice((" without a ", " without any ", " without the ")))
    return text


def _predicate(part: _Said, random: Random) -> str:
    if part.form == "having":
        return f"<has> {part.text}"
    plain = part.form == "adjective" or part.text.startswith(("no", "the ", "what"))
    return f"<is> {'' if plain else expand(PLACED, random)}{part.text}"


def _description(word: str, clues: list[Clue], said: list[_Said], random: Random) -> str:
    """As in "this is a brown chair. It is next to the desk"."""
    opening, rest = [], []
    for clue, part in zip(clues, said, strict=True):
        if clue.ranks and (part.form == "adjective" or random.random() < 0.6):
            one = random.choice(("one", word))
            rest.append(_Said("adjective", _phrase("the", one, [part], random)))
        elif part.form == "adjective" and random.random() < 0.75:
            opening.append(part)
        else:
            rest.append(part)
    if rest and random.random() < 0.3:
        text = f"{_phrase('the', word, opening, random)} {_predicate(rest.pop(0), random)}"
    else:
        article = "the" if is_plural(word) else random.choice(("a", "a", "the"))
        text = expand(OPENING, random).replace("<x>", _phrase(article, word, opening, random))
    for part in rest:
        if part.form == "having" and not part.text.startswith("no") and random.random() < 0.4:
            text += f". there is {part.text}"
        else:
            text += expand("{. <they>|. <they>|. <they>|. the <noun>|, <they>| and <they>} ", random)
            text += _predicate(part, random)
    return text


def _among(subject: Subject, said: list[_Said], random: Random) -> str:
    """As in "there are three chairs. Pick the one by the door"."""
    count = expand(NUMBERS.get(subject.namesakes, "{many|several}"), random)
    opening = expand("{there are <n> <nouns>{| in the room| here}.|{of|out of|among} the {<n> |}<nouns>,}", random)
    one = _phrase("the", random.choice(("one", "one", subject.word)), said, random)
    return f"{opening.replace('<n>', count)} {expand(PICK, random)}{one}"


def _anchor_first(word: str, first: Clue, said: list[_Said], random: Random) -> str:
    """As in "find the bed, then the lamp next to it", or "next to the bed is a lamp"."""
    anchor = first.anchors[0].text
    if said[0].text.startswith("no") or not anchor.startswith(("the ", "a ")):
        return _request(_phrase("the", word, said, random), random)
    if random.random() < 0.45 and not first.ranks:
        target = _phrase("the" if is_plural(word) else "a", word, said[1:], random)
        return said[0].text + expand("{,|} {there <is>|<is>|you will find|you can see|stands} ", random) + target
    back = _Said("place", said[0].text.replace(anchor, "them" if is_plural(anchor) else "it"))
    opening = expand("{{find|look at|locate|go to|start at|first find} <a>{.|, then|, and then}|see <a>?} ", random)
    target = _phrase("the", word, [back, *said[1:]], random)
    return opening.replace("<a>", anchor) + expand("{find|pick|select|choose|look for|I want} ", random) + target


def _by_use(use: str, said: list[_Said], random: Random) -> str:
    at_place, use = use.startswith("@"), use.lstrip("@")
    if random.random() < 0.35:
        question = "{where {can|could|do|should} I|I {want|need|would like} to}" if at_place else "what can I use to"
        if not at_place and (" " not in use or use.endswith((" on", " in", " at", " with", " from", " through"))):
            question = "what {can|could|do|should} I"
        return _phrase("", f"{expand(question, random)} {use}", said, random)
    phrase = expand(PLACE_TO if at_place else THING_TO, random).replace("<use>", use)
    return expand(USE_REQUEST, random).replace("<x>", _phrase("", phrase, said, random))


def _say(clue: Clue, random: Random) -> _Said:
    return _Said(clue.form, _fill(clue.template, clue, random))


def _fill(template: str, clue: Clue, random: Random) -> str:
    text = expand(template, random)
    for slot, anchor in zip(("<a>", "<b>"), clue.anchors, strict=False):
        article, _, bare = anchor.text.partition(" ")
        unsure = article == "a" or (article == "the" and clue.form == "having" and random.random() < 0.5)
        words = (bare if is_plural(bare) else f"a {bare}") if unsure and len(anchor.rows) == 1 else anchor.text
        text = text.replace(slot, words).replace("<bare>", bare)
    return text


def _agree(text: str, word: str) -> str:
    """Fill the slots that depend on the target's word and its number."""
    if "<" not in text:
        return text
    many = is_plural(word)
    for slot, one, more in (
        ("<is>", "is", "are"),
        ("<has>", "has", "have"),
        ("<it>", "it", "them"),
        ("<its>", "its", "their"),
        ("<they>", "it", "they"),
        ("<this>", "this", "these"),
    ):
        text = text.replace(slot, more if many else one)
    return text.replace("<noun>", word).replace("<nouns>", plural(word))
