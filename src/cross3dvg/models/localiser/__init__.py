"""Objects and a sentence to ranked matches: word vectors, a scene encoded once, and a match for each sentence."""
