"""The Model Context Protocol server."""

import inspect
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from cross3dvg.agents.replies import shortened
from cross3dvg.agents.shelf import Shelf
from cross3dvg.agents.tools import Tools
from cross3dvg.errors import InputError

INSTRUCTIONS = (
    "Finds objects in 3D scans of rooms from English sentences. Centres, sizes and positions are in each scan's own "
    "coordinates and unit, which `overview` gives. Sizes follow the walls, and the third is the height. "
)


def build_server(shelf: Shelf) -> MCPServer:
    lasting = "Corrections are saved." if shelf.keep else "Corrections last until this server stops."
    server = MCPServer(
        "cross3dvg", instructions=INSTRUCTIONS + lasting, version=version("cross3dvg"), log_level="WARNING"
    )
    tools = Tools(shelf)
    questions: list[Callable[..., Any]] = [
        *(tools.ground, tools.list_objects, tools.describe, tools.measure, tools.picture, tools.overview, tools.scans)
    ]
    corrections: list[Callable[..., Any]] = [tools.rename, tools.add, tools.remove, tools.merge, tools.undo]
    for tool in questions + corrections:
        hints = ToolAnnotations(read_only_hint=tool in questions, open_world_hint=False)
        server.add_tool(_explaining(tool), description=inspect.getdoc(tool), annotations=hints, structured_output=False)
    return server


def _explaining(tool: Callable[..., Any]) -> Callable[..., Any]:
    """The SDK hides an exception's message from the agent, unless it is a ToolError."""

    @wraps(tool)
    def call(**arguments: Any) -> Any:
        try:
            return tool(**arguments)
        except InputError as error:
            raise ToolError(shortened(str(error))) from error

    return call
