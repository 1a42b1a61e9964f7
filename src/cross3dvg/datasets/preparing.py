"""The work of `cross3dvg prepare`: an official download becomes one set a split, and sets gain descriptions."""

import logging
import multiprocessing
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from cross3dvg.datasets import rscan
from cross3dvg.datasets.classes import LABEL_TABLE_FILE, class_set
from cross3dvg.datasets.converting import Job, Receipt, convert, kept_receipt
from cross3dvg.datasets.descriptions import Description, key_name, merge_descriptions, read_descriptions
from cross3dvg.datasets.downloads import Download, open_download, split_in_name, text_name
from cross3dvg.datasets.point_labels import rows_by_id
from cross3dvg.datasets.sets import MANIFEST, SET_FORMAT, PreparedSet, dataset_of
from cross3dvg.datasets.skipping import Skipped
from cross3dvg.errors import InputError
from cross3dvg.files import check_outputs, guarding_inputs, note_read, read_json, replacing, write_json
from cross3dvg.progress import track

UNSPLIT = "unsplit"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    text: tuple[Path, ...] = ()
    """Description files: ScanRefer or RIORefer in JSON, Nr3D or Sr3D in CSV."""
    split: tuple[Literal["train", "val", "test"], ...] = ()
    """Only these splits."""
    lists: tuple[Path, ...] = ()
    """ScanNet's split lists, such as scannetv2_val.txt, if they are not in the download's folder."""
    alignments: Path | None = None
    """For 3RScan, the Cross3DVG authors' matrices (.pkl or .json) in place of those worked out here."""
    frames: Path | None = None
    """Exported frames, a folder a scan, in place of the recordings."""
    frame_step: int | None = None
    """Keep every so many frames. The default is the paper's: 20 for ScanNet and 5 for 3RScan, and all exported ones."""
    no_frames: bool = False
    """Leave out the photographs."""
    render_frames: int | None = None
    """Render this many frames for each coloured scan that has no photographs."""
    only_named_targets: bool = False
    """Leave out the Nr3D sentences that do not name the target's class, as ReferIt3D does."""
    workers: int | None = None
    """Processes. The default is one a core."""

    def __post_init__(self) -> None:
        for name in ("frame_step", "render_frames", "workers"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InputError(f"--{name.replace('_', '-')} must be at least 1, not {value}")
        if self.no_frames and self.render_frames:
            raise InputError("--no-frames and --render-frames contradict each other")

    def refuse_download_options(self) -> None:
        for name in ("split", "lists", "alignments", "frames", "frame_step", "no_frames"):
            if getattr(self, name):
                raise InputError(f"--{name.replace('_', '-')} is for a download, not for saved scenes or a set")


@dataclass
class Preparation:
    sets: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each set's folder, with its counts."""
    skipped: Skipped = field(default_factory=Skipped)
    failures: dict[str, str] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)
    """By scan: how it was aligned, and what was dropped from it."""

    def to_json(self) -> dict[str, Any]:
        return {"sets": self.sets, "skipped": self.skipped.to_json(), "failures": self.failures, "notes": self.notes}

    def __str__(self) -> str:
        lines = []
        for folder, counts in self.sets.items():
            texts = "".join(f", {number:,} {name} descriptions" for name, number in counts["descriptions"].items())
            lines.append(f"{folder}: {counts['scans']:,} scans, {counts['frames']:,} frames{texts}")
        return "\n".join([*lines, *(f"Left out: {line}" for line in self.skipped.lines())])


@guarding_inputs()
def prepare(source: Path, out: Path, options: Options | None = None) -> Preparation:
    """Write OUT/DATASET-SPLIT for each split, and OUT/prepared-DATASET.json, which names all that was left out."""
    options = options or Options()
    download = open_download(source, options.lists)
    texts = {path: read_descriptions(path) for path in dict.fromkeys(options.text)}
    _check(download, texts, options)
    splits, result = _splits(download, texts), Preparation()
    wanted = {scan_id: split for scan_id, split in splits.items() if not options.split or split in options.split}
    for scan_id in sorted(wanted.keys() - download.scans.keys()):
        result.skipped.add("scans that the download lacks", scan_id)
    jobs = _jobs(download, wanted, out, options)
    _check_outputs(jobs, texts)
    receipts = {}
    for job, receipt in track(_run(jobs, options.workers), "Preparing scans", len(jobs)):
        if receipt.failure:
            log.warning("Left out %s", receipt.failure)
            result.failures[job.scan_id] = receipt.failure
            result.skipped.add("scans that cannot be read", job.scan_id)
        else:
            receipts[job.scan_id] = receipt
            for line in receipt.set_aside:
                log.warning("%s.", line)
            if notes := receipt.notes + receipt.set_aside:
                result.notes[job.scan_id] = notes
    for prepared in {job.prepared for job in jobs}:
        _remove_if_empty(prepared)
    if not receipts:
        raise InputError(f"{source}: no scan could be prepared: {next(iter(result.failures.values()))}")
    objects = {scan_id: receipt.object_ids for scan_id, receipt in receipts.items()}
    kept = _usable_descriptions(texts, objects, splits.keys() - wanted.keys(), options, result.skipped)
    for prepared in dict.fromkeys(job.prepared for job in jobs if job.scan_id in receipts):
        members = {job.scan_id for job in jobs if job.prepared is prepared} & receipts.keys()
        _finish_set(prepared, download, members)
        rendered = _render(prepared, [scan_id for scan_id in members if not receipts[scan_id].frames], options, result)
        result.sets[str(prepared.folder)] = {
            "scans": len(members),
            "frames": sum(receipts[scan_id].frames for scan_id in members) + rendered,
            "descriptions": _store_descriptions(prepared, members, kept),
        }
    write_json(record := out / f"prepared-{download.dataset}.json", result.to_json(), indent=1)
    log.info("%s has each scan's notes, and names all that was left out.", record)
    return result


@guarding_inputs()
def extend_set(folder: Path, options: Options) -> Preparation:
    """Add descriptions and rendered frames to a set that is already there."""
    options.refuse_download_options()
    prepared, result = PreparedSet(folder), Preparation()
    texts = {path: read_descriptions(path) for path in dict.fromkeys(options.text)}
    check_outputs(*(folder / f"{text_name(path)}.json" for path in texts))
    objects: dict[str, Collection[int]] = dict.fromkeys(prepared.scan_ids(), ())
    objects |= {scan_id: rows_by_id(prepared.table(scan_id)) for scan_id in prepared.table_ids() if texts}
    kept = _usable_descriptions(texts, objects, (), options, result.skipped)
    descriptions = _store_descriptions(prepared, objects, kept)
    _render(prepared, prepared.scan_ids(), options, result)
    frames = sum(len(prepared.frames(scan_id)) for scan_id in prepared.scan_ids())
    result.sets[str(folder)] = {"scans": len(prepared.scan_ids()), "frames": frames, "descriptions": descriptions}
    return result


def _check(download: Download, texts: dict[Path, list[Description]], options: Options) -> None:
    """Fail before hours of work."""
    for path, descriptions in texts.items():
        if all(dataset_of(item.scan_id) != download.dataset for item in descriptions):
            raise InputError(f"{path}: describes scans such as {descriptions[0].scan_id}, none of {download.dataset}")
    if options.frames and not any((options.frames / scan_id).is_dir() for scan_id in download.scans):
        raise InputError(f"{options.frames}: has no folder for any of the scans, such as {min(download.scans)}")
    if options.frames and (options.frames.resolve().parent / MANIFEST).is_file():
        raise InputError(
            f"{options.frames}: these are a set's own frames, already aligned; --frames takes the download's export"
        )
    if options.alignments:
        note_read(options.alignments)
        if download.dataset != "3rscan":
            raise InputError("--alignments is for 3RScan: ScanNet's scans hold their own")
        from cross3dvg.datasets.rscan_alignment import read_matrices

        read_matrices(options.alignments)
    if label_table := download.find(LABEL_TABLE_FILE):
        class_set("18", label_table)


def _check_outputs(jobs: Sequence[Job], texts: Collection[Path]) -> None:
    """Other processes convert the scans, where the guard on inputs does not reach, so their folders are compared."""
    for folder in {job.prepared.folder for job in jobs}:
        check_outputs(*(folder / f"{text_name(path)}.json" for path in texts))
    for job in jobs:
        replaced = job.prepared.frames_path(job.scan_id).resolve()
        for given in filter(None, (job.source, job.frames)):
            if given.resolve().is_relative_to(replaced):
                raise InputError(f"{given}: that is where the set's frames go, so it would be lost; move it first")


def _splits(download: Download, texts: dict[Path, list[Description]]) -> dict[str, str]:
    """The official lists decide. Failing them, a room takes the split in the name of a file that describes it."""
    by_room = {download.room(scan_id): split for scan_id, split in download.splits.items()}
    for path, descriptions in texts.items():
        if split := split_in_name(path):
            others = Counter(by_room.setdefault(download.room(item.scan_id), split) for item in descriptions)
            for other in others.keys() - {split}:
                log.warning("%s: %d descriptions are of %s rooms, and go to that split.", path, others[other], other)
    splits = {scan_id: by_room.get(download.room(scan_id), UNSPLIT) for scan_id in download.scans} | download.splits
    if unsplit := sum(split == UNSPLIT for split in splits.values()):
        log.warning("No list gives the split of %d scans, which are %r. --lists takes ScanNet's.", unsplit, UNSPLIT)
    return splits


def _jobs(download: Download, splits: dict[str, str], out: Path, options: Options) -> list[Job]:
    chosen = {scan_id: splits[scan_id] for scan_id in sorted(download.scans) if scan_id in splits}
    if not chosen:
        raise InputError(f"{download.folder}: no scan is known to be in the split {' or '.join(options.split)}")
    sets = {split: _start_set(out / f"{download.dataset}-{split}") for split in set(chosen.values())}
    exported = [options.frames] if options.frames else download.exported_frames()
    lists = [download.find(rscan.ROOMS_FILE), *download.folder.glob(rscan.CLASSES_PATTERN)]
    jobs = []
    for scan_id, split in chosen.items():
        source = download.scans[scan_id]
        frames = next((folder / scan_id for folder in exported if (folder / scan_id).is_dir()), source)
        arguments = None if options.no_frames else frames, options.frame_step, options.alignments
        relies_on = tuple(filter(None, (*lists, download.scans.get(download.room(scan_id)))))
        jobs.append(Job(source, sets[split], *arguments, relies_on, needs_objects=split in ("train", "val")))
    return jobs


def _start_set(folder: Path) -> PreparedSet:
    if (folder / "objects").is_dir() and not (folder / MANIFEST).is_file():
        raise InputError(f"{folder}: is a set that 'prepare' did not make: choose another --out")
    if not (folder / MANIFEST).is_file():
        write_json(folder / MANIFEST, {"format": SET_FORMAT})
    (folder / "objects").mkdir(exist_ok=True)
    return PreparedSet(folder)


def _remove_if_empty(prepared: PreparedSet) -> None:
    if all(path.is_dir() or path == prepared.folder / MANIFEST for path in prepared.folder.rglob("*")):
        shutil.rmtree(prepared.folder)


def _run(jobs: Sequence[Job], workers: int | None) -> Iterator[tuple[Job, Receipt]]:
    pending = []
    for job in jobs:
        if receipt := kept_receipt(job):
            yield job, receipt
        else:
            pending.append(job)
    workers = min(workers or os.cpu_count() or 1, len(pending))
    if workers <= 1:
        yield from zip(pending, map(convert, pending), strict=True)
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        yield from zip(pending, pool.map(convert, pending), strict=True)


def _usable_descriptions(
    texts: dict[Path, list[Description]],
    objects: Mapping[str, Collection[int]],
    unwanted: Collection[str],
    options: Options,
    skipped: Skipped,
) -> dict[str, list[Description]]:
    """`objects` has the ids of each scan's objects, and none for a test scan. The `unwanted` are of other splits."""
    kept = defaultdict(list)
    for path, descriptions in texts.items():
        name = text_name(path)
        for item in descriptions:
            if item.scan_id not in objects:
                reason = "other splits" if item.scan_id in unwanted else "missing scans"
                skipped.add(f"{name} descriptions of {reason}", item.scan_id)
            elif objects[item.scan_id] and item.object_id not in objects[item.scan_id]:
                skipped.add(f"{name} descriptions of objects that their scan lacks", key_name(item.key))
            elif not any(character.isalnum() for character in item.text):
                skipped.add(f"{name} descriptions without words", key_name(item.key))
            elif options.only_named_targets and not item.names_target:
                skipped.add(f"{name} descriptions that do not name the target's class", key_name(item.key))
            else:
                kept[name].append(item)
    return kept


def _finish_set(prepared: PreparedSet, download: Download, members: Collection[str]) -> None:
    """Add this download's scans to the set's records, which may know those of another."""
    manifest = read_json(prepared.folder / MANIFEST)
    rooms = manifest.get("rooms", {}) | {scan_id: download.room(scan_id) for scan_id in sorted(members)}
    write_json(prepared.folder / MANIFEST, manifest | {"dataset": download.dataset, "rooms": rooms}, indent=1)
    with replacing(prepared.folder / "complete.txt") as scratch:
        scratch.write_text("".join(f"{scan_id}\n" for scan_id in prepared.scan_ids()), encoding="utf-8")
    if label_table := download.find(LABEL_TABLE_FILE):
        with replacing(prepared.folder / MANIFEST.parent / LABEL_TABLE_FILE) as scratch:
            shutil.copyfile(label_table, scratch)


def _store_descriptions(
    prepared: PreparedSet, members: Collection[str], texts: dict[str, list[Description]]
) -> dict[str, int]:
    """Returns how many each of the set's files gained or had renewed."""
    counts = {}
    for name, descriptions in texts.items():
        if own := [item for item in descriptions if item.scan_id in members]:
            merge_descriptions(prepared.folder / f"{name}.json", own)
            counts[name] = len(own)
    return counts


def _render(prepared: PreparedSet, scan_ids: Collection[str], options: Options, result: Preparation) -> int:
    if not options.render_frames:
        return 0
    from cross3dvg.datasets.rendered_frames import render_missing

    total = 0
    for scan_id in track(sorted(scan_ids), "Rendering frames"):
        total += render_missing(prepared, scan_id, options.render_frames)
        if not prepared.frames_path(scan_id).is_dir():
            result.skipped.add("scans without colour, for which no frames were rendered", scan_id)
    return total
