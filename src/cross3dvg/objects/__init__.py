"""Tables of labelled boxes, and the names of objects."""
