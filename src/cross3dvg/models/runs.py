"""The record that describes a trained run."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from cross3dvg.errors import InputError
from cross3dvg.files import read_json, write_json

BUNDLED_RUN = Path(__file__).parent / "default/weights"
RECORD_FILE = "model.json"
RUN_FORMAT = 3
OLDEST_FORMAT = 2
"""A default model of format 2 keeps its weights inside its ONNX graphs."""


@dataclass(frozen=True)
class RunRecord:
    """`model.json` in a run's folder."""

    family: str
    """"default" for the finder and localiser, "paper" for the models of the paper."""
    name: str
    trained_on: list[str]
    """Datasets seen in training, in lower case: "scannet", "3rscan"."""
    settings: dict[str, Any] = field(default_factory=dict)
    format: int = RUN_FORMAT

    def write(self, folder: Path) -> None:
        write_json(folder / RECORD_FILE, asdict(self), indent=1)

    @classmethod
    def read(cls, folder: Path) -> "RunRecord":
        path = folder / RECORD_FILE
        if not path.is_file():
            raise InputError(f"{folder}: not a finished run of 'train' or 'import-weights': it has no {RECORD_FILE}")
        fields = read_json(path)
        if isinstance(fields, dict) and fields.get("format", RUN_FORMAT) not in range(OLDEST_FORMAT, RUN_FORMAT + 1):
            raise InputError(
                f"{path}: this release reads run formats {OLDEST_FORMAT} to {RUN_FORMAT}, not {fields['format']}; "
                "a higher one needs a newer cross3dvg"
            )
        try:
            return cls(**fields)
        except TypeError as error:
            raise InputError(f"{path}: not a model record: {error}") from error
