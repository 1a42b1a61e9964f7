"""A project's rules. They are stored in its database, so a restart keeps them."""

from dataclasses import dataclass

from cross3dvg.errors import InputError

RANGES = {"per_object": (0, 100), "max_failures": (1, 100), "lease_minutes": (0.001, 10_080), "min_words": (1, 50)}


@dataclass(frozen=True)
class Settings:
    per_object: int = 2
    max_failures: int = 3
    lease_minutes: float = 15
    min_words: int = 4
    model_check: bool = False
    hold_rooms: bool = False

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise InputError(f"--{name.replace('_', '-')} must be from {low} to {high}, not {value}")
