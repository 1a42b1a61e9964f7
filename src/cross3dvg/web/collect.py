"""The annotation server: the workers' page and the owner's."""

from collections.abc import Sequence

from sqlalchemy.exc import NoResultFound, OperationalError
from starlette.types import ASGIApp

from cross3dvg.annotation.errors import DeniedError, ExpiredError, UnconfirmedError
from cross3dvg.annotation.project import Project
from cross3dvg.web import mturk, owner, work
from cross3dvg.web.access import Access, origin_of
from cross3dvg.web.app import add_page, answer_with, new_app
from cross3dvg.web.guard import Guard, content_policy
from cross3dvg.web.set_rooms import SetRooms


def collect_app(project: Project, rooms: SetRooms, access: Access, platforms: Sequence[str] = ()) -> ASGIApp:
    """`platforms` are sites, besides Mechanical Turk, that may frame the workers' page and take its form."""
    origins = (*mturk.ORIGINS, *map(origin_of, platforms))
    if project.settings.model_check:
        rooms.grounder()
    app = new_app(openapi_url=None)
    app.include_router(work.shift_routes(project, origins))
    app.include_router(work.room_routes(project, rooms))
    app.include_router(work.example_routes())
    app.include_router(owner.owner_routes(project, access.public_origin))
    app.include_router(owner.room_routes(project, rooms))
    add_page(app, "/", "owner")
    add_page(app, "/work", "work", {"content-security-policy": content_policy(origins)})
    answer_with(app, DeniedError, 403)
    answer_with(app, ExpiredError, 409)
    answer_with(app, UnconfirmedError, 409)
    answer_with(app, NoResultFound, 404, "There is no such thing in this project.")
    answer_with(app, OperationalError, 503, "The database is not answering.")
    # On loopback too: workers may share the machine, or come through a tunnel.
    return Guard(app, access, {owner.PREFIX: project.owner_token})
