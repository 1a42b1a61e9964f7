"""Training sentences written from a true object table, in the many ways that people ask for things."""

from cross3dvg.synthetic.sentences.writer import KINDS, Sentence, SentenceWriter

__all__ = ["KINDS", "Sentence", "SentenceWriter"]
