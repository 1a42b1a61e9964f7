"""Points to labelled boxes: patches, a graph network, a merge tree, and two rounds of scoring its nodes."""
