"""What each object may be called: a distribution over the finder's classes and the table's own labels."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from cross3dvg.objects.labels import canonical, plain
from cross3dvg.objects.tables import LABEL_PROBABILITIES, LIKELY_LABELS, ObjectTable

SPEAKER = "me"


def label_probabilities(
    table: ObjectTable, classes: Sequence[str]
) -> tuple[list[str], Float[np.ndarray, "objects labels"]]:
    """The labels, classes first, and each object's probability of each."""
    columns = {name: column for column, name in enumerate(classes)}
    if LIKELY_LABELS in table.features:
        names, probabilities = table.features[LIKELY_LABELS], table.features[LABEL_PROBABILITIES]
    else:
        names, probabilities = np.array(table.labels)[:, None], np.ones((len(table), 1))
    certain = table.scores == 1
    if certain.any():
        names = np.where(certain[:, None], np.array(table.labels)[:, None], names)
        probabilities = np.where(certain[:, None], 1, probabilities)
    distinct, places = np.unique(names, return_inverse=True)
    column_of = np.array([columns.setdefault(plain(name), len(columns)) for name in distinct.tolist()])
    matrix = np.zeros((len(table), len(columns)), np.float32)
    np.add.at(matrix, (np.arange(len(table))[:, None], column_of[places]), probabilities)
    return list(columns), matrix / matrix.sum(1, keepdims=True)


def class_probabilities(
    labels: Sequence[str], probabilities: np.ndarray, classes: Sequence[str]
) -> Float[np.ndarray, "objects classes"]:
    """The same over the classes alone: "sofa" counts as "couch", and a label of no class is left out."""
    folded = probabilities[:, : len(classes)].copy()
    for column in range(len(classes), len(labels)):
        if (name := canonical(labels[column])) in classes:
            folded[:, classes.index(name)] += probabilities[:, column]
    return folded
