"""Points to objects: superpoints, a graph network, a merge tree and a namer."""
