from pathlib import Path

from cross3dvg.agents.shelf import Shelf
from cross3dvg.cli.options import USUAL_INDEXING, Indexing
from cross3dvg.errors import require_extra


def run(scans: list[Path], /, keep: Path | None = None, indexing: Indexing = USUAL_INDEXING) -> None:
    """Let a language model's agent ask, measure and correct scans: an MCP server on standard input and output.

    Args:
        scans: The files or folders that the agent may reach: scans, saved scenes or tables of objects.
        keep: A folder in which corrected scenes are saved, and from which their corrections return at the next start.
    """
    require_extra("mcp", "mcp")
    from cross3dvg.agents.server import build_server

    grounder, options = indexing.grounder(), indexing.index_options()
    shelf = Shelf(scans, lambda scan, previous: grounder.index(scan, previous=previous, **options), keep)
    build_server(shelf).run("stdio")
