"""The JSON of the public HTTP API, for validation and for its OpenAPI page."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.grounding.questions import MAX_SENTENCE_CHARACTERS
from cross3dvg.models.protocol import Verdict

Vector = tuple[FiniteFloat, FiniteFloat, FiniteFloat]


class Speaker(BaseModel):
    """Where the speaker is, for "on my left", in the scan's own coordinates and unit."""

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
    details: bool = Field(False, description="Add each match's oriented box, facing and storey.")

    def speaker(self) -> Viewpoint | None:
        return Viewpoint(**self.viewpoint.model_dump()) if self.viewpoint else None


class Box(BaseModel):
    """In the scan's own coordinates and unit. The sides, of lengths `size`, follow the columns of `rotation`."""

    corners: Annotated[list[Vector], Field(min_length=8, max_length=8)]
    center: Vector
    size: Vector
    rotation: tuple[Vector, Vector, Vector]


class SceneObject(BaseModel):
    id: int | str
    label: str
    score: float
    box: Box = Field(description="Upright, and along the room's walls.")
    oriented_box: Box | None = Field(None, description="With details: upright, and turned to fit the object.")
    facing: Vector | None = Field(None, description="With details: where its front faces, if it has one.")
    storey: int | None = Field(None, description="With details. 0 is the lowest.")
    corrected: bool | None = Field(None, description="With details: whether a user has edited it.")


class Approachable(SceneObject):
    approach: Speaker | None = Field(description="A place on free floor from which to face it.")


class ObjectPoints(BaseModel):
    """Both are null where the scan is a table of objects."""

    points: list[Vector] | None
    indices: list[int] | None = Field(description="Its vertices, in the file's order.")


class Moved(SceneObject):
    before: Box


class Changes(BaseModel):
    moved: list[Moved]
    appeared: list[SceneObject]
    gone: list[SceneObject]


class Match(SceneObject):
    """`score` is the probability that this is the object described."""

    anchors: list[SceneObject] = Field(description="The other objects that the choice relied on.")
    frames: list[str] = Field(description="The photographs that the model used.")


class Matches(BaseModel):
    text: str
    verdict: Verdict
    matches: list[Match] = Field(description="Best first.")
    selected: list[SceneObject] = Field(description="All that the sentence fits, however small `top` is.")
    notes: list[str] = Field(description="What in the sentence could not be used.")


class Objects(BaseModel):
    """Saved as a file, it can be opened as a scan."""

    model_config = ConfigDict(extra="allow")

    objects: list[SceneObject] = Field(description="Most confident first.")


class Catalogue(BaseModel):
    scans: list[str]
    upload_suffixes: list[str]
    upload_limit: int = Field(description="In bytes; 0 when uploads are off.")


class Opened(BaseModel):
    scan: str = Field(description="The name by which to ask it.")
    notes: list[str] = Field(description="What was assumed or dropped in reading it.")
    changes: Changes | None = Field(None, description="Since the `previous` scan, if one was named.")


class Reading(BaseModel):
    """What is left out is found from the scan."""

    model_config = ConfigDict(extra="forbid")

    up: str | None = Field(None, max_length=100, description="The axis that points up, such as y or -z.")
    unit: str | None = Field(None, max_length=100, description="m, cm, mm, ft, in, or the metres in one unit.")


class Started(BaseModel):
    scan: str = Field(description="The name by which to fill it and to ask it.")


class Counted(BaseModel):
    """The frames and sweeps so far."""

    added: int
    dropped: int


class Edited(BaseModel):
    id: int | str = Field(description="Of the object that the last edit concerned, such as the one that it added.")


class Refusal(BaseModel):
    detail: str
    needs: list[str] | None = Field(None, description="Options that may make the scan open: up and unit.")
