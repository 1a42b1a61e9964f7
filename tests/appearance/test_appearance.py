"""Naming, finding and asking with pictures. Most tests show the model flat colours, each of which stands for a name."""

import io
import subprocess
import sys
from dataclasses import replace
from functools import partial
from statistics import mode

import numpy as np
import pytest
import trimesh
from huggingface_hub import constants
from PIL import Image

from cross3dvg import Grounder, hub
from cross3dvg.datasets.scannet import axis_alignment, read_labelled
from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import enclosing, iou
from cross3dvg.geometry.floors import Floors
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.grounding.appearance import AppearanceModel, looking
from cross3dvg.grounding.appearance.encoders import TEXTS, BundledEncoder
from cross3dvg.grounding.appearance.naming import FROM_POINTS, IS_REGION, LOOKS
from cross3dvg.grounding.appearance.pictures import Photographer
from cross3dvg.grounding.appearance.regions import color_regions, thickened
from cross3dvg.grounding.appearance.sets import shared_among_twins
from cross3dvg.grounding.appearance.vocabulary import vocabulary
from cross3dvg.grounding.scene import Scene
from cross3dvg.models.siglip import Picture
from cross3dvg.objects.tables import LABEL_PROBABILITIES, LIKELY_LABELS, ObjectTable
from cross3dvg.scans.materials import Material, Texture
from cross3dvg.scans.reading import read_scan
from cross3dvg.scans.scan import Scan

# Each thing's bounds, colour, name in pictures, and the names that shape gives it.
THINGS = [
    ([-2.5, -2.5, -0.01, 2.5, 2.5, 0], (190, 180, 160), "floor", ["floor", "rug"]),
    ([-2.5, 2.5, 0, 2.5, 2.51, 2.4], (230, 230, 230), "wall", ["wall", "door"]),
    ([-2, 1.5, 0, -1.65, 1.85, 0.6], (0, 0, 0), "loudspeaker", ["trash can", "object"]),
    ([1.5, 1.5, 0, 1.85, 1.85, 0.6], (20, 160, 20), "trash can", ["trash can", "object"]),
    ([-1, 2, 0, 0.4, 2.45, 0.9], (20, 20, 200), "books", ["shelf", "cabinet"]),
    ([1.5, -1.5, 0, 1.9, -1.2, 0.4], (220, 220, 20), "accordion", ["object", "box"]),
    ([-1.8, -1.8, 0, -1.3, -1.3, 0.9], (20, 200, 200), "wooden chair", ["chair", "stool"]),
    ([0, -1.8, 0, 0.5, -1.3, 0.9], (200, 20, 200), "metal chair", ["chair", "stool"]),
]
RUG = np.array([-1, -0.5, 0, 0.6, 0.6, 0])
STRIPES = np.array([(200, 30, 30), (120, 20, 60)])


class Painted(BundledEncoder):
    def embed_pictures(self, pictures):
        return [np.array([self.look_in(pixels, own) for own in patches]) for pixels, patches in pictures]

    def look_in(self, pixels, patches):
        colors = np.array([*(color for _, color, _, _ in THINGS), *STRIPES], int)
        names = np.array([*(name for _, _, name, _ in THINGS), "rug", "rug"])
        middles = pixels[8::16, 8::16][patches] if patches.any() else pixels[112, 112:113]
        return self.look_of(mode(names[abs(colors - middles[:, None]).sum(2).argmin(1)].tolist()))

    def look_of(self, name):
        """As far from its text as a photograph is."""
        *qualities, name = [name] if name in vocabulary().names else name.replace("books", "book").split()
        return 0.3 * (self.embed_names([name])[0] + self.embed_qualities(qualities).sum(0))


def guessed(bounds, labels, masks=None):
    """As the finder would give them, doubtful between two labels."""
    count = len(labels)
    features = {LIKELY_LABELS: np.array(labels), LABEL_PROBABILITIES: np.tile(np.float32([0.8, 0.2]), (count, 1))}
    firsts, scores = tuple(first for first, _ in labels), np.linspace(0.9, 0.8, count)
    return ObjectTable(tuple(range(count)), firsts, bounds, scores, np.full((count, 3), np.nan), features, masks)


@pytest.fixture(scope="module")
def room():
    """Coloured points, and the finder's table, which lacks the rug."""
    bounds, clouds = np.array([box for box, _, _, _ in THINGS], float), []
    for box in bounds:
        grid = np.stack(np.meshgrid(*(np.arange(low, high, 0.035) for low, high in box.reshape(2, 3).T)), -1)
        on_surface = np.ones(grid.shape[:3], bool)
        on_surface[1:-1, 1:-1, 1:-1] = False
        clouds.append(grid[on_surface])
    points, owners = np.vstack(clouds), np.repeat(np.arange(len(clouds)), [len(cloud) for cloud in clouds])
    colors = np.array([color for _, color, _, _ in THINGS], np.uint8)[owners]
    on_rug = (owners == 0) & ((points[:, :2] > RUG[:2]) & (points[:, :2] < RUG[3:5])).all(1)
    colors[on_rug] = STRIPES[(points[on_rug, 0] // 0.2 % 2).astype(int)]
    masks = tuple(partial(np.flatnonzero, owners == row) for row in range(len(THINGS)))
    return Scan(points, colors), guessed(bounds, [labels for _, _, _, labels in THINGS], masks)


@pytest.fixture(scope="module")
def textured(room):
    """A texture on one tiny triangle makes it a textured scan, which is still drawn from its points."""
    Image.new("RGB", (2, 2)).save(stream := io.BytesIO(), "PNG")
    material = Material(np.array([0]), Texture(stream.getvalue()), np.zeros((1, 3, 2)))
    return replace(room[0], faces=np.array([[0, 1, 2]]), materials=(material,))


@pytest.fixture(scope="module")
def model(grounder):
    model = AppearanceModel(grounder.model)
    model.encoder = Painted(grounder.model.localiser.lexicon)
    return model


@pytest.fixture(scope="module")
def scene(model, room, textured):
    return Scene(model, model.look(textured, room[1]), RoomFrame(), textured)


def is_on(match, bounds):
    return iou(thickened(enclosing(match.box.corners)), thickened(np.array(bounds, float))) > 0.6


@pytest.mark.parametrize(
    ("text", "thing"),
    [("the loudspeaker", 2), ("the trash can", 3), ("the accordion", 5), ("the wooden chair", 6), ("a metal chair", 7)],
)
def test_pictures_tell_apart_what_shape_cannot(scene, text, thing):
    matches = scene.ground(text)
    assert is_on(matches[0], THINGS[thing][0])
    assert matches.verdict != "nothing"


def test_a_match_is_labelled_with_what_it_was_found_as(scene):
    assert [scene.ground(f"the {name}")[0].label for name in ("speaker", "accordion")] == ["speaker", "accordion"]


def test_a_shelf_is_not_named_after_the_books_on_it(scene):
    assert is_on(scene.ground("the shelf")[0], THINGS[4][0])


@pytest.mark.parametrize("name", ["toilet", "aquarium", "giraffe"])
def test_what_is_absent_is_not_found(scene, name):
    assert scene.ground(f"the {name}").verdict == "nothing"


def test_a_set_gains_what_looks_like_the_name_and_loses_what_does_not(scene):
    for text, thing in (("the loudspeakers", 2), ("all the trash cans", 3)):
        assert [is_on(match, THINGS[thing][0]) for match in scene.ground(text).selected] == [True]


def test_a_name_passes_to_a_twin_but_not_to_a_thing_of_another_size_or_look():
    bounds = np.array([[x, 0, 0, x + 0.4, 0.4, top] for x, top in ((0, 1), (2, 1), (4, 0.3), (6, 1))], float)
    table = guessed(bounds, [["box", "bag"]] * 4)
    table = replace(table, features={LOOKS: np.eye(2, dtype=np.float16)[[0, 0, 0, 1]]})
    assert shared_among_twins(table, np.array([0.5, 0, 0, 0])) == pytest.approx([0.5, 0.5, 0, 0], abs=1e-3)


def test_a_phone_scans_loudspeakers_tv_stand_and_rug_are_boxed(raw):
    scene = Grounder.load().index(raw / "other/polycam-room.glb")
    wanted = {
        "the loudspeakers": [(-1.06, -0.96, -0.73), (0.75, -0.96, -0.73)],
        "the tv stand": [(-0.22, -1.3, -1.45)],
        "the red rug": [(-0.16, -1.56, 0.34)],
    }
    for text, centers in wanted.items():
        selected = np.array([match.box.center for match in scene.ground(text).selected])
        assert (np.linalg.norm(selected[:, None] - centers, axis=2).min(0) < 0.35).all(), text


def test_an_unsure_opinion_is_not_made_sure_by_being_cut_short(scene):
    seen = scene.table.features[LOOKS].any(1)
    assert scene.table.features[LABEL_PROBABILITIES][seen].sum(1) == pytest.approx(1, abs=1e-5)


def test_a_picture_serves_the_neighbours_that_show_in_it_but_not_those_behind(room):
    scan, table = room
    shelf = table.take([4])
    beside, behind = (scan.points[shelf.masks[0]()] * [0.2, 0.2, 0.5] + shift for shift in ([0.3, 1.4, 0], [0, 2.4, 0]))
    points = np.vstack([scan.points, beside, behind])
    colors = np.vstack([scan.colors, np.tile(np.uint8([250, 120, 0]), (2 * len(beside), 1))])
    added = tuple(
        partial(np.arange, start, start + len(beside)) for start in len(scan.points) + len(beside) * np.arange(2)
    )
    bounds = np.array([shelf.bounds[0], enclosing(beside), enclosing(behind)])
    boxes = guessed(bounds, [["box", "bag"]] * 3, shelf.masks + added)
    (shot,) = Photographer(Scan(points, colors), boxes, Floors(), True).shots(np.array([1.0, 0, 0]), 1)
    assert shot.rows.tolist() == [0, 1]
    for patches, color in zip(shot.picture.patches, (THINGS[4][1], (250, 120, 0)), strict=True):
        assert np.median(shot.picture.pixels[8::16, 8::16][patches], 0).argmax() == np.argmax(color)


def test_the_real_encoder_gives_each_object_of_a_picture_its_own_vector(grounder):
    pixels = np.zeros((224, 224, 3), np.uint8)
    pixels[:, :112], pixels[:, 112:] = (200, 20, 20), (20, 20, 200)
    is_left = np.tile(np.arange(14) < 7, (14, 1))
    encoder = BundledEncoder(grounder.model.localiser.lexicon)
    (vectors,) = encoder.embed_pictures([Picture(pixels, np.array([is_left, ~is_left]))])
    assert (vectors @ encoder.embed_qualities(["red", "blue"]).T).argmax(1).tolist() == [0, 1]


def test_a_patterned_rug_is_found_whole_with_its_points(scene):
    rug = scene.ground("the red rug")[0]
    assert is_on(rug, RUG)
    assert enclosing(rug.points) == pytest.approx(RUG, abs=0.15)


def test_a_bare_floor_has_no_regions(room):
    scan, table = room
    floor = table.masks[0]()
    bare = Scan(scan.points[floor], np.full((len(floor), 3), 150, np.uint8))
    assert not len(color_regions(bare, table.take([0]), Floors(), 16))


def test_a_users_name_outranks_the_picture(scene):
    speaker = scene.ground("the loudspeaker")[0].id
    renamed = scene.rename(speaker, "nightstand").add("accordion", (0, 1, 0.2), (0.4, 0.3, 0.4))
    assert renamed.ground("the nightstand")[0].id == speaker
    assert speaker not in [match.id for match in renamed.ground("the loudspeaker").selected]
    assert renamed.ground("the accordion")[0].id == renamed.edited_id


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """No network, and nothing downloaded."""

    def refuse(*_):
        raise OSError("no network")

    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(hub.HubFile, "_fetch", refuse)
    monkeypatch.setattr(hub, "_failures", {})


def test_a_saved_scene_answers_alike_without_the_encoder(scene, offline, tmp_path):
    scene.save(tmp_path / "room.scene")
    opened = Grounder.load().index(tmp_path / "room.scene")
    for text in ("the accordion", "the wooden one", "the red rug", "a concertina"):
        assert opened.ground(text).to_json() == scene.ground(text).to_json()


def test_the_features_of_a_scene_of_format_1_are_enough(scene, model):
    features = {name: values for name, values in scene.table.features.items() if name not in (FROM_POINTS, IS_REGION)}
    old = Scene(model, replace(scene.table, features=features), RoomFrame())
    assert is_on(old.ground("the accordion")[0], THINGS[5][0])


def test_offline_a_scan_is_indexed_by_shape_with_a_note(room, textured, grounder, offline):
    notes = []
    assert AppearanceModel(grounder.model).look(textured, room[1], notes=notes) is room[1]
    assert "indexed by shape" in notes[0] and "no network" in notes[0]


def test_coloured_points_are_looked_at_only_when_asked(room, model):
    assert model.look(*room) is room[1]
    always = AppearanceModel(model.base, always=True)
    always.encoder = model.encoder
    table = always.look(*room)
    assert table.features[FROM_POINTS].sum() == table.features[LOOKS].any(1).sum() >= 6
    assert always.look(replace(room[0], colors=None), room[1]) is room[1]
    with pytest.raises(InputError, match="appearance must be"):
        Grounder.load(appearance="never")


def test_another_encoder_gives_a_vector_for_each_pictures_subject(room, textured, grounder, tiny_clip):
    model = AppearanceModel(grounder.model, encoder=tiny_clip)
    scene = Scene(model, model.look(textured, room[1]), RoomFrame(), textured)
    assert scene.table.features[LOOKS].any(1).sum() >= 6
    assert np.isfinite([match.score for match in scene.ground("the wooden chairs")]).all()


def test_a_room_of_bare_walls_is_indexed_by_shape(room, textured, model):
    bare = replace(textured, colors=np.full_like(textured.colors, 150))
    assert model.look(bare, room[1].take([0, 1]), notes=[]).labels == ("floor", "wall")


def test_the_stored_vectors_are_those_of_the_vocabulary():
    with np.load(TEXTS) as stored:
        assert stored["names"].tolist() == [*vocabulary().names, *vocabulary().rare]
        assert stored["qualities"].tolist() == vocabulary().qualities


@pytest.mark.parametrize(("word", "near"), [("bicycles", "bike"), ("cellphone", "telephone")])
def test_a_word_that_is_not_stored_lands_near_its_meaning(model, word, near):
    others = ["toilet", "plant", "door", "lamp", "guitar", "bed"]
    assert (model.encoder.embed_names([near, *others]) @ model.encoder.embed_names([word])[0]).argmax() == 0


def test_the_real_encoder_names_things_in_real_photographs(raw, grounder, monkeypatch):
    monkeypatch.setattr(looking, "REGIONS", 0)
    folder, names = raw / "scannet/scans/scene0000_00", ("guitar", "bicycle", "toilet")
    alignment = axis_alignment(folder)
    truth = read_labelled(folder).in_room_frame(alignment).table()
    table = guessed(truth.bounds[[truth.labels.index(name) for name in names]], [["object", "chair"]] * len(names))
    scan = read_scan(folder / "scene0000_00_vh_clean_2.ply", raw / "scannet/posed_images/scene0000_00")
    scan, model = scan.in_room_frame(alignment), AppearanceModel(grounder.model)
    scene = Scene(model, model.look(scan, table), RoomFrame(), scan)
    assert scene.table.labels == names
    assert scene.ground("the guitar")[0].frames[0] in {frame.name for frame in scan.frames}


def test_a_textured_scan_needs_no_torch_and_a_bare_one_no_encoder(tmp_path):
    mesh = trimesh.util.concatenate([trimesh.creation.box(bounds=np.reshape(thing[0], (2, 3))) for thing in THINGS[:3]])
    mesh.visual = trimesh.visual.TextureVisuals(mesh.vertices[:, :2] / 5 + 0.5, image=Image.new("RGB", (4, 4), "tan"))
    mesh.export(tmp_path / "room.glb")
    program = f"""
import sys
from cross3dvg import Grounder
from cross3dvg.grounding.appearance import looking
from cross3dvg.scans.reading import read_scan
looking.PICTURES, looking.REGIONS = 3, 1
grounder, scan = Grounder.load(), read_scan({str(tmp_path / "room.glb")!r})
grounder.index(scan.points, align=False).ground("the box")
assert "encoder" not in vars(grounder.model)
scene = grounder.index(scan, align=False)
assert scene.table.features["looks"].any(), scene.notes
scene.ground("the wooden box")
assert not {{"torch", "transformers"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
