"""The JSON of the public HTTP API, for validation and for its OpenAPI page."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from cross3dvg.grounding.results import Verdict
from cross3dvg.grounding.scene import MAX_SENTENCE_CHARACTERS

Vector = tuple[FiniteFloat, FiniteFloat, FiniteFloat]


class Speaker(BaseModel):
    """Where the speaker is, for "on my left", in the scan's own frame and units."""

    position: Vector
    direction: Vector | None = Field(None, description="Towards the middle of the room when left out.")


class Question(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"text": "the chair closest to the window"}]}
    )

    scan: str | None = Field(None, description="The scan's file stem. It may be left out while there is only one.")
    text: str = Field(max_length=MAX_SENTENCE_CHARACTERS)
    top: int = Field(5, ge=1, le=1000, description="How many matches to return.")
    viewpoint: Speaker | None = None


class Box(BaseModel):
    """In the scan's own frame and units. The sides, of lengths `size`, follow the columns of `rotation`."""

    corners: Annotated[list[Vector], Field(min_length=8, max_length=8)]
    center: Vector
    size: Vector
    rotation: tuple[Vector, Vector, Vector]


class SceneObject(BaseModel):
    id: int | str
    label: str
    score: float
    box: Box


class Match(SceneObject):
    """`score` is the probability that this is the object described."""

    anchors: list[SceneObject] = Field(description="The other objects that the choice relied on.")
    frames: list[str] = Field(description="The photographs that the model used.")


class Matches(BaseModel):
    text: str
    verdict: Verdict
    matches: list[Match] = Field(description="Best first.")


class Objects(BaseModel):
    objects: list[SceneObject] = Field(description="Most confident first.")


class Catalogue(BaseModel):
    scans: list[str]
    upload_suffixes: list[str]
    upload_limit: int = Field(description="In bytes; 0 when uploads are off.")


class Opened(BaseModel):
    scan: str = Field(description="The name by which to ask it.")
    notes: list[str] = Field(description="What was assumed or dropped in reading it.")


class Refusal(BaseModel):
    detail: str
