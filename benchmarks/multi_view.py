"""Train and score the paper's multi-view model beside its twin without frames, on one CPU core.

    python benchmarks/multi_view.py SETS WORK [--shared ../shared]

SETS holds scannet-train and scannet-dev. Finished steps are kept in WORK, so a second call resumes.
"""

import shutil
from pathlib import Path

import tyro

from cross3dvg import cli
from cross3dvg.datasets.descriptions import write_descriptions
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.models.paper.encoder import SIGLIP
from cross3dvg.models.runs import RECORD_FILE

ROOT = Path(__file__).parents[1]
HELD_OUT = ("scene0004", "scene0007", "scene0008", "scene0009", "scene0010")
NEVER_USED = ("scene0000",)
FRAMES_A_SCAN = 12
SMALL = "--frozen voting --point-features height --classes 18 --proposals 128 --scenes-per-step 2 --no-augment-words"
STARTS = {
    "mlp-start": "--model votenet-mlp --epochs 3 --language-rate 2e-3 --detector-rate 5e-4",
    "detr-start": "--model detr3d-trans --epochs 1 --sentences-per-scene 12 --language-rate 1e-3 --detector-rate 1e-3"
    " --decoder-rate 6e-4",
}
TWINS = f"--epochs 6 --sentences-per-scene 12 --language-rate 3e-4 --detector-rate 1e-4 --frames 3 --encoder {SIGLIP}"


def command(*words: object) -> None:
    cli.main(list(map(str, words)))


def copy_coloured(folder: Path, scans: list[tuple[PreparedSet, str]]) -> None:
    if not (folder / "scanrefer.json").exists():
        made, descriptions = PreparedSet.create(folder), []
        (folder / "scans").mkdir(exist_ok=True)
        for source, scan_id in scans:
            shutil.copyfile(source.scan_path(scan_id), made.scan_path(scan_id))
            shutil.copyfile(source.table_path(scan_id), made.table_path(scan_id))
            descriptions += [item for item in source.descriptions("scanrefer") if item.scan_id == scan_id]
        write_descriptions(folder / "scanrefer.json", descriptions)
    command("prepare", folder, "--render-frames", FRAMES_A_SCAN)


def main(sets: Path, work: Path, /, shared: Path = ROOT.parent / "shared") -> None:
    train, dev = PreparedSet(sets / "scannet-train"), PreparedSet(sets / "scannet-dev")
    runs, raw = work / "runs", shared / "data/raw"
    complete = [(train, scan_id) for scan_id in train.scan_ids("complete") if train.room(scan_id) not in NEVER_USED]
    held_out = [scan for scan in complete if train.room(scan[1]) in HELD_OUT]
    copy_coloured(work / "sets/coloured-train", [scan for scan in complete if scan not in held_out])
    copy_coloured(work / "sets/coloured-test", held_out + [(dev, scan_id) for scan_id in dev.scan_ids("complete")])

    def train_run(name: str, start: str, folder: Path, options: str) -> None:
        if not (runs / name / RECORD_FILE).exists():
            places = "--out", runs / name, "--start-from", runs / start, "--set", folder, "--cache", runs / "cache"
            words = "--glove", raw / "language/glove.6B.50d.subset.txt"
            command("train", "paper", *places, *words, *SMALL.split(), *options.split())

    if not (runs / "votenet" / RECORD_FILE).exists():
        command("import-weights", raw / "votenet/xyz_height.pth", "--out", runs / "votenet")
    start, skipped = "votenet", " ".join((*NEVER_USED, *HELD_OUT))
    for name, options in STARTS.items():
        train_run(name, start, train.folder, f"{options} --cached-variants 1 --skip-rooms {skipped}")
        start = name
    for model in ("multi-view", "detr3d-trans"):
        train_run(f"twin-{model}", start, work / "sets/coloured-train", f"{TWINS} --model {model}")
    folders = "--sets", work / "sets", "--runs", runs, "--out", work / "report"
    command("benchmark", ROOT / "configs/multi-view.toml", *folders)


if __name__ == "__main__":
    tyro.cli(main)
