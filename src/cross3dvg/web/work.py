"""The workers' routes. A scan is reached through the task that needs it, and in no other way."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from pydantic import AliasChoices, BaseModel, Field

from cross3dvg.annotation import answers, leasing, workers
from cross3dvg.annotation.drafts import Draft
from cross3dvg.annotation.errors import DeniedError
from cross3dvg.annotation.leasing import Sheet, Turn
from cross3dvg.annotation.project import Project
from cross3dvg.errors import InputError
from cross3dvg.grounding.results import Matches
from cross3dvg.objects.tables import table_from_records
from cross3dvg.synthetic.demo_room import demo_objects, demo_room
from cross3dvg.web import mturk
from cross3dvg.web.guard import bearer
from cross3dvg.web.room import ShownRoom, viewer_objects
from cross3dvg.web.set_rooms import SetRooms

FITTING_SHARE = 0.1
"""The model check names every object with this share of the best one's probability, however many those are."""

log = logging.getLogger(__name__)


class Arrival(BaseModel):
    """The query of the link by which a worker came, under the names that crowd platforms use."""

    invite: str = Field("", max_length=200)
    worker: str = Field("", max_length=200, validation_alias=AliasChoices("workerId", "PROLIFIC_PID", "worker"))
    assignment: str = Field(
        "", max_length=200, validation_alias=AliasChoices("assignmentId", "SESSION_ID", "assignment")
    )
    submit_to: str = Field("", max_length=200, validation_alias="turkSubmitTo")


async def _token(request: Request) -> str:
    return bearer(request.headers)


Token = Annotated[str, Depends(_token)]


@contextmanager
def _discreetly(instead: str = "This room cannot be opened. Please skip the task.") -> Iterator[None]:
    """A damaged file is the owner's business, and its path is none of a worker's."""
    try:
        yield
    except DeniedError:
        raise
    except InputError as error:
        log.error("%s", error)
        raise InputError(instead) from error


def shift_routes(project: Project, platforms: tuple[str, ...]) -> APIRouter:
    routes = APIRouter(prefix="/api/work")

    @routes.post("/join")
    def join(arrival: Arrival) -> dict[str, Any]:
        if arrival.assignment == mturk.PREVIEW:
            return {"preview": True}
        submit_url = mturk.submit_url(arrival.submit_to, platforms) if arrival.submit_to else None
        shift = workers.join(project, arrival.invite, arrival.worker, arrival.assignment)
        known = {"token": shift.token, "worker": shift.worker.name, "assignment": shift.assignment}
        return known | {"submit_url": submit_url, "clock": time.time()}

    @routes.post("/next")
    def next_turn(token: Token, skipped: bool = False) -> Turn:
        return leasing.next_turn(project, token, skipped)

    @routes.get("/tasks/{task}")
    def current_sheet(task: str, token: Token) -> Sheet:
        return leasing.current_sheet(project, token, task, even_late=True)

    @routes.put("/tasks/{task}/draft", status_code=204)
    def save_draft(task: str, token: Token, draft: Draft) -> None:
        leasing.save_draft(project, token, task, draft)

    @routes.post("/tasks/{task}/answer", status_code=204)
    def submit(task: str, token: Token, answer: answers.Answer) -> None:
        answers.submit(project, token, task, answer)

    @routes.post("/tasks/{task}/skip", status_code=204)
    def skip(task: str, token: Token) -> None:
        leasing.skip(project, token, task)

    return routes


def room_routes(project: Project, rooms: SetRooms) -> APIRouter:
    routes = APIRouter(prefix="/api/work/tasks/{task}")

    def held(task: str, token: Token) -> Sheet:
        return leasing.current_sheet(project, token, task)

    Held = Annotated[Sheet, Depends(held)]

    def row_of(sheet: Sheet) -> int:
        if sheet.object_id is None:
            raise DeniedError("A verifier is shown no photographs of the object.")
        if sheet.object_id not in (ids := rooms.table(sheet.scan_id).ids):
            raise InputError(f"object {sheet.object_id} has left {sheet.scan_id}: restart to take that in")
        return ids.index(sheet.object_id)

    @routes.get("/objects")
    @_discreetly()
    def objects(sheet: Held) -> list[dict[str, Any]]:
        return viewer_objects(rooms.table(sheet.scan_id))

    @routes.get("/points")
    @_discreetly()
    def points(sheet: Held) -> Response:
        return rooms.room(sheet.scan_id).points()

    @routes.get("/photos")
    @_discreetly()
    def photo_names(sheet: Held) -> list[str]:
        return rooms.room(sheet.scan_id).photo_names(row_of(sheet))

    @routes.get("/photos/{rank}")
    @_discreetly()
    def photo(sheet: Held, rank: int) -> Response:
        return rooms.room(sheet.scan_id).photo(row_of(sheet), rank)

    @routes.post("/check")
    def check(sheet: Held, token: Token, draft: Draft) -> dict[str, Any]:
        if not sheet.model_check:
            raise DeniedError("The model check is off for this task.")
        with _discreetly("The model cannot check this draft. You can submit it all the same."):
            matches = rooms.ground(sheet.scan_id, draft.text)
        leasing.note_assistance(project, token, sheet.id)
        fitting = _fitting(matches)
        others = [name for name in fitting if name != sheet.object_id]
        return {"fits": sheet.object_id in fitting, "others": others, "notes": matches.notes}

    return routes


def _fitting(matches: Matches) -> list[Any]:
    if matches.verdict == "nothing":
        return []
    return [match.id for match in matches if match.score >= FITTING_SHARE * matches[0].score]


def example_routes() -> APIRouter:
    """Anyone may preview a crowd task, so the preview shows the generated room and nobody's home."""
    routes = APIRouter(prefix="/api/work/example")

    @cache
    def room() -> ShownRoom:
        numbered = [record | {"id": number} for number, record in enumerate(demo_objects())]
        return ShownRoom(demo_room(), table_from_records(numbered, "the demo room"))

    @routes.get("")
    def example() -> Turn:
        chair = room().table.labels.index("chair")
        return Turn(Sheet("example", "describe", "example", chair, None, Draft()), 0, None)

    routes.get("/objects")(lambda: room().objects())
    routes.get("/points")(lambda: room().points())
    return routes
