"""The record of how a result was made: protocol, versions and checksums."""

import hashlib
import platform
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from cross3dvg.benchmark.tasks import ScoringTask
from cross3dvg.grounding.grounder import Grounder

PROTOCOL = 2
"""Raised whenever a split, a filter, a subset, an interval or the definition of a box changes."""
LIBRARIES = ("cross3dvg", "numpy", "numba", "scipy", "onnxruntime", "tokenizers", "torch", "transformers")
TRAINING_STATE = "checkpoint.pt"
"""Not part of the model. training.checkpoints names it too, but importing that needs torch."""


def checksum(paths: Iterable[Path]) -> str:
    """SHA-256 of the lines that `sha256sum` prints for the files in their own folders; of one file, its own."""
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append((hashlib.file_digest(file, "sha256").hexdigest(), path.name))
    if len(digests) == 1:
        return digests[0][0]
    return hashlib.sha256("".join(f"{digest}  {name}\n" for digest, name in digests).encode()).hexdigest()


@cache
def software() -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    source = checksum(sorted(Path(__file__).parents[1].rglob("*.py")))
    return {"protocol": PROTOCOL, "versions": versions, "source_sha256": source}


def model_record(grounder: Grounder) -> dict[str, Any]:
    files = [path for path in sorted(grounder.folder.iterdir()) if path.is_file() and path.name != TRAINING_STATE]
    record = grounder.record
    return {
        "name": record.name,
        "family": record.family,
        "trained_on": sorted(dataset.lower() for dataset in record.trained_on),
        "budget": record.settings.get("budget"),
        "sha256": {path.name: checksum([path]) for path in files},
    }


def task_record(task: ScoringTask, inputs: bool) -> dict[str, Any]:
    """`inputs` adds the checksum of the scans or tables that a model was given."""
    checksums = {
        "descriptions": checksum([task.text_path]),
        "objects": checksum(map(task.prepared.table_path, task.truths)),
    }
    if inputs:
        checksums["inputs"] = checksum(input_path(task, scan_id) for scan_id in task.questions)
    return {
        "set": task.prepared.name,
        "dataset": task.prepared.dataset,
        "text": task.text_path.name,
        "table": task.table,
        "kind": task.kind,
        **asdict(task.rules),
        "sha256": checksums,
    }


def input_path(task: ScoringTask, scan_id: str) -> Path:
    return task.prepared.table_path(scan_id, task.table) if task.table else task.prepared.scan_path(scan_id)
