import csv
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from browsing import chromium, find_chromium
from PIL import Image

from cross3dvg import Grounder, InputError
from cross3dvg.benchmark.config import read_config
from cross3dvg.benchmark.cross import run_benchmark

RESCANS = [f"0000000{n}-aaaa-bbbb-cccc-dddddddddddd" for n in range(4)]
HOSTILE = "=<script>alert(1)</script> | $x$"
TARGETS = """
[[target]]
set = "toy"
text = "talk"
name = "ScanNet"
[[target]]
set = "rio"
text = "talk"
name = "3RScan"
"""


@pytest.fixture
def benchmark(tmp_path, make_set, make_grounder, monkeypatch):
    """Run a config over two sets, with one run trained on each and one on both."""
    make_set("toy"), make_set("rio", RESCANS)
    sources = {"s": ["ScanNet"], "r": ["3rscan"], "both": ["scannet", "3rscan"], "own": ["unknown"]}
    grounders = {name: make_grounder(name, trained_on) for name, trained_on in sources.items()}
    monkeypatch.setattr(Grounder, "load", lambda folder: grounders[folder.name])

    def run(models, top="", **options):
        (tmp_path / "config.toml").write_text(top + TARGETS + models)
        return run_benchmark(
            tmp_path / "config.toml", tmp_path / "sets", tmp_path / "runs", tmp_path / "out", **options
        )

    run.grounders = grounders
    return run


def model(name, run, more=""):
    return f'[[model]]\nname = "{name}"\nrun = "{run}"\n{more}\n'


def test_only_a_model_that_never_saw_the_dataset_is_zero_shot(benchmark):
    report = benchmark("".join(model(run, run) for run in ("s", "r", "both", "own")))
    assert [[item.setting for item in row] for row in report.models] == [
        ["in-domain", "zero-shot"],
        ["zero-shot", "in-domain"],
        ["in-domain", "in-domain"],
        ["unverified", "unverified"],
    ]


def test_a_config_cannot_hide_what_a_model_trained_on(benchmark):
    with pytest.raises(InputError, match=r"also trained on 3rscan, .* not zero-shot"):
        benchmark(model("Cheat", "both", 'trained_on = "scannet"'))


def test_a_missing_run_stops_the_benchmark_before_any_work_or_is_named(benchmark):
    models = model("A", "s") + model("B", "absent")
    with pytest.raises(InputError, match=r"absent.*--skip-missing"):
        benchmark(models)
    assert not benchmark.grounders["s"].model.indexed
    assert benchmark(models, skip_missing=True).notes == ["Not run, for want of their files: B (absent)."]


def test_a_second_run_does_only_the_new_model(benchmark):
    benchmark(model("A", "s"))
    benchmark(model("A", "s") + model("B", "r"))
    assert [len(benchmark.grounders[run].model.indexed) for run in ("s", "r")] == [6, 6]


def test_the_report_holds_the_same_figures_in_every_format(benchmark, tmp_path, perfect_entries):
    (tmp_path / "runs/mine.json").write_text(json.dumps(perfect_entries))
    mine = f'[[model]]\nname = "{HOSTILE}"\npredictions = {{ScanNet = "mine.json"}}\ntrained_on = ["3rscan"]\n'
    out = tmp_path / "out"
    benchmark(model("Toy", "s", "diagnostics = true") + model("Toy", "r") + mine, "gallery = 2\n").write(out)

    markdown = (out / "report.md").read_text()
    assert "| Toy | ScanNet | no training | 40.0 / 20.0 (in-domain) | 40.0 / 20.0 (zero-shot) |" in markdown
    assert re.search(
        r"\| Toy \| zero-shot \| 33.3 / 33.3 \| 50.0 / 0.0 \| 40.0 / 20.0 \| .* \| 40.0 / 20.0 \|", markdown
    )
    assert "| 100.0 / 100.0 (zero-shot, best) |" in markdown
    assert "| sofa | 3 | 0.0 / 0.0 | 0.0 / 0.0 | 100.0 / 100.0 |" in markdown
    assert "| ↳ OracleObjLoc |  |  |  | 80.0 / 60.0 |" in markdown
    assert "+60.0 / +80.0" in markdown
    assert "Published, not measured here: Table 2" in markdown
    assert "<script>" not in markdown.replace("\\<", "")

    rows = [row for row in csv.DictReader((out / "results.csv").open()) if row["row"] == "overall"]
    assert [(row["model"], row["acc@0.5"]) for row in rows[-2:]] == [("Toy", "20.0"), (f"'{HOSTILE}", "100.0")]
    results = json.loads((out / "results.json").read_text())["results"]
    assert [len((out / result["log"]).read_text().splitlines()) for result in results] == [15] * 5
    assert results[0]["record"]["data"]["sha256"].keys() == {"descriptions", "objects", "inputs"}
    assert "the other chair" not in "".join(path.read_text() for path in out.rglob("*.json*"))


def test_the_page_stands_alone_and_headlines_the_best_model(benchmark, tmp_path, perfect_entries):
    if not find_chromium():
        pytest.skip("needs Chromium or Chrome on PATH, or in CHROMIUM")
    (tmp_path / "runs/few.json").write_text(json.dumps(perfect_entries[:1]))
    worse = '[[model]]\nname = "Few"\npredictions = {ScanNet = "few.json"}\n'
    benchmark(worse + model(HOSTILE, "s", 'targets = "ScanNet"')).write(tmp_path / "out")
    page_path = shutil.move(tmp_path / "out/report.html", tmp_path / "alone.html")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.goto(page_path.as_uri())
        assert page.locator("script").count() == 0
        assert page.locator(".headline .note").first.inner_text() == f"Best of 2 models: {HOSTILE} on"
        assert page.locator("tr:has(.best) td:first-child").all_inner_texts() == [HOSTILE] * 2
        assert page.locator("#errors th").all_inner_texts()[:4] == ["Label", "Descriptions", "Few", HOSTILE]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        kinds = page.locator(".badge").all_inner_texts()
    assert kinds == ["right", "right", "right", "not found", "misnamed", "wrong instance"]


def test_the_gallery_shows_retrieved_frames(benchmark, tmp_path):
    from cross3dvg.benchmark.gallery import make_galleries

    frames = tmp_path / "sets/toy/frames/scene0001_00"
    frames.mkdir(parents=True)
    Image.new("RGB", (64, 48), "red").save(frames / "7.jpg")
    (frames / "7.txt").write_text("1 0 0 0  0 1 0 0  0 0 1 0  0 0 0 1")
    (frames / "intrinsic.txt").write_text("50 0 32  0 50 24  0 0 1")
    report = benchmark(model("A", "s", 'targets = "ScanNet"') + model("B", "r", 'targets = "ScanNet"'))
    assert [frame.name for frame in benchmark.grounders["s"].model.indexed[0].frames] == ["7"]
    for outcome in report.models[1][0].outcomes:
        outcome.frames = ("7",)
    _, with_frames = make_galleries(report.models, report.models[0], 4)
    shown = {example.outcome.scene_id: list(example.frames) for example in with_frames.examples}
    assert shown["scene0001_00"] == ["7"]
    benchmark(model("A", "s", 'targets = "ScanNet"'), "no_frames = true\n")
    assert benchmark.grounders["s"].model.indexed[3].frames == ()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TARGETS, "model: Field required"),
        (TARGETS + model("A", "s", "diagnostic = true"), "model 1 diagnostic: Extra inputs"),
        (TARGETS + model("A", "s", 'targets = ["Matterport"]'), "names the target 'Matterport'"),
        (TARGETS * 2 + model("A", "s"), "two targets are called 'ScanNet'"),
        ("published = [9]" + TARGETS + model("A", "s"), "published 1"),
        ("title = Mine", "not valid TOML"),
    ],
)
def test_a_bad_config_names_its_fault(tmp_path, cli, text, message):
    (tmp_path / "config.toml").write_text(text)
    status, out, error = cli("benchmark", tmp_path / "config.toml")
    assert (status, out) == (2, "")
    assert "config.toml" in error and message in error


def test_the_project_s_own_configs_are_valid():
    configs = {path.stem: read_config(path) for path in Path(__file__).parents[2].glob("configs/**/*.toml")}
    assert configs["benchmark"].model[0].diagnostics


SHARDED = """
import json, os, sys
from pathlib import Path
sys.path.insert(0, sys.argv[1])
from conftest import FirstMention, Grounder, RunRecord
from cross3dvg.benchmark.single import evaluate

run = Path(sys.argv[3])
grounder = Grounder(FirstMention(), RunRecord.read(run), run)
summary = evaluate(sys.argv[2], "talk", model=grounder).summary
print(json.dumps({"indexed": len(grounder.model.indexed), "overall": summary["overall"], "errors": summary["errors"]}))
"""


def test_two_processes_share_the_scans_and_agree_with_one(toy_set, make_grounder):
    from cross3dvg.benchmark.single import evaluate

    grounder = make_grounder()
    alone = evaluate(toy_set, "talk", model=grounder).summary
    with socket.create_server(("127.0.0.1", 0)) as free:
        group = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    command = [sys.executable, "-c", SHARDED, Path(__file__).parent, toy_set, grounder.folder]
    processes = [
        subprocess.Popen(command, env=os.environ | group | {"RANK": rank, "LOCAL_RANK": rank}, stdout=subprocess.PIPE)
        for rank in "01"
    ]
    shares = [json.loads(process.communicate(timeout=300)[0].splitlines()[-1]) for process in processes]
    assert [share["indexed"] for share in shares] == [2, 1]
    assert all(share["overall"] == alone["overall"] and share["errors"] == alone["errors"] for share in shares)
