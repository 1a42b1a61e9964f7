"""What a model is told of the storeys: two more features of each object."""

from dataclasses import replace

from cross3dvg.geometry.floors import Floors
from cross3dvg.objects.tables import ObjectTable

STOREY = "storey"
"""0 is the lowest."""
FLOOR_HEIGHT = "floor_height"
"""Of the floor under the object. It differs within a storey that has split levels."""


def with_storeys(table: ObjectTable, floors: Floors) -> ObjectTable:
    """Where there is only one level, the table is left without them."""
    if len(floors.levels) == 1:
        return table
    added = {STOREY: floors.storeys(table.bounds), FLOOR_HEIGHT: floors.heights_under(table.bounds)}
    return replace(table, features={**table.features, **added})
