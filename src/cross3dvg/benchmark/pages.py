"""Writing a page that needs no other file and runs no script, and its Markdown twin."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from cross3dvg.benchmark.diagnostics import DIAGNOSTICS, ERRORS
from cross3dvg.benchmark.published import CITATION
from cross3dvg.benchmark.tables import Table, figure, markdown
from cross3dvg.files import replacing


def write_page(path: Path, template: str, **parts: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cross3dvg.benchmark"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": figure, "count": "{:,}".format}
    environment.globals |= {"CITATION": CITATION, "DIAGNOSTICS": DIAGNOSTICS, "ERRORS": ERRORS}
    _write_text(path, environment.get_template(template).render(**parts))


def write_markdown(path: Path, title: str, notes: Sequence[str], tables: Sequence[Table]) -> None:
    bullets = "\n".join(f"- {markdown(note)}" for note in notes)
    blocks = [f"## {markdown(title)}", bullets, *(table.to_markdown() for table in tables)]
    _write_text(path, "\n\n".join(filter(None, blocks)))


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def picture_uri(picture: Image.Image) -> str:
    encoded = io.BytesIO()
    picture.convert("RGB").save(encoded, "JPEG", quality=88, subsampling=0)
    return data_uri(encoded.getvalue(), "image/jpeg")


def _write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8", errors="replace")
