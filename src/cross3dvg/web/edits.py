"""Corrections as both servers take them, in the scan's own coordinates and unit. static/editor.js sends them."""

from functools import reduce
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt

from cross3dvg.grounding.scene import Scene
from cross3dvg.web.api_shapes import Vector

Id = StrictInt | str


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Boxed(_Strict):
    center: Vector
    size: Vector
    rotation: tuple[Vector, Vector, Vector] | None = Field(None, description="The sides follow its columns.")


class Rename(_Strict):
    kind: Literal["rename"]
    id: Id
    label: str

    def applied_to(self, scene: Scene) -> Scene:
        return scene.rename(self.id, self.label)


class Remove(_Strict):
    kind: Literal["remove"]
    id: Id

    def applied_to(self, scene: Scene) -> Scene:
        return scene.remove(self.id)


class Merge(_Strict):
    kind: Literal["merge"]
    ids: list[Id]
    label: str | None = None

    def applied_to(self, scene: Scene) -> Scene:
        return scene.merge(self.ids, label=self.label)


class Add(_Boxed):
    kind: Literal["add"]
    label: str
    id: Id | None = None

    def applied_to(self, scene: Scene) -> Scene:
        return scene.add(self.label, self.center, self.size, rotation=self.rotation, id=self.id)


class Reshape(_Boxed):
    kind: Literal["reshape"]
    id: Id

    def applied_to(self, scene: Scene) -> Scene:
        return scene.reshape(self.id, self.center, self.size, rotation=self.rotation)


Edit = Annotated[Rename | Remove | Merge | Add | Reshape, Field(discriminator="kind")]


class Edits(_Strict):
    """They succeed or fail together, and one undo takes them all back."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"edits": [{"kind": "rename", "id": 7, "label": "dock"}]}]}
    )

    edits: list[Edit] = Field(min_length=1)

    def applied_to(self, scene: Scene) -> Scene:
        return reduce(lambda edited, edit: edit.applied_to(edited), self.edits, scene)
