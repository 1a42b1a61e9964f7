import string

import pytest

from cross3dvg.cli import import_weights


@pytest.fixture(scope="session")
def public_votenet(raw, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "votenet"
    import_weights.run(raw / "votenet/xyz_height.pth", folder)
    return folder


@pytest.fixture(scope="session")
def tiny_clip(tmp_path_factory):
    """The folder of a CLIP with random weights."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("clip")
    letters = [letter + end for letter in string.ascii_lowercase for end in ("", "</w>")]
    vocabulary = {token: index for index, token in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    tower = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.CLIPConfig(
        text_config=tower | {"vocab_size": 54, "bos_token_id": 52, "eos_token_id": 53},
        vision_config=tower | {"image_size": 32, "patch_size": 16},
        projection_dim=12,
    )
    torch.manual_seed(0)
    transformers.CLIPModel(config).save_pretrained(folder)
    images = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    transformers.CLIPProcessor(images, transformers.CLIPTokenizer(vocabulary, [])).save_pretrained(folder)
    return folder
