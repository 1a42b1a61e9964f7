"""The owner's routes. The guard admits only the owner's token to them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Path, Request, Response
from pydantic import BaseModel, Field

from cross3dvg.annotation import audits, decisions, exports, overview, workers
from cross3dvg.annotation.project import Project
from cross3dvg.annotation.schema import InvitationKind, ScanEntry
from cross3dvg.annotation.words import printable
from cross3dvg.web import mturk
from cross3dvg.web.app import Json
from cross3dvg.web.edits import Edits
from cross3dvg.web.room import viewer_objects
from cross3dvg.web.set_rooms import SetRooms

PREFIX = "/api/owner"

RowId = Annotated[int, Path(ge=0, lt=2**31)]


class NewInvitation(BaseModel):
    name: str
    kind: InvitationKind = "personal"
    quota: int | None = Field(None, ge=1, le=100_000)
    code: str | None = None


class NewAudit(BaseModel):
    source: str | None = None
    size: int = Field(ge=1, le=100_000)
    seed: int | None = Field(None, ge=0, lt=2**63)


class NewExport(BaseModel):
    name: str = "collected"


class NewSettings(BaseModel):
    hold_rooms: bool


class Approval(BaseModel):
    approved: bool


class Standing(BaseModel):
    blocked: bool


class Ruling(BaseModel):
    decision: Literal["retry", "drop"]


def owner_routes(project: Project, public_origin: str | None) -> APIRouter:
    routes = APIRouter(prefix=PREFIX)

    def links(request: Request, secret: str, kind: InvitationKind) -> dict[str, str | None]:
        link = f"{public_origin or str(request.base_url).rstrip('/')}/work?invite={secret}"
        question = mturk.external_question(link) if kind == "mturk" else None
        return {"link": f"{link}&worker=" if kind == "crowd" else link, "question": question}

    @routes.get("/overview")
    def everything(request: Request) -> Response:
        state = overview.board(project)
        for invitation in state["invitations"]:
            invitation |= links(request, invitation.pop("secret"), invitation["kind"])
        return Json(state)

    @routes.post("/invitations", status_code=201)
    def invite(request: Request, wanted: NewInvitation) -> dict[str, Any]:
        invitation = workers.invite(project, wanted.name, wanted.kind, wanted.quota, wanted.code)
        return {"id": invitation.id} | links(request, invitation.secret, invitation.kind)

    @routes.delete("/invitations/{invitation}", status_code=204)
    def revoke(invitation: RowId) -> None:
        workers.revoke(project, invitation)

    @routes.get("/workers/{worker}")
    def work_of(worker: RowId) -> dict[str, Any]:
        return overview.work_of(project, worker)

    @routes.put("/workers/{worker}", status_code=204)
    def set_standing(worker: RowId, standing: Standing) -> None:
        workers.set_blocked(project, worker, standing.blocked)

    @routes.post("/audits", status_code=204)
    def start_audit(wanted: NewAudit) -> None:
        audits.start_audit(project, wanted.source, wanted.size, wanted.seed)

    @routes.delete("/audits/{audit}", status_code=204)
    def cancel_audit(audit: RowId) -> None:
        audits.cancel_audit(project, audit)

    @routes.get("/targets/{target}")
    def history(target: RowId) -> dict[str, Any]:
        return overview.history(project, target)

    @routes.put("/targets/{target}", status_code=204)
    def decide(target: RowId, ruling: Ruling, confirmed: bool = False) -> None:
        decisions.decide(project, target, ruling.decision, confirmed)

    @routes.post("/declined/retry", status_code=204)
    def send_back_declined() -> None:
        decisions.send_back_declined(project)

    @routes.put("/settings", status_code=204)
    def change_settings(wanted: NewSettings) -> None:
        decisions.hold_rooms(project, wanted.hold_rooms)

    @routes.get("/export")
    def download() -> Response:
        return Json(exports.records(project))

    @routes.post("/export")
    def export(wanted: NewExport | None = None) -> dict[str, Any]:
        path, count = exports.export(project, (wanted or NewExport()).name)
        return {"name": path.stem, "count": count}

    @routes.get("/codes")
    def completion_codes() -> Response:
        return Json(overview.completion_codes(project))

    return routes


def room_routes(project: Project, rooms: SetRooms) -> APIRouter:
    routes = APIRouter(prefix=PREFIX + "/rooms/{scan}")

    def known(scan: str) -> str:
        with project.database.reading() as session:
            return session.get_one(ScanEntry, printable(scan)).id

    Known = Annotated[str, Depends(known)]

    @routes.get("")
    def objects(scan_id: Known) -> dict[str, Any]:
        version = project.version(scan_id)
        return {
            "objects": viewer_objects(rooms.table(scan_id)),
            "version": version,
            "can_undo": rooms.can_undo(scan_id),
        }

    @routes.get("/points")
    def points(scan_id: Known) -> Response:
        return rooms.room(scan_id).points()

    @routes.put("", status_code=204)
    def approve(scan_id: Known, approval: Approval) -> None:
        decisions.approve(project, scan_id, approval.approved)

    @routes.post("/edits")
    def edit(scan_id: Known, edits: Edits, confirmed: bool = False) -> dict[str, Any]:
        rooms.edit(scan_id, edits, confirmed)
        return objects(scan_id)

    @routes.post("/undo")
    def undo(scan_id: Known, confirmed: bool = False) -> dict[str, Any]:
        rooms.undo(scan_id, confirmed)
        return objects(scan_id)

    return routes
