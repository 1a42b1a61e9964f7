"""The benchmark's config file: models, targets, and the rules that they share."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from cross3dvg.benchmark.tasks import Rules, task_name
from cross3dvg.datasets.classes import ClassSetName
from cross3dvg.errors import InputError
from cross3dvg.files import note_read

GALLERY_PICTURES = 6
_listed = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class TargetEntry(_Section):
    set: Path
    text: str
    name: str | None = None
    table: Literal["objects", "detected"] | None = None
    kind: str | None = None
    max_scans: int | None = Field(None, ge=1)

    @property
    def title(self) -> str:
        return self.name or task_name(self.set.name, Path(self.text).stem, self.table, self.kind)


class ModelEntry(_Section):
    name: str
    run: Path | None = None
    """The bundled model, if neither this nor `predictions` is given."""
    predictions: dict[str, Path] = {}
    """A file for each target's name."""
    trained_on: Annotated[list[str], _listed] = []
    diagnostics: bool = False
    targets: Annotated[list[str], _listed] | None = None

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.predictions and (self.run or self.diagnostics or self.targets):
            raise ValueError("predictions go without run, diagnostics and targets")
        return self


class Config(_Section):
    title: str = "Cross-dataset benchmark"
    notes: Annotated[list[str], _listed] = []
    published: Annotated[list[Literal[2, 3, 4, 5, 6, 7]], _listed] = [2]
    gallery: int = Field(GALLERY_PICTURES, ge=0, le=100)
    classes: Annotated[ClassSetName, BeforeValidator(lambda name: str(name).upper())] = "18"
    among: Literal["described", "all"] = "described"
    seeds: Annotated[list[int], _listed] = [0]
    viewpoints: bool = False
    no_frames: bool = False
    target: Annotated[list[TargetEntry], _listed] = Field(min_length=1)
    model: Annotated[list[ModelEntry], _listed] = Field(min_length=1)

    @property
    def rules(self) -> Rules:
        return Rules(self.classes, self.among, tuple(self.seeds), self.viewpoints, self.no_frames)

    @model_validator(mode="after")
    def _check_target_names(self) -> Self:
        titles = Counter(target.title for target in self.target)
        if repeated := [title for title, count in titles.items() if count > 1]:
            raise ValueError(f"two targets are called {repeated[0]!r}: give one a name")
        for model in self.model:
            if unknown := [title for title in [*model.predictions, *(model.targets or ())] if title not in titles]:
                raise ValueError(
                    f"model {model.name!r} names the target {unknown[0]!r}; the targets are {list(titles)}"
                )
        return self


def read_config(path: Path) -> Config:
    note_read(path)
    try:
        return Config.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValidationError as error:
        faults = [
            " ".join(str(step + 1 if isinstance(step, int) else step) for step in fault["loc"]) + f": {fault['msg']}"
            for fault in error.errors()
        ]
        raise InputError(f"{path}: {'; '.join(fault.removeprefix(': Value error, ') for fault in faults)}") from error
    except ValueError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
