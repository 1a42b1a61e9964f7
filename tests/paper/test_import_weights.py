import json
from pathlib import Path

import numpy as np
import pytest
import torch
from votenet import proposals, recall

from cross3dvg import Grounder, InputError
from cross3dvg.datasets.classes import class_set
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.models.paper.train.mean_sizes import SCANREFER_MEAN_SIZES, read_mean_sizes

POINTS = np.random.default_rng(0).uniform(0, 3, (3000, 3))


class AuthorsLayout(dict):
    """A random checkpoint with the names and shapes of the authors' model definitions."""

    def __init__(self, model, features=3, classes=198):
        super().__init__()
        self.detector(features)
        self.detr(classes) if model in ("detr3d-trans", "multi-view") else self.votenet_head(classes)
        for kind, inputs in (("ih", 300), ("hh", 256)):
            self[f"lang.gru.weight_{kind}_l0"] = torch.randn(768, inputs) / 16
            self[f"lang.gru.bias_{kind}_l0"] = torch.randn(768)
        self.layer("lang.lang_cls.0", classes, 256)
        if model == "votenet-mlp":
            self.layer("match.fuse.0", 128, 384, 1)
            self.score_head("match.match", norms=(2, 5), prelus=())
        else:
            self.transformer(frames=model == "multi-view")

    def layer(self, name, *shape, bias=True):
        self[f"{name}.weight"] = torch.randn(shape) / np.prod(shape[1:]) ** 0.5
        if bias:
            self[f"{name}.bias"] = torch.randn(shape[0]) / 10

    def batch_norm(self, name, width):
        self.layer(name, width)
        self[f"{name}.running_mean"], self[f"{name}.running_var"] = torch.randn(width) / 10, 1 + torch.rand(width)
        self[f"{name}.num_batches_tracked"] = torch.tensor(7)

    def shared_mlp(self, name, *widths):
        for index in range(len(widths) - 1):
            self.layer(f"{name}.layer{index}.conv", widths[index + 1], widths[index], 1, 1, bias=False)
            self.batch_norm(f"{name}.layer{index}.bn.bn", widths[index + 1])

    def two_stages(self, name, width):
        for index in (1, 2):
            self.layer(f"{name}.conv{index}", width, width, 1)
            self.batch_norm(f"{name}.bn{index}", width)

    def attention(self, name, width, inner):
        for letter in "qkv":
            self.layer(f"{name}.attention.fc_{letter}", inner, width)
        self.layer(f"{name}.attention.fc_o", width, inner)
        self.layer(f"{name}.layer_norm", width)

    def detector(self, features):
        self.shared_mlp("backbone_net.sa1.mlp_module", 3 + features, 64, 64, 128)
        for level, inputs in ((2, 131), (3, 259), (4, 259)):
            self.shared_mlp(f"backbone_net.sa{level}.mlp_module", inputs, 128, 128, 256)
        for level in (1, 2):
            self.shared_mlp(f"backbone_net.fp{level}.mlp", 512, 256, 256)
        self.two_stages("vgen", 256)
        self.layer("vgen.conv3", 259, 256, 1)
        self.shared_mlp("proposal.vote_aggregation.mlp_module", 259, 128, 128, 128)

    def votenet_head(self, classes):
        for index in (0, 3):
            self.layer(f"proposal.proposal.{index}", 128, 128, 1, bias=False)
            self.batch_norm(f"proposal.proposal.{index + 1}", 128)
        self.layer("proposal.proposal.6", 7 + 5 * classes, 128, 1)

    def detr(self, classes):
        self.two_stages("proposal", 128)
        layers = {"input_proj": (288, 128), "hidden_ffn": (288, 576), "hidden_norm": (288,)}
        layers |= {"class_embed": (2 + classes, 288), "transformer.decoder.norm": (288,)}
        layers |= {"bbox_embed.layers.0": (288, 288), "bbox_embed.layers.1": (5 + 4 * classes, 288)}
        for block in ("transformer.decoder.layers.0", "transformer.decoder.layers.1"):
            self.attention(f"proposal.detr.{block}.self_attn.attention", 288, 288)
            self.attention(f"proposal.detr.{block}.multihead_attn.attention", 288, 288)
            layers |= {f"{block}.linear_offset": (3, 288), f"{block}.linear1": (2048, 288)}
            layers |= {f"{block}.linear2": (288, 2048)} | {f"{block}.norm{index}": (288,) for index in (1, 2, 3)}
        for name, shape in layers.items():
            self.layer(f"proposal.detr.{name}", *shape)

    def score_head(self, name, norms=(1, 4), prelus=(2, 5)):
        for index, outputs in ((0, 128), (3, 128), (6, 1)):
            self.layer(f"{name}.{index}", outputs, 128, 1)
        for index in norms:
            self.batch_norm(f"{name}.{index}", 128)
        for index in prelus:
            self.layer(f"{name}.{index}", 1, bias=False)

    def transformer(self, frames):
        self.layer("lang.fc", 128, 256)
        self.layer("lang.layer_norm", 128)
        self.attention("lang.mhatt", 128, 64)
        self.layer("match.features_concat.0", 128, 288, 1)
        self.batch_norm("match.features_concat.1", 128)
        self.layer("match.features_concat.2", 128, bias=False)
        self.layer("match.features_concat.3", 128, 128, 1)
        for name in ("self_attn.0", "self_attn.1", "cross_attn.0", "cross_attn.1"):
            self.attention(f"match.{name}", 128, 128)
        self.score_head("match.match")
        if frames:
            self.layer("match.proj_image.0", 128, 512)
            self.layer("match.proj_image.1", 128)
            self.score_head("match.match_2d")
            self.score_head("match.match_3d")


@pytest.fixture
def imported(tmp_path, cli):
    """Import a checkpoint that has all it needs beside it; returns the exit status and the message."""
    options = {"dataset": "riorefer", "use_normal": True, "use_color": False, "num_points": 2048, "num_image_clip": 5}
    (tmp_path / "info.json").write_text(json.dumps(options))
    (tmp_path / "glove.txt").write_text("".join(f"{word} {'0.1 ' * 299}1\n" for word in ("the", "pad")))
    np.save(tmp_path / "sizes.npy", np.ones((198, 3)))

    def run(checkpoint, *options):
        torch.save(checkpoint, tmp_path / "model.pth")
        options = options or ("--glove", tmp_path / "glove.txt", "--sizes", tmp_path / "sizes.npy")
        status, _, message = cli("import-weights", tmp_path / "model.pth", "--out", tmp_path / "run", *options)
        assert (status == 0) == (tmp_path / "run").exists()
        return status, message

    return run


@pytest.mark.parametrize("model", ["votenet-mlp", "votenet-trans", "detr3d-trans", "multi-view"])
def test_the_authors_layout(tmp_path, imported, model):
    weights = AuthorsLayout(model)
    assert imported({"epoch": 3, "model_state_dict": dict(weights)})[0] == 0
    grounder = Grounder.load(tmp_path / "run")
    settings = grounder.model.architecture
    assert (settings.model, list(settings.point_features), settings.classes) == (model, ["normals"], "H+C+T")
    assert (settings.frames, grounder.record.trained_on) == (5, ["3rscan"])
    used = [tensor for name, tensor in weights.items() if model != "votenet-trans" or "features_concat" not in name]
    ours = [tensor for name, tensor in grounder.model.network.state_dict().items() if name != "mean_sizes"]
    assert sorted(tensor.numpy().tobytes() for tensor in ours) == sorted(tensor.numpy().tobytes() for tensor in used)
    assert 0 < grounder.index(POINTS, align=False).ground("the chair")[0].score <= 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"match.extra": torch.ones(1)}, "match.extra is unexpected"),
        ({"vgen.conv3.bias": torch.ones(3)}, "vgen.conv3.bias has shape (3,), not (259,)"),
        ({"vgen.conv3.bias": torch.ones(259) / 0}, "vgen.conv3.bias is not finite"),
        ({"vgen.conv3.bias": None}, "nothing fills voting.output.bias"),
        ({"proposal.proposal.6.bias": torch.ones(5)}, "fits none of the class sets"),
        ({"backbone_net.sa1.mlp_module.layer0.conv.weight": None}, "not a VoteNet or Cross3DVG checkpoint"),
    ],
)
def test_loading_is_strict(imported, change, cause):
    weights = {name: tensor for name, tensor in (AuthorsLayout("votenet-mlp") | change).items() if tensor is not None}
    status, message = imported(weights)
    assert status == 2
    assert cause in message


def test_what_a_checkpoint_lacks_is_asked_for(tmp_path, imported):
    weights, sizes = dict(AuthorsLayout("votenet-mlp")), ("--sizes", tmp_path / "sizes.npy")
    (tmp_path / "narrow.txt").write_text("the 1 2\n")
    assert "are 2 wide, but" in imported(weights, *sizes, "--glove", tmp_path / "narrow.txt")[1]
    assert "--sizes" in imported(weights, "--trained-on", "scannet")[1]
    assert "of shape (64, 3)" in imported(dict(AuthorsLayout("votenet-mlp", classes=64)))[1]
    (tmp_path / "info.json").unlink()
    assert "could be colour or normals" in imported(weights)[1]
    assert "--trained-on" in imported(weights, *sizes, "--point-features", "color")[1]


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_objects_are_never_unpickled(tmp_path, imported):
    assert "objects other than tensors" in imported({"weight": Toucher(tmp_path / "touched")})[1]
    torch.save(Toucher(tmp_path / "touched"), tmp_path / "sizes.pkl")
    with pytest.raises(InputError, match="not one array of sizes"):
        read_mean_sizes(tmp_path / "sizes.pkl", "H")
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize("content", [None, b"", b"hello", b"PK\x03\x04cut"])
def test_files_that_are_no_checkpoints(tmp_path, cli, content):
    if content is not None:
        (tmp_path / "model.pth").write_bytes(content)
    status, _, message = cli("import-weights", tmp_path / "model.pth", "--out", tmp_path / "run")
    assert (status, message.count("\n")) == (2, 1)
    assert "model.pth: " in message


def test_mean_sizes_from_the_authors_files_and_from_a_set(raw, dev_set):
    public = read_mean_sizes(raw / "votenet/scannet_reference_means.npz", "18")
    assert public == pytest.approx(SCANREFER_MEAN_SIZES, abs=6e-4)
    authors, ours = read_mean_sizes(raw / "scannet/bbox_size.pkl", "H+C+T"), read_mean_sizes(dev_set, "H+C+T")
    common = [class_set("H+C+T").index(name) for name in ("chair", "door", "toilet", "trash can", "pillow")]
    assert authors[common] == pytest.approx(ours[common], rel=0.35)


def test_the_public_votenet_has_its_known_recall(public_votenet, dev_set):
    figures = recall(Grounder.load(public_votenet), PreparedSet(dev_set))
    assert figures["recall_of_256"] == pytest.approx([70.9, 39.5], abs=3)
    assert figures["recall_of_64"] == pytest.approx([62.7, 30.1], abs=3)


def test_a_detector_alone_lists_objects_wherever_the_scan_lies(public_votenet, dev_set):
    grounder, prepared = Grounder.load(public_votenet), PreparedSet(dev_set)
    points = prepared.labelled_scan("scene0011_00")[0].points
    near, far = (grounder.index(cloud, align=False) for cloud in (points, points[::-1] + 2.0**20))
    assert "chair" in [found.label for found in near.objects[:10]]
    assert proposals(far)[:10] - 2.0**20 == pytest.approx(proposals(near)[:10], abs=0.01)
    with pytest.raises(InputError, match="a detector alone lists objects but cannot read a sentence"):
        near.ground("the chair")
    with pytest.raises(InputError, match="need a scan's points"):
        grounder.index(prepared.table_path("scene0011_00"))


def test_a_model_is_never_overwritten(tmp_path, cli):
    (tmp_path / "model.json").write_text("{}")
    status, _, message = cli("import-weights", tmp_path / "model.pth", "--out", tmp_path)
    assert (status, "already holds a model" in message) == (2, True)
