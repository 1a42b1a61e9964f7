"""How much input is accepted. Readers check a header's promise before they allocate for it."""

GIB = 2**30

MAX_POINTS = 50_000_000
MAX_FACES = 100_000_000
MAX_FILE_BYTES = 4 * GIB
"""Of a file that is read whole. A .sens stream and a zip are read piece by piece."""
MAX_UNPACKED_BYTES = 32 * GIB
MAX_COMPRESSION_RATIO = 200
MAX_FRAMES = 100_000
MAX_IMAGE_PIXELS = 80_000_000


def check_count(count: int, limit: int, things: str) -> None:
    if count < 0:
        raise ValueError(f"declares {count} {things}")
    if count > limit:
        raise ValueError(f"declares {count:,} {things}, past the limit of {limit:,}")


def check_promise(promised: int, held: int, things: str) -> None:
    if held < promised:
        raise ValueError(f"truncated: the header promises {promised:,} {things}, but the file holds {held:,}")
