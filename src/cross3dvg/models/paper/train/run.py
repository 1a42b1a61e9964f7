"""`cross3dvg train paper`: from a prepared set to a finished run."""

from dataclasses import replace
from pathlib import Path

import torch

from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError
from cross3dvg.models.paper.glove import read_glove
from cross3dvg.models.paper.network.whole import PaperNetwork
from cross3dvg.models.paper.runs import PaperRun
from cross3dvg.models.paper.train.batches import Batches
from cross3dvg.models.paper.train.corpus import Corpus
from cross3dvg.models.paper.train.mean_sizes import means_of_set
from cross3dvg.models.paper.train.photos import Photos
from cross3dvg.models.paper.train.scenes import CachedScenes, Scenes
from cross3dvg.models.paper.train.selection import Selection
from cross3dvg.models.paper.train.settings import PaperTraining
from cross3dvg.models.paper.train.task import PaperTask
from cross3dvg.models.runs import RECORD_FILE, RunRecord
from cross3dvg.progress import log, track
from cross3dvg.training.checkpoints import CHECKPOINT_FILE
from cross3dvg.training.launch import processes
from cross3dvg.training.loop import train


def train_paper(settings: PaperTraining) -> None:
    if (settings.out / RECORD_FILE).exists() and not (settings.out / CHECKPOINT_FILE).exists():
        raise InputError(f"{settings.out}: it already holds a model; delete it or choose another folder")
    task, trained_on = prepare_task(settings)
    train(task, task.schedule, settings.out)
    if processes().is_main_process:
        run, facts = task.run, {}
        if task.selection:
            best = RunRecord.read(task.selection.best)
            run = PaperRun.read(task.selection.best, best)
            facts = {name: best.settings[name] for name in ("step", "validation")}
        budget = settings.budget or _budget(settings, task.batches.corpus)
        run.write(settings.out, trained_on, budget=budget, training=settings.fixed(), **facts)
        log.info("Wrote %s: %s.", settings.out, budget)


def prepare_task(settings: PaperTraining) -> tuple[PaperTask, set[str]]:
    """The task, with its caches filled, and the datasets that will have shaped its weights."""
    prepared = PreparedSet(settings.set)
    corpus = Corpus(prepared, settings.texts, settings.skip_rooms, settings.max_scans)
    trained_on = set(prepared.datasets)
    if settings.start_from:
        trained_on.update(RunRecord.read(settings.start_from).trained_on)
    selection = None
    if settings.validation_set:
        validation = Corpus(PreparedSet(settings.validation_set), [settings.validation_text or settings.texts[0]])
        trained_on.update(validation.prepared.datasets)
        selection = Selection(validation, settings.out, trained_on)
    with processes().main_process_first():
        words = read_glove(settings.glove, corpus.vocabulary) if settings.uses_words else None
        photos = Photos(corpus, settings) if settings.uses_frames else None
    torch.manual_seed(settings.seed)
    architecture = replace(settings.architecture, encoder=photos.encoder_name) if photos else settings.architecture
    network = PaperNetwork(architecture, words.width if words else 0, photos.width if photos else 0)
    classes = prepared.classes(settings.classes)
    network.mean_sizes.copy_(torch.from_numpy(means_of_set(prepared, corpus.table_ids, classes)))
    if settings.start_from:
        _copy_fitting_layers(settings.start_from, network)
    batches = Batches(settings, corpus, classes, _scenes(settings, corpus, network), words, photos)
    return PaperTask(PaperRun(network, words), batches, selection), trained_on


def _copy_fitting_layers(folder: Path, network: PaperNetwork) -> None:
    start = PaperRun.read(folder, RunRecord.read(folder)).network
    if set(features := start.architecture.point_features) != set(network.architecture.point_features):
        raise InputError(f"{folder}: it reads other point features; give --point-features {' '.join(features)}")
    shapes = {name: tensor.shape for name, tensor in network.state_dict().items()}
    fitting = {name: tensor for name, tensor in start.state_dict().items() if shapes.get(name) == tensor.shape}
    network.load_state_dict(fitting, strict=False)
    log.info("%s: gave %d of the network's %d tensors", folder, len(fitting), len(shapes))


def _scenes(settings: PaperTraining, corpus: Corpus, network: PaperNetwork) -> Scenes | CachedScenes:
    scenes = Scenes(corpus.prepared, settings)
    if settings.frozen == "nothing":
        return scenes
    cached, state = CachedScenes(scenes, network.backbone), processes()
    for scan_id in track(list(corpus.descriptions)[state.process_index :: state.num_processes], "Caching the backbone"):
        cached.fill(scan_id, state.device)
    state.wait_for_everyone()
    return cached


def _budget(settings: PaperTraining, corpus: Corpus) -> str:
    budget = f"{settings.epochs} epochs of {len(corpus):,} descriptions in {len(corpus.descriptions):,} scans"
    if settings.start_from:
        budget += f", from {settings.start_from.resolve().name}"
    return budget if settings.frozen == "nothing" else f"{budget}, frozen up to the {settings.frozen}"
