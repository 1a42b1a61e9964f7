"""The owner's routes. The guard admits only the owner's token to them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from cross3dvg.annotation import audits, exports, overview, workers
from cross3dvg.annotation.project import Project
from cross3dvg.annotation.schema import InvitationKind
from cross3dvg.web import mturk
from cross3dvg.web.set_rooms import SetRooms

PREFIX = "/api/owner"
EXPORT_NAME = "collected"

RowId = Annotated[int, Path(ge=0, lt=2**31)]


class NewInvitation(BaseModel):
    name: str
    kind: InvitationKind = "personal"
    quota: int | None = Field(None, ge=1, le=100_000)
    code: str | None = None


class NewAudit(BaseModel):
    source: str | None = None
    size: int = Field(ge=1, le=100_000)
    seed: int = Field(0, ge=0, lt=2**63)


class Standing(BaseModel):
    blocked: bool


class Ruling(BaseModel):
    decision: Literal["retry", "drop"]


def owner_routes(project: Project, rooms: SetRooms, public_origin: str | None) -> APIRouter:
    routes = APIRouter(prefix=PREFIX)

    def links(request: Request, secret: str, kind: InvitationKind) -> dict[str, str | None]:
        link = f"{public_origin or str(request.base_url).rstrip('/')}/work?invite={secret}"
        question = mturk.external_question(link) if kind == "mturk" else None
        return {"link": f"{link}&worker=" if kind == "crowd" else link, "question": question}

    @routes.get("/overview")
    def everything(request: Request) -> Response:
        state = overview.report(project) | overview.listings(project)
        for invitation in state["invitations"]:
            invitation |= links(request, invitation.pop("secret"), invitation["kind"])
        return JSONResponse(state)

    @routes.post("/invitations", status_code=201)
    def invite(request: Request, wanted: NewInvitation) -> dict[str, Any]:
        invitation = workers.invite(project, wanted.name, wanted.kind, wanted.quota, wanted.code)
        return {"id": invitation.id} | links(request, invitation.secret, invitation.kind)

    @routes.delete("/invitations/{invitation}", status_code=204)
    def revoke(invitation: RowId) -> None:
        workers.revoke(project, invitation)

    @routes.put("/workers/{worker}", status_code=204)
    def set_standing(worker: RowId, standing: Standing) -> None:
        workers.set_blocked(project, worker, standing.blocked)

    @routes.post("/audits", status_code=204)
    def start_audit(wanted: NewAudit) -> None:
        audits.start_audit(project, wanted.source, wanted.size, wanted.seed)

    @routes.get("/targets/{target}")
    def history(target: RowId) -> dict[str, Any]:
        return overview.history(project, target)

    @routes.put("/targets/{target}", status_code=204)
    def decide(target: RowId, ruling: Ruling) -> None:
        overview.decide(project, target, ruling.decision)

    @routes.get("/targets/{target}/objects")
    def objects(target: RowId) -> list[dict[str, Any]]:
        return rooms.table(history(target)["scan_id"]).to_records()

    @routes.get("/targets/{target}/points")
    def points(target: RowId) -> Response:
        return rooms.room(history(target)["scan_id"]).points()

    @routes.get("/export")
    def download() -> Response:
        return JSONResponse(exports.records(project))

    @routes.post("/export")
    def export() -> dict[str, Any]:
        return {"name": EXPORT_NAME, "count": exports.export(project, EXPORT_NAME)[1]}

    @routes.get("/codes")
    def completion_codes() -> Response:
        return JSONResponse(overview.completion_codes(project))

    return routes
