"""The encoder, on a tiny CLIP with random weights."""

import string

import numpy as np
import pytest

from cross3dvg.errors import InputError
from cross3dvg.models.paper.encoder import ImageTextEncoder

IMAGES = [np.random.default_rng(seed).integers(0, 256, (40 + seed, 50, 3), np.uint8) for seed in range(20)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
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


def test_vectors_have_unit_length_and_do_not_depend_on_their_batch(folder, tmp_path):
    encoder = ImageTextEncoder(folder, tmp_path)
    texts, images = encoder.embed_texts(["a bed", "a very long sentence " * 50]), encoder.embed_images(IMAGES)
    assert (encoder.width, texts.shape, images.shape, encoder.embed_images([]).shape) == (
        12,
        (2, 12),
        (20, 12),
        (0, 12),
    )
    assert np.linalg.norm(np.vstack([texts, images]), axis=1) == pytest.approx(1, abs=1e-5)
    assert encoder.embed_texts(["A Bed"])[0] == pytest.approx(texts[0], abs=0.02)
    assert abs(texts[0] - texts[1]).max() > 0.05


def test_cached_images_need_no_model(folder, tmp_path):
    first = ImageTextEncoder(folder, tmp_path).embed_images(IMAGES[:3] + IMAGES[:1])
    again = ImageTextEncoder(folder, tmp_path)
    assert np.array_equal(again.embed_images(IMAGES[2::-1]), first[2::-1])
    assert "_loaded" not in vars(again)


def test_a_folder_without_a_model_gets_one_message(tmp_path):
    with pytest.raises(InputError, match="cannot load this image-text model"):
        ImageTextEncoder(tmp_path, tmp_path / "cache").embed_texts(["a bed"])
