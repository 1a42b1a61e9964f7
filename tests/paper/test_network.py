import zipfile

import numpy as np
import pytest
import torch
import trimesh
from torch import nn

from cross3dvg.errors import InputError
from cross3dvg.hub import HubFile
from cross3dvg.models.paper import glove
from cross3dvg.models.paper.inputs import draw_rows, sample_of
from cross3dvg.models.paper.network.detr import FAR, neighbourhood_bias
from cross3dvg.models.paper.network.language import Language
from cross3dvg.models.paper.network.layers import Attention, Stage
from cross3dvg.models.paper.network.localisers import distance_bias, paste_objects
from cross3dvg.models.paper.network.pointnet import Cloud, SetAbstraction
from cross3dvg.models.paper.suppression import holds_points, pooled
from cross3dvg.models.paper.views import choose_frames, pool_frames
from cross3dvg.scans.scan import Scan

GLOVE = 'the 1 0\n" 0 1\nat home 2 2\npad 3 3\nunk 4 4\ncafé 5 5\n'


def on_x_axis(*places):
    return torch.tensor([[[float(place), 0, 0] for place in places]])


def with_learnt_norms(module):
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm1d):
            for tensor, low in (
                (layer.weight, -1),
                (layer.bias, -1),
                (layer.running_mean, -1),
                (layer.running_var, 0.5),
            ):
                nn.init.uniform_(tensor, low, 1)
    return module.eval()


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("bias", [False, True])
def test_a_folded_stage_equals_its_layers(bias):
    stage, features = with_learnt_norms(Stage(5, 7, bias)), torch.randn(2, 9, 5)
    torch.testing.assert_close(stage(features), stage.norm(stage.linear(features)).relu())


@pytest.mark.parametrize("width", [0, 4])
def test_the_short_way_of_pooling_equals_the_plain_one(width):
    layer = with_learnt_norms(SetAbstraction(0.4, 16, width, 8, 8, 12))
    cloud = Cloud(torch.randn(2, 900, 3), torch.randn(2, 900, width))
    plain = layer(cloud, cloud.positions[:, :300])
    with torch.no_grad():
        torch.testing.assert_close(layer(cloud, cloud.positions[:, :300]), plain)


def test_attention_equals_torchs():
    ours, theirs = Attention(16, 4, 4).eval(), nn.MultiheadAttention(16, 4, batch_first=True)
    theirs.in_proj_weight = nn.Parameter(torch.cat([ours.query.weight, ours.key.weight, ours.value.weight]))
    theirs.out_proj.weight = ours.output.weight
    asking, asked, bias = torch.randn(2, 5, 16), torch.randn(2, 7, 16), torch.randn(5, 7)
    expected = ours.norm(asking + theirs(asking, asked, asked, attn_mask=bias)[0])
    torch.testing.assert_close(ours(asking, asked, bias), expected)


def test_keys_select_their_queries_and_an_unselected_query_reads_all_evenly():
    bias = neighbourhood_bias(on_x_axis(0, 0.2, 50), on_x_axis(0, 0.1), 2)
    torch.testing.assert_close(bias[0, 0], torch.tensor([[0.75, 0.5], [0.25, 0.5], [FAR, FAR]]))
    attention, asking, asked = Attention(8, 2, 4).eval(), torch.randn(1, 3, 8), torch.randn(1, 2, 8)
    of_mean = attention(asking, asked.mean(1, keepdim=True), torch.zeros(1))
    torch.testing.assert_close(attention(asking, asked, bias)[0, 2], of_mean[0, 2])


def test_the_distance_bias():
    nearness, negative_distance, *free = distance_bias(on_x_axis(100, 101, 103))[0]
    torch.testing.assert_close(nearness[:, 0], nn.functional.normalize(1 / torch.tensor([0.01, 1.01, 3.01]), 1, 0))
    assert negative_distance[0].tolist() == [0, -1, -3]
    assert not torch.stack(free).any()


def test_objects_of_the_following_scenes_replace_background():
    is_object = torch.tensor([[1, 0, 0, 0], [0, 1, 1, 1], [0, 0, 0, 0]]).bool()
    pasted = paste_objects(torch.arange(12.0).reshape(3, 4, 1), is_object)
    assert pasted[..., 0].tolist() == [[0, 5, 6, 7], [0, 5, 6, 7], [0, 5, 6, 7]]
    alone = torch.randn(1, 4, 2)
    assert torch.equal(paste_objects(alone, is_object[:1]), alone)


def test_padding_does_not_change_a_sentence():
    language, vectors = Language(6, 18, attends=True).eval(), torch.randn(2, 9, 6)
    together, alone = language(vectors, torch.tensor([4, 9])), language(vectors[:1, :4], torch.tensor([4]))
    torch.testing.assert_close(together.sentences[:1], alone.sentences)
    torch.testing.assert_close(together.words[:1, :4], alone.words)


def test_facing_frames_come_nearest_first_and_then_the_rest_by_angle():
    cameras = torch.tensor([
        [[-1, 0, 0], [-1, 0, 0]], [[-9, 0, 0], [1, 0, 0]], [[-0.5, 0, 0], [1, 1, 0]], [[-2, 0, 0], [3, 1, 0]],
    ])  # fmt: skip
    assert choose_frames(torch.zeros(1, 3), cameras, 10, 0.9).tolist() == [[3, 1, 2, 0]]
    assert choose_frames(torch.zeros(1, 3), cameras, 2, 0.5).tolist() == [[2, 3]]


def test_frames_are_summed_by_likeness_to_the_text_or_else_averaged():
    vectors = torch.tensor([[[1.0, 0], [0, 1]]])
    assert pool_frames(vectors, torch.tensor([[0.25, -0.5]])).tolist() == [[[0.25, -0.5]]]
    assert pool_frames(vectors, None).tolist() == [[[0.5, 0.5]]]
    assert pool_frames(vectors[:, :0], None).tolist() == [[[0, 0]]]


def test_pooling_gives_each_object_one_box_and_keeps_the_winner():
    same = np.array([0, 1, 1, 2, 2])[:, None] == np.array([0, 1, 1, 2, 2])
    assert pooled(np.array([0.1, 0.3, 0.5, 0.1, 0]), same) == pytest.approx([0.1, 0, 0.8, 0.1, 0])
    assert np.argsort(-pooled(np.array([0, 0.3, 0.3, 0.4, 0]), same), kind="stable")[:2].tolist() == [3, 1]


def test_boxes_need_five_points():
    points = np.column_stack([np.arange(10.0)] * 3)
    bounds = np.array([[0, 0, 0, 4, 4, 4], [0, 0, 0, 9, 9, 3], [5, 0, 0, 9, 4, 9]], float)
    assert holds_points(bounds, points).tolist() == [True, False, False]


def test_mesh_normals_sum_every_adjacent_face():
    box = trimesh.creation.box()
    normals = sample_of(Scan(box.vertices, faces=box.faces), np.arange(8), ["normals"]).features["normals"]
    expected = [box.face_normals[(box.faces == vertex).any(1)].sum(0) for vertex in range(8)]
    assert normals == pytest.approx(trimesh.util.unitize(expected))


def test_estimated_normals_face_into_the_room():
    sphere = trimesh.creation.icosphere(4, radius=1.5)
    normals = sample_of(Scan(sphere.vertices + 7), np.arange(2562), ["normals"]).features["normals"]
    assert (normals * sphere.vertex_normals).sum(1).max() < -0.99


def test_channels_come_in_a_fixed_order_and_leave_the_scan_unchanged():
    points = np.column_stack([np.random.default_rng(0).random((300, 2)), np.repeat([2.0, 5], 150)])
    scan = Scan(points, np.full((300, 3), 200, np.uint8))
    features = sample_of(scan, np.arange(300), ["height", "color"]).to_cloud().features
    assert features[0, -1].tolist() == pytest.approx([90.2 / 256, 102.8 / 256, 116.2 / 256, 3])
    assert (scan.colors == 200).all()
    assert not sample_of(Scan(points), np.arange(300), ["color"]).to_cloud().features.any()


@pytest.mark.parametrize("count", [50, 500])
def test_the_draw_ignores_the_order_of_points(count):
    points = np.random.default_rng(0).random((200, 3))
    first, second = (cloud[draw_rows(cloud, count, np.random.default_rng(1))] for cloud in (points, points[::-1]))
    assert np.array_equal(first, second)
    assert count > 200 or len(np.unique(first, axis=0)) == count


@pytest.mark.parametrize(
    "text", [GLOVE, "\ufeff" + GLOVE.replace("\n", "\r\n\r\n"), "6 2\n" + GLOVE.replace(" 1 0", "\t1\t0 ")]
)
def test_glove_as_people_save_it(tmp_path, text):
    (tmp_path / "glove.txt").write_bytes(text.encode())
    vectors, lengths = glove.read_glove(str(tmp_path / "glove.txt")).look_up([["the", '"', "zzz"], ["at home", "café"]])
    assert vectors.tolist() == [[[1, 0], [0, 1], [3, 3]], [[2, 2], [5, 5], [0, 0]]]
    assert lengths.tolist() == [3, 2]


def test_glove_from_a_hub_archive_keeps_common_and_needed_words(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "glove.6B.zip", "w") as archive:
        archive.writestr("glove.6B.50d.txt", "other 9\n")
        archive.writestr("glove.6B.300d.txt", GLOVE)
    files = {("stanfordnlp/glove", "glove.6B.zip"): tmp_path / "glove.6B.zip"}
    monkeypatch.setattr(HubFile, "download", lambda file: files[file.repository, file.name])
    monkeypatch.setattr(glove, "COMMON_WORDS", 1)
    assert glove.read_glove("hf://stanfordnlp/glove/glove.6B.zip", {"café"}).words == ["the", "pad", "unk", "café"]
    with pytest.raises(InputError, match="hf://nothing: expected hf://OWNER"):
        glove.read_glove("hf://nothing")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"a 1 2\nb 1\n", "line 2 has 1"),
        (b"a 1 nan\n", "NaN"),
        (b"\x80\x04", "decode"),
        (b"a\n", "line 1"),
    ],
)
def test_bad_glove_files(tmp_path, content, cause):
    (tmp_path / "glove.txt").write_bytes(content)
    with pytest.raises(InputError, match=rf"glove\.txt: not GloVe text.*{cause}"):
        glove.read_glove(str(tmp_path / "glove.txt"))
