"""What both servers share: the pages' files, and errors as one plain sentence."""

import json
import mimetypes
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.middleware.gzip import GZipMiddleware

from cross3dvg.errors import InputError, RoomFrameError

STATIC = Path(__file__).parent / "static"

# Browsers refuse modules of any other type, and some systems' tables give one.
mimetypes.add_type("text/javascript", ".js")


class Json(JSONResponse):
    """In ASCII, since a name from a user's file may hold half a surrogate pair, which UTF-8 cannot carry."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


class _RevalidatedFiles(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["cache-control"] = "no-cache"
        return response


def new_app(**options: Any) -> FastAPI:
    if not (STATIC / "vendor/three.js").is_file():
        raise InputError("the pages lack three.js, which the package's build fetches: install cross3dvg with pip")
    app = FastAPI(title="cross3dvg", version=version("cross3dvg"), docs_url=None, redoc_url=None, **options)
    app.mount("/static", GZipMiddleware(_RevalidatedFiles(directory=STATIC), compresslevel=1))
    answer_with(app, InputError, 422)
    answer_with(app, Exception, 500, "The server met a fault of its own. Its log has the details.")
    app.add_exception_handler(
        RoomFrameError, lambda _, error: Json({"detail": str(error), "needs": ["up", "unit"]}, 422)
    )

    @app.exception_handler(RequestValidationError)
    def explain(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        if first["type"] == "json_invalid" or tuple(first["loc"]) == ("body",):
            return Json({"detail": "the body must be a JSON object, sent as application/json"}, 422)
        place = ".".join(map(str, first["loc"][1:]))
        return Json({"detail": f"{place!a}: {first['msg']}"}, 422)

    return app


def answer_with(app: FastAPI, kind: type[Exception], status: int, detail: str | None = None) -> None:
    app.add_exception_handler(kind, lambda _, error: Json({"detail": detail or str(error)}, status))


def add_page(app: FastAPI, path: str, name: str, headers: dict[str, str] | None = None) -> None:
    app.get(path, include_in_schema=False)(lambda: FileResponse(STATIC / f"{name}.html", headers=headers))
