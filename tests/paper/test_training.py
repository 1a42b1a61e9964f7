"""The paper's models learn on generated rooms, and their runs work wherever a model does."""

import base64
import io
import itertools
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from training.toy_task import TWO_PROCESSES

from cross3dvg import Grounder, InputError, Viewpoint
from cross3dvg.datasets.descriptions import Description, write_descriptions
from cross3dvg.datasets.preparing import Options, extend_set, prepare
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.geometry.boxes import centers, iou, sizes
from cross3dvg.models.paper import encoder
from cross3dvg.models.paper.architecture import Architecture
from cross3dvg.models.paper.inputs import draw_rows, sample_of
from cross3dvg.models.paper.network.whole import PaperNetwork
from cross3dvg.models.paper.runs import PaperRun
from cross3dvg.models.paper.train import scenes
from cross3dvg.models.paper.train.augmentation import Distortion
from cross3dvg.models.paper.train.corpus import Corpus
from cross3dvg.models.paper.train.mean_sizes import SCANREFER_MEAN_SIZES
from cross3dvg.models.paper.train.photos import Photos
from cross3dvg.models.paper.train.run import prepare_task, train_paper
from cross3dvg.models.paper.train.selection import accuracy
from cross3dvg.models.paper.train.settings import PaperTraining
from cross3dvg.models.paper.train.task import PaperTask
from cross3dvg.models.paper.views import cameras_of, choose_frames
from cross3dvg.objects.tables import STRUCTURE
from cross3dvg.scans.projection import visible
from cross3dvg.scans.scan import Scan

SCANS = ("room-0", "room-1")
PHOTOGRAPHED = {"scannet": "scene0000_00", "3rscan": "7272e16c-a01b-20f6-8961-a0927b4a7629"}
MODELS = ("votenet-mlp", "votenet-trans", "detr3d-trans", "multi-view")
ORDINALS = ("first", "second", "third", "fourth")
SMALL = {"point_features": ("height",), "classes": "18", "points": 4096, "proposals": 48}


@pytest.fixture(scope="module", autouse=True)
def vector_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoder, "cache_folder", partial(Path, tmp_path_factory.mktemp("vectors")))
        yield


@pytest.fixture(scope="module")
def rooms(generated_set, tmp_path_factory):
    """Two generated rooms with four rendered frames each, bare but for six objects that a detector learns quickly."""
    whole, small = PreparedSet(generated_set), PreparedSet.create(tmp_path_factory.mktemp("sets") / "small")
    for scan_id in SCANS:
        table, (scan, object_ids) = whole.table(scan_id), whole.labelled_scan(scan_id)
        sides = sizes(table.bounds)
        table = table.take(np.argsort(-sides.min(1) * (sides.max(1) < 1.2))[:6])
        kept = np.isin(object_ids, table.ids)
        small.write_labelled_scan(scan_id, Scan(scan.points[kept], scan.colors[kept]), object_ids[kept], table)
        small.write_table(scan_id, table)
    (small.folder / "meta/set.json").write_text('{"dataset": "generated"}')
    extend_set(small.folder, Options(render_frames=4))
    any_object = [Description(scan_id, small.table(scan_id).ids[0], "0", "", "it") for scan_id in SCANS]
    write_descriptions(small.folder / "described.json", any_object)
    return small


@pytest.fixture(scope="module")
def detecting(rooms, tmp_path_factory):
    """Training a detector on a frozen random backbone, whose cache holds the very points that inference will draw."""
    folder = tmp_path_factory.mktemp("runs")
    options = {"frozen": "backbone", "cached_variants": 1, "scenes_per_step": 2, "augment_points": False}
    paths = {"set": rooms.folder, "out": folder / "votenet", "start_from": folder / "random", "cache": folder / "cache"}
    settings = PaperTraining(
        model="votenet", texts=("described",), epochs=120, detector_rate=5e-3, **SMALL, **options, **paths
    )
    torch.manual_seed(0)
    network, scan = PaperNetwork(settings.architecture, 0, 0), rooms.scan(SCANS[0])
    for layer in network.backbone.modules():
        layer.momentum = 1.0  # so that one pass sets the batch norms
    with torch.no_grad():
        rows = draw_rows(scan.points, settings.points, np.random.default_rng(0))
        network.backbone(sample_of(scan, rows, settings.point_features).to_cloud())
    network.mean_sizes.copy_(torch.from_numpy(SCANREFER_MEAN_SIZES))
    PaperRun(network, None).write(settings.start_from, ["generated"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scenes, "draw_rows", lambda points, count, _: draw_rows(points, count, np.random.default_rng(42)))
        train_paper(settings)
    return settings


@pytest.fixture(scope="module")
def small_set(rooms, detecting):
    """The rooms, with a description of each of the four objects that the detector fits best."""
    chosen = []
    for scan_id in SCANS:
        table, found = rooms.table(scan_id), Grounder.load(detecting.out).model.find(rooms.scan(scan_id))
        fits = iou(table.bounds[:, None], found.bounds[found.features["is_object"]]).max(1)
        for ordinal, row in zip(ORDINALS, np.argsort(-fits), strict=False):
            text = f"the {ordinal} {table.labels[row]}"
            chosen.append(Description(scan_id, table.ids[row], "0", table.labels[row], text))
    write_descriptions(rooms.folder / "scanrefer.json", chosen)
    return rooms


@pytest.fixture(scope="module")
def settings(small_set, detecting, tiny_clip):
    """A quick training from that detector, with random word vectors."""
    folder, rng = detecting.out.parent, np.random.default_rng(0)
    words = sorted({token for item in small_set.descriptions("scanrefer") for token in item.tokens} | {"unk"})
    (folder / "glove.txt").write_text("".join(f"{word} {' '.join(map(str, rng.normal(size=50)))}\n" for word in words))
    return PaperTraining(
        **SMALL,
        set=small_set.folder,
        out=folder,
        glove=str(folder / "glove.txt"),
        encoder=str(tiny_clip),
        frames=2,
        start_from=detecting.out,
        frozen="voting",
        cache=detecting.cache,
        cached_variants=1,
        scenes_per_step=2,
        epochs=2,
    )


@pytest.fixture(scope="module")
def still(settings):
    """No augmentation, so that the detector's cache serves."""
    rates = {"detector_rate": 1e-3, "decoder_rate": 1e-3, "language_rate": 1e-3}
    return replace(settings, augment_points=False, augment_words=False, **rates)


@pytest.fixture(scope="module")
def overfitted(settings, still):
    def run(model):
        if not (settings.out / model).exists():
            # DETR3D's head starts from nothing and takes longest, so the multi-view model borrows it.
            start = run("detr3d-trans") if model == "multi-view" else still.start_from
            options = (
                {"epochs": 240}
                if model == "detr3d-trans"
                else {"epochs": 70, "decoder_rate": 1e-4, "language_rate": 2e-3}
            )
            train_paper(replace(still, model=model, out=settings.out / model, start_from=start, **options))
        return settings.out / model

    return run


@pytest.mark.parametrize("model", MODELS)
def test_each_model_overfits(overfitted, small_set, model):
    grounder = Grounder.load(overfitted(model))
    figures = accuracy(grounder.model, Corpus(small_set, ["scanrefer"]))
    # Not all eight: the box that fits a target best may be one that the detector calls background.
    assert figures["acc@0.5"] > 60
    assert grounder.record.trained_on == ["generated"]


@pytest.mark.parametrize("model", MODELS)
def test_inference_computes_what_training_did(overfitted, still, small_set, model):
    task, _ = prepare_task(replace(still, model=model, start_from=overfitted(model)))
    chunk, seen = task.batches.corpus.descriptions[SCANS[0]], {}
    for name in ("head", "localiser"):
        getattr(task.run.network, name).register_forward_hook(lambda *call, name=name: seen.update({name: call[2]}))
    task.objective.eval()(task.batches.draw([chunk], np.random.default_rng(0))._replace(paste=False))
    winners = seen["localiser"][0].masked_fill(~seen["head"].is_object, -torch.inf).argmax(1)
    scan, frames = small_set.scan_path(SCANS[0]), small_set.frames_path(SCANS[0])
    answers = (
        Grounder.load(overfitted(model)).index(scan, frames=frames, align=False).ground_many([d.text for d in chunk])
    )
    expected = seen["head"].centers[0, winners].detach().numpy()
    assert np.array([matches[0].box.center for matches in answers]) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("model", ["votenet-mlp", "multi-view"])
def test_a_saved_scene_and_a_batch_answer_like_one_sentence(overfitted, small_set, tmp_path, model):
    grounder, texts = Grounder.load(overfitted(model)), ["the chair", "a tall cabinet next to the zzyzx"]
    scene = grounder.index(small_set.scan_path(SCANS[0]), frames=small_set.frames_path(SCANS[0]))
    scene.save(tmp_path / "room.scene")
    for text, again in zip(texts, grounder.index(tmp_path / "room.scene").ground_many(texts, top=1), strict=True):
        first = scene.ground(text)[0]
        assert (again[0].id, again[0].frames, len(first.frames)) == (
            first.id,
            first.frames,
            2 * (model == "multi-view"),
        )
        assert again[0].score == pytest.approx(first.score, abs=1e-3)
    with pytest.raises(InputError, match="saved by another model"):
        Grounder.load(overfitted("votenet-trans")).index(tmp_path / "room.scene").ground("the chair")


def test_corrections_and_viewpoints_that_cannot_be_used_are_named(overfitted, small_set):
    scene = Grounder.load(overfitted("votenet-trans")).index(small_set.scan(SCANS[0]), align=False)
    first = scene.ground("the first bed")
    edited = scene.remove(first[0].id).add("kettle", [0, 0, 1], [0.2, 0.2, 0.2])
    again = edited.ground("the first bed", viewpoint=Viewpoint([0, 0, 1]))
    assert (len(first.notes), len(again.notes)) == (0, 2)
    assert again[0].id not in (first[0].id, edited.edited_id)


def test_a_report_shows_the_frames_that_the_multi_view_model_used(overfitted, small_set, tmp_path, cli):
    runs = [overfitted(model) for model in ("detr3d-trans", "multi-view")]
    models = "".join(f'[[model]]\nname = "{run.name}"\nrun = "{run.name}"\n' for run in runs)
    (tmp_path / "twins.toml").write_text(f'gallery = 1\n[[target]]\nset = "small"\ntext = "scanrefer"\n{models}')
    folders = "--sets", small_set.folder.parent, "--runs", runs[0].parent, "--out", tmp_path
    assert cli("benchmark", tmp_path / "twins.toml", *folders)[0] == 0
    page = (tmp_path / "report.html").read_text()
    shown = re.findall(r'base64,([^"]+)" alt="Retrieved frame ([^"]+)"', page)
    object_id, scan_id = re.findall(r"object (\d+) of (room-\d)", page)[-1]
    log = map(json.loads, next(tmp_path.glob("logs/02-*")).read_text().splitlines())
    (used,) = [line["frames"] for line in log if (line["scene_id"], line["object_id"]) == (scan_id, int(object_id))]
    assert ([name for _, name in shown], len(used)) == (used, 2)
    frames = {frame.name: frame for frame in small_set.frames(scan_id)}
    for picture, name in shown:
        thumbnail = Image.open(io.BytesIO(base64.b64decode(picture)))
        original = Image.fromarray(frames[name].read_color()).resize(thumbnail.size)
        assert np.abs(np.asarray(thumbnail, float) - np.asarray(original)).mean() < 5


@pytest.mark.parametrize(
    "points", [np.eye(3), np.ones((50, 3)), np.random.default_rng(0).random((500, 3)) * [40, 40, 0]]
)
def test_the_barest_clouds_get_an_answer(overfitted, points):
    model = Grounder.load(overfitted("detr3d-trans")).model
    (ranking,) = model.encode(model.find(Scan(points)), ())(["the chair"], None)
    assert 0 < ranking.probabilities.max() <= ranking.probabilities.sum() <= 1 + 1e-9


def test_the_commands_take_a_run(overfitted, small_set, cli):
    model, scan = ("--model", overfitted("votenet-mlp"), "--json"), small_set.scan_path(SCANS[0])
    assert json.loads(cli("ground", scan, "the chair", *model)[1])["matches"]
    assert json.loads(cli("objects", scan, *model)[1])["objects"]
    # The detector knows only the draw of points that it learnt from.
    scored = cli("evaluate", small_set.folder, "--text", "scanrefer", "--seeds", 42, *model)[1]
    assert json.loads(scored)["overall"]["acc@0.25"] >= 50


@pytest.mark.parametrize("name", ["weights.safetensors", "words.safetensors"])
def test_a_damaged_run_is_refused(overfitted, tmp_path, name):
    folder = shutil.copytree(overfitted("votenet-mlp"), tmp_path / "run")
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(InputError, match="the run is damaged or incomplete"):
        Grounder.load(folder)


def test_the_papers_own_settings_train_every_weight_from_scratch(settings, tmp_path):
    kept = {name: getattr(settings, name) for name in ("set", "glove", "encoder")}
    scratch = PaperTraining(
        **kept, out=tmp_path, points=3000, epochs=3, scenes_per_step=1, max_scans=1, precision="mixed"
    )
    before = prepare_task(scratch)[0].run.network
    train_paper(scratch)
    after = load_file(tmp_path / "weights.safetensors")
    assert [name for name, weight in before.named_parameters() if weight.ndim > 1 and weight.equal(after[name])] == []


@pytest.mark.parametrize(
    ("options", "idle"),
    [
        ({"joint_training": False}, {"score_2d", "score_3d"}),
        ({"frame_weighting": "none", "classes": "H"}, set()),
        ({"frame_weighting": "object-name", "frames": 15}, set()),
    ],
)
def test_the_multi_view_ablations(settings, small_set, tmp_path, options, idle):
    task, _ = prepare_task(replace(settings, **options))
    sum(task.objective(task.example(0, np.random.default_rng(0))[1]).values()).backward()
    assert {name.split(".")[0] for name, w in task.run.network.localiser.named_parameters() if w.grad is None} == idle
    task.run.write(tmp_path, ["scannet"])
    scene = Grounder.load(tmp_path).index(small_set.scan_path(SCANS[0]), frames=small_set.frames_path(SCANS[0]))
    assert len(scene.ground("the chair")[0].frames) == min(task.settings.frames, 4)


def test_an_interrupted_run_resumes_to_the_same_weights(settings, small_set, tmp_path, monkeypatch):
    unbroken = replace(settings, model="votenet-trans", out=tmp_path / "unbroken", frozen="backbone")
    unbroken = replace(
        unbroken, sentences_per_scene=2, checkpoint_every=1, validate_every=2, validation_set=small_set.folder
    )
    broken, example = replace(unbroken, out=tmp_path / "broken"), PaperTask.example
    train_paper(unbroken)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(PaperTask, "example", lambda task, n, rng: sys.exit() if n == 3 else example(task, n, rng))
        train_paper(broken)
    with pytest.raises(InputError, match="frames was 2, now 3"):
        train_paper(replace(broken, frames=3))
    train_paper(broken)
    for name in ("latest/weights.safetensors", "weights.safetensors", "model.json"):
        assert (broken.out / name).read_bytes() == (unbroken.out / name).read_bytes()
    assert (broken.out / "weights.safetensors").read_bytes() == (broken.out / "best/weights.safetensors").read_bytes()


def test_two_processes_train_the_same_weights_as_one(settings, tmp_path, cli):
    options = f"""--model votenet-trans --point-features height --classes 18 --points {settings.points} --proposals 48
        --frozen backbone --cached-variants 1 --scenes-per-step 4 --shards 2 --sentences-per-scene 2 --epochs 3"""
    paths = {"--set": settings.set, "--glove": settings.glove, "--start-from": settings.start_from}
    command = ["train", "paper", *options.split(), *itertools.chain(*paths.items()), "--out"]
    subprocess.run([*TWO_PROCESSES, "-m", "cross3dvg", *command, tmp_path / "two"], check=True, timeout=600)
    assert cli(*command, tmp_path / "one")[0] == 0
    one, two = (load_file(tmp_path / name / "weights.safetensors") for name in ("one", "two"))
    torch.testing.assert_close(two, one, rtol=0, atol=1e-5)


def test_the_schedule_and_the_epochs(settings):
    task, _ = prepare_task(replace(settings, model="detr3d-trans", epochs=4, sentences_per_scene=3))
    assert [group["lr"] for group in task.optimizers()[0].param_groups] == [2e-3, 1e-4, 5e-4]
    rates = [task.learning_rate(2e-3, step, 8) for step in (0, 1, 4, 5)]
    assert (task.schedule.steps, rates) == (8, pytest.approx([2e-3, 2e-3, 1.005e-3, 1.005e-3]))
    for numbers in ((0, 1), (2, 3)):
        batches = [task.example(number, np.random.default_rng(0))[1] for number in numbers]
        assert len(torch.cat([batch.sentences.target_bounds for batch in batches]).unique(dim=0)) == 8


def test_a_loss_that_is_not_finite_names_the_scan(settings, tmp_path):
    with pytest.raises(InputError, match=r"not finite on room-[01], at step \d"):
        train_paper(replace(settings, model="votenet", out=tmp_path, scenes_per_step=1, epochs=5, detector_rate=1e30))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"point_features": ("normals",)}, "give --point-features height"),
        ({"skip_rooms": SCANS}, "none of the descriptions"),
        ({"skip_rooms": ("scene3",)}, "no room or scan 'scene3' to skip"),
        ({"shards": 3}, "2 scenes a step cannot be split into 3 shards"),
    ],
)
def test_settings_that_do_not_fit_the_inputs(settings, options, message):
    with pytest.raises(InputError, match=message):
        train_paper(replace(settings, model="votenet-mlp", **options))


@pytest.fixture(scope="module", params=PHOTOGRAPHED)
def photographed(request, raw, tmp_path_factory):
    """A real scan with a few of its real frames. Nothing is trained on these."""
    folder, scan_id = tmp_path_factory.mktemp("photographed"), PHOTOGRAPHED[request.param]
    prepare(raw / request.param, folder, Options(frame_step={"scannet": 10, "3rscan": 15}[request.param], workers=1))
    prepared = PreparedSet(next(folder.glob(f"*/scans/{scan_id}.ply")).parents[1])
    record = {"scene_id": scan_id, "object_id": prepared.table(scan_id).ids[0], "description": "the toilet"}
    (prepared.folder / "one.json").write_text(json.dumps([record]))
    return prepared, scan_id


def test_the_frames_chosen_for_an_object_show_it_after_augmentation_too(photographed, tiny_clip):
    prepared, scan_id = photographed
    corpus, architecture = Corpus(prepared, ["one"]), Architecture(encoder=str(tiny_clip), frames=1)
    photos, frames, table = Photos(corpus, architecture), prepared.frames(scan_id), prepared.table(scan_id)
    scan, object_ids = prepared.labelled_scan(scan_id)
    seen = np.array([visible(frame, scan.points) for frame in frames])
    shown = np.array([seen[:, object_ids == key].mean(1) for key in table.ids])
    # Wherever some frame shows half of an object, the chosen frame must.
    rows = np.flatnonzero((shown.max(1) > 0.5) & ~np.isin(table.labels, STRUCTURE))
    chosen = []
    for distortion in [Distortion(), *(Distortion.draw(np.random.default_rng(seed)) for seed in range(8))]:
        moved = torch.from_numpy(centers(distortion.of_bounds(table.bounds[rows])))
        chosen.append(photos.of_chunk(corpus.descriptions[scan_id], distortion).chosen_for(moved, architecture)[:, 0])
        assert torch.equal(chosen[-1], chosen[0])
    assert len(rows) >= 4
    assert (shown[rows, chosen[0]] > 0.5).all()


def test_the_multi_view_model_returns_the_real_frames_that_it_used(photographed, overfitted, tiny_clip):
    prepared, scan_id = photographed
    frames, grounder = prepared.frames(scan_id), Grounder.load(overfitted("multi-view"))
    scene = grounder.index(prepared.scan_path(scan_id), frames=prepared.frames_path(scan_id), align=False)
    match = scene.ground("the toilet")[0]
    expected = [
        frames[row] for row in choose_frames(torch.tensor(match.box.center[None]), cameras_of(frames), 2, 0.9)[0]
    ]
    assert match.frames == tuple(frame.name for frame in expected)
    vectors = encoder.ImageTextEncoder(tiny_clip).embed_frames(expected)
    assert scene.table.features["frame_vectors"][match.id] == pytest.approx(vectors, abs=1e-3)
    blind = grounder.index(prepared.scan_path(scan_id), align=False).ground("the toilet")[0]
    assert blind.frames == ()
    assert blind.score != match.score
