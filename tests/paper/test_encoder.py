"""The encoder, on a tiny CLIP with random weights."""

import numpy as np
import pytest

from cross3dvg.errors import InputError
from cross3dvg.hub import DownloadError, HubFile
from cross3dvg.models.paper.architecture import PAPER_ENCODER, PAPER_GLOVE
from cross3dvg.models.paper.encoder import SIGLIP, ImageTextEncoder
from cross3dvg.models.paper.glove import read_glove
from cross3dvg.models.paper.revisions import PINNED

IMAGES = [np.random.default_rng(seed).integers(0, 256, (40 + seed, 50, 3), np.uint8) for seed in range(20)]


def test_vectors_have_unit_length_and_do_not_depend_on_their_batch(tiny_clip, tmp_path):
    encoder = ImageTextEncoder(tiny_clip, tmp_path)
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


def test_cached_images_need_no_model(tiny_clip, tmp_path):
    first = ImageTextEncoder(tiny_clip, tmp_path).embed_images(IMAGES[:3] + IMAGES[:1])
    again = ImageTextEncoder(tiny_clip, tmp_path)
    assert np.array_equal(again.embed_images(IMAGES[2::-1]), first[2::-1])
    assert "_loaded" not in vars(again)


def test_a_folder_without_a_model_gets_one_message(tmp_path):
    with pytest.raises(InputError, match="cannot load this image-text model"):
        ImageTextEncoder(tmp_path, tmp_path / "cache").embed_texts(["a bed"])


def test_downloads_are_pinned_and_the_revision_is_in_the_cache_s_key(tmp_path, monkeypatch):
    asked = []

    def refuse(file):
        asked.append((file.repository, file.revision))
        raise DownloadError("no network")

    monkeypatch.setattr(HubFile, "download", refuse)
    with pytest.raises(InputError, match="no network; give a GloVe file"):
        read_glove(PAPER_GLOVE)
    encoders = [ImageTextEncoder(name, tmp_path) for name in (PAPER_ENCODER, SIGLIP, f"{SIGLIP}@{'a' * 40}")]
    for encoder in encoders:
        with pytest.raises(InputError, match="no network"):
            encoder.embed_texts(["a bed"])
    assert set(asked) == {*PINNED.items(), (SIGLIP, "a" * 40)}
    assert len({encoder._cache for encoder in encoders}) == 3
    assert ImageTextEncoder(encoders[1].name, tmp_path)._cache == encoders[1]._cache
